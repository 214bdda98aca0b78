"""Training and export: the only code that uses PyTorch."""

import os

# Both report usage unless told not to, before they are imported. NNCF calibrates with ONNX Runtime.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = os.environ["ORT_DISABLE_TELEMETRY"] = "1"
