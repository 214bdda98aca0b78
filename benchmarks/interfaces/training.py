"""A few steps of training the default detector, and scoring one. Imports are left out."""

import os

import torch

from benchmarks.interfaces.inputs import SIZES_WH
from benchmarks.interfaces.meters import Sizes
from yardwatch.runtime.images import to_jpeg
from yardwatch.training import evaluation, trainer
from yardwatch.training.pictures import load_pictures
from yardwatch.training.recipe import Recipe

_MOSAICS = 128
_SET = {"folder": "yard", "images": ["images"], "labels": {"person": "person"}}
_RECIPE = Recipe(classes=["person"], sets=[{**_SET, "credit": "-", "licence": "-"}])


def _data(inputs, count):
    jpegs, yard = [to_jpeg(rgb, 85) for rgb in inputs.pictures(SIZES_WH[0])], inputs.new() / "yard"
    for part in ("images", "labels"):
        (yard / part).mkdir(parents=True)
    (yard / "data.yaml").write_text("names: [person]\nval: images")
    for n in range(count):
        (yard / f"images/{n}.jpg").write_bytes(jpegs[n % len(jpegs)])
        (yard / f"labels/{n}.txt").write_text("0 0.35 0.45 0.05 0.15\n0 0.85 0.5 0.05 0.15\n")
    return yard.parent


def _cpu_s(work, *arguments, **options):
    before = sum(os.times()[:4])
    work(*arguments, **options)
    return max(0.01, sum(os.times()[:4]) - before)


def rows(inputs):
    def read_s(data):
        return _cpu_s(load_pictures, _RECIPE, data, inputs.new())

    def mosaic_s(data, reading_s, mosaics=_MOSAICS):
        work, options = inputs.new(), {"pretrained": False, "few_scenes": True, "mosaics": mosaics}
        spent_s = _cpu_s(trainer.train, _RECIPE, data, work, 60, **options)
        return (spent_s - reading_s) / torch.load(work / trainer.CHECKPOINT)["step"] / _RECIPE.batch

    tiny, small, large = (_data(inputs, count) for count in (10, 100, 5000))
    mosaic_s(tiny, 0, 1)  # PyTorch's first step is slow.
    sizes, reading_s = Sizes("100 pictures", "5,000", 50), [read_s(small), read_s(large)]
    yield sizes.row("`train detector`: reading the set", *reading_s)
    costs = map(mosaic_s, (small, large), reading_s)
    yield sizes._replace(times=1).row("`train detector`: a mosaic, in the first steps", *costs)
    scored = (
        _cpu_s(evaluation.evaluate, "people", d / "yard", "val", [], None) for d in (tiny, small)
    )
    yield Sizes("10 pictures", "100", 10).row("`eval detector`", *scored)
