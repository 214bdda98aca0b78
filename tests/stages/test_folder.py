"""The files in which a run's folder names its cameras and gates."""

import pytest

from scenes import site
from yardwatch.alerting.recorder import Recorder
from yardwatch.alerting.store import open_store
from yardwatch.core.errors import InvalidInput
from yardwatch.core.review import AdmissionOrder
from yardwatch.results.folder import ResultsFolder


@pytest.mark.parametrize("name", ["cameras.json", "gates.json"])
def test_a_run_refuses_a_folder_with_a_file_that_it_would_replace(tmp_path, name):
    (own := tmp_path / name).write_text("mine")
    with pytest.raises(InvalidInput, match=f"{name} already exists"):
        ResultsFolder(tmp_path, site(), False, lambda *_: None)
    assert list(tmp_path.iterdir()) == [own]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("gates.json", None),
        ("gates.json", '["br'),
        ("gates.json", "7"),
        ("cameras.json", ""),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_by_name(tmp_path, name, text):
    Recorder(site(), tmp_path, print, {}).close()
    (tmp_path / name).unlink()
    if text is not None:
        (tmp_path / name).write_text(text)
    order = AdmissionOrder(operator="ann", duration_s=60, line="brow")
    with pytest.raises(InvalidInput, match=f"{name}: "):
        open_store(str(tmp_path)).admit(order)
