"""Who is told of which incidents."""

from yardwatch.core.strict import StrictModel


class NotifySettings(StrictModel):
    """The site file's `notify`."""
