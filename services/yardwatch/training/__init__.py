"""Training and export: the only code that uses PyTorch."""
