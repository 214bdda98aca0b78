"""What a subscriber must get from a running installation."""

from urllib.error import HTTPError

from deploy.check.containers import Network
from deploy.local.processes import wait_for
from deploy.local.servers import fetch
from deploy.local.subscriber import Subscriber


def await_alert(network: Network, kafka: str, topic: str, token: str) -> str:
    """An intrusion, read by kcat, whose snapshot is served with the token only. Gives its URL."""

    def snapshot() -> str | None:
        network.require_running()
        found = [i for i in subscriber.incidents() if i["rule"] == "intrusion"]
        return next(
            (e["url"] for i in found for e in i["evidence"] if e["kind"] == "snapshot"), None
        )

    with Subscriber(kafka, topic) as subscriber:
        url = wait_for(snapshot, what="an alert with a snapshot")
    assert fetch(url, token).startswith(b"\xff\xd8")
    try:
        fetch(url)
    except HTTPError as refusal:
        assert refusal.code == 401
        return url
    raise AssertionError("evidence is served without the token")
