"""Checks the chart, the Compose file and the image, as far as that goes without containers.

The parts run side by side. docs/deploy.md says what they show, and what they cannot.
"""

import argparse
import signal
import sys
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from deploy.check import chart, compose, installs, monitoring, rendering
from deploy.check.kubernetes import control_plane
from deploy.check.tools import ROOT, call
from deploy.local.footage import lanes_video
from deploy.local.processes import discard


def main(definitions: Path | None) -> None:
    folder = Path(tempfile.mkdtemp(prefix="yardwatch-deploy-"))
    with ThreadPoolExecutor(8) as pool:
        image = pool.submit(installs.image, folder / "installs")
        clip = pool.submit(lanes_video, folder / "lanes.mp4", 4)
        call(ROOT / "deploy/check/install.sh")
        parts = [
            pool.submit(rendering.check),
            pool.submit(monitoring.rules),
            pool.submit(lambda: compose.check(folder / "compose", image.result(), clip.result())),
            pool.submit(lambda: installs.packages(image.result().parent, clip.result())),
        ]
        with control_plane(folder / "kubernetes") as api:
            api.define(definitions)
            parts += [
                pool.submit(chart.default, api, folder / "default", image.result(), clip.result()),
                pool.submit(chart.production, api, folder / "production", image.result()),
            ]
            errors = [error for part in parts if (error := part.exception())]
    for error in errors:
        traceback.print_exception(error)
    print(f"deploy-check: {len(parts) - len(errors)} passed, {len(errors)} failed")
    if errors:
        sys.exit(f"The logs are in {folder}")
    discard(folder)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--crds", type=Path, help="a folder of the operators' own definitions")
    main(parser.parse_args().crds)
