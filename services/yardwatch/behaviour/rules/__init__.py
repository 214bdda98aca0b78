"""One module for each rule type."""
