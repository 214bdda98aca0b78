"""What each of the page's requests costs the console's server, on a finished run."""

import functools

from benchmarks.interfaces.inputs import HISTORIES
from benchmarks.interfaces.meters import CAMERAS, LENGTH, PEOPLE, STORED, call_s
from benchmarks.interfaces.stages import RUNS
from consoles import Console

_ASKED = {
    PEOPLE: ["view?camera=camera-0", "plan", "route?identity=camera-0/1", "setup/try"],
    CAMERAS: ["state", "plan", "setup", "setup/check"],
    LENGTH: ["view?camera=camera-0", "route?identity=camera-0/1", "setup/try"],
    STORED: ["incidents", "trends", "incidents.csv"],
}


def _costs(inputs, folder, paths):
    with Console(inputs.new(), folder) as server:
        client = server.client("operator", server.first_password)

        def ask(path, body):
            answer = client.send("POST" if body else "GET", f"/api/{path}", body)
            assert answer.status == 200, answer.data

        costs = []
        for path in paths:
            body = None
            if path.startswith("setup/"):
                saved = client("setup")
                body = {"base": saved["base"], "draft": saved["draft"], "camera": "camera-0"}
            slow = path in ("setup/try", "trends", "incidents.csv")
            costs.append(call_s(server, functools.partial(ask, path, body), 1 if slow else 3))
        return costs


def rows(inputs):
    for sizes, paths in _ASKED.items():
        folders = (
            map(inputs.history, HISTORIES)
            if sizes is STORED
            else (inputs.run(*run)[0] for run in RUNS[sizes])
        )
        small, large = (_costs(inputs, folder, paths) for folder in folders)
        for path, *costs in zip(paths, small, large, strict=True):
            own = sizes._replace(times=100) if path in ("trends", "incidents.csv") else sizes
            yield own.row(f"Console: `{path.partition('?')[0]}`", *costs)
