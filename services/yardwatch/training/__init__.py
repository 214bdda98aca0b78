"""Training and export: the only code that uses PyTorch."""

import gc
import os

# Both report usage unless told not to, before they are imported. NNCF calibrates with ONNX Runtime.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Importing PyTorch and exporting make millions of lasting objects, which Python would search for
# garbage again and again.
gc.set_threshold(10_000)
