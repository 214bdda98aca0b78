"""Reaching the brokers, and reading a topic outside any group."""

import asyncio
import ssl
from collections.abc import AsyncGenerator, Mapping
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from yardwatch.core.errors import InvalidInput
from yardwatch.serving.settings import Settings

_STOP_S = 3
_stopping: set[asyncio.Task[None]] = set()


def client_options(settings: Settings, client: str) -> dict[str, Any]:
    options: dict[str, Any] = {
        "bootstrap_servers": settings.kafka,
        "client_id": f"{settings.topic_prefix}.{client}",
        "security_protocol": "PLAINTEXT",
        "request_timeout_ms": 25_000,  # Longer than a rebalance may take.
    }
    if settings.uses_kafka_tls:
        try:
            context = ssl.create_default_context(cafile=settings.kafka_ca)
            if settings.kafka_cert:
                context.load_cert_chain(settings.kafka_cert, settings.kafka_key, password="")
        except ssl.SSLError:
            raise InvalidInput("Kafka's certificates and key must be unencrypted PEM") from None
        options |= {"security_protocol": "SSL", "ssl_context": context}
    if settings.kafka_password:
        options |= {
            "security_protocol": f"SASL_{options['security_protocol']}",
            "sasl_mechanism": settings.kafka_sasl,
            "sasl_plain_username": settings.kafka_username,
            "sasl_plain_password": settings.kafka_password.get_secret_value(),
        }
    return options


async def stop(closing: Any) -> None:
    """Await a client's `stop()`. Without a broker that hangs, and is left to finish later."""
    task = asyncio.ensure_future(closing)
    _stopping.add(task)
    task.add_done_callback(_stopping.discard)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())  # Not to be logged.
    await asyncio.wait([task], timeout=_STOP_S)


async def read(
    options: Mapping[str, Any], topic: str, starts: Mapping[int, int | None], follow: bool
) -> AsyncGenerator[ConsumerRecord | None]:
    """Read partitions from their `starts`, or from their ends where that is None.

    Without `follow` it stops at the ends that they had. With it, None comes first, as the sign
    that nothing sent from then on can be missed.
    """
    consumer = AIOKafkaConsumer(
        **options, auto_offset_reset="earliest", fetch_max_wait_ms=500 if follow else 10
    )
    try:
        await consumer.start()
        places = {TopicPartition(topic, partition): at for partition, at in starts.items()}
        consumer.assign(list(places))
        consumer.pause(*places)  # Or it would fetch from their beginnings meanwhile.
        firsts = await consumer.beginning_offsets(list(places))
        ends = await consumer.end_offsets(list(places))
        for place, at in places.items():
            consumer.seek(place, ends[place] if at is None else max(at, firsts[place]))
        consumer.resume(*places)
        if follow:
            yield None
        while follow or any([await consumer.position(p) < end for p, end in ends.items()]):
            for records in (await consumer.getmany(timeout_ms=500)).values():
                for record in records:
                    yield record
    finally:
        await stop(consumer.stop())
