"""`console`, and the `users` who may sign in to it."""

import ipaddress
import secrets
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from yardwatch.cli.incidents import Where
from yardwatch.cli.options import needing
from yardwatch.core.errors import InvalidInput

if TYPE_CHECKING:
    from yardwatch.console.backend import Backend

users = typer.Typer(no_args_is_help=True)
Role = StrEnum("Role", ["viewer", "operator"])
UsersFile = Annotated[
    Path | None,
    typer.Option("--users", metavar="FILE", help="[default: users.json in your settings folder]"),
]
Service = Annotated[str, typer.Option(metavar="URL", help="[default: beside alerting]")]


def _services(where: str, config: Path | None, secret: str, given: dict[str, str]) -> "Backend":
    from yardwatch.console.secret import InSecret
    from yardwatch.console.site_file import OnDisk, SiteFile

    with needing("services"):
        from yardwatch.console.remote import Services

    if not config:
        raise InvalidInput("name the services' site file with --config")
    host = where.rpartition(":")[0]
    usual = {"ingest": f"{host}:7701", "tracking": f"{host}:7703", "reid": f"{host}:7704"}
    usual |= {"alerting": where, "evidence": f"{host.replace('grpc', 'http', 1)}:7806"}
    addresses = usual | {name: address for name, address in given.items() if address}
    if given["evidence"]:
        _checked(given["evidence"], "--evidence")
    return Services(addresses, SiteFile(InSecret(secret) if secret else OnDisk(config), config))


def _checked(url: str, option: str) -> str:
    """Its origin, as a browser writes it."""
    from yarl import URL

    from yardwatch.core.notify import checked_url

    try:
        if (parts := URL(checked_url(url, "https", "http"))).path_qs != "/":
            raise ValueError("it ends after the host and port")
    except ValueError as error:
        raise InvalidInput(f"{option}: {error}") from None
    return str(parts.origin())


def console(
    where: Where,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The site file.  [default: the run's]")
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 7800,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="To listen on.")] = "127.0.0.1",
    url: Annotated[str, typer.Option(help="By which browsers reach it, if by name or proxy.")] = "",
    users_file: UsersFile = None,
    ingest: Service = "",
    tracking: Service = "",
    reid: Service = "",
    evidence: Service = "",
    site_secret: Annotated[
        str, typer.Option(metavar="NAME", help="In a Pod: the Secret to save the site file in.")
    ] = "",
) -> None:
    """Serve the web console, until Ctrl-C.

    With --config, a folder need not have a run yet: draw its zones first.
    """
    from yardwatch.console import server
    from yardwatch.console.accounts import FIRST_USER, Sessions, Users
    from yardwatch.console.guard import Guard
    from yardwatch.console.local import RunFolder
    from yardwatch.serving.settings import load_settings, tls_of

    settings, origin = load_settings(), _checked(url, "--url") if url else None
    try:
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        raise InvalidInput("--host: expected an IP address, such as 0.0.0.0") from None
    if not ((tls := tls_of(settings)) or address.is_loopback or origin):
        raise InvalidInput(
            "passwords would cross the network unencrypted; set YARDWATCH_TLS_CERT and "
            "YARDWATCH_TLS_KEY, or give the --url of the proxy or tunnel in front of the console"
        )
    others = {"ingest": ingest, "tracking": tracking, "reid": reid, "evidence": evidence}
    if not (remote := "://" in where) and (site_secret or any(others.values())):
        raise InvalidInput("a run's folder needs no service's address, and no --site-secret")
    backend = (
        _services(where, config, site_secret, others) if remote else RunFolder(Path(where), config)
    )
    accounts, password, hint = Users(users_file), None, ""
    if not accounts.read():
        if accounts.named:
            raise InvalidInput(f"{accounts.path} has no users; add one with `yardwatch users add`")
        token = settings.token.get_secret_value() if remote and settings.token else None
        password = token or secrets.token_urlsafe(12)
        hint = (
            f"\nSign in as {FIRST_USER}, password {'as in YARDWATCH_TOKEN' if token else password}"
        )
        hint += "\nFor accounts that last: yardwatch users add NAME --role operator"
    shown = "localhost" if address.is_unspecified else f"[{host}]" if ":" in host else host
    page = origin or f"http{'s' * bool(tls)}://{shown}:{port}"
    guard = Guard(Sessions(accounts, password), port, origin, settings.requests_per_s)
    app = server.application(backend, guard)
    server.serve(app, host, port, tls, lambda: print(f"Console: {page}{hint}", flush=True))


@users.command()
def add(
    name: str,
    role: Annotated[Role, typer.Option(case_sensitive=False)] = Role.viewer,
    users_file: UsersFile = None,
) -> None:
    """Add a user, or set their role and password anew.

    The password is asked for, or read from standard input.
    """
    from yardwatch.console.accounts import Account, Users

    if not (0 < len(name := name.strip()) <= 200 and name.isprintable()):
        raise InvalidInput("a name is one short line of text")
    accounts = (file := Users(users_file)).read()
    if sys.stdin.isatty():
        password = typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    else:
        password = sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")
    file.write(
        accounts | {name: Account.new("operator" if role == "operator" else "viewer", password)}
    )
    print(f"{name}: {role}, in {file.path}")


@users.command()
def remove(name: str, users_file: UsersFile = None) -> None:
    """Remove a user, who is signed out at once."""
    from yardwatch.console.accounts import Users

    accounts = (file := Users(users_file)).read()
    if not accounts.pop(name, None):
        raise InvalidInput(f"{file.path} has no user {name!r}")
    file.write(accounts)


@users.command("list")
def list_users(users_file: UsersFile = None) -> None:
    """List the users and their roles."""
    from yardwatch.console.accounts import Users

    for name, account in Users(users_file).read().items():
        print(f"{name}: {account.role}")
