"""Times the console's incident list over a million incidents, while another process adds more.

PYTHONPATH=.:tests python benchmarks/incident_list.py FOLDER [COUNT]
"""

import itertools
import multiprocessing
import random
import sys
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlencode

import psutil

from consoles import Console
from yardwatch.alerting import tables
from yardwatch.alerting.database import Database
from yardwatch.alerting.ledger import Ledger
from yardwatch.alerting.records import listings_of
from yardwatch.alerting.stage import AlertingStage
from yardwatch.alerting.store import open_store
from yardwatch.core.alerts import Incident, instant
from yardwatch.core.cause import Cause
from yardwatch.core.messages import Ending, Event
from yardwatch.core.review import Filter
from yardwatch.serving.settings import Settings

_START_S, _EVERY_S, _REPEATS = 1.7e9, 30, 11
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
    cases = {
        "no filter": {},
        "a page half-way through": {
            "after": store.incidents(Filter(end_time=middle))[0].incident_id
        },
        "one camera of 100": {"camera": "camera-7"},
        "a rule with one in 1,000": {"rule": "fire"},
        "that rule on that camera": {"camera": "camera-7", "rule": "fire"},
        "open ones, of which there are none": {"open_only": "true"},
        "false ones, of which there are none": {"review": "false"},
        "a zone that never had one": {"zone": "hold"},
        "common values that never meet": {
            "review": "new",
            "mode": "alert",
            "rule": "no_helmet",
            "zone": "crane",
        },
    }
    with Console(folder / "server", folder) as console:
        client, server = (
            console.client("operator", console.first_password),
            psutil.Process(console.process.pid),
        )
        for name, where in cases.items():
            times_ms, cpu_s = [], sum(server.cpu_times()[:2])
            for _ in range(_REPEATS):
                began_s = time.perf_counter()
                found = client(f"incidents?{urlencode(where)}")
                times_ms.append(1000 * (time.perf_counter() - began_s))
            cpu_ms = 1000 * (sum(server.cpu_times()[:2]) - cpu_s) / _REPEATS
            median, slowest = sorted(times_ms)[_REPEATS // 2], max(times_ms)
            print(
                f"{name}: {len(found)} in {median:.0f} ms, at most {slowest:.0f}; CPU {cpu_ms:.0f}"
            )
    assert writer.is_alive()


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), int(sys.argv[2]) if sys.argv[2:] else 1_000_000)
