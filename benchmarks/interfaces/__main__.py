"""CPU time of each feature through each interface, on a small job and a large one. Linux only.

PYTHONPATH=.:tests python -m benchmarks.interfaces [PART ...] [--seed N]

The last column is the growth of the cost over that of the job, so it should not be far above 1.
"""

import argparse
import importlib
import os
import tempfile
from pathlib import Path

PARTS = ["stages", "commands", "console", "services", "training"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(PARTS))
    parser.add_argument("--seed", type=int, default=0, help="Of the made-up people.")
    options = parser.parse_args()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # As the command does.
    from benchmarks.interfaces.inputs import Inputs
    from yardwatch.runtime.terminal import configure_logs

    configure_logs()
    print("| Job | Small | CPU ms | Large | CPU ms | Growth |\n|---|---|--:|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        inputs = Inputs(Path(folder), options.seed)
        for part in options.parts or PARTS:
            for row in importlib.import_module(f"benchmarks.interfaces.{part}").rows(inputs):
                print(row, flush=True)
