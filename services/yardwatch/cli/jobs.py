"""`python -m yardwatch.cli.jobs`: what the Helm chart's jobs and Compose's health checks run."""

import asyncio
import json
import logging
from typing import Annotated

import grpc
import typer
from grpc_health.v1 import health_pb2, health_pb2_grpc

from yardwatch.cli.app import app, main
from yardwatch.core.errors import InvalidInput

Addresses = Annotated[list[str], typer.Argument(metavar="HOST:PORT...")]
_CALL_S, _HEARTBEAT_S = 10, 60
# A model's first picture can take Triton longer than detection waits.
_RETRIES = {
    "maxAttempts": 5,
    "initialBackoff": "1s",
    "maxBackoff": "1s",
    "backoffMultiplier": 1,
    "retryableStatusCodes": ["UNAVAILABLE"],
}


def _channel(address: str) -> grpc.Channel:
    config = json.dumps({"methodConfig": [{"name": [{}], "retryPolicy": _RETRIES}]})
    options = [("grpc.enable_http_proxy", 0), ("grpc.service_config", config)]
    return grpc.insecure_channel(address, options)


@app.command()
def topics() -> None:
    """Create the topics that are missing, once Kafka answers."""
    from aiokafka.errors import KafkaError

    from yardwatch.serving.bus import Bus
    from yardwatch.serving.failures import Outage, patiently
    from yardwatch.serving.settings import load_settings
    from yardwatch.serving.topics import FRAMES

    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    settings = load_settings()

    async def create() -> int:
        try:
            async with (bus := Bus(settings, "topics")).connected():
                return bus.layout(FRAMES).partitions
        except KafkaError as error:
            raise Outage("Kafka", repr(error)) from None

    if (partitions := asyncio.run(patiently(create))) < settings.partitions:
        raise InvalidInput(
            f"the topics were made with {partitions} partitions, which cannot become "
            f"{settings.partitions}; set that number again, or take a new topic prefix"
        )
    print(f"The topics {settings.topic_prefix}.* are there, with {partitions} partitions.")


@app.command()
def migrate() -> None:
    """Bring the database's schema up to date, once the database answers."""
    from yardwatch.alerting.database import Database
    from yardwatch.serving.failures import patiently
    from yardwatch.serving.settings import load_settings

    database = Database(load_settings())
    asyncio.run(patiently(lambda: database.run(lambda _connection: None)))
    print("The database is up to date.")


@app.command()
def ready(addresses: Addresses) -> None:
    """Fail unless each of these services is able to work."""
    for address in addresses:
        try:
            with _channel(address) as channel:
                check = health_pb2_grpc.HealthStub(channel).Check  # type: ignore[attr-defined]
                status = check(health_pb2.HealthCheckRequest(), timeout=_CALL_S).status
        except grpc.RpcError as error:
            raise OSError(f"{address} does not answer: {error.details()}") from None
        if status != health_pb2.HealthCheckResponse.SERVING:
            raise OSError(f"{address} is not ready; its log gives the cause")
        print(f"{address} is ready.")


@app.command()
def verify(addresses: Addresses, detection: Annotated[str, typer.Option()]) -> None:
    """Check the services, have detection look at a picture, and wait for alerting's heartbeat."""
    import numpy as np

    from yardwatch.runtime.images import to_png
    from yardwatch.serving.bus import Bus
    from yardwatch.serving.settings import load_settings
    from yardwatch.serving.topics import HEARTBEATS
    from yardwatch.v1 import detection_pb2, detection_pb2_grpc

    ready(addresses)
    settings = load_settings()
    token = settings.token.get_secret_value() if settings.token else ""
    request = detection_pb2.DetectRequest(image=to_png(np.zeros((64, 64, 3), np.uint8)))
    try:
        with _channel(detection) as channel:
            detect = detection_pb2_grpc.DetectionServiceStub(channel).Detect
            detect(request, timeout=6 * _CALL_S, metadata=(("authorization", f"Bearer {token}"),))
    except grpc.RpcError as error:
        raise OSError(f"detection cannot analyse a picture: {error.details()}") from None
    print("Detection analysed a picture.")

    async def heartbeat() -> bytes:
        async with (bus := Bus(settings, "verify")).connected(), bus.following(HEARTBEATS) as beats:
            return await anext(beats)

    try:
        beat = json.loads(asyncio.run(asyncio.wait_for(heartbeat(), _HEARTBEAT_S)))
    except TimeoutError:
        raise OSError(f"alerting published no heartbeat in {_HEARTBEAT_S} s") from None
    print(f"Heartbeat of the area {beat['subject']}: {json.dumps(beat['data'])}")


if __name__ == "__main__":
    main()
