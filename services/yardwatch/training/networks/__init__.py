"""The detector family: its shared parts, each paper's modules, and the presets made of them."""
