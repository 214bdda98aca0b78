"""One data set, as each tool exports it."""

import json

import cv2
import numpy as np
import pytest

from yardwatch.core.errors import InvalidInput
from yardwatch.training.datasets.sets import find_split, read_part
from yardwatch.training.pictures import read_set
from yardwatch.training.recipe import DataSet

PICTURE = cv2.imencode(".jpg", np.zeros((100, 200, 3), np.uint8))[1].tobytes()
YOLO = "1 0.25 0.5 0.3 0.6\r\n"
BOX = [0.1, 0.2, 0.4, 0.8]


def coco(name="a.jpg", size=(200, 100), bbox=(20, 20, 60, 60), **more):
    return json.dumps(
        {
            "images": [{"id": 7, "file_name": name, "width": size[0], "height": size[1]}],
            "categories": [{"id": 0, "name": "things"}, {"id": 3, "name": "crate"}],
            "annotations": [{"id": 1, "image_id": 7, "category_id": 3, "bbox": bbox, **more}],
        }
    )


def voc(size=(200, 100), corners=(20, 20.0, 80, 80), more=""):
    box = "".join(
        f"<{n}>{v}</{n}>" for n, v in zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True)
    )
    return (
        f"<annotation><size><width>{size[0]}</width><height>{size[1]}</height></size><object>"
        f"<name> crate </name>{more}<part><name>lid</name></part><bndbox>{box}</bndbox>"
        "</object></annotation>"
    )


def written(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def validation(root):
    return [picture for part in find_split(root, "val") for picture in read_part(root, part)[1]]


EXPORTS = {
    "Roboflow YOLO": {
        "data.yaml": "names: [x, crate]\nval: ../valid/images",
        "valid/images/a.jpg": PICTURE,
        "valid/labels/a.txt": YOLO,
    },
    "YOLO from another machine": {
        "data.yaml": "names: {1: crate}\nval: C:\\sets\\yard\\images\\val",
        "images/val/a.jpg": PICTURE,
        "labels/val/a.txt": YOLO,
    },
    "YOLO with a list": {
        "data.yaml": "names: [x, crate]\nval: val.txt",
        "val.txt": "data/obj/a.jpg\n",
        "obj/a.jpg": PICTURE,
        "obj/b.jpg": PICTURE,
        "obj/a.txt": YOLO,
    },
    "YOLO in capitals, from a Windows tool with a German locale": {
        "Classes.txt": "# Classes\r\nx\r\r\ncrate\r\r\n".encode("utf-8-sig"),
        "Valid/Images/a.jpg": PICTURE,
        "Valid/Labels/a.TXT": YOLO.replace(".", ","),
    },
    "YOLO from a spreadsheet": {
        "Data.yaml": "Names: [x, \u201ccrate\u201d]\nval:\xa0VAL",
        "val/a.jpg": PICTURE,
        "val/a.txt": "class,x_center,y_center,width,height\n\n" + YOLO.replace(" ", ","),
    },
    "VOC with decimal commas": {"val/a.jpg": PICTURE, "val/a.XML": voc().replace("20.0", "20,0")},
    "Darknet": {"valid/_darknet.labels": "x\ncrate\n", "valid/a.jpg": PICTURE, "valid/a.txt": YOLO},
    "Roboflow COCO": {"valid/_annotations.coco.json": coco(), "valid/a.jpg": PICTURE},
    "COCO itself": {
        "val2017/a.jpg": PICTURE,
        "annotations/instances_val2017.json": coco(),
        "annotations/captions_val2017.json": '{"annotations": []}',
        "annotations/instances_train2017.json": coco(bbox=(0, 0, 9, 9)),
    },
    "Label Studio COCO": {
        "val/result.json": "\ufeff" + coco("images\\a.jpg"),
        "val/images/a.jpg": PICTURE,
    },
    "COCO of a picture that was halved": {
        "val/labels.json": coco(size=(400, 200), bbox=("40", 40, 120, 120)),
        "val/data/a.jpg": PICTURE,
    },
    "VOC itself": {
        "ImageSets/Main/val.txt": "a\n",
        "JPEGImages/a.jpg": PICTURE,
        "SegmentationClass/a.png": PICTURE,
        "Annotations/a.xml": voc(),
    },
    "labelImg without a size": {"val/a.jpg": PICTURE, "val/a.xml": voc((0, 0), (80, 80, 20, 20))},
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_every_export_gives_the_same_box(tmp_path, tool):
    (picture,) = validation(written(tmp_path, EXPORTS[tool]))
    assert (picture.path.name, picture.names, picture.sure.tolist()) == ("a.jpg", ["crate"], [True])
    assert picture.boxes[0] == pytest.approx(BOX)


@pytest.mark.parametrize(
    "files", [{"val/a.json": coco(iscrowd=1)}, {"val/a.xml": voc(more="<difficult>1</difficult>")}]
)
def test_a_crowd_or_a_difficult_object_is_not_sure(tmp_path, files):
    (picture,) = validation(written(tmp_path, {"val/a.jpg": PICTURE, **files}))
    assert picture.sure.tolist() == [False]


@pytest.mark.parametrize(
    "files, message",
    [
        ({}, "has no labels"),
        ({"val/a.json": coco(size=(100, 200))}, "turned or cut"),
        ({"val/a.json": coco(bbox=BOX[:2] * 2)}, "fractions, not pixels"),
        ({"val/a.json": coco(bbox=(900, 0, 9, 9))}, "far outside a.jpg"),
        ({"val/a.json": coco(bbox=(1, 2, 3))}, "annotations.0.bbox"),
        ({"val/a.json": coco("b.jpg")}, "lists none of the pictures"),
        ({"val/a.json": coco()[:-9]}, "not JSON"),
        ({"val/a.json": coco(), "val/b.json": coco()}, "could each label it"),
        ({"val/a.xml": voc()[:-9]}, "not XML"),
        ({"val/a.xml": voc(corners=("1,020", 1, 2, 3))}, "needs a bndbox"),
        ({"classes.txt": "x\ny\n\ncrate", "val/a.txt": YOLO}, "line 3: this line may or may not"),
        ({"data.yaml": "names:\n  0: x\n  1:"}, "line 3: names.1: input should be a"),
        ({"data.yaml": "names: x, crate"}, "line 1: names: expected a list of classes"),
        ({"classes.txt": "x, crate", "val/a.txt": YOLO}, "no class 1; the set names 1"),
        ({"classes.txt": "x\ncrate", "val/a.txt": "inf" + YOLO[1:]}, "line 1: expected a class"),
        ({"classes.txt": "x\ncrate", "val/a.txt": "0.5" + YOLO[1:]}, "line 1: expected a class"),
        ({"classes.txt": "x\ncrate", "val/a.txt": "crate" + YOLO[1:]}, "line 1: expected a class"),
        (
            {"classes.txt": "x\ncrate", "val/a.txt": YOLO, "val/b.jpg": b"half"},
            "b.jpg: not a picture",
        ),
    ],
)
def test_a_flaw_is_named_before_training(tmp_path, files, message):
    with pytest.raises(InvalidInput, match=message):
        validation(written(tmp_path, {"val/a.jpg": PICTURE, **files}))


def test_namesakes_in_two_folders_keep_their_own_teacher_labels(tmp_path):
    written(tmp_path, dict.fromkeys(["set/x/a.jpg", "set/y/a.jpg", "set/y/b.jpg"], PICTURE))
    data = DataSet(folder="set", images=["x", "y"], credit="", licence="")
    assert list(read_set(tmp_path, data)) == ["x/a.jpg", "y/a.jpg", "b.jpg"]


def test_a_class_that_was_typed_in_another_case_is_still_taught(tmp_path):
    files = {"a.xml": voc(), "b.xml": voc().replace("crate", "Crate\xa0")}
    written(tmp_path / "set/x", files | dict.fromkeys(["a.jpg", "b.jpg"], PICTURE))
    data = DataSet(folder="set", images="x", labels={"crate": "box"}, credit="", licence="")
    assert [one.names for one in read_set(tmp_path, data).values()] == [["crate"], ["crate"]]


def test_a_split_whose_path_no_longer_fits_is_never_taken_for_all_the_pictures(tmp_path):
    for split in ("train", "test"):
        (tmp_path / "images" / split).mkdir(parents=True)
    (tmp_path / "data_1.yaml").write_text("names: [a]\ntest: ../test/images\nval: ../valid/images")
    assert find_split(tmp_path, "test") == ["images/test"]
    assert find_split(tmp_path, "val") == ["../valid/images"]  # It is then reported as missing.
