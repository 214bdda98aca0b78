"""Pascal VOC's XML, one file for each picture."""

import re
from pathlib import Path
from xml.etree import ElementTree

from yardwatch.core.errors import InvalidInput
from yardwatch.runtime.files import blaming, in_any_case
from yardwatch.training.datasets.labelled import Labelled, from_pixels

_FOLDERS = ("Annotations", "labels", "xml")
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def find_file(root: Path, picture: Path) -> Path | None:
    """Beside the picture, or at its place in a folder beside one of its own."""
    places = [picture.with_suffix(".xml")]
    for folder in picture.parents:
        if folder.parent.is_relative_to(root):
            within = picture.relative_to(folder).with_suffix(".xml")
            places += [folder.with_name(name) / within for name in _FOLDERS]
    return next(filter(None, map(in_any_case, places)), None)


def _number(text: str) -> float:
    """Some tools write their locale's decimal comma. In 1,234 it could mean thousands."""
    return float(text if re.search(r"\b[1-9]\d{0,2},\d{3}\b", text) else text.replace(",", "."))


def read(file: Path, picture: Path) -> Labelled:
    try:
        with blaming(file):
            tree = ElementTree.parse(file)
        width, height = (
            _number(tree.findtext(f"size/{side}") or "0") for side in ("width", "height")
        )
        rows = [
            (
                (found.findtext("name") or "").strip(),
                (found.findtext("difficult") or "").strip().lower() not in ("1", "true"),
                [_number(found.findtext(f"bndbox/{corner}", "")) for corner in _CORNERS],
            )
            for found in tree.iterfind("object")
        ]
    except (ElementTree.ParseError, LookupError) as error:
        raise InvalidInput(f"{file}: not XML: {error}") from None
    except ValueError:
        raise InvalidInput(
            f"{file}: each object needs a bndbox of {', '.join(_CORNERS)}, as plain numbers"
        ) from None
    return from_pixels(picture, (width, height), rows, file)
