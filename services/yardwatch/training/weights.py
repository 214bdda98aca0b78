"""The trainable weights that lie beside an exported model, for explaining and fine-tuning it."""

from pathlib import Path
from typing import cast

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from yardwatch.core.errors import InvalidInput
from yardwatch.models.manifest import Manifest, find_model
from yardwatch.training.networks.detector import DetectorNetwork
from yardwatch.training.recipe import Architecture

SUFFIX = ".safetensors"


def save_weights(network: DetectorNetwork, architecture: Architecture, path: Path) -> None:
    """Kernels are stored in 16 bits. The rest is small, and a variance needs the range of 32."""
    state = {
        name: (values.half() if values.ndim > 1 and values.is_floating_point() else values).clone(
            memory_format=torch.contiguous_format
        )
        for name, values in network.state_dict().items()
    }
    path.write_bytes(save(state, {"architecture": architecture}))


def load_start(model: str, classes: list[str], architecture: Architecture) -> DetectorNetwork:
    trained, its_architecture, manifest = load_network(model)
    if its_architecture != architecture:
        raise InvalidInput(f"{model} has the architecture {its_architecture}, not {architecture}")
    return with_classes(trained, architecture, manifest.classes, classes)


def with_classes(
    trained: DetectorNetwork, architecture: Architecture, had: list[str], classes: list[str]
) -> DetectorNetwork:
    """A copy that now scores `classes`. Those that it did not have start untrained."""
    network, state = DetectorNetwork(len(classes), architecture), trained.state_dict()
    for name, fresh in network.state_dict().items():
        if name.endswith(("classes.weight", "classes.bias")):
            known = dict(zip(had, state[name], strict=True))
            state[name] = torch.stack(
                [known.get(*pair) for pair in zip(classes, fresh, strict=True)]
            )
    network.load_state_dict(state)
    return network


def load_network(model: str) -> tuple[DetectorNetwork, Architecture, Manifest]:
    """By a bundled model's name, or the path of an ONNX file."""
    path, manifest = find_model(model)
    if not (weights := path.with_suffix(SUFFIX)).exists():
        raise InvalidInput(f"{path} has no {weights.name} beside it, which `models export` writes")
    try:
        with safe_open(weights, "pt") as file:
            architecture = cast(Architecture, file.metadata()["architecture"])
            network = DetectorNetwork(len(manifest.classes), architecture)
            network.load_state_dict(file.get_tensors())
    except (SafetensorError, KeyError, TypeError, RuntimeError):
        raise InvalidInput(f"{weights} does not hold the weights of {path.name}") from None
    return network.eval(), architecture, manifest
