"""The stages after detection, as `run` drives them, with every rule on."""

from benchmarks.interfaces.meters import CAMERAS, LENGTH, PEOPLE

# Cameras, people on each, and seconds.
RUNS = {
    PEOPLE: ((1, 2, 60), (1, 200, 60)),
    CAMERAS: ((1, 10, 20), (32, 10, 20)),
    LENGTH: ((1, 10, 60), (1, 10, 600)),
}


def rows(inputs):
    for sizes, runs in RUNS.items():
        (_, small), (_, large) = (inputs.run(*run) for run in runs)
        for stage in small:
            yield sizes.row(f"`run`: {stage}", small[stage], large[stage])
