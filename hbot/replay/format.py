"""The replay file: gzipped JSON with enough data to display a game without simulating it."""

import dataclasses
import gzip
import json
import math
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hbot import file_io
from hbot.errors import HbotError
from hbot.game.unit_types import LOOPS_PER_SECOND
from hbot.replay.frames import downsample_frames
from hbot.replay.schema import Frame, SchemaError
from hbot.version import __version__

FORMAT = "hbot-replay"
VERSION = 2
SUFFIX = ".hbot"
MAX_BYTES = 32 * file_io.MEGABYTE  # Compressed or decompressed.
MAX_JSON_VALUES = 8_000_000  # A parsed value takes about 40 bytes, so values are counted before parsing.
LADDER_LOOPS_PER_SECOND = 22.4  # The game speed "Faster".
# The maps that are timed at the game speed "Normal".
# fmt: off
MINI_GAMES = frozenset({
    "BuildMarines", "CollectMineralsAndGas", "CollectMineralShards", "DefeatRoaches",
    "DefeatZerglingsAndBanelings", "FindAndDefeatZerglings", "MoveToBeacon",
    # Their training maps.
    "AssignSCV", "BuildBarracks", "BuildRefinery", "BuildSCV", "BuildSupply", "Expand", "ExpandArmy",
    "GatherGas", "RichStart", "VariedBases",
})
# fmt: on
_REMEDY = "copy the file again or play the game again"


@dataclass
class Player:
    """The attribute names are the keys of the file."""

    name: str
    race: str = "Terran"
    result: str = ""  # "Victory", "Defeat" or "Tie"; empty if the game stopped early.
    score: float = 0
    upgrades: list[dict[str, Any]] = field(default_factory=list)  # Keys: loop (of completion), name.
    channels: list[str] = field(default_factory=list)  # Names. Empty for a single unnamed channel.
    options: list[dict[str, Any]] = field(default_factory=list)  # Keys: name, scripted.
    # Keys: loop and choice (0 is the wait action, 1 the first option); optionally channel (an index into
    # `channels`), probabilities (of `actions`, or else of every action), value, win_probability, state (of a
    # state machine) and mask (an index into `masks`). A decision lasts until the next one on its channel.
    decisions: list[dict[str, Any]] = field(default_factory=list)
    masks: list[dict[str, Any]] = field(default_factory=list)  # Keys: left, bottom, rows (north first).
    goals: list[dict[str, Any]] = field(default_factory=list)  # Keys: loop, text; optionally channel.


@dataclass
class Replay:
    """The attribute names are the keys of the file."""

    map: str
    backend: str  # "sim" or "sc2".
    seed: int
    players: list[Player]  # Indexed by player id - 1. A mini-game has one.
    backend_label: str = "simulator"  # Or "real game".
    loops: int = 0
    loops_per_second: float = 0  # The game speed. The default depends on `map`.
    error: str = ""  # The error that stopped the game early, if any.
    playable_area: list[int] = field(default_factory=list)  # Left, bottom, right, top.
    terrain: list[str] = field(default_factory=list)  # Rows, north first, as in a map file.
    heights: list[str] = field(default_factory=list)  # The same, with a hexadecimal byte per cell; or empty.
    # By type id: name, radius, width, height, is_structure and, if it is known, cost.
    unit_types: dict[str, dict[str, Any]] = field(default_factory=dict)
    abilities: dict[str, str] = field(default_factory=dict)  # Names by id, as is the next.
    effects: dict[str, str] = field(default_factory=dict)
    buff_sets: list[list[str]] = field(default_factory=lambda: [[]])  # Names, indexed by `Unit.buff_set`.
    frames: list[Frame] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.loops_per_second = self.loops_per_second or get_loops_per_second(self.map)

    @property
    def is_duel(self) -> bool:
        return len(self.players) > 1


def get_loops_per_second(map_name: str) -> float:
    return LOOPS_PER_SECOND if map_name in MINI_GAMES else LADDER_LOOPS_PER_SECOND


def to_document(replay: Replay) -> dict[str, Any]:
    """Return the JSON object that the file stores."""
    players = [
        vars(player) | {"decisions": list(map(_drop_non_finite_values, player.decisions))}
        for player in replay.players
    ]
    return {"format": FORMAT, "version": VERSION, "hbot": __version__} | vars(replay) | {"players": players}


def slugify(name: str) -> str:
    """Return a version of `name` that is valid in a file name on every platform."""
    slug = "".join(char if char.isalnum() or char in "-_" else "_" for char in name)
    return slug.encode()[:60].decode(errors="ignore")


def get_file_name(replay: Replay) -> str:
    names = "-vs-".join(slugify(player.name) for player in replay.players)
    return f"{slugify(replay.map)}-{names}-{replay.backend}-seed{replay.seed}{SUFFIX}"


def save_replay(replay: Replay, directory: Path) -> Path:
    """Write `replay` under an unused file name, downsampling its frames until it fits the size limits."""
    while _exceeds_size_limits(content := _encode_json(replay)) and len(replay.frames) > 2:
        frames = downsample_frames(replay.frames, replay.terrain, len(replay.players))
        replay = dataclasses.replace(replay, frames=frames)
    return file_io.write_numbered(directory / get_file_name(replay), gzip.compress(content, 6, mtime=0))


def load_replay(path: Path) -> Replay:
    """Read a replay and validate all of it, so that the viewers and exports need no checks."""
    from hbot.replay import migration, validation  # They import msgspec, which the plug-in runs without.

    document = _read_json(path)
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise HbotError(f"{path} is not an hbot replay; pass a {SUFFIX} file that `hbot play` wrote")
    if type(version := document.get("version")) is int and version > VERSION:
        raise HbotError(f"{path} is from a newer hbot (this one reads format {VERSION}); upgrade hbot")
    try:
        if version == 1:
            document = migration.migrate_version_1(document, get_loops_per_second)
        validation.validate_document(document)
    except SchemaError as error:
        raise HbotError(f"{path} is corrupt: {error}; {_REMEDY}") from None
    players = [Player(**_select_fields(player, Player)) for player in document["players"]]
    return Replay(**_select_fields(document | {"players": players}, Replay))


def _select_fields(entry: dict[str, Any], entry_type: type) -> dict[str, Any]:
    names = {attribute.name for attribute in dataclasses.fields(entry_type)}
    return {name: value for name, value in entry.items() if name in names}


def _read_json(path: Path) -> object:
    """Return None if the file has no gzip header."""
    compressed = file_io.read_bytes(path, MAX_BYTES)
    if compressed.startswith(b"MPQ"):
        raise HbotError(f"{path} is a StarCraft II replay; pass the {SUFFIX} file in the same directory")
    if not compressed.startswith(b"\x1f\x8b"):
        return None
    try:
        decompressor = zlib.decompressobj(wbits=16 + zlib.MAX_WBITS)
        content = decompressor.decompress(compressed, MAX_BYTES + 1)
        if _exceeds_size_limits(content):
            raise HbotError(
                f"{path} exceeds a replay's size limits when decompressed "
                f"({MAX_BYTES // file_io.MEGABYTE} MB, {MAX_JSON_VALUES:,} JSON values); check the path"
            )
        if decompressor.eof and not decompressor.unused_data:
            return json.loads(content.decode("utf-8-sig"))
    except (zlib.error, ValueError, RecursionError):
        pass
    raise HbotError(f"{path} is truncated or corrupt; {_REMEDY}")


def _encode_json(replay: Replay) -> bytes:
    return json.dumps(to_document(replay), separators=(",", ":")).encode()


def _exceeds_size_limits(content: bytes) -> bool:
    """A list, an object or a string counts as four values, since it takes about four numbers' memory."""
    container_count = content.count(b"[") + content.count(b"{") + content.count(b'"') // 2
    return len(content) > MAX_BYTES or content.count(b",") + 3 * container_count > MAX_JSON_VALUES


def _drop_non_finite_values(decision: dict[str, Any]) -> dict[str, Any]:
    """A diverged network outputs NaN or infinity, which JSON cannot represent."""
    outputs = decision.get("value", 0), decision.get("win_probability", 0), *decision.get("probabilities", ())
    if math.isfinite(sum(outputs)):
        return decision
    output_keys = "value", "win_probability", "probabilities", "actions"
    return {key: decision[key] for key in decision if key not in output_keys}
