"""The failures that are neither a bug nor a mistake in the settings."""

from yardwatch.core.errors import InvalidInput


class Outage(OSError):
    """A server or disk that the work needs does not answer, or fails."""

    def __init__(self, dependency: str, cause: object) -> None:
        super().__init__(f"{dependency}: {cause}")
        self.dependency = dependency


class NotFound(InvalidInput):
    """A call names something that does not exist."""
