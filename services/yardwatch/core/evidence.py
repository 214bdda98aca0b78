"""What is kept of each incident, and for how long."""

from pydantic import Field

from yardwatch.core.strict import StrictModel

JOURNAL, OLDER_JOURNAL = "alerts.jsonl", "alerts.older.jsonl"
_RUN_RECORDS_GB = 5


class EvidenceSettings(StrictModel):
    """The site file's `evidence`."""

    clips: bool = Field(True, description="Encoding them costs CPU where they cannot be copied.")
    before_s: float = Field(5, ge=0, le=30, description="A clip's length before the rule fired.")
    after_s: float = Field(5, ge=1, le=30, description="Longer shows more, but comes later.")
    blur_heads: bool = Field(False, description="It costs a detector's look at each picture.")
    keep_days: float = Field(30, gt=0, le=36500)
    max_gb: float = Field(10, gt=0, le=1e6, description="Beyond it, the oldest files go.")
    spool_mb: float = Field(128, ge=1, le=4096, description="Memory for each camera's video.")
    records_gb: float | None = Field(
        None, ge=0.05, le=1e6, description="Without it, a live run keeps 5 and the services all."
    )

    @property
    def records_bytes(self) -> float:
        return 1e9 * (self.records_gb or _RUN_RECORDS_GB)

    @property
    def database_bytes(self) -> float:
        return 0.45 * self.records_bytes

    @property
    def journal_bytes(self) -> float:
        """Of each of the two files of alerts."""
        return 0.2 * self.records_bytes

    @property
    def identities_bytes(self) -> float:
        """Of each of the two files of identities. It is little, since one is read whole."""
        return 0.002 * self.records_bytes
