"""Number formats shared by the student and the teacher."""

import torch
from torch import Tensor


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def normalised(rgb: Tensor) -> Tensor:
    """Scale (B, 3, H, W) pixels in 0..255 as ImageNet backbones expect."""
    mean = torch.tensor([123.675, 116.28, 103.53], device=rgb.device)
    deviation = torch.tensor([58.395, 57.12, 57.375], device=rgb.device)
    return torch.nn.functional.batch_norm(rgb.float(), mean, deviation**2)  # One pass, not two.


def mixed_precision(device: torch.device) -> torch.autocast:
    """Compute in bfloat16 where the hardware has it; emulating it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
