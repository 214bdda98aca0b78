"""`models`."""

import re
import tempfile
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from yardwatch.cli.options import DEFAULT_MODEL, Labels, Model, needing, require_new_model
from yardwatch.core.errors import InvalidInput

models = typer.Typer(no_args_is_help=True)


class Backend(StrEnum):
    PYTHON = "python"
    ONNXRUNTIME = "onnxruntime"
    ONNXRUNTIME_GPU = "onnxruntime-gpu"
    TENSORRT = "tensorrt"


@models.command("list")
def list_models() -> None:
    """List the bundled models."""
    from yardwatch.models.embedder import DEFAULT_EMBEDDER, find_embedder
    from yardwatch.models.manifest import bundled_models, find_model

    for name in bundled_models():
        path, manifest = find_model(name)
        size = f"{path.stat().st_size / 1e6:.1f} MB"
        print(f"{name}: {', '.join(manifest.labels)} ({manifest.precision}, {size})")
    print(f"{DEFAULT_EMBEDDER}: re-ID's embedder ({find_embedder().stat().st_size / 1e6:.1f} MB)")


@models.command("import")
def import_model(
    source: Annotated[
        str, typer.Argument(metavar="FILE.onnx|NAME", help="An export, or a Hugging Face name.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE.onnx", help="Its manifest goes beside it.")],
    labels: Labels = None,
    classes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Its class names in order, one on a line.")
    ] = None,
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="Its input, unless the export fixes that.")
    ] = None,
) -> None:
    """Take in a YOLO, YOLOX or DETR detector that was trained elsewhere."""
    require_new_model(out)
    sides = re.fullmatch(r"([1-9]\d{1,3})[xX]([1-9]\d{1,3})", size or "")
    size_wh = (int(sides[1]), int(sides[2])) if sides else None
    if size and not (size_wh and all(side % 32 == 0 and side <= 2048 for side in size_wh)):
        raise InvalidInput(f"--size {size}: expected multiples of 32 up to 2048, such as 640x384")
    with needing("importing"):
        from yardwatch.models.importing.convert import convert
    with tempfile.TemporaryDirectory() as folder:
        if not (path := Path(source)).is_file() and path.suffix not in (".onnx", ".pt"):
            with needing("training"):
                from yardwatch.training.hub import export_from_hub

                path = export_from_hub(source, Path(folder), size_wh)
        family, manifest = convert(path, source, out, classes, labels or [], size_wh)
    print(f"{out}: {family}, with the labels {', '.join(manifest.classes)}")


@models.command("export")
def export_model(
    out: Annotated[
        Path, typer.Option(metavar="FILE.onnx|DIR", help="The model's file, or Triton's folder.")
    ],
    work: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="The folder of a training run.")
    ] = None,
    int8_data: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Quantise, calibrating on the training data in DIR."),
    ] = None,
    triton: Annotated[
        Backend | None,
        typer.Option(case_sensitive=False, help="Instead, write a repository for this backend."),
    ] = None,
    detectors: Annotated[
        list[str] | None,
        typer.Option("--model", metavar="NAME|PATH", help="For Triton, besides the bundled."),
    ] = None,
    embedder: Annotated[str, typer.Option(metavar="NAME|PATH", help="For Triton.")] = "osnet",
    instances: Annotated[int, typer.Option(min=1, help="Of each model, on Triton.")] = 2,
) -> None:
    """Export a trained detector to ONNX, or the models that the services use to Triton."""
    from yardwatch.runtime.files import blaming, require_new

    if work and not triton:
        require_new_model(out)
        with needing("training"):
            from yardwatch.training.export import export

            export(work, out, int8_data)
    elif triton and not (work or int8_data):
        from yardwatch.models.detector import Detector
        from yardwatch.models.embedder import Embedder
        from yardwatch.models.manifest import bundled_models

        require_new(out)
        paths = [Detector(name).path for name in [*bundled_models(), *(detectors or ())]]
        with needing("services"), blaming(out):
            from yardwatch.models.repository import write_repository

            write_repository({*paths, Embedder(embedder).path}, triton, instances, out)
    else:
        raise InvalidInput("give either the folder of a training run, or --triton")
    print(out)


@models.command("explain")
def explain_model(
    image: Annotated[Path, typer.Argument(metavar="IMAGE")],
    out: Annotated[Path, typer.Option(metavar="FILE.png", help="It must not exist.")],
    label: Annotated[str, typer.Option(help="One of the model's.")] = "person",
    model: Model = DEFAULT_MODEL,
) -> None:
    """Draw Grad-CAM: which parts of a picture speak for a label. Needs the `training` extra."""
    from yardwatch.runtime.files import replacing, require_new
    from yardwatch.runtime.images import to_png

    if out.suffix.lower() != ".png":
        raise InvalidInput(f"{out}: the name must end in .png")
    require_new(out)
    with needing("training"):
        from yardwatch.training.explain import explain
    with replacing(out) as draft:
        draft.write_bytes(to_png(explain(model, image, label)))
    print(out)
