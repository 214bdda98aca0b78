import pytest
from hypothesis import HealthCheck, settings

from deploy.local.cluster import Cluster
from deploy.local.processes import installed
from deploy.local.servers import Kafka, Postgres, Rtsp
from needs import unavailable
from videos import read_video, write_video
from yardwatch.demo.sample import sample_video

# Every run tries the same examples. `--hypothesis-profile=explore` tries many new ones.
settings.register_profile(
    "explore",
    settings(
        max_examples=1000,
        derandomize=False,
        deadline=None,
        suppress_health_check=[HealthCheck.too_slow],
    ),
)
settings.register_profile(
    "seeded", settings.get_profile("explore"), max_examples=50, derandomize=True
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def sample():
    try:
        return sample_video()
    except OSError as error:
        unavailable(str(error))


@pytest.fixture(scope="session")
def walkers(sample, tmp_path_factory):
    """Five seconds of real footage. Three people are in view on its first frame."""
    path = tmp_path_factory.mktemp("footage") / "gate.mp4"
    return write_video(path, read_video(sample, 0, 50))


@pytest.fixture(scope="session")
def servers():
    if not installed():
        unavailable("it needs real servers, which deploy/local/install.sh could not install here")


@pytest.fixture
def rtsp(servers, tmp_path):
    with Rtsp(tmp_path / "rtsp", "s3#c@ret") as server:
        yield server


@pytest.fixture(scope="session")
def kafka(servers, tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("kafka")) as server:
        yield server


@pytest.fixture(scope="session")
def postgres(servers, tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture(scope="session")
def new_cluster(kafka, tmp_path_factory):
    """Makes clusters that share the broker, each with a few partitions of topics of its own."""

    def make(site, **settings):
        folder = tmp_path_factory.mktemp("cluster")
        shared = {"kafka": kafka.address, "topic_prefix": folder.name, "partitions": 4}
        return Cluster(folder, site, **shared | settings)

    return make
