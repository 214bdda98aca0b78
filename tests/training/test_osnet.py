import math

import cv2
import numpy as np
import onnx
import pytest
import torch

from yardwatch.cli.reid import evaluate_reid, export_reid, train_reid
from yardwatch.core.errors import InvalidInput
from yardwatch.models.embedder import Embedder, find_embedder
from yardwatch.training.recipe import Recipe
from yardwatch.training.reid import trainer
from yardwatch.training.reid.batches import Batches
from yardwatch.training.reid.evaluation import Split, first_and_precision
from yardwatch.training.reid.export import Deployed
from yardwatch.training.reid.losses import batch_identity_loss, triplet_loss
from yardwatch.training.reid.osnet import Branch, PartOSNet
from yardwatch.training.reid.people import boxed_people, named_people
from yardwatch.training.reid.tracklets import tracked_people

pytestmark = pytest.mark.usefixtures("seeded")


@pytest.fixture
def market(tmp_path):
    """Three people, each in one colour."""
    for split, camera in (("bounding_box_train", 1), ("query", 1), ("bounding_box_test", 2)):
        (tmp_path / split).mkdir()
        for person, colour in enumerate(200 * np.eye(3), 1):
            crop = np.full((100, 40, 3), colour + 10 * camera, np.uint8)
            cv2.imwrite(str(tmp_path / split / f"{person:04}_c{camera}s1_7.png"), crop)
    return tmp_path


def test_the_backbone_has_the_size_of_osnet():
    """OSNet's 2.2 million include its last layer, of 512 by 512."""
    count = sum(weights.numel() for weights in PartOSNet(1).backbone.parameters())
    assert count + 512 * 512 == pytest.approx(2.2e6, rel=0.03)


@pytest.mark.parametrize("cells", [(1, 1), (1, 2), (2, 1), (2, 2)])
def test_a_branch_notices_a_flip_only_across_its_cells(cells):
    branch, maps = Branch(8, cells, 16).eval(), torch.rand(1, 8, 8, 4)
    noticed = [not branch(maps.flip(axis)).allclose(branch(maps), atol=1e-5) for axis in (2, 3)]
    assert noticed == [count == 2 for count in cells]


def test_the_triplet_loss_takes_the_hardest_pairs_with_a_soft_margin():
    features, labels = torch.tensor([0.0, 1, 3, 7])[:, None, None], torch.tensor([0, 0, 1, 1])
    expected = np.mean([math.log1p(math.exp(gap)) for gap in (1 - 3, 1 - 2, 4 - 2, 4 - 6)])
    assert triplet_loss(features, labels, labels[:, None] != labels) == pytest.approx(expected)


def test_tracks_that_may_be_one_person_are_not_pushed_apart():
    features, labels = torch.eye(2)[[0, 0, 0, 0, 1, 1], None], torch.tensor([0, 0, 1, 1, 2, 2])
    known = (labels[:, None] == 2) != (labels == 2)
    assert batch_identity_loss(features, labels, known) < 0.01
    assert batch_identity_loss(features, labels, labels[:, None] != labels) > 0.5


def test_junk_and_the_same_camera_do_not_count_in_a_ranking():
    gallery = Split(np.array([7, -1, 0, 7, 8, 7]), np.array([1, 2, 2, 2, 2, 3]), None, [])
    scores = -np.arange(6.0)
    assert first_and_precision(scores, 7, 1, gallery) == (False, (1 / 2 + 2 / 4) / 2)
    assert first_and_precision(scores, 8, 2, gallery) is None


def test_people_and_scenery_are_cut_from_a_recipes_pictures(data):
    own = {"folder": "yard", "images": ["images"], "labels": {"Box": "person"}, "widen": 0.6}
    recipe = Recipe(classes=["person"], sets=[own | {"credit": "Drawn", "licence": "CC0"}])
    people = boxed_people(recipe, data, data)
    assert [crops[0].min() for crops in people.crops] == [255] * 6
    assert {place.max() for place in people.scenery} == {0}
    rgb, labels, strangers = next(Batches(people, 0))
    assert rgb.shape == (64, 128, 64, 3)
    assert set(np.bincount(labels)) == set((~strangers).sum(1)) == {2}


def test_a_recording_gives_people_without_labels(walkers):
    people = tracked_people([walkers, walkers], "people")
    half = len(people.crops) // 2
    _, labels, strangers = next(Batches(people, 0))
    assert half >= 2
    assert strangers.any(1).all()
    assert not strangers[np.not_equal.outer(labels < half, labels < half)].any()


def test_training_resumes_and_its_export_gives_what_the_network_gives(market, capsys):
    work, out = market / "run", market / "own.onnx"
    train_reid([market], work, minutes=1e-9, width=0.25)  # A step that has begun is finished.
    _, first = trainer.load_network(work)
    train_reid([market], work, minutes=first["spent_s"] / 60 + 1e-9, width=0.25)
    network, second = trainer.load_network(work)
    assert (first["step"], second["step"]) == (1, 2)
    with pytest.raises(InvalidInput, match="choose another --out"):
        train_reid([market], work, width=0.5)
    with pytest.raises(InvalidInput, match="was trained with"):
        train_reid([market], market / "other", width=0.5, start=work)
    export_reid(work, out)
    crops = np.stack([crops[0] for crops in named_people(market).crops])
    expected = Deployed(network).eval()(torch.from_numpy(crops)).detach().numpy()
    assert Embedder(str(out))(crops) == pytest.approx(expected, abs=5e-3)
    capsys.readouterr()
    evaluate_reid(market, str(out))
    assert '"mdrs": {"rank1": 100.0, "mAP": 100.0}' in capsys.readouterr().out


def test_a_misnamed_crop_is_named_in_the_error(market):
    cv2.imwrite(str(market / "bounding_box_train/anna.png"), np.zeros((8, 8, 3), np.uint8))
    with pytest.raises(InvalidInput, match=r"anna\.png: expected a name like"):
        named_people(market)


def test_the_bundled_file_is_sound_and_holds_no_paths():
    onnx.checker.check_model(find_embedder(), full_check=True)
    assert b'.py"' not in find_embedder().read_bytes()
