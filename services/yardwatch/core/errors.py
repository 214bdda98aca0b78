"""The one error that is the user's to fix."""


class InvalidInput(Exception):
    """Bad input or settings. The message names the cause and where it is; the exit status is 2."""
