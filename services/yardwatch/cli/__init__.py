"""The `yardwatch` command. Heavy modules are imported inside commands, so it starts quickly."""
