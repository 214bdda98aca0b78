"""Yardwatch installed in empty environments: by the Dockerfile's steps, from a wheel, from git."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

from deploy.check.tools import ROOT, call, passed
from deploy.local.cluster import SERVICES
from deploy.local.footage import lanes_site

_PREFIX = "/opt/yardwatch"


def _environment(folder: Path) -> dict[str, str]:
    """The user's, for its proxies and certificates, without a way into the checkout."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "YARDWATCH_"))}
    return kept | {
        "PATH": f"{folder}/base/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PIP_PYTHON": f"{folder}/base/bin/python",  # Our pip installs there.
        "UV_CACHE_DIR": f"{folder}/cache",
        "UV_SYSTEM_CERTS": "1",
    }


def image(folder: Path) -> Path:
    """Follow the build stage in an empty Python, and give the prefix that the image would copy.

    Its ENV, which turns caches off and compiles every module, is left out to save time.
    """
    source, prefix = folder / "src", folder / "image"
    source.mkdir(parents=True)
    call(sys.executable, "-m", "venv", "--without-pip", folder / "base")
    _, _, stage, last = re.split(r"(?m)^FROM .*$", (ROOT / "deploy/Dockerfile").read_text())
    in_context = (ROOT / ".dockerignore").read_text().splitlines()
    for step, text in re.findall(r"(?m)^(COPY|RUN) (.*)$", stage):
        if step == "RUN":
            command = text.replace(_PREFIX, str(prefix))
            call("sh", "-c", command, cwd=source, env=_environment(folder))
            continue
        *names, target = text.split()
        (source / target).mkdir(exist_ok=True)
        for name in names:
            assert f"!{name}" in in_context, f".dockerignore hides {name}"
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, source / target, dirs_exist_ok=True)
            else:
                shutil.copy(ROOT / name, source / target)
    shutil.rmtree(source)
    assert f"COPY --from=build {_PREFIX} {_PREFIX}" in last
    unwanted = [*prefix.glob("lib/*/*/torch*"), *prefix.glob("lib/*/*/*telemetry-*/")]
    assert not [path for path in unwanted if "opentelemetry" not in path.name], unwanted
    size = sum(path.lstat().st_size for path in prefix.rglob("*"))
    passed(f"The image's install steps work: {size / 1e6:.0f} MB, without PyTorch")
    # Or each service would compile these modules, all at the same time.
    modules = ", ".join(f"yardwatch.{name}.service" for name in SERVICES)
    call(
        prefix / "bin/python",
        "-I",
        "-c",
        f"import {modules}, yardwatch.serving.host, yardwatch.cli.jobs",
    )
    return prefix


def packages(folder: Path, clip: Path) -> None:
    """After `image`, whose uv it uses. Requirements come from the package; the lock pins them."""
    options = {"cwd": folder, "env": _environment(folder)}
    call("uv", "build", "--wheel", "--out-dir", "dist", ROOT, **options)
    (site := folder / "site.json").write_text(json.dumps(lanes_site({"lanes": clip})))
    sources = {"wheel": next(folder.glob("dist/*.whl")), "git URL": f"git+{ROOT.as_uri()}"}
    for kind, source in sources.items():
        home = folder / kind.split()[0]
        call("uv", "venv", "--python", "python3", home, **options)
        lock = ROOT / "requirements/runtime.txt"
        for command in (
            ["uv", "pip", "install", "--python", home, "--constraint", lock, source],
            [home / "bin/yardwatch", "run", "--config", site, "--out", home / "out"],
        ):
            call("nice", *command, **options)  # It takes the time in which the other parts wait.
        lines = (home / "out/alerts.jsonl").read_text().splitlines()
        rules = {json.loads(line)["data"]["rule_name"] for line in lines}
        assert rules == {"brief-1", "brief-2"}, rules
        assert (home / "out/report.html").stat().st_size
        passed(f"Installed from a {kind}, `yardwatch run` finds each hazard in a video")
