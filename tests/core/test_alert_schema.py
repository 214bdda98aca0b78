import subprocess
import sys
from pathlib import Path

from google.protobuf import descriptor_pb2, json_format, message_factory

from scenes import Walker, play, site
from yardwatch.core.alerts import Evidence


def test_alerts_parse_with_the_published_schema(tmp_path):
    protos = Path(__file__).parents[2] / "proto"
    options = [f"-I{protos}", "--include_imports", f"--descriptor_set_out={tmp_path / 'set'}"]
    subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", *options, "yardwatch/v1/alert.proto"],
        check=True,
    )
    files = descriptor_pb2.FileDescriptorSet.FromString((tmp_path / "set").read_bytes()).file
    schema = message_factory.GetMessages(files)["yardwatch.v1.Incident"]

    opened, closed = play(site({"type": "intrusion"}), [Walker([(0, 90, 300), (3, 90, 300)])], 3)
    closed.data.evidence.append(Evidence(kind="snapshot", camera="gate", url="evidence/a.jpg"))
    first, last = (json_format.Parse(a.data.model_dump_json(), schema()) for a in (opened, closed))
    assert list(schema.DESCRIPTOR.fields_by_name) == list(closed.data.model_dump())
    assert not first.HasField("ended_at")
    assert last.ended_at.ToMilliseconds() - last.started_at.ToMilliseconds() == 2900
    assert last.evidence[0].url == "evidence/a.jpg"
