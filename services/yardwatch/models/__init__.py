"""Model files, their manifests, and inference without PyTorch."""
