"""alerts.jsonl holds each committed alert once, whatever fails in between."""

import pytest

from ledgers import alerts, event, tell
from yardwatch.alerting.journal import append_alerts

pytestmark = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


@pytest.mark.parametrize("lost_bytes", [0, 1, 40, 900])
def test_a_failed_attempt_is_continued_and_repeats_nothing(run, tmp_path, lost_bytes):
    path = tmp_path / "alerts.jsonl"

    def fail_to_commit(connection):
        append_alerts(connection, tmp_path)
        raise OSError

    tell(run, event("a"))
    run(lambda connection: append_alerts(connection, tmp_path))
    tell(run, event("b"), event("c"))
    with pytest.raises(OSError):
        run(fail_to_commit)
    path.write_bytes(path.read_bytes()[: path.stat().st_size - lost_bytes])
    tell(run, event("d"))
    run(lambda connection: append_alerts(connection, tmp_path))
    assert path.read_text().splitlines() == [alert.model_dump_json() for alert in alerts(run)]
    assert len(alerts(run)) == 4
