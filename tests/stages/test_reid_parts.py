"""View choice, MDRS, the index and the bundled embedder."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError

from yardwatch.core.colours import unknown_colours
from yardwatch.core.errors import InvalidInput
from yardwatch.core.messages import Stamp, Tracks
from yardwatch.core.reid import MdrsWeights
from yardwatch.models.embedder import Embedder, find_embedder
from yardwatch.models.manifest import find_model
from yardwatch.reid import mdrs
from yardwatch.reid.index import ViewIndex
from yardwatch.tracking.views import ViewChooser

CLEAR = (100, 100, 140, 200)
RED, BLUE, GREY = (190, 40, 40), (40, 50, 170), (120, 120, 120)


def figure(top, bottom, background=GREY, x=32):
    rgb = np.full((128, 64, 3), background, np.uint8)
    rgb[4:22, x - 7 : x + 7] = 190, 150, 130
    rgb[22:68, x - 16 : x + 16], rgb[68:124, x - 12 : x + 12] = top, bottom
    return rgb


def choose(chooser, time_s, *boxes, first_id=1, confirmed=True):
    count, ids = len(boxes), first_id + np.arange(len(boxes))
    tracks = Tracks(
        Stamp("gate", 1, time_s, None, (1000, 600)),
        ids,
        np.full(count, confirmed),
        np.full(count, True),
        np.array(boxes, float).reshape(-1, 4),
        np.zeros((count, 2)),
        np.ones(count),
        unknown_colours(count),
        np.zeros(count),
    )
    return chooser.choose(tracks, dict.fromkeys(ids.tolist(), figure(RED, BLUE)))


def test_a_track_gives_a_view_at_once_and_then_ever_fewer_also_across_restarts():
    chooser, stored, taken_s = ViewChooser(), TypeAdapter(ViewChooser), []
    for time_s in np.arange(0, 30, 0.5).tolist():
        taken_s += [time_s] * len(choose(chooser, time_s, CLEAR).crops)
        chooser = stored.validate_json(stored.dump_json(chooser))
    assert taken_s == [0, 1, 4, 12.5]
    assert choose(chooser, 30, (100, 100, 170, 270)).crops


@pytest.mark.parametrize(
    "boxes",
    [
        [(100, 100, 112, 130)],
        [(0, 100, 40, 200)],
        [(100, 500, 140, 600)],
        [(100, 100, 200, 200)],
        [CLEAR, (120, 120, 160, 225)],
    ],
    ids=["small", "cut at the side", "cut below", "not upright", "behind someone"],
)
def test_a_poor_view_is_passed_over_but_its_track_is_reported(boxes):
    views = choose(ViewChooser(), 0, *boxes)
    assert len(views.ids) == len(boxes)
    assert list(views.crops) == [2] * (len(boxes) - 1)


def test_unconfirmed_and_departed_tracks_are_left_out():
    chooser = ViewChooser()
    assert not len(choose(chooser, 0, CLEAR, confirmed=False).ids)
    assert not len(choose(chooser, 0.5).ids)
    for second in range(1, 200):
        choose(chooser, second, CLEAR, first_id=second)
    assert len(chooser.taken) < 15


def test_mdrs_weighs_as_the_paper_does_and_a_missing_part_scores_nothing():
    parts = {"colour": 1, "texture": 0.5, "shape": 0.2, "size": 1}
    assert mdrs.mdrs(parts, MdrsWeights()) == pytest.approx(0.4 + 0.1 + 0.03 + 0.05)
    assert mdrs.mdrs(parts, MdrsWeights(colour=1.4)) == pytest.approx((1.4 + 0.1 + 0.03 + 0.05) / 2)
    with pytest.raises(ValidationError, match="a weight above 0"):
        MdrsWeights(colour=0, texture=0, shape=0)


def test_each_part_of_the_looks_answers_to_its_own_change():
    plain, striped = figure(RED, BLUE), figure(RED, BLUE)
    striped[22:124:8, 16:48] = striped[23:124:8, 16:48] = 255
    others = [(plain, 2.5), (figure(BLUE, RED), 2.5), (striped, 2.5), (plain, 1.25)]
    looks = [mdrs.describe(*other) for other in others]
    parts = {name: part[0] for name, part in mdrs.look_parts(looks[:1], looks).items()}
    assert [part[0] for part in parts.values()] == pytest.approx([1, 1, 1], abs=0.01)
    assert [part.argmin() for part in parts.values()][:2] == [1, 2]
    assert parts["shape"][3] == pytest.approx(0.75)


def test_size_and_motion_are_compared_only_in_the_same_units():
    east, west = mdrs.Gait("quay", 1.8, (1, 0)), mdrs.Gait("quay", 0.9, (-2, 0))
    assert mdrs.gait_parts(east, west) == pytest.approx({"size": 0.5, "motion": 0})
    assert mdrs.gait_parts(east, east) == pytest.approx({"size": 1, "motion": 1})
    assert mdrs.gait_parts(east, mdrs.Gait("quay", 1.8, (0, 0))) == {"size": 1}
    assert mdrs.gait_parts(east, mdrs.Gait("deck", 1.8, (1, 0))) == {}


def test_the_index_finds_the_nearest_of_thousands_and_nothing_deleted():
    random, index = np.random.default_rng(0), ViewIndex(64)
    rows = random.normal(size=(4000, 64)).astype(np.float32)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    for number, row in enumerate(rows):
        index.put(str(number), -row[None])
        index.put(str(number), row[None])
    index.remove(map(str, range(0, 4000, 2)))
    assert len(index) == 2000
    for query in rows[:20]:
        exact = 1 + 2 * np.argsort(-rows[1::2] @ query)[:3]
        assert set(index.nearest(query, 3)) == set(map(str, exact))


@pytest.fixture(scope="module")
def embedder():
    return Embedder()


def test_the_bundled_embedder_goes_by_clothes_and_not_by_the_place(embedder):
    crops = [figure(RED, BLUE), figure(RED, BLUE, (70, 110, 60), 26), figure(BLUE, RED)]
    one, moved, other = embedder(np.stack(crops))
    assert one @ one == pytest.approx(1)
    assert one @ moved > one @ other + 0.3


def test_any_number_of_crops_goes_in_few_small_batches_from_any_thread(embedder):
    crops, sizes = np.random.default_rng(0).integers(0, 256, (21, 128, 64, 3), np.uint8), []

    def remote(batch):
        sizes.append(len(batch))
        return {"embeddings": embedder(batch)}

    expected = np.vstack([embedder(crop[None]) for crop in crops])
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(Embedder(infer=remote), [crops[:n] for n in (0, 5, 21)]))
    for rows, count in zip(results, (0, 5, 21), strict=True):
        assert rows == pytest.approx(expected[:count], abs=1e-3)
    assert set(sizes) == {1, 2, 8}


def test_a_file_that_is_no_embedder_is_refused_with_the_reason(tmp_path):
    path = tmp_path / "own.onnx"
    with pytest.raises(InvalidInput, match="did you mean 'osnet'"):
        Embedder("osnt")
    path.write_text("no model")
    with pytest.raises(InvalidInput, match="needs its manifest"):
        Embedder(str(path))
    shutil.copy(find_embedder().with_suffix(".json"), path.with_suffix(".json"))
    with pytest.raises(InvalidInput, match="not an ONNX model"):
        Embedder(str(path))
    shutil.copy(find_model("people")[0], path)
    with pytest.raises(InvalidInput, match="must take uint8"):
        Embedder(str(path))
