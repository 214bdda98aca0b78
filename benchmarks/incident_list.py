"""Times the incident list over a million stored incidents, while another process adds more.

python benchmarks/incident_list.py FOLDER [COUNT]
"""

import itertools
import multiprocessing
import random
import sys
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from yardwatch.alerting import tables
from yardwatch.alerting.database import Database
from yardwatch.alerting.ledger import Ledger
from yardwatch.alerting.records import listings_of
from yardwatch.alerting.stage import AlertingStage
from yardwatch.alerting.store import open_store
from yardwatch.core.alerts import Incident, instant
from yardwatch.core.messages import Ending, Event
from yardwatch.core.review import Filter
from yardwatch.core.rules import Cause
from yardwatch.serving.settings import Settings

_START_S, _EVERY_S = 1.7e9, 30
_RULES = [
    Cause("no_helmet", "no_helmet", "medium", "alert"),
    Cause("intrusion", "night-boarder", "high", "alert", "crane"),
    Cause("fire", "fire", "critical", "alert"),
]


def _event(key: str, rule: Cause, time_s: float) -> Event:
    reason = "A person stood in crane for 1.0 s, where 1.0 s is the limit."
    return Event(key, "camera-0", rule, time_s, time_s, reason, ending=Ending.CLEARED)


def _incidents(count: int) -> Iterator[Incident]:
    stage, chance = AlertingStage("site", lambda *_: None), random.Random(0)
    kinds = [stage.process(_event(rule.type, rule, _START_S))[-1].data for rule in _RULES]
    for index, kind in enumerate(chance.choices(kinds, (800, 199, 1), k=count)):
        own = {"incident_id": str(uuid.uuid4()), "cameras": [f"camera-{chance.randrange(100)}"]}
        yield kind.model_copy(update={**own, "started_at": instant(_START_S + index * _EVERY_S)})


def fill(folder: Path, count: int) -> None:
    """In bulk, and only the two tables that the list reads."""
    database, incidents = Database(Settings(data=folder)), _incidents(count)

    def work(connection):  # type: ignore[no-untyped-def]
        while batch := list(itertools.islice(incidents, 20_000)):
            rows = [
                {"id": i.incident_id, "started_s": i.started_at.timestamp(), "rule": i.rule}
                | {"area": "site", "open": False, "data": i.model_dump_json()}
                for i in batch
            ]
            connection.execute(tables.incidents.insert(), rows)
            connection.execute(tables.listings.insert(), [r for i in batch for r in listings_of(i)])

    database.write(work)
    database.close()
    (folder / "cameras.json").write_text("{}")


def keep_adding(folder: Path) -> None:
    def work(connection):  # type: ignore[no-untyped-def]
        event = _event(uuid.uuid4().hex, _RULES[0], time.time())
        with Ledger(connection, "site", [event.camera], [event]) as ledger:
            ledger.tell(event, "site")

    database = Database(Settings(data=folder))
    while True:
        database.write(work)
        time.sleep(0.1)


def main(folder: Path, count: int) -> None:
    if not (folder / "cameras.json").exists():
        fill(folder, count)
    writer = multiprocessing.Process(target=keep_adding, args=[folder], daemon=True)
    writer.start()
    store, middle = open_store(str(folder)), instant(_START_S + count * _EVERY_S / 2)
    deep = store.incidents(Filter(end_time=middle))[0].incident_id
    for name, where, after_id in (
        ("no filter", Filter(), ""),
        ("a page half-way through", Filter(), deep),
        ("one camera of 100", Filter(camera="camera-7"), ""),
        ("a rule with one in 1,000", Filter(rule="fire"), ""),
        ("that rule on that camera", Filter(camera="camera-7", rule="fire"), ""),
        ("open ones, of which there are none", Filter(open_only=True), ""),
        ("false ones, of which there are none", Filter(review="false"), ""),
        ("a zone that never had one", Filter(zone="hold"), ""),
        (
            "common values that never meet",
            Filter(review="new", mode="alert", rule="no_helmet", zone="crane"),
            "",
        ),
    ):
        times = []
        for _ in range(5):
            wall_s, cpu_s = time.perf_counter(), time.process_time()
            found = store.incidents(where, 50, after_id)
            times.append((time.perf_counter() - wall_s, time.process_time() - cpu_s))
        wall_ms, cpu_ms = (1000 * sorted(column)[2] for column in zip(*times, strict=True))
        print(f"{name}: {len(found)} in {wall_ms:.0f} ms, {cpu_ms:.0f} ms of CPU")
    assert writer.is_alive()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1_000_000)
