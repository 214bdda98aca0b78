"""Events to incidents, with evidence."""
