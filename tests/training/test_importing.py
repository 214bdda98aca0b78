"""The bundled network, dressed as each family exports itself, must find the same people again."""

import functools
import json

import numpy as np
import onnx
import pytest
import torch

from commands import read_alerts, yardwatch
from videos import read_video
from yardwatch.core.boxes import iou
from yardwatch.core.errors import InvalidInput
from yardwatch.models.detector import Detector
from yardwatch.models.importing.convert import convert
from yardwatch.training.export import Deployed
from yardwatch.training.tensors import normalised
from yardwatch.training.weights import load_network

NAMES = ["Pedestrian", "Hardhat", "NO-Hardhat"]
SIZE = torch.tensor([640.0, 512, 640, 512])


def cxcywh(boxes):
    return (
        torch.cat([boxes[..., :2] + boxes[..., 2:], 2 * (boxes[..., 2:] - boxes[..., :2])], -1) / 2
    )


def best(boxes, scores):
    top, rows = scores[0].amax(1).topk(300)
    return boxes[:, rows], top[None], scores[:, rows].argmax(2)


def with_objectness(boxes, scores):
    return torch.cat([boxes, scores.amax(2, True), scores / scores.amax(2, True).clamp(1e-9)], 2)


def ultralytics(find, images):
    boxes, scores = find(images * 255)
    return torch.cat([cxcywh(boxes), scores], 2).transpose(1, 2)


def end_to_end(find, images):
    boxes, scores, labels = best(*find(images * 255))
    return torch.cat([boxes, scores[..., None], labels[..., None].float()], 2)


def yolov5(find, images):
    boxes, scores = find(images * 255)
    return with_objectness(cxcywh(boxes), scores).repeat(1, 3, 1)


def yolox(find, images):
    boxes, scores = find(images.flip(1))
    cells = torch.tensor(
        [(x, y, s) for s in (8, 16, 32) for y, x in np.ndindex(512 // s, 640 // s)]
    )
    boxes = cxcywh(boxes) / cells[:, 2:]
    return with_objectness(
        torch.cat([boxes[..., :2] - cells[:, :2], boxes[..., 2:].clamp(0.01).log()], 2), scores
    )


def detr(find, pixel_values):
    black, white = (normalised(torch.full((1, 3, 1, 1), level)) for level in (0.0, 255.0))
    boxes, scores = find(255 * (pixel_values - black) / (white - black))
    return torch.cat([scores, 1 - scores.amax(2, True)], 2).clamp(1e-9).log(), cxcywh(boxes) / SIZE


def rt_detr(find, images, orig_target_sizes):
    boxes, scores, labels = best(*find(images * 255))
    return labels, boxes / SIZE * orig_target_sizes.repeat(1, 2), scores


FAMILIES = {
    "Ultralytics YOLO": (ultralytics, ["output0"]),
    "Ultralytics end-to-end": (end_to_end, ["output0"]),
    "YOLOv5": (yolov5, ["output0"]),
    "YOLOX": (yolox, ["output"]),
    "DETR": (detr, ["logits", "pred_boxes"]),
    "RT-DETR": (rt_detr, ["labels", "boxes", "scores"]),
}


def joined(model, network):
    """`model` with the nodes of the graph `network` in place of its placeholder."""
    nodes = list(model.graph.node)
    at = [node.op_type for node in nodes].index("Network")
    sources = [*nodes[at].input, *(value.name for value in network.output)]
    targets = [*(value.name for value in network.input), *nodes[at].output]
    first, *last = (
        onnx.helper.make_node("Identity", [source], [target])
        for source, target in zip(sources, targets, strict=True)
    )
    nodes[at : at + 1] = first, *network.node, *last
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    model.graph.initializer.extend(network.initializer)
    onnx.checker.check_model(model, full_check=True)
    return model


def exported(family, network, folder):
    dress, outputs = FAMILIES[family]
    shapes = [[dim.dim_value for dim in end.type.tensor_type.shape.dim] for end in network.output]

    class Dressed(torch.nn.Module):
        def forward(self, *inputs):
            return dress(self.find, *inputs)

        def find(self, rgb):
            """A placeholder, so that the network itself is exported only once."""
            boxes, scores = torch.onnx.ops.symbolic_multi_out(
                "bundled::Network",
                [rgb.permute(0, 2, 3, 1)],
                dtypes=[torch.float32] * 2,
                shapes=shapes,
            )
            return boxes, scores[..., : len(NAMES)]

    inputs = {"images": torch.zeros(1, 3, 512, 640)}
    inputs |= {"orig_target_sizes": torch.tensor([[640, 512]])} if dress is rt_detr else {}
    program = torch.onnx.export(
        Dressed().eval(),
        tuple(inputs.values()),
        input_names=list(inputs),
        output_names=outputs,
        verbose=False,
    )
    if family.startswith("Ultralytics"):
        program.model.metadata_props["names"] = str(dict(enumerate(NAMES)))
    onnx.save(joined(program.model_proto, network), folder / "theirs.onnx")
    (folder / "config.json").write_text(json.dumps({"id2label": dict(enumerate(NAMES))}))
    return folder / "theirs.onnx"


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    deployed, rgb = Deployed(load_network("people")[0]).eval(), torch.zeros(1, 512, 640, 3)
    graph = torch.onnx.export(deployed, (rgb,), verbose=False).model_proto.graph
    network = onnx.compose.add_prefix_graph(graph, "network.")
    return functools.cache(lambda name: exported(name, network, tmp_path_factory.mktemp("theirs")))


@pytest.fixture
def yolo(theirs):
    return theirs("Ultralytics YOLO")


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_is_told_by_its_outputs_and_read_rightly(family, theirs, walkers, tmp_path):
    source, out = theirs(family), tmp_path / "ours.onnx"
    taken_for, manifest = convert(source, "it", out, None, [], None)
    assert (taken_for, manifest.classes) == (family, ["person", "helmet", "head"])
    rgb = read_video(walkers, 20, 21)[0]
    bundled = Detector("people")  # At the same size, since scores change with it.
    bundled.manifest = bundled.manifest.model_copy(update={"fixed_input": manifest.fixed_input})
    expected, found = (detector.on_image(rgb, 0.3) for detector in (bundled, Detector(str(out))))
    people, sure = found[found.classes == 0], expected[expected.scores[:, 0] > 0.65]
    overlaps = iou(sure.boxes, people.boxes)
    assert len(overlaps) >= 3
    assert overlaps.max(1).min() > 0.8
    assert people.scores[overlaps.argmax(1), 0] == pytest.approx(sure.scores[:, 0], abs=0.1)


def test_classes_that_share_a_label_become_one(yolo, walkers, tmp_path):
    convert(yolo, "it", tmp_path / "a.onnx", None, ["hardhat=hat", "NO-Hardhat=hat"], None)
    found = Detector(str(tmp_path / "a.onnx")).labelled(read_video(walkers, 0, 1)[0], 0.5)
    assert {one.label for one in found} == {"person", "hat"}


def test_one_camera_uses_an_imported_model_named_beside_its_site_file(yolo, walkers, tmp_path):
    yardwatch("models", "import", yolo, "--out", tmp_path / "own.onnx")
    manifest = json.loads((tmp_path / "own.json").read_text()) | {"thresholds": {"person": 0.99}}
    (tmp_path / "own.json").write_text(json.dumps(manifest))
    cameras = {
        "strict": {"source": str(walkers), "model": "own.onnx"},
        "usual": {"source": str(walkers)},
    }
    (tmp_path / "site.yaml").write_text(
        json.dumps({"cameras": cameras, "rules": [{"type": "intrusion"}]})
    )
    yardwatch("run", "--config", tmp_path / "site.yaml", "--out", tmp_path / "out")
    assert {alert["data"]["cameras"][0] for alert in read_alerts(tmp_path / "out")} == {"usual"}


def test_wrong_classes_labels_sizes_and_files_are_refused(yolo, tmp_path):
    (two := tmp_path / "two.txt").write_text("a\nb\n")
    for source, classes, pairs, size_wh, message in (
        (yolo, two, [], None, "with 2 classes"),
        (yolo, None, ["hardhta=helmet"], None, "THEIRS=OURS"),
        (yolo, None, [], (320, 320), "exported for 640x512 only"),
        (two, None, [], None, "not an ONNX model"),
        (tmp_path / "missing.onnx", None, [], None, "No such file"),
    ):
        with pytest.raises(InvalidInput, match=message):
            convert(source, "it", tmp_path / "out.onnx", classes, pairs, size_wh)
    assert not list(tmp_path.glob("out*"))
