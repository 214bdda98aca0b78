import os
import shutil

import pytest

from videos import read_video, write_video
from yardwatch.demo.sample import sample_video


def unavailable(reason):
    """Skip on a user's machine; CI skips nothing."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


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
def mediamtx():
    return shutil.which("mediamtx") or unavailable("the RTSP server mediamtx is not on PATH")
