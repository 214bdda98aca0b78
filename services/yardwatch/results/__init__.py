"""What `yardwatch run` writes into its folder."""
