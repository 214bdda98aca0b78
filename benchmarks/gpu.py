"""The models that Triton is given for a GPU, in ONNX Runtime with CUDA, which is its backend.

python benchmarks/gpu.py REPOSITORY VIDEO

REPOSITORY is written with the backend onnxruntime-gpu. It needs only onnxruntime-gpu and OpenCV.
Times include copying to and from the GPU. The same file on a CPU shows how far results differ.
"""

import os
import statistics
import sys
import time
from pathlib import Path

import cv2
import numpy as np

SIZES_WH = {"handheld": (192, 192), "osnet": (64, 128)}
BATCHES = 1, 8


def median_ms(session, rgb):
    times_s = []
    for _ in range(200):
        started = time.perf_counter()
        session.run(None, {"rgb": rgb})
        times_s.append(time.perf_counter() - started)
    return 1000 * statistics.median(times_s)


def differences(gpu, cpu, rgb):
    names = [output.name for output in cpu.get_outputs()]
    ours, theirs = (dict(zip(names, s.run(None, {"rgb": rgb}), strict=True)) for s in (gpu, cpu))
    gaps = {name: np.abs(ours[name] - theirs[name]) for name in names}
    if "boxes" in gaps:
        gaps["boxes"] = gaps["boxes"][theirs["scores"].max(2) > 0.1]
    return ", ".join(f"{name} {gap.max():.2g}" for name, gap in gaps.items() if gap.size)


if __name__ == "__main__":
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.preload_dlls()
    video = cv2.VideoCapture(sys.argv[2])
    frames = [video.read()[1][..., ::-1] for _ in range(max(BATCHES))]
    print("| Model | Input | ms for one | ms for eight | Pictures a second | Largest difference |")
    for path in sorted(Path(sys.argv[1]).glob("*/1/model.onnx")):
        gpu, cpu = (
            onnxruntime.InferenceSession(path, providers=[f"{kind}ExecutionProvider"])
            for kind in ("CUDA", "CPU")
        )
        if gpu.get_providers()[0] != "CUDAExecutionProvider":
            sys.exit("ONNX Runtime could not use the GPU")
        name = path.parts[-3].rpartition("-")[0]
        width, height = SIZES_WH.get(name, (640, 352))
        rgb = np.stack([cv2.resize(frame, (width, height)) for frame in frames])
        one, eight = (median_ms(gpu, rgb[:batch]) for batch in BATCHES)
        row = f"| `{name}` | {width}x{height} | {one:.1f} | {eight:.1f} | {8000 / eight:.0f} |"
        print(row, differences(gpu, cpu, rgb), "|")
