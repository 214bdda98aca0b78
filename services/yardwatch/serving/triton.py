"""Runs a model on Triton, for code that calls it from worker threads as it would an `Engine`."""

import asyncio
import json
from pathlib import Path

import grpc
import numpy as np
from numpy.typing import NDArray
from tritonclient.grpc import InferenceServerClient, InferInput
from tritonclient.utils import InferenceServerException

from yardwatch.core.errors import InvalidInput
from yardwatch.models.engine import Outputs
from yardwatch.models.manifest import served_name
from yardwatch.serving.failures import Outage
from yardwatch.serving.settings import Settings

_DEADLINE_S, _PROBE_S = 5.0, 2.0
_OPTIONS = [
    # By default a channel would send everything to the first address that a name has.
    ("grpc.service_config", json.dumps({"loadBalancingConfig": [{"round_robin": {}}]})),
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ("grpc.max_receive_message_length", 256 << 20),
    ("grpc.enable_http_proxy", 0),
]


class TritonModel:
    """A call that fails or misses its deadline raises Outage."""

    def __init__(self, settings: Settings, path: Path) -> None:
        assert settings.triton
        self._name = served_name(path)
        target = (
            f"ipv4:{settings.triton}" if "," in settings.triton else f"dns:///{settings.triton}"
        )
        ca = settings.triton_ca
        credentials = grpc.ssl_channel_credentials(ca.read_bytes()) if ca else None
        self._client = InferenceServerClient(target, creds=credentials, channel_args=_OPTIONS)

    def __call__(self, rgb: NDArray[np.uint8]) -> Outputs:
        pixels = InferInput("rgb", list(rgb.shape), "UINT8").set_data_from_numpy(rgb)
        try:
            result = self._client.infer(self._name, [pixels], client_timeout=_DEADLINE_S)
        except InferenceServerException as error:
            if error.status() == str(grpc.StatusCode.INVALID_ARGUMENT):  # It would be so for ever.
                raise InvalidInput(f"Triton refuses it: {error.message()}") from None
            raise Outage("Triton", error.message()) from None
        return {out.name: result.as_numpy(out.name) for out in result.get_response().outputs}

    async def problem(self) -> str | None:
        is_ready = self._client.is_model_ready
        try:
            if await asyncio.to_thread(is_ready, self._name, client_timeout=_PROBE_S):
                return None
        except InferenceServerException:
            return "Triton does not answer"
        return f"Triton does not serve {self._name}; see `yardwatch models export --triton`"

    async def close(self) -> None:
        self._client.close()
