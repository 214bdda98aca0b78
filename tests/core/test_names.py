import pytest

from yardwatch.core.errors import InvalidInput
from yardwatch.core.messages import first_track, stretch_name, track_name


@pytest.mark.parametrize("camera", ["gate", "quay/2@1.5"])
def test_a_name_and_its_stretches_give_back_their_track(camera):
    track = track_name(camera, 17)
    assert first_track(track) == first_track(stretch_name(track, 1767268800.5)) == (camera, 17)


@pytest.mark.parametrize("typed", ["gate", "gate/", "/1", "gate/1@", "gate/²", "gate/" + "9" * 10])
def test_anything_else_is_refused(typed):
    with pytest.raises(InvalidInput, match="CAMERA/NUMBER"):
        first_track(typed)
