"""Camera URLs: the password goes to the camera, encoded once, and nowhere else."""

import re
from urllib.parse import quote, unquote

_MAX_LENGTH = 4096
# People paste passwords unencoded, so the password runs to the last @ before any parameters.
_URL = re.compile(
    r"(?P<scheme>\w*)://(?:(?P<user>[^:/]*)(?::(?P<password>(?:(?!/[^@]*=).)*))?@)?"
    r"(?P<host>(?:[\w.-]+|\[[\w:.%]+\])(?::\d+)?)(?P<path>[/?].*)?",
    re.DOTALL,
)


def is_url(source: str) -> bool:
    """Also true of a mistyped URL with a login, which must not be shown as a missing file."""
    return bool(re.search(r"://|\w\w:[^\\]*@", source[:_MAX_LENGTH]))


def _parts(url: str) -> dict[str, str]:
    match = _URL.fullmatch(url) if len(url) <= _MAX_LENGTH else None
    return match.groupdict("") if match else dict.fromkeys(_URL.groupindex, "")


def scheme(url: str) -> str:
    return _parts(url)["scheme"].lower()


def host(url: str) -> str:
    return _parts(url)["host"]


def has_user(url: str) -> bool:
    return bool(_parts(url)["user"])


def has_password(url: str) -> bool:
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
