"""Validation of a parsed replay file: msgspec checks types and ranges, then references are checked here.

Unknown keys are ignored. No error message quotes the file.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import prod
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import UNSET, Meta, Struct, UnsetType

from hbot.replay import frames, schema
from hbot.replay.schema import (
    MAX_FOOTPRINT_SIZE,
    MAX_GRID_SIZE,
    MAX_MAGNITUDE,
    UNIT_COLUMNS,
    FrameStats,
    SchemaError,
)

MAX_EFFECT_RADIUS = MAX_GRID_SIZE * schema.POSITION_SCALE

Integer = Annotated[int, Meta(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]
NonNegativeInteger = Annotated[int, Meta(ge=0, le=MAX_MAGNITUDE)]
Number = Annotated[float, Meta(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]
Probability = Annotated[float, Meta(ge=0, le=1)]
FootprintSize = Annotated[int, Meta(ge=0, le=MAX_FOOTPRINT_SIZE)]
Coordinate = Annotated[int, Meta(ge=0, le=MAX_GRID_SIZE)]
MaskOffset = Annotated[int, Meta(ge=-MAX_GRID_SIZE, le=MAX_GRID_SIZE)]
TerrainRow = Annotated[str, Meta(pattern=r"\A[#,.]+\Z", max_length=MAX_GRID_SIZE)]
MaskRow = Annotated[str, Meta(pattern=r"\A[01]+\Z", max_length=MAX_GRID_SIZE)]
HeightRow = Annotated[str, Meta(pattern=r"\A([0-9a-f]{2})+\Z", max_length=2 * MAX_GRID_SIZE)]
Radius = Annotated[float, Meta(ge=0, le=MAX_FOOTPRINT_SIZE)]
Owner = Annotated[int, Meta(ge=0, le=2)]
GridChanges = Annotated[str, Meta(max_length=2 * MAX_GRID_SIZE**2)]
EffectRow = tuple[Integer, Owner, Integer, Integer, Annotated[int, Meta(ge=0, le=MAX_EFFECT_RADIUS)]]
StatsRow = Annotated[
    tuple[Number, ...], Meta(min_length=len(FrameStats._fields), max_length=len(FrameStats._fields))
]


class _UnitType(Struct):
    name: str
    radius: Radius
    width: FootprintSize
    height: FootprintSize
    is_structure: bool
    cost: NonNegativeInteger = 0


class _Frame(Struct):
    loop: NonNegativeInteger
    stats: list[StatsRow | None]
    units: Annotated[str, Meta(max_length=frames.MAX_UNITS_LENGTH)] = ""
    removed: list[Integer] = []
    shots: list[tuple[NonNegativeInteger, Integer, Integer]] = []
    deaths: list[tuple[NonNegativeInteger, Integer]] = []
    effects: Annotated[list[EffectRow], Meta(max_length=schema.MAX_UNITS)] = []
    creep: GridChanges = ""
    visibility: list[GridChanges] | UnsetType = UNSET


class _Upgrade(Struct):
    loop: NonNegativeInteger
    name: str


class _Option(Struct):
    name: str
    scripted: bool


class _Decision(Struct):
    loop: NonNegativeInteger
    choice: NonNegativeInteger
    channel: NonNegativeInteger = 0
    actions: list[NonNegativeInteger] | UnsetType = UNSET
    probabilities: list[Probability] | UnsetType = UNSET
    value: Annotated[float, Meta(ge=-1e39, le=1e39)] = 0  # Any finite float32.
    win_probability: Probability = 0
    state: str = ""
    mask: NonNegativeInteger | UnsetType = UNSET


class _Goal(Struct):
    loop: NonNegativeInteger
    text: str
    channel: NonNegativeInteger = 0


class _Mask(Struct):
    left: MaskOffset
    bottom: MaskOffset
    rows: Annotated[list[MaskRow], Meta(min_length=1, max_length=MAX_GRID_SIZE)]


class _Player(Struct):
    name: str
    race: str
    result: str
    score: Number
    upgrades: list[_Upgrade]
    channels: Annotated[list[str], Meta(max_length=schema.MAX_CHANNELS)]
    options: Annotated[list[_Option], Meta(max_length=schema.MAX_OPTIONS)]
    decisions: Annotated[list[_Decision], Meta(max_length=schema.MAX_DECISIONS)]
    masks: list[_Mask]
    goals: Annotated[list[_Goal], Meta(max_length=schema.MAX_DECISIONS)] = []


class _Document(Struct):
    version: Annotated[int, Meta(ge=2)]
    map: str
    backend: Annotated[str, Meta(pattern=r"\A(sim|sc2)\Z")]  # A `Literal`'s error would quote the value.
    seed: NonNegativeInteger
    players: Annotated[list[_Player], Meta(min_length=1, max_length=2)]
    backend_label: str
    loops: NonNegativeInteger
    loops_per_second: Annotated[float, Meta(ge=1, le=1000)]
    error: str
    playable_area: tuple[Coordinate, Coordinate, Coordinate, Coordinate]
    terrain: Annotated[list[TerrainRow], Meta(min_length=1, max_length=MAX_GRID_SIZE)]
    heights: list[HeightRow]
    unit_types: dict[Annotated[str, Meta(pattern=r"\A-?[0-9]{1,10}\Z")], _UnitType]
    abilities: dict[str, str]
    effects: dict[str, str]
    buff_sets: list[list[str]]
    frames: Annotated[list[_Frame], Meta(min_length=1, max_length=schema.MAX_FRAMES)]


def convert_document[T](parsed_json: dict[str, Any], document_type: type[T]) -> T:
    """Raise `SchemaError` unless `parsed_json` matches the types and ranges of `document_type`."""
    try:
        return msgspec.convert(parsed_json, document_type)
    except msgspec.ValidationError as error:
        raise SchemaError(str(error)) from None
    except UnicodeEncodeError:
        raise SchemaError("a key contains an unpaired surrogate") from None


def validate_document(parsed_json: dict[str, Any]) -> None:
    """Raise `SchemaError` unless `parsed_json` is a valid replay of the current version."""
    document = convert_document(parsed_json, _Document)
    _check_terrain(document)
    for player in document.players:
        _check_player(player)
    if any(frame.loop >= next_frame.loop for frame, next_frame in pairwise(document.frames)):
        raise SchemaError("`frames` is not sorted by `loop`")
    checker = _FrameChecker(document)
    for index, frame in enumerate(document.frames):
        try:
            checker.check_frame(frame)
        except SchemaError as error:
            raise SchemaError(f"in `frames[{index}]`, {error}") from None


def _check_terrain(document: _Document) -> None:
    width, height = len(document.terrain[0]), len(document.terrain)
    if any(len(row) != width for row in document.terrain):
        raise SchemaError("`terrain` has rows of different lengths")
    if document.heights and list(map(len, document.heights)) != [2 * width] * height:
        raise SchemaError("`heights` does not match the size of `terrain`")
    left, bottom, right, top = document.playable_area
    if not (left < right <= width and bottom < top <= height):
        raise SchemaError("`playable_area` is empty or outside the map")


def _check_player(player: _Player) -> None:
    if any(len(set(map(len, mask.rows))) > 1 for mask in player.masks):
        raise SchemaError("`masks` has rows of different lengths")
    timed_lists: dict[str, Sequence[_Decision | _Goal]] = {
        "decisions": player.decisions,
        "goals": player.goals,
    }
    for key, entries in timed_lists.items():
        if any(entry.loop > next_entry.loop for entry, next_entry in pairwise(entries)):
            raise SchemaError(f"`{key}` is not sorted by `loop`")
        if any(entry.channel >= max(len(player.channels), 1) for entry in entries):
            raise SchemaError(f"`{key}` has a `channel` that is not in `channels`")
    action_count = 1 + len(player.options)
    for index, decision in enumerate(player.decisions):
        if max([decision.choice, *(decision.actions or ())]) >= action_count:
            raise SchemaError(f"`decisions[{index}]` has an action that is not in `options`")
        expected_count = action_count if decision.actions is UNSET else len(decision.actions)
        if decision.probabilities is not UNSET and len(decision.probabilities) != expected_count:
            raise SchemaError(f"`decisions[{index}].probabilities` does not match `actions` or `options`")
        if decision.mask is not UNSET and decision.mask >= len(player.masks):
            raise SchemaError(f"`decisions[{index}].mask` is not in `masks`")


class _FrameChecker:
    def __init__(self, document: _Document) -> None:
        self._document, self._units = document, frames.UnitTable()
        self._map_shape = len(document.terrain), len(document.terrain[0])
        self._has_stats = [row is not None for row in document.frames[0].stats]

    def check_frame(self, frame: _Frame) -> None:
        player_count = len(self._document.players)
        has_stats = [row is not None for row in frame.stats]
        if len(has_stats) != player_count or not any(has_stats) or has_stats != self._has_stats:
            raise SchemaError("`stats` does not match `players` or the first frame")
        self._check_rows(self._units.apply_frame({"units": frame.units, "removed": frame.removed}))
        event_ids = [event[1] for event in (*frame.shots, *frame.deaths)]
        if not self._units.has_ids(event_ids + [target_id for *_, target_id in frame.shots if target_id]):
            raise SchemaError("`shots` or `deaths` refers to an unknown unit")
        if not all(str(effect[0]) in self._document.effects for effect in frame.effects):
            raise SchemaError("an effect is not in `effects`")
        if frame.creep:
            frames.decode_run_lengths(frame.creep, prod(self._map_shape))
        if frame.visibility is not UNSET:
            if len(frame.visibility) != player_count:
                raise SchemaError("`visibility` does not match the length of `players`")
            for text in frame.visibility:
                frames.decode_run_lengths(text, prod(frames.get_visibility_shape(self._map_shape)))

    def _check_rows(self, rows: np.ndarray) -> None:
        if not len(rows):
            return
        if max(len(rows), len(self._units.present_ids)) > schema.MAX_UNITS:
            raise SchemaError(f"there are more than {schema.MAX_UNITS} units")
        if np.abs(rows).max() > MAX_MAGNITUDE:
            raise SchemaError(f"`units` has a value whose magnitude exceeds {MAX_MAGNITUDE}")
        columns = [UNIT_COLUMNS[name] for name in ("unit_type", "ability", "buff_set", "owner")]
        unit_types, abilities, buff_sets, owners = map(set, rows.T[columns].tolist())
        if not all(str(unit_type) in self._document.unit_types for unit_type in unit_types):
            raise SchemaError("a unit's type is not in `unit_types`")
        if not all(str(ability) in self._document.abilities for ability in abilities - {0}):
            raise SchemaError("a unit's order is not in `abilities`")
        if not all(0 <= index < len(self._document.buff_sets) for index in buff_sets):
            raise SchemaError("a unit's buffs are not in `buff_sets`")
        if not owners <= {0, 1, 2}:
            raise SchemaError("a unit's `owner` is not 0, 1 or 2")
