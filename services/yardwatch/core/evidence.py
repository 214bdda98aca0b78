"""What is kept of each incident, and for how long."""

from yardwatch.core.strict import StrictModel


class EvidenceSettings(StrictModel):
    """The site file's `evidence`."""
