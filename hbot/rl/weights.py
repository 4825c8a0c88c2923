"""A weights directory: one file of tensors for each network, and a JSON manifest of how each was trained."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch import nn

from hbot import file_io, migrations
from hbot.errors import HbotError
from hbot.rl import serialization
from hbot.version import __version__

MANIFEST = "manifest.json"
MAX_FILE_SIZE = 256 * file_io.MEGABYTE
_HINT = "give a directory that `hbot train --out` wrote"


def get_bundled_weights_directory(task: str, agent: str) -> Path:
    return file_io.get_bundled_directory("options") / "weights" / f"{task}-{agent}"


class Weights:
    """Reads a directory, and never runs code from it."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        path = directory / MANIFEST
        if not path.is_file():
            raise HbotError(f"no weights in {directory}: {MANIFEST} is missing; {_HINT}")
        try:
            self.manifest = migrations.migrate_manifest(
                json.loads(file_io.read_bytes(path, file_io.MEGABYTE)), path
            )
            self._digests = {name: str(entry["sha256"]) for name, entry in self.manifest["networks"].items()}
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise HbotError(f"{path} is damaged or is no hbot manifest; {_HINT}") from None

    def __contains__(self, name: str) -> bool:
        return name in self._digests

    def get_metadata(self, name: str) -> dict[str, Any]:
        if name not in self:
            names = ", ".join(self._digests) or "nothing"
            raise HbotError(f"{self.directory} has no weights for {name} (it has {names}); train them first")
        return dict(self.manifest["networks"][name])

    def load[Network: nn.Module](self, name: str, network: Network) -> Network:
        metadata = self.get_metadata(name)
        path = self.directory / _get_file_name(name, self._digests[name])
        content = file_io.read_bytes(path, MAX_FILE_SIZE)
        if hashlib.sha256(content).hexdigest() != self._digests[name]:
            raise HbotError(f"{path} is damaged: it does not match its manifest; restore it or train again")
        try:
            state_dict = serialization.deserialize(content)
            if metadata.get(migrations.PARAMETER_VERSION_KEY) == 1:
                state_dict = migrations.migrate_state_dict(state_dict)
            network.load_state_dict(state_dict)
        except (serialization.DeserializationError, RuntimeError, TypeError, AttributeError):
            raise HbotError(f"{path} does not fit this map's {name} network; train it again") from None
        if not all(parameter.isfinite().all() for parameter in network.parameters()):
            raise HbotError(f"{path} has parameters that are not finite; train it again")
        return network


def save_weights(directory: Path, name: str, network: nn.Module, metadata: Mapping[str, Any]) -> None:
    """Add or replace one network. `metadata` describes its training: the command, settings and scores.

    A file is named for its digest and the manifest is written last, so a killed process leaves a valid set.
    """
    state_dict = {key: tensor.to("cpu", copy=True) for key, tensor in network.state_dict().items()}
    content = serialization.serialize(state_dict)
    digest = hashlib.sha256(content).hexdigest()
    networks = Weights(directory).manifest["networks"] if (directory / MANIFEST).exists() else {}
    previous_digest = networks.get(name, {}).get("sha256", digest)
    networks[name] = {**metadata, "sha256": digest}
    networks[name].pop(migrations.PARAMETER_VERSION_KEY, None)  # The new file has the current keys.
    manifest = {
        "format": "hbot-weights",
        "version": migrations.VERSION,
        "hbot": __version__,
        "networks": networks,
    }
    file_io.write_atomically(directory / _get_file_name(name, digest), content)
    file_io.write_atomically(directory / MANIFEST, json.dumps(manifest, indent=2).encode() + b"\n")
    if previous_digest != digest:
        (directory / _get_file_name(name, previous_digest)).unlink(missing_ok=True)


def _get_file_name(name: str, digest: str) -> str:
    return Path(f"{name}-{digest[:8]}.pt").name
