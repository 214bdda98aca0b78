"""Camera URLs: the password goes to the camera, encoded once, and nowhere else."""

import re
from urllib.parse import quote, unquote

# People paste passwords unencoded, so the password runs to the last @. The exception is a port and
# then parameters, as in cam:554/user=me&password=p@ss.
_URL = re.compile(
    r"(?P<scheme>[^:/]*)://(?:(?P<user>[^:/]*)(?::(?!\d+/[^@]*=)(?P<password>.*))?@)?"
    r"(?P<host>[^/?#]*)(?P<path>.*)",
    re.DOTALL,
)


def _parts(url: str) -> dict[str, str]:
    match = _URL.fullmatch(url)
    return match.groupdict("") if match else dict.fromkeys(_URL.groupindex, "")


def scheme(url: str) -> str:
    return _parts(url)["scheme"].lower()


def host(url: str) -> str:
    return _parts(url)["host"]


def has_login(url: str) -> bool:
    return bool(_parts(url)["password"])


def public(url: str) -> str:
    """The URL without its login, and without its parameters, where some cameras want the login."""
    path = re.split(r"[?#;&]|(?<=/)[^/?#;&]*=", _parts(url)["path"])[0]
    return f"{scheme(url)}://{host(url)}{path}"


def with_login(url: str, username: str | None, password: str | None) -> str:
    """The URL for FFmpeg. A login in the URL wins, and its %XX escapes count as escapes."""
    parts = _parts(url)
    login = (unquote(parts["user"]) or username, unquote(parts["password"]) or password)
    prefix = ":".join(quote(part or "", safe="") for part in login) + "@" if login[0] else ""
    return f"{scheme(url)}://{prefix}{parts['host']}{parts['path']}"
