import pytest

from yardwatch.core import urls


@pytest.mark.parametrize(
    ("url", "password", "expected"),
    [
        ("rtsp://cam/a", "p#@%23", "rtsp://viewer:p%23%40%2523@cam/a"),
        ("rtsp://me:p#s@s@cam:554/a", None, "rtsp://me:p%23s%40s@cam:554/a"),
        ("rtsp://me:p%23s@cam/a", "unused", "rtsp://me:p%23s@cam/a"),
        ("rtsp://me:p/s?@cam/a", None, "rtsp://me:p%2Fs%3F@cam/a"),
        ("RTSP://me@cam/a", "secret", "rtsp://me:secret@cam/a"),
        ("http://cam:80/?k=a@b", "secret", "http://viewer:secret@cam:80/?k=a@b"),
    ],
)
def test_a_password_is_encoded_exactly_once(url, password, expected):
    assert urls.with_login(url, "viewer", password) == expected


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://me:secret@cam/live",
        "rtsp://me:a@secret#/x@cam/live",
        "rtsp://me:12/secret/x@cam/live",
        "rtsp://me:p@cam/live?user=a@b.c&pwd=secret",
        "http://cam/live?user=me&password=secret",
        "rtsp://cam/live/user=me_password=secret_channel=1",
    ],
)
def test_the_public_form_has_no_password(url):
    assert "secret" not in urls.public(url)
    assert "cam/live" in urls.public(url)
