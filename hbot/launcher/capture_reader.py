"""Reading a capture: the real game's data, game info and observation at game loop 0."""

import io
import lzma
import pickle
import pickletools
import re
from pathlib import Path
from typing import NamedTuple

from google.protobuf.message import DecodeError, Message
from s2clientprotocol import sc2api_pb2
from s2clientprotocol.sc2api_pb2 import Response, ResponseData, ResponseGameInfo, ResponseObservation

from hbot import file_io
from hbot.errors import HbotError

MAX_CAPTURE_BYTES = 16 * file_io.MEGABYTE  # Per file, before and after decompression.
MAX_PICKLE_OPCODES = 128  # A capture has about 50.
_GAME_INFO_FILE = "game_info.pb.xz"
_PICKLED_TYPES = (Response, Response, ResponseObservation)
# The other opcodes let a few bytes request gigabytes of memory, or tuples that take hours to hash.
_ALLOWED_OPCODES = {
    *("PROTO", "FRAME", "STOP", "MARK", "MEMOIZE", "BINPUT", "BINGET"),
    *("SHORT_BINUNICODE", "BINUNICODE", "SHORT_BINBYTES", "BINBYTES"),
    *("EMPTY_LIST", "APPENDS", "EMPTY_TUPLE", "TUPLE1", "EMPTY_DICT", "SETITEM"),
    *("GLOBAL", "STACK_GLOBAL", "REDUCE", "BUILD"),
}


class Capture(NamedTuple):
    data: ResponseData
    game_info: ResponseGameInfo
    observation: ResponseObservation


class _MessageUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[Message]:
        for message_type in _PICKLED_TYPES:
            if (module, name) == (sc2api_pb2.__name__, message_type.__name__):
                return message_type
        raise pickle.UnpicklingError(f"it refers to {f'{module}.{name}'!r:.80}, not to a protocol response")


def read_capture(source: Path) -> Capture:
    """`source` is one of python-sc2's test captures, or a directory that examples/take_capture.py wrote.

    Where captures share a directory and its data.pb.xz, it is NAME.game_info.pb.xz or NAME.observation.pb.xz.
    """
    if source.is_dir():
        directory, prefix = source, ""
        if not (source / _GAME_INFO_FILE).exists() and (paths := sorted(source.glob(f"*.{_GAME_INFO_FILE}"))):
            raise HbotError(f"{source} has captures by name; give one, such as {paths[0]}")
    elif match := re.fullmatch(r"(.*?)(game_info|observation)\.pb\.xz", source.name):
        directory, prefix = source.parent, match[1]
    else:
        return _read_pickled_capture(source)
    return Capture(
        _read_message(directory / "data.pb.xz", ResponseData),
        _read_message(directory / f"{prefix}{_GAME_INFO_FILE}", ResponseGameInfo),
        _read_message(directory / f"{prefix}observation.pb.xz", ResponseObservation),
    )


def _read_message[MessageType: Message](path: Path, message_type: type[MessageType]) -> MessageType:
    if not path.is_file():
        raise HbotError(f"{path.parent} is not a capture: it has no {path.name}")
    try:
        return message_type.FromString(_decompress_file(path))
    except DecodeError:
        raise HbotError(f"{path} is not a valid {message_type.__name__}; take the capture again") from None


def _read_pickled_capture(path: Path) -> Capture:
    content = _decompress_file(path)
    try:
        _check_opcodes(content)
        messages = _MessageUnpickler(io.BytesIO(content)).load()
        if not isinstance(messages, list) or tuple(map(type, messages)) != _PICKLED_TYPES:
            raise pickle.UnpicklingError("it is not a list of the data, game info and observation responses")
    except Exception as error:  # A corrupt pickle may raise any exception.
        reason = str(error) if str(error).isprintable() else type(error).__name__
        raise HbotError(
            f"{path} is not a python-sc2 capture ({reason:.200}); "
            "give a file from python-sc2's test/pickle_data, or a capture directory"
        ) from None
    return Capture(messages[0].data, messages[1].game_info, messages[2])


def _check_opcodes(content: bytes) -> None:
    for index, (opcode, _, _) in enumerate(pickletools.genops(content)):
        if index >= MAX_PICKLE_OPCODES:
            raise pickle.UnpicklingError(f"it has more than {MAX_PICKLE_OPCODES} pickle opcodes")
        if opcode.name not in _ALLOWED_OPCODES:
            raise pickle.UnpicklingError(f"it uses the pickle opcode {opcode.name}")


def _decompress_file(path: Path) -> bytes:
    decompressor = lzma.LZMADecompressor(memlimit=8 * MAX_CAPTURE_BYTES)
    try:
        content = decompressor.decompress(file_io.read_bytes(path, MAX_CAPTURE_BYTES), MAX_CAPTURE_BYTES + 1)
    except lzma.LZMAError:
        content = b""
    if len(content) > MAX_CAPTURE_BYTES:
        raise HbotError(
            f"{path} decompresses to more than the limit of {MAX_CAPTURE_BYTES // file_io.MEGABYTE} MB; "
            "give a capture of one game loop"
        )
    if not decompressor.eof:
        raise HbotError(f"{path} is damaged or is not an xz file; take the capture again")
    return content
