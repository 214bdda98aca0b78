"""report.html: one file that needs nothing else, made from alerts.jsonl and the coverage."""

import fileinput
import itertools
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta
from pathlib import Path

import jinja2

from yardwatch.core.alerts import Alert, Incident
from yardwatch.core.evidence import JOURNAL, OLDER_JOURNAL
from yardwatch.core.site import Site
from yardwatch.results.coverage import Coverage
from yardwatch.results.thumbnails import MAX_PICTURES, Thumbnails
from yardwatch.runtime.files import replacing

_MAX_LISTED = 2000


def duration(seconds: float) -> str:
    """As 1:05, or 2:01:05 past an hour."""
    return str(timedelta(seconds=int(seconds))).removeprefix("0:").removeprefix("0")


def write_report(
    out: Path, site: Site, coverage: dict[str, Coverage], thumbnails: Thumbnails
) -> Counter[str]:
    """Write the report, and give the number of incidents by rule name."""
    journals = [*filter(Path.exists, [out / OLDER_JOURNAL]), out / JOURNAL]
    with fileinput.FileInput(journals, encoding="utf-8") as lines:
        incidents, counts = _latest(map(Alert.model_validate_json, lines))
    firsts = ((one.incident_id, item) for one in incidents for item in one.evidence[:1])
    snapshots = ((name, item) for name, item in firsts if item.kind == "snapshot")
    pictures = {
        name: thumbnails.data_url(item.url)
        for name, item in itertools.islice(snapshots, MAX_PICTURES)
    }
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("yardwatch.results", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.tests["kept"] = lambda url: (out / url).exists()
    environment.filters["duration"] = duration
    environment.filters["local"] = lambda time_s: (
        f"{datetime.fromtimestamp(time_s, site.timezone):%Y-%m-%d %H:%M:%S %Z}"
    )
    page = environment.get_template("report.html.j2").render(
        site=site,
        incidents=incidents,
        counts=counts,
        pictures=pictures,
        coverage=coverage,
        timelines={name: _timeline(name, seen, incidents) for name, seen in coverage.items()},
    )
    with replacing(out / "report.html") as draft:
        draft.write_text(page, encoding="utf-8")
    return counts


def _latest(alerts: Iterable[Alert]) -> tuple[list[Incident], Counter[str]]:
    """The newest incidents in their last state, in order of their start, and a count of all."""
    incidents: dict[str, Incident] = {}
    counts: Counter[str] = Counter()
    for alert in alerts:
        counts[alert.data.rule_name] += alert.change == "opened"
        if alert.change == "opened" or alert.subject in incidents:
            incidents[alert.subject] = alert.data
        if alert.data.merged_into:
            counts[alert.data.rule_name] -= 1
            incidents.pop(alert.subject, None)
        if len(incidents) > _MAX_LISTED:
            del incidents[next(iter(incidents))]
    return sorted(incidents.values(), key=lambda incident: incident.started_at), counts


def _timeline(camera: str, seen: Coverage, incidents: list[Incident]) -> dict[str, object] | None:
    """A camera's watched spans and incidents as percentages, in lanes that do not overlap."""
    spans = [
        (
            incident,
            incident.started_at.timestamp(),
            (incident.ended_at or incident.started_at).timestamp(),
        )
        for incident in incidents
        if camera in incident.cameras
    ]
    times = [*itertools.chain(*seen.spans), *(time_s for _, *ends in spans for time_s in ends)]
    if not times:
        return None
    first_s, length_s = min(times), max(max(times) - min(times), 1e-3)

    def placed(start_s: float, end_s: float) -> tuple[float, float]:
        left = min(99.4, 100 * (start_s - first_s) / length_s)
        return round(left, 2), round(max(0.6, 100 * (end_s - start_s) / length_s), 2)

    lanes: list[list[tuple[float, float, Incident]]] = []
    for incident, start_s, end_s in spans:
        left, width = placed(start_s, end_s)
        lane = next((lane for lane in lanes if sum(lane[-1][:2]) <= left), None)
        if lane is None:
            lanes.append(lane := [])
        lane.append((left, width, incident))
    watched = [placed(*span) for span in seen.spans]
    return {"first_s": first_s, "length_s": length_s, "watched": watched, "lanes": lanes}
