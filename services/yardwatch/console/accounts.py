"""Who may sign in, and who has."""

import hashlib
import hmac
import os
import secrets
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import BaseModel, StringConstraints, TypeAdapter, ValidationError

from yardwatch.core.errors import InvalidInput
from yardwatch.runtime.files import read_text, replacing

Role = Literal["viewer", "operator"]
FIRST_USER = "operator"
_SHORTEST, _LONGEST = 10, 1000
_IDLE_S, _LIFE_S = 12 * 3600, 7 * 86400
_TRIES, _PAUSE_S, _MAX_KEPT = 5, 30, 10_000


def _key(password: str, salt: str) -> str:
    secret = password.encode(errors="replace")
    return hashlib.scrypt(secret, salt=salt.encode(), n=2**15, r=8, p=3, maxmem=64 << 20).hex()


class Account(BaseModel, frozen=True):
    role: Role
    salt: str
    scrypt: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{128}$")]

    @classmethod
    def new(cls, role: Role, password: str) -> "Account":
        if not _SHORTEST <= len(password) <= _LONGEST:
            raise InvalidInput(f"a password needs {_SHORTEST} to {_LONGEST:,} characters")
        return cls(role=role, salt=(salt := secrets.token_hex(16)), scrypt=_key(password, salt))


_ACCOUNTS = TypeAdapter(dict[str, Account])


class Users:
    """The file of accounts. It is kept apart from results, which get passed around."""

    def __init__(self, path: Path | None) -> None:
        named = path or os.environ.get("YARDWATCH_USERS")
        self.path = Path(named or platformdirs.user_config_path("yardwatch") / "users.json")
        self.named = bool(named)

    def read(self) -> dict[str, Account]:
        try:
            return _ACCOUNTS.validate_json(read_text(self.path)) if self.path.exists() else {}
        except ValidationError:
            raise InvalidInput(f"{self.path}: not a file that `yardwatch users` wrote") from None

    def write(self, accounts: dict[str, Account]) -> None:
        with replacing(self.path) as draft:
            draft.chmod(0o600)
            draft.write_bytes(_ACCOUNTS.dump_json(accounts, indent=2))


@dataclass
class Session:
    name: str
    account: Account
    began: float
    used: float


class Paused(Exception):
    """Too many wrong passwords."""


class Sessions:
    """A session ends when its account is removed or changed, and when the console stops."""

    def __init__(self, users: Users, first_password: str | None) -> None:
        """`first_password` is the operator's, until the file has an account."""
        self._users, self._sessions = users, dict[str, Session]()
        self._first = (
            {FIRST_USER: Account.new("operator", first_password)} if first_password else {}
        )
        self._failures: dict[tuple[str, str], tuple[int, float]] = {}

    def _accounts(self) -> dict[str, Account]:
        if accounts := self._users.read():
            self._first = {}
        return accounts or self._first

    def sign_in(self, name: str, password: str, address: str, now_s: float) -> str | None:
        """The new session's token. Call it one at a time."""
        count, last_s = self._failures.pop((address, name), (0, 0.0))
        if count >= _TRIES and now_s - last_s < _PAUSE_S:
            self._failures[address, name] = count, last_s
            raise Paused(f"Too many wrong passwords. Try again in {_PAUSE_S} seconds.")
        account = self._accounts().get(name)
        key = _key(password, account.salt if account else "")  # As slow for an unknown name.
        token = None
        if account and hmac.compare_digest(key, account.scrypt):
            token = secrets.token_urlsafe(32)
            self._sessions[token] = Session(name, account, now_s, now_s)
        else:
            self._failures[address, name] = count + 1, now_s
        if len(self._failures) > _MAX_KEPT:
            del self._failures[next(iter(self._failures))]
        if len(self._sessions) > _MAX_KEPT:
            del self._sessions[next(iter(self._sessions))]
        return token

    def find(self, token: str, now_s: float | None = None) -> Session | None:
        if not (session := self._sessions.get(token)):
            return None
        now_s = time.time() if now_s is None else now_s
        expired = now_s - session.used > _IDLE_S or now_s - session.began > _LIFE_S
        if expired or self._accounts().get(session.name) != session.account:
            self.sign_out(token)
            return None
        session.used = now_s
        return session

    def sign_out(self, token: str) -> None:
        self._sessions.pop(token, None)
