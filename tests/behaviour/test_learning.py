import json
import subprocess
import sys

import numpy as np
import pytest

from commands import yardwatch
from yardwatch.behaviour.trajectory.classifier import Classifier, Track
from yardwatch.behaviour.trajectory.features import FEATURES, NINE
from yardwatch.behaviour.trajectory.forest import load_forest
from yardwatch.core.errors import InvalidInput
from yardwatch.training.behaviour import trainer
from yardwatch.training.behaviour.caviar import read_caviar
from yardwatch.training.behaviour.clips import LOITERING, RUNNING, STILL, UNLABELLED, WALKING
from yardwatch.training.behaviour.examples import Examples, simulated
from yardwatch.training.behaviour.fitting import as_arrays, f1_scores, grow


def write_clips(folder, *people_of_each):
    """A clip is a list of people, each a label and a steady speed."""
    for number, people in enumerate(people_of_each):
        rows = [
            f"{t / 5},{who},{speed * t / 5},0,{label}"
            for who, (label, speed) in enumerate(people)
            for t in range(151)
        ]
        (folder / f"{number}.csv").write_text("\n".join(["time_s,id,x_m,y_m,label", *rows]))
    return [folder]


@pytest.mark.parametrize("columns", [range(len(FEATURES)), [20, 3, 7]])
def test_numpy_and_scikit_learn_agree_even_at_the_thresholds(tmp_path, columns):
    random, columns = np.random.default_rng(0), list(columns)
    table, labels = simulated(150, random)
    model = grow(Examples(table[:, columns], labels), 8, {"max_depth": 12})
    as_arrays(model, columns).save(tmp_path / "forest.npz")
    unseen = simulated(600, random).table
    for row, tree in enumerate(estimator.tree_ for estimator in model.estimators_):
        unseen[row::9, columns[tree.feature[0]]] = tree.threshold[0]
    ours = load_forest(tmp_path / "forest.npz").probabilities(unseen)
    assert np.abs(ours - model.predict_proba(unseen[:, columns])).max() < 1e-6


def test_a_site_teaches_its_own_idea_of_running(tmp_path):
    write_clips(tmp_path, *[[("Running", 1.7), ("walking", 1), ("", 0)]] * 2)
    out = tmp_path / "site.npz"
    done = yardwatch("train", "behaviour", tmp_path, "--out", out, "--simulated", 100)
    assert json.loads(done.stdout)["real_clips"] == 2
    times = np.arange(100) / 5
    brisk = [Track(times, np.outer(times, (0, 1.7)))]
    assert [span.label for span in Classifier(load_forest(out)).spans(brisk)] == ["running"]
    assert [span.label for span in Classifier().spans(brisk)] == ["walking"]
    report = json.loads(yardwatch("eval", "behaviour", tmp_path, "--model", "bundled").stdout)
    assert report["confusion"]["running"]["walking"] == 2 * 76
    assert report["f1"]["running"]["score"] == 0
    assert "still" not in report["f1"]


def test_cross_validation_never_learns_from_the_clip_that_it_scores(tmp_path):
    usual = [("walking", 1.3), ("running", 4), ("still", 0)]
    clips = write_clips(tmp_path, usual, usual, usual, [*usual, ("loitering", 7)])
    report = trainer.cross_validate([*clips, tmp_path / "3.csv"], 2, people=100, seed=0)
    assert report["clips"] == 4
    for name, features in {"nine_features": NINE, "all_features": FEATURES}.items():
        assert report[name]["confusion"]["loitering"]["running"] == 76  # Only a leak could tell.
        assert report[name]["f1"]["walking"] == {"score": 1, "low": 1, "high": 1}
        assert tuple(report[name]["importances"]) == features


def test_f1_is_unknown_for_a_label_that_is_never_true():
    scores = f1_scores(np.array([[8, 1, 1], [3, 2, 0], [0, 0, 0]]))
    assert scores == pytest.approx([16 / 21, 4 / 8, np.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("clips", "words"),
    [
        ([], "no CSV files"),
        ([[("walking", 1)], [("", 1)]], "2 or more clips"),
        ([[("dancing", 1)]], "line 2: the label 'dancing'"),
    ],
)
def test_what_cannot_be_learnt_from_is_refused(tmp_path, clips, words):
    with pytest.raises(InvalidInput, match=words):
        trainer.train(write_clips(tmp_path, *clips), tmp_path / "out.npz", 100, 0)


def test_caviar_is_read_through_its_lens_without_bags_or_repeated_clips(tmp_path):
    def pixels(metres):
        """Seen from above with a bulge of 0.3, by the inverse of the division model."""
        flat = np.array(metres, float) * 20
        squares = (flat**2).sum(1, keepdims=True) / 240**2
        return flat * 2 / (1 + np.sqrt(1 + 4 * 0.3 * squares)) + (192, 144)

    corners = [(-5, -5), (5, -5), (5, 5), (-5, 5)]
    ground = {"image_points_px": pixels(corners).tolist(), "ground_points_m": corners}
    (tmp_path / "ground_points.json").write_text(json.dumps(ground))
    kinds = {
        "walking,walker,moving": WALKING,
        "running,fighter,moving": RUNNING,
        "active,browser,browsing": LOITERING,
        "inactive,browser,browsing": STILL,
        "active,fighter,moving": UNLABELLED,
        "inactive,leaving object,inactive": UNLABELLED,
    }
    walk = np.linspace((-10, 1), (10, 1), 351)
    rows = ["frame,id,xc,yc,h,movement,role,situation"] + [
        f"{frame},{who},{x},{y - 15},30,{kind}"
        for who, kind in enumerate(kinds)
        for frame, (x, y) in enumerate(pixels(walk))
    ]
    (tmp_path / "tracks").mkdir()
    for name in ("Fight_v1", "Fight_v2"):
        (tmp_path / "tracks" / f"{name}.csv").write_text("\n".join(rows))
    (clip,) = read_caviar(tmp_path).values()
    assert [labels[0] for labels in clip.labels] == list(kinds.values())
    assert clip.tracks[0].points_m == pytest.approx(walk, abs=1e-6)


@pytest.mark.parametrize(
    ("module", "absent"),
    [("behaviour.trajectory.files", "sklearn"), ("training.behaviour.trainer", "torch")],
)
def test_no_heavier_library_is_imported_than_the_job_needs(module, absent):
    code = f"import sys, yardwatch.{module}; assert {absent!r} not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
