"""Saving changes only what was changed, in site files as people write them."""

import numpy as np
import pytest

from yardwatch.console.calls import Call
from yardwatch.console.editing import draft_of, edited
from yardwatch.console.setup import grid
from yardwatch.console.site_file import OnDisk, SiteFile, fingerprint
from yardwatch.core.errors import InvalidInput
from yardwatch.core.floor import Floor

TEXT = """\
# The north quay.
timezone: Europe/Amsterdam
cameras:
  007: &usual
    source: 'rtsp://viewer:s3cret@camera.example/1'  # Behind the shed.
    analyse_fps: 05
  no:
    <<: *usual
  twin: *usual
zones:
  crane: {camera: 007, polygon: [[0, 0], [1, 0], [1, 1]]}  # Asked for by Bo.
rules:
  - {type: intrusion, zone: crane, schedule: {from: 19:00, to: 07:00}}  # Nights.
  - type: no_helmet
    cameras: no
"""
FLOOR = [{"pixel": [x, y], "metres": [x / 10, y / 10]} for x in (0, 90) for y in (0, 90)]


@pytest.mark.parametrize("name", ["hold", "null", "a: b # c", "<<", "1e3", "kaai ø", "*x"])
def test_a_new_zone_leaves_every_other_line_as_it_was(name):
    draft = draft_of(TEXT)
    assert "s3cret" not in draft.model_dump_json()
    draft.zones[name] = {"camera": "no", "polygon": [[0, 0], [0.25, 0], [1, 1]]}
    draft.rules.insert(1, {"type": "intrusion", "zone": name, "enabled": False})
    text = edited(TEXT, draft)
    assert set(TEXT.splitlines()) <= set(text.splitlines())
    assert draft_of(text).zones[name]["polygon"][1] == ["0.25", "0"]
    assert [rule.get("zone") for rule in draft_of(text).rules] == ["crane", name, None]


def test_a_floor_never_spreads_through_an_alias():
    draft = draft_of(TEXT)
    draft.floors["no"] = {"floor": FLOOR}
    assert draft_of(edited(TEXT, draft)).floors.keys() == {"no"}
    draft.floors["twin"] = {"floor": FLOOR}
    with pytest.raises(InvalidInput, match="alias"):
        edited(TEXT, draft)
    draft.floors = {"no": {"source": "rtsp://elsewhere.example"}}
    with pytest.raises(InvalidInput, match="a floor has only"):
        edited(TEXT, draft)


def test_a_file_from_windows_is_saved_through_its_link_and_stays_private(tmp_path):
    real, link = tmp_path / "real.yaml", tmp_path / "site.yaml"
    real.write_text(TEXT, encoding="utf-8-sig", newline="\r\n")
    real.chmod(0o600)
    link.symlink_to(real)
    file, draft = SiteFile(OnDisk(link), link), draft_of(TEXT)
    draft.rules.reverse()
    file.save(fingerprint(file.keeper.text()), edited(TEXT, draft), "ann", "")
    assert [rule.type for rule in file.site().rules] == ["no_helmet", "intrusion"]
    assert link.is_symlink() and file.versions()[0].text == TEXT
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


def test_the_grid_lies_on_whole_metres():
    pixels = np.array([[300, 200], [700, 220], [950, 550], [50, 500]], float)
    metres = np.array([[100.5, 8], [106, 8], [106, 0.3], [100.5, 0.3]])
    points = [
        {"pixel": p, "metres": m} for p, m in zip(pixels.tolist(), metres.tolist(), strict=True)
    ]
    found = grid(Call({"floor": points, "floor_image": [1000, 600]}, "ann"))
    floor = Floor(pixels, metres, None)
    ends = floor.metres(np.reshape(found["lines"], (-1, 2)) * (1000, 600), (1000, 600))
    assert found["step_m"] == 1 and len(ends) > 40
    assert np.nanmax(np.abs(ends - ends.round())) < 0.05


def test_a_pasted_file_can_be_edited():
    text = (
        "Cameras:\n\xa0\xa0a: {Source: a.mp4}  # Ours\nRules:\n- {Type: fire, name: “it's lit”}\n"
    )
    draft = draft_of(text)
    assert draft.rules == [{"type": "fire", "name": "it's lit"}]
    draft.rules.append({"type": "running"})
    assert draft_of(saved := edited(text, draft)) == draft
    assert "  a: {source: a.mp4}  # Ours" in saved
