"""Detection and embedding on real Triton servers."""

import asyncio
import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from deploy.local.processes import wait_for
from deploy.local.servers import Triton
from videos import read_video
from yardwatch.models.detector import Detector
from yardwatch.models.embedder import Embedder, find_embedder
from yardwatch.models.manifest import find_model, served_name
from yardwatch.serving import triton as client
from yardwatch.serving.failures import Outage
from yardwatch.serving.settings import Settings

PATH, _ = find_model("people")
BLACK = np.zeros((1, 96, 96, 3), np.uint8)


@pytest.fixture(scope="module")
def tritons(servers, tmp_path_factory):
    with Triton(tmp_path_factory.mktemp("a")) as a, Triton(tmp_path_factory.mktemp("b")) as b:
        yield a, b


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr(client, "_DEADLINE_S", 120)  # Each instance first compiles each shape.


def using(addresses, work, path=PATH):
    async def main():
        model = client.TritonModel(Settings(triton=",".join(addresses)), path)
        try:
            return await asyncio.to_thread(work, model)
        finally:
            await model.close()

    return asyncio.run(main())


def counts(server):
    (stats,) = json.loads(server.get(f"models/{served_name(PATH)}/stats"))["model_stats"]
    return stats["inference_count"], stats["execution_count"]


def test_triton_gives_just_what_the_local_engine_does(tritons, walkers):
    rgb, address = read_video(walkers, 0, 1)[0], [tritons[0].address]
    found = using(address, lambda model: Detector("people", infer=model).labelled(rgb, None))
    assert len(found) >= 3
    assert found == Detector("people").labelled(rgb, None)
    crops = np.stack([rgb[200:328, left : left + 64] for left in range(0, 704, 64)])
    embedded = using(address, lambda model: Embedder(infer=model)(crops), find_embedder())
    np.testing.assert_allclose(embedded, Embedder()(crops), atol=1e-5)


def test_load_reaches_every_replica_and_is_batched(tritons):
    def flood(model):
        with ThreadPoolExecutor(32) as pool:
            return list(pool.map(model, [BLACK] * 400))

    using([server.address for server in tritons], flood)
    for inferences, executions in map(counts, tritons):
        assert inferences > 100
        assert executions < inferences


def test_a_server_that_never_answers_is_an_outage_at_the_deadline(monkeypatch):
    monkeypatch.setattr(client, "_DEADLINE_S", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(Outage, match="Deadline"):
        using([f"127.0.0.1:{mute.getsockname()[1]}"], lambda model: model(BLACK))


def test_detection_is_ready_only_while_triton_serves_its_very_weights(
    tritons, new_cluster, tmp_path
):
    (tmp_path / "people.onnx").write_bytes(PATH.read_bytes() + b"\x32\x01x")  # Adds a description.
    (tmp_path / "people.json").write_bytes(PATH.with_suffix(".json").read_bytes())
    server, site = tritons[1], {"cameras": {"gate": {"source": "push://"}}}
    with new_cluster(site, triton=server.address) as cluster:
        replica = cluster.start("detection")["detection"]
        cluster.environment["YARDWATCH_MODEL"] = str(tmp_path / "people.onnx")
        other = cluster.add("detection")
        wait_for(lambda: other.has_logged("Triton does not serve people-"))
        assert not other.is_ready()
        server.stop(signal.SIGKILL)
        wait_for(lambda: not replica.is_ready(), 20)
        assert replica.health("liveness")
        server.start()
        replica.wait()
