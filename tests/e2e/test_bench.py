import json
import os
import re

import pytest

from commands import yardwatch
from receivers import SECRET, Hook
from videos import ramp, write_video


def test_bench_times_a_real_run_and_notifies_nobody(walkers, tmp_path):
    with Hook() as hook:
        notify = {"webhooks": {"pager": {"url": hook.url, "secret_env": "SECRET"}}}
        site = {"rules": [{"type": "intrusion"}], "notify": notify}
        (tmp_path / "site.yaml").write_text(json.dumps(site))
        arguments = walkers, "--config", "site.yaml", "--seconds", 500
        done = yardwatch("bench", *arguments, cwd=tmp_path, env=os.environ | {"SECRET": SECRET})
    assert "Cameras: 1. Video: 5 s" in done.stdout
    shares = {work: int(n) for work, n in re.findall(r"(?m)^(\w.*?) +(\d+)% +\d", done.stdout)}
    assert shares.pop("All") == pytest.approx(sum(shares.values()), abs=5)
    assert min(shares["Decoding"], shares["Models"], shares["Incidents and their evidence"]) > 0
    assert (hook.heard, [path.name for path in tmp_path.iterdir()]) == ([], ["site.yaml"])


def test_bench_repeats_a_recording(tmp_path):
    done = yardwatch("bench", write_video(tmp_path / "a.mp4", ramp(21)), "--cameras", 3)
    assert "Cameras: 3. Video: 6 s" in done.stdout


def test_bench_names_the_file_that_is_missing(tmp_path):
    done = yardwatch("bench", "gone.mp4", "--cameras", 3, status=2, cwd=tmp_path)
    assert done.stderr == "yardwatch: gone.mp4: No such file or directory\n"
