"""Tensors and plain values as bytes. Reading runs no code, and takes memory in proportion to the file."""

import io
import pickletools
import re
import zipfile
from typing import Any

import torch

MAX_PICKLE_SIZE = 8 << 20  # Bytes, excluding tensor data.
_ALLOWED_GLOBALS = re.compile(r"collections OrderedDict|torch\._utils _rebuild_tensor_v2|torch \w+Storage")


class DeserializationError(Exception):
    """Wraps the many exception types that `torch.load` raises for malformed data."""


def serialize(value: Any) -> bytes:
    content = io.BytesIO()
    torch.save(value, content)
    return content.getvalue()


def deserialize(content: bytes) -> Any:
    try:
        _check_archive(content)
        return torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    except Exception as error:
        raise DeserializationError from error


def _check_archive(content: bytes) -> None:
    """Torch decompresses without a size limit, and lets a pickle call `bytearray` with any size."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        entries = archive.infolist()
        if not content.startswith(b"PK") or sum(entry.file_size for entry in entries) > len(content):
            raise ValueError("the archive is compressed")
        [pickle_entry] = (entry for entry in entries if entry.filename.lower().endswith("data.pkl"))
        if pickle_entry.file_size > MAX_PICKLE_SIZE:
            raise ValueError(f"data.pkl is over {MAX_PICKLE_SIZE} bytes")
        for opcode, name, _ in pickletools.genops(archive.read(pickle_entry)):
            if opcode.name == "GLOBAL" and not _ALLOWED_GLOBALS.fullmatch(str(name)):
                raise ValueError(f"data.pkl references the global {name}")
