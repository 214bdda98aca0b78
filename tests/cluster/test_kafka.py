"""Topics, limits and logins, on real brokers."""

import asyncio
import http.client
import ssl

import grpc
import numpy as np
import pytest
import trustme
from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic, RecordsToDelete
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from cryptography.hazmat.primitives import serialization

from deploy.local.cluster import Cluster
from deploy.local.processes import free_port, wait_for
from deploy.local.servers import Kafka
from deploy.local.subscriber import Subscriber
from videos import write_video
from yardwatch.core.errors import InvalidInput
from yardwatch.runtime.images import from_bytes
from yardwatch.serving import topics
from yardwatch.serving.bus import Bus, Outgoing
from yardwatch.serving.settings import Settings
from yardwatch.v1 import behaviour_pb2, behaviour_pb2_grpc, ingest_pb2

SITE = {"cameras": {"gate": {"source": "push://"}}}


def with_admin(kafka, work):
    async def main():
        admin = AIOKafkaAdminClient(bootstrap_servers=kafka.address)
        await admin.start()
        try:
            return await work(admin)
        finally:
            await admin.close()

    return asyncio.run(main())


def with_bus(kafka, prefix, work, partitions=2):
    async def main():
        bus = Bus(Settings(kafka=kafka.address, topic_prefix=prefix, partitions=partitions), "test")
        async with bus.connected():
            return await work(bus)

    return asyncio.run(main())


async def partitions(bus):
    return {bus.layout(topic).partitions for topic in topics.ALL if topic.key != "other"}


def test_topics_get_their_retention_and_never_change_their_partitions(kafka):
    assert with_bus(kafka, "kept", partitions) == {2}
    with_admin(kafka, lambda admin: admin.delete_topics(["kept.tracks"]))  # As if it were new.
    assert with_bus(kafka, "kept", partitions, partitions=5) == {2}
    asked = [ConfigResource(ConfigResourceType.TOPIC, "kept.alerts")]
    (response,) = with_admin(kafka, lambda admin: admin.describe_configs(asked))
    config = {name: value for name, value, *_ in response.resources[0][4]}
    assert config["retention.ms"] == str(7 * 86400 * 1000)


def test_topics_that_someone_partitioned_unequally_are_refused(kafka):
    made = [NewTopic("odd.frames", 2, 1), NewTopic("odd.tracks", 3, 1)]
    with_admin(kafka, lambda admin: admin.create_topics(made))
    with pytest.raises(InvalidInput, match=r"odd\.tracks has 3"):
        with_bus(kafka, "odd", partitions)


def test_a_message_over_the_limit_becomes_a_dead_letter_and_holds_up_no_other(kafka):
    messages = [Outgoing(topics.TRACKS, "gate", bytes(size)) for size in (9 << 20, 5)]
    places = with_bus(kafka, "large", lambda bus: bus.publish(messages))
    assert [place.topic for place in places] == ["large.dead-letters", "large.tracks"]
    with Subscriber(kafka.address, "large.dead-letters") as letters:
        assert "over the limit" in wait_for(lambda: letters.messages)[0]["headers"]["reason"]


def test_a_4k_frame_is_made_to_fit_a_broker_with_the_default_limit(kafka, new_cluster, tmp_path):
    noise = np.random.default_rng(0).integers(100, 130, (2160, 3840, 3), np.uint8)
    site = {"cameras": {"gate": {"source": write_video(tmp_path / "a.mp4", [noise])}}}
    with new_cluster(site | {"rules": [{"type": "no_helmet"}]}) as cluster:
        made = [NewTopic(f"{cluster.prefix}.frames", 4, 1)]
        with_admin(kafka, lambda admin: admin.create_topics(made))
        ingest = cluster.start("ingest")["ingest"]
        wait_for(lambda: ingest.metric("yardwatch_last_frame_time_seconds"))
        assert ingest.metric("yardwatch_dead_letters_total") == 0

    async def records(bus):
        return [record async for record in bus.read(topics.FRAMES, dict.fromkeys(range(4), 0))]

    frame = ingest_pb2.FrameRecord.FromString(
        with_bus(kafka, cluster.prefix, records)[0].value
    ).frame
    assert from_bytes(frame.source_image, "it").shape == noise.shape


def test_a_recording_waits_for_detection_but_not_for_frames_that_expired(kafka, new_cluster, lanes):
    site = {"cameras": {"gate": {"source": lanes, "analyse_fps": 10}}}
    with new_cluster(site, partitions=1) as cluster:
        ingest, frames = cluster.start("ingest")["ingest"], f"{cluster.prefix}.frames"

        def sent():
            samples = ingest.samples("yardwatch_produced_total")
            return sum(sample.value for sample in samples if sample.labels["topic"] == "frames")

        wait_for(lambda: sent() == 50)
        expired = {TopicPartition(frames, 0): RecordsToDelete(before_offset=50)}
        with_admin(kafka, lambda admin: admin.delete_records(expired))
        assert sent() == 50
        wait_for(lambda: sent() == 100 and ingest.has_logged("frames expired"), 30)


def test_tls_and_scram_for_kafka_and_tls_for_the_ports(servers, tmp_path):
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA)
    ca, cert, key = (tmp_path / name for name in ("ca.pem", "cert.pem", "key.pem"))
    authority.cert_pem.write_to_path(ca)
    issued.cert_chain_pems[0].write_to_path(cert)
    key.write_bytes(
        serialization.load_pem_private_key(issued.private_key_pem.bytes(), None).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
    )
    (store := tmp_path / "store.pem").write_bytes(key.read_bytes() + cert.read_bytes())
    module = "org.apache.kafka.common.security.scram.ScramLoginModule"
    login = f'{module} required username="yw" password="hunter2";'
    broker = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": store,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": ca,
        "sasl.enabled.mechanisms": "SCRAM-SHA-512",
        "sasl.mechanism.inter.broker.protocol": "SCRAM-SHA-512",
        "listener.name.clients.scram-sha-512.sasl.jaas.config": login,
    }
    user = ["--add-scram", "SCRAM-SHA-512=[name=yw,password=hunter2]"]
    with Kafka(tmp_path / "kafka", None, "SASL_SSL", broker, user) as kafka:
        settings = {
            "kafka": kafka.address,
            "partitions": 1,
            "kafka_ca": ca,
            "tls_cert": cert,
            "tls_key": key,
        }
        settings |= {
            "kafka_sasl": "SCRAM-SHA-512",
            "kafka_username": "yw",
            "kafka_password": "hunter2",
        }
        with Cluster(tmp_path, SITE, **settings) as cluster:
            replica = cluster.add("behaviour")
            cluster.environment["YARDWATCH_KAFKA_PASSWORD"] = "hunter3"
            refused = cluster.add("tracking")
            wait_for(lambda: replica.has_logged('"event": "ready"'))
            wait_for(lambda: refused.has_logged("Authentication failed"))
            assert not refused.has_logged("hunter")

            assert not replica.is_ready()  # Asked without TLS.
            trust = grpc.ssl_channel_credentials(ca.read_bytes())
            with grpc.secure_channel(
                replica.address, trust, [("grpc.enable_http_proxy", 0)]
            ) as channel:
                stub = behaviour_pb2_grpc.BehaviourServiceStub(channel)
                assert stub.ListRules(
                    behaviour_pb2.ListRulesRequest(camera="gate"), **cluster.call
                ).rules
            web = http.client.HTTPSConnection(
                "127.0.0.1", replica.http_port, context=ssl.create_default_context(cafile=ca)
            )
            web.request("GET", "/metrics", headers=dict(cluster.call["metadata"]))
            assert b"yardwatch_ready 1" in web.getresponse().read()


def test_a_service_that_starts_before_kafka_waits_unready_and_stops_cleanly(tmp_path):
    with Cluster(tmp_path, SITE, kafka=f"127.0.0.1:{free_port()}") as cluster:
        replica = cluster.add("tracking")
        wait_for(
            lambda: replica.health("liveness") and replica.has_logged("waiting for a dependency")
        )
        assert not replica.is_ready()
        assert replica.stop() == 0
