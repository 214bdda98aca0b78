"""Delivers stored alerts, with a thread for each receiver, so that a dead one delays no other."""

import functools
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping

import structlog

from yardwatch.alerting import deliveries
from yardwatch.alerting.database import Database
from yardwatch.alerting.deliveries import Delivery
from yardwatch.alerting.senders import Sender, Undelivered
from yardwatch.core.alerts import Alert
from yardwatch.core.notify import NotifySettings
from yardwatch.runtime.failures import Outage

_POLL_S, _REST_S, _GIVE_UP_EVERY_S = 0.2, 1.0, 60
log = structlog.get_logger()


class Courier:
    def __init__(
        self, database: Database, notify: NotifySettings, senders: Mapping[str, Sender]
    ) -> None:
        self._database, self._notify, self._senders = database, notify, senders
        self._stop, self._given_up_at = threading.Event(), time.monotonic()
        self._bug: Exception | None = None
        steps = [self._route, *(functools.partial(self._deliver, name) for name in senders)]
        self._threads = [
            threading.Thread(target=self._repeat, args=[s], daemon=True) for s in steps
        ]
        for thread in self._threads:
            thread.start()

    def check(self) -> None:
        """Raise what a thread has died of."""
        if self._bug:
            raise self._bug

    def drain(self, patience_s: float) -> dict[str, int]:
        """Stop once all is delivered, or nothing has been for so long. Give what is still owed."""
        while self._route():
            pass
        fewest, deadline = None, 0.0
        while owed := self._owed():
            if fewest is None or sum(owed.values()) < fewest:
                fewest, deadline = sum(owed.values()), time.monotonic() + patience_s
            if time.monotonic() > deadline:
                break
            time.sleep(_POLL_S)
        self.stop()
        return owed

    def stop(self, patience_s: float = 1) -> None:
        self._stop.set()
        deadline = time.monotonic() + patience_s
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _owed(self) -> dict[str, int]:
        self.check()
        owed = self._database.read(deliveries.owed)
        return {name: count for name, count in owed.items() if name in self._senders}

    def _repeat(self, step: Callable[[], bool]) -> None:
        """A step says whether there may be more to do at once."""
        while not self._stop.is_set():
            try:
                if not step():
                    self._stop.wait(_POLL_S)
            except Outage:  # Those who write the alerts report it.
                self._stop.wait(_REST_S)
            except Exception as error:
                self._bug = error
                return

    def _route(self) -> bool:
        database, now_s = self._database, time.time()
        if time.monotonic() - self._given_up_at > _GIVE_UP_EVERY_S:
            self._given_up_at, before_s = time.monotonic(), now_s - self._notify.retry_hours * 3600
            lost = database.write(lambda connection: deliveries.give_up(connection, before_s))
            for name, count in Counter(lost).items():
                log.error("alerts given up on", receiver=name, count=count)
        if new := bool(database.rows(deliveries.UNROUTED.limit(1))):
            database.write(lambda connection: deliveries.route(connection, self._notify, now_s))
        return new

    def _deliver(self, name: str) -> bool:
        database, now_s = self._database, time.time()
        if not (due := database.rows(deliveries.next_due(name, now_s))):
            return False
        delivery = Delivery(*due[0])
        if body := database.write(lambda connection: deliveries.claim(connection, delivery, now_s)):
            try:
                self._senders[name].send(Alert.model_validate_json(body), body)
            except Undelivered as error:
                log.warning("alert not delivered yet", receiver=name, cause=str(error))
                database.write(lambda c: deliveries.postpone(c, delivery, time.time()))
                self._stop.wait(_REST_S)
            else:
                database.write(lambda connection: deliveries.finish(connection, delivery))
        return True
