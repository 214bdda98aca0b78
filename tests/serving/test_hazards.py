"""A transaction reads only what it touches, and comes to what it would have by reading all."""

import functools
import random

import pytest

from ledgers import alerts, event
from scenes import START_S
from yardwatch.alerting.database import Database
from yardwatch.alerting.ledger import Ledger
from yardwatch.core.messages import Ending, Recognition
from yardwatch.serving.codec import Findings
from yardwatch.serving.settings import Settings

CAMERAS, TRACKS = ["gate", "deck", "hold"], [1, 2, 3]


def messages(seed):
    """Hazards come and go, while re-ID joins their people across cameras and parts them."""
    chance, current = random.Random(seed), {}
    for at_s in range(1, 61):
        (camera, other), track = chance.sample(CAMERAS, 2), chance.choice(TRACKS)
        if chance.random() < 0.4:
            name = f"{other}/{chance.choice(TRACKS)}"
            who, beside = (name, (name,)) if chance.random() < 0.8 else (f"{camera}/{track}", ())
            yield camera, [Recognition(camera, track, who, START_S + at_s, 0.9, {}, beside)]
            continue
        before = current.pop((camera, track), None)
        ending = Ending.CLEARED if before and chance.random() < 0.4 else None
        key = before.key if before else f"hazard-{at_s}"
        who = {"track_ids": (track,), "identity": f"{camera}/{track}"}
        told = event(key, at_s, camera, ending=ending, **who)
        if not ending:
            current[camera, track] = told
        census = [one for one in current.values() if one.camera == camera]
        yield camera, Findings(told.time_s, [told], census if chance.random() < 0.2 else None)


def outcome(folder, batches, read_at_once):
    def record(batch, connection):
        found = [body for _, body in batch if isinstance(body, Findings)]
        told = [one for body in found for one in [*body.events, *(body.census or ())]]
        with Ledger(connection, "site", read_at_once, told) as ledger:
            for camera, body in batch:
                if isinstance(body, Findings):
                    ledger.add(camera, "site", body)
                else:
                    ledger.recognise(body, "site", None)

    database = Database(Settings(data=folder))
    for batch in batches:
        database.write(functools.partial(record, batch))
    told = alerts(database.write)
    database.close()
    return told


@pytest.mark.parametrize("seed", range(6))
def test_reading_little_changes_nothing(tmp_path, seed):
    stream, size = list(messages(seed)), 1 + seed % 3 * 2
    batches = [stream[start : start + size] for start in range(0, len(stream), size)]
    whole = outcome(tmp_path / "whole", batches, CAMERAS)
    assert any(len(alert.data.cameras) > 1 for alert in whole)
    assert outcome(tmp_path / "little", batches, []) == whole
