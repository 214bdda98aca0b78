import re
from pathlib import Path

import pytest

from yardwatch.core.errors import InvalidInput
from yardwatch.core.rule_types import RULE_TYPES
from yardwatch.runtime.config import load_site

DEFAULTS = ["fire", "stillness", "camera_fault"]
CLEAN = """\
timezone: Europe/Amsterdam
camera_defaults: {analyse_fps: 5}
cameras:
  gate: {source: "rtsp://me:secret@cam/1", groups: [quay], analyse_fps: 8}
  deck: {source: clips/deck.mp4}
zones:
  crane: {camera: gate, polygon: [[0.1, 0.5], [0.6, 0.5], [0.6, 0.9]]}
rules:
  - {type: no_helmet, cameras: [quay]}
  - type: intrusion
    zone: crane
    min_duration_s: 2
    schedule: {days: [mon], from: "19:00", to: "07:00"}
"""


def load(tmp_path, text, *arguments):
    path = tmp_path / "site.yaml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_site(path, *arguments)


def rule_types(site, camera):
    return [rule.type for rule in site.rules_of(camera)]


def test_each_camera_gets_its_own_rules_and_the_defaults(tmp_path):
    site = load(tmp_path, CLEAN)
    assert rule_types(site, "gate") == ["no_helmet", "intrusion", *DEFAULTS]
    assert rule_types(site, "deck") == DEFAULTS
    assert (site.camera("gate").analyse_fps, site.camera("deck").analyse_fps) == (8, 5)
    assert site.camera("deck").source == str(tmp_path / "clips/deck.mp4")


def test_the_documented_example_is_valid(tmp_path):
    page = (Path(__file__).parents[2] / "docs/site-file.md").read_text()
    site = load(tmp_path, re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    assert set(rule_types(site, "gate")) == {
        "no_helmet",
        "line_crossing",
        "intrusion",
        *DEFAULTS,
    }


def test_every_rule_type_has_a_valid_example_in_the_manual(tmp_path):
    page = (Path(__file__).parents[2] / "docs/rules.md").read_text()
    site = load(tmp_path, re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    assert {rule.type for rule in site.rules} == set(RULE_TYPES)


@pytest.mark.parametrize("rule", ["running", "loitering", "stillness, upright: true"])
def test_a_moving_camera_is_refused_rules_about_movement(tmp_path, rule):
    text = f"cameras: {{a: {{source: a.mp4, moving: true}}}}\nrules: [{{type: {rule}}}]"
    with pytest.raises(InvalidInput, match="needs a fixed view, but camera 'a' is `moving`"):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("timezone", "\ufefftimezone"),
        ('"19:00"', "19:00"),
        ('"07:00"', "7:00"),
        ("[mon]", "Monday"),
        ("cameras: [quay]", "cameras: quay"),
        ("intrusion", "Intrusion"),
        ("clips/deck", "clips\\deck"),
        ("rules:", "lines:\nrules:"),
        (" ", "\xa0"),
        ("rules:", "rules\xa0:"),
        ('"19:00"', "\u201c19:00\u201d"),
        ("zone: crane", "zone: \u2018crane\u2019"),
        ("source", "Source"),
        ("cameras", "CAMERAS"),
        ("type", "Type"),
        ("polygon: ", "polygon:"),
        ("{analyse_fps: 5}", "{<<: {analyse_fps: 5}}"),
    ],
)
def test_files_as_people_type_them_give_the_clean_result(tmp_path, old, new):
    assert repr(load(tmp_path, CLEAN.replace(old, new))) == repr(load(tmp_path, CLEAN))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "min_duration_s",
            "min_duration",
            "line 12: rules[1].min_duration: unknown setting; did you mean 'min_duration_s'?",
        ),
        ("zones", "zone", "line 6: zone: unknown setting; did you mean 'zones'?"),
        ("zone: crane", "zone: crate", "line 11: rules[1].zone: there is no zone 'crate'"),
        ("zone: crane", "zone:", "line 11: rules[1].zone: it has no value"),
        ("intrusion", "intrustion", "line 10: rules[1].type: unknown rule type 'intrustion'"),
        ("no_helmet", "proximity", "line 9: rules[0].type: proximity measures metres, but camera"),
        ("no_helmet", "running, classes: car", "line 9: rules[0].classes: this rule judges people"),
        (
            "cameras: [quay]",
            "cameras: [key]",
            "line 9: rules[0].cameras: there is no camera or group",
        ),
        ("zone: crane", "zone: crane\n    cameras: [deck]", "line 12: rules[1].cameras: its zone"),
        ("duration_s: 2", "duration_s: 2,5", "line 12: rules[1].min_duration_s: expected a number"),
        ("fps: 5", "fps: 5,5", "line 2: camera_defaults: a comma ends a value here"),
        ("[0.6, 0.9]", "[0,6, 0,9]", "line 7: zones.crane.polygon[2]: expected 2 values; write"),
        ("timezone", "North quay\ntimezone", "line 2: mapping values are not allowed here; start"),
        ("[quay]", "[\u201ca, b\u201d]", "line 4: use straight quotes"),
        ("zones:", "Rules: []\nzones:", "line 9: 'rules' is given twice"),
        ("zones:", "zones:\x1a", "line 6: it holds a control character"),
        ("type: intrusion", "type:", "a rule needs a type"),
        ("deck.mp4", "deck.mp4, recorded_at: 2/3/2026", "write '2/3/2026' in the form"),
        ("duration_s: 2", "duration_s: -2", "greater than or equal to 0"),
        (
            "[0.6, 0.9]",
            "[600, 0.9]",
            "line 7: zones.crane.polygon[2][0]: 600 is outside the picture",
        ),
        ("[0.6, 0.9]", "[0.9, 0.5]", "no area"),
        ("[0.6, 0.9]", "[0.1, 0.9], [0.6, 0.9]", "its sides cross"),
        ('"19:00"', "7pm", "line 13: rules[1].schedule.from: '7pm' is not a time of day"),
        ("Amsterdam", "Amsterdom", "line 1: timezone: invalid timezone"),
        ("timezone: Europe/Amsterdam", "", "a schedule needs the site's `timezone`"),
        ("deck: {", "gate: {", "line 5: 'gate' is given twice"),
        ("deck: {", "../deck: {", "without slashes"),
        ("  deck", "\tdeck", "line 5: found character '\\t' that cannot start any token; indent"),
        ('cam/1"', "cam/1", "line 13"),
        ('source: "rtsp', 'sorce: "rtsp', "line 4: cameras.gate.sorce: unknown setting"),
        (
            'source: "rtsp://me:secret@cam/1"',
            "source:rtsp://me:secret@cam/1",
            "cameras.gate.<a URL>",
        ),
        (
            "clips/deck.mp4",
            '"C:\\new\\0001.mp4"',
            "line 5: cameras.deck.source: it holds a control",
        ),
        ("duration_s: 2", "duration_s: !!bool x", "line 12: tags such as"),
        (CLEAN, f"```yaml\n{CLEAN}```", "remove the ``` lines"),
        (CLEAN, "", "the file is empty"),
        (CLEAN, "- gate", "line 1: expected settings"),
        (CLEAN, "site: x", "there are no cameras"),
        (CLEAN, "a: &a [*a, *a]", "nested more than"),
        (CLEAN, "#" * 2_000_001, "larger than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named_with_its_place(tmp_path, old, new, message):
    with pytest.raises(InvalidInput, match=f"site.yaml.*{re.escape(message)}") as caught:
        load(tmp_path, CLEAN.replace(old, new))
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 14), ("utf-16", 1)])
def test_another_encoding_is_refused_at_its_first_doubtful_letter(tmp_path, encoding, line):
    with pytest.raises(InvalidInput, match=f"line {line}: not UTF-8 text; save it as UTF-8"):
        load(tmp_path, (CLEAN + "site: Zürich").encode(encoding))


def test_names_keep_their_case_and_their_spaces(tmp_path):
    site = load(tmp_path, "Cameras: {Zones: {Source: at 9\xa0AM.mov\xa0}, <<: {B: {source: b}}}")
    assert set(site.cameras) == {"Zones", "B"}
    assert site.cameras["Zones"].source == str(tmp_path / "at 9\xa0AM.mov")


def test_a_rule_that_cannot_run_may_be_switched_off(tmp_path):
    site = load(tmp_path, CLEAN + "  - {type: crowding, enabled: no}\n")
    assert "crowding" not in rule_types(site, "gate")


def test_sources_replace_or_add_cameras_and_the_rate_overrides_all(tmp_path):
    site = load(tmp_path, CLEAN, ["x/gate.mp4", "hold.avi"], 3)
    assert {name: site.camera(name).analyse_fps for name in site.cameras} == dict.fromkeys(
        ["gate", "deck", "hold"], 3
    )
    assert site.camera("gate").source == "x/gate.mp4"


def test_floor_points_on_one_line_are_refused_with_their_place(tmp_path):
    points = ", ".join(f"{{pixel: [{i}, {i}], metres: [{i}, 0]}}" for i in range(4))
    with pytest.raises(InvalidInput, match=r"line 4: cameras\.a\.floor: .* one line"):
        load(tmp_path, f"cameras:\n  a:\n    source: a.mp4\n    floor: [{points}]")


def test_without_a_file_helmets_are_watched():
    assert rule_types(load_site(None, ["a.mp4"]), "a") == ["no_helmet", *DEFAULTS]


def test_cameras_that_share_a_path_are_named_by_host_and_files_that_share_a_stem_are_refused():
    site = load_site(None, ["rtsp://me:secret@a:554/live", "rtsp://b/live", "rtsp://c"])
    assert list(site.cameras) == ["a-554-live", "b-live", "c"]
    with pytest.raises(InvalidInput, match=r"x/a\.mp4 and y/a\.avi would both be camera 'a'"):
        load_site(None, ["x/a.mp4", "y/a.avi"])
