"""The schema of a map file, version 2. docs/maps.md documents each key."""

from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np

from hbot.errors import HbotError
from hbot.game import ability_types, unit_types
from hbot.game.player_stats import PLAYER_STATS
from hbot.game.spawns import FORMATIONS, MAX_UNITS, SCHEDULES
from hbot.game.terrain import MAX_MAP_SIZE
from hbot.game.unit_catalog import match_type_name
from hbot.validation import Key, constrain

VERSION = 2
MAX_LOOPS = 524_288  # 6.5 hours, which is also the real game's limit.
MAX_OPTIONS = 32
DUEL_LOOPS = 60_480  # 45 minutes, after which AI Arena declares a tie.
NO_UNIT_TYPE = "nothing"
VICTORY_CONDITIONS = ("structures", "units", "none")
GENERATORS = ("ladder",)

STAT_NAMES = PLAYER_STATS.names or ()
TARGET_TYPES_BY_ABILITY = {
    ability_types.GATHER: [unit_types.MINERAL_FIELD, unit_types.REFINERY],
    ability_types.SMART: [unit_types.SUPPLY_DEPOT, unit_types.BARRACKS],  # Resumes construction.
    ability_types.BUILD_REFINERY: [unit_types.GEYSER],
    ability_types.MOVE: np.flatnonzero(unit_types.PICKUP_RADIUS).tolist(),
    ability_types.ATTACK: np.flatnonzero(unit_types.ALLIANCE == unit_types.ENEMY).tolist(),
}
LEARNABLE_ABILITIES = {
    ability_types.ABILITY_DATA[ability].name: ability
    for ability in (*TARGET_TYPES_BY_ABILITY, *np.flatnonzero(ability_types.PRODUCT).tolist())
}

type Pair[Value] = tuple[Value, Value]
type Rectangle[Value] = tuple[Value, Value, Value, Value]  # left, bottom, right, top
# A constant, or [minimum, maximum] sampled per episode.
# Not `Value | Pair[Value]`: msgspec 0.23 segfaults on a union of a constrained number and a fixed tuple.
type Range[Value] = Value | Annotated[tuple[Value, ...], constrain(min_length=2, max_length=2)]

Coordinate = Annotated[float, constrain(ge=0, le=MAX_MAP_SIZE)]
CellCoordinate = Annotated[float, constrain(ge=0, le=MAX_MAP_SIZE, multiple_of=1)]
MapSize = Annotated[float, constrain(ge=8, le=MAX_MAP_SIZE, multiple_of=1)]
Angle = Annotated[float, constrain(ge=-360, le=360)]
Fraction = Annotated[float, constrain(ge=0, le=1)]
UnitCount = Annotated[float, constrain(ge=0, le=MAX_UNITS)]
ResourceAmount = Annotated[float, constrain(ge=0, le=1e6)]
Version = Annotated[int, constrain(ge=1, le=VERSION)]
LoopCount = Annotated[int, constrain(ge=1, le=MAX_LOOPS)]
Score = Annotated[int, constrain(ge=-1000, le=1000)]
Penalty = Annotated[float, constrain(ge=0, le=1000)]
SignedPenalty = Annotated[float, constrain(ge=-1000, le=1000)]
MapNames = Annotated[tuple[str, ...], constrain(max_length=MAX_OPTIONS)]


def _wrap_single_position(value: Any) -> Any:
    """`[30, 27]` is short for `[[30, 27]]`."""
    return [value] if isinstance(value, list) and value and not isinstance(value[0], list) else value


def _expand_point_to_area(value: Any) -> Any:
    """`[9, 16]` is short for `[9, 16, 9, 16]`."""
    return value * 2 if isinstance(value, list) and len(value) == 2 else value


def _match_optional_type_name(name: str) -> str:
    return NO_UNIT_TYPE if name.casefold() == NO_UNIT_TYPE else match_type_name(name)


@dataclass(frozen=True)
class MinDistanceTable:
    same_type: Annotated[Coordinate, Key("own_kind")] = 0
    player_units: Annotated[Coordinate, Key("player")] = 0
    main_base: Annotated[Coordinate, Key("home")] = 0


@dataclass(frozen=True)
class UnitsTable:
    unit_type: Annotated[str, Key("type", match_name=match_type_name)]
    owner: Annotated[int, constrain(ge=1, le=2)] | None = None
    count: Range[UnitCount] = 1
    probability: Fraction = 1
    positions: Annotated[tuple[Pair[Coordinate], ...] | None, Key(normalize=_wrap_single_position)] = None
    area: Rectangle[Coordinate] | None = None
    distance: Range[Coordinate] | None = None
    angle: Pair[Angle] | None = None
    min_distance: MinDistanceTable = field(default_factory=MinDistanceTable)
    mirror_x: Coordinate = 0
    schedule: Annotated[str, Key("when", SCHEDULES)] = "start"
    formation: Annotated[str, Key(choices=FORMATIONS)] = "scattered"
    use_previous_anchor: bool = False
    respawn_survivors: bool = False
    resource_amount: Range[ResourceAmount] | None = None
    build_progress: Annotated[Range[Fraction], Key("progress")] = 1
    has_builder: Annotated[bool, Key("builder")] = False
    gather: bool | None = None
    gather_position: Annotated[Pair[Coordinate] | None, Key("gather_at")] = None
    attack_move_to: Annotated[Rectangle[Coordinate] | None, Key(normalize=_expand_point_to_area)] = None
    attack_nearest: bool = False

    def __post_init__(self) -> None:
        if sum(value is not None for value in (self.positions, self.area, self.distance)) > 1:
            raise HbotError("positions and area and distance exclude each other; keep one")
        if self.angle is not None and self.distance is None:
            raise HbotError(f"angle = {list(self.angle)} requires distance; add distance or remove angle")
        if self.gather is not None and self.gather_position is not None:
            raise HbotError("gather and gather_at exclude each other; keep one")
        if self.attack_move_to is not None and self.attack_nearest:
            raise HbotError("attack_move_to and attack_nearest exclude each other; keep one")
        if (self.use_previous_anchor or self.respawn_survivors) and self.formation == "scattered":
            raise HbotError(
                "use_previous_anchor and respawn_survivors require a formation; "
                'add formation = "column" or "cluster"'
            )


@dataclass(frozen=True)
class ScoreTable:
    created: Annotated[dict[str, Score], Key(match_name=match_type_name)] = field(default_factory=dict)
    destroyed: Annotated[dict[str, Score], Key(match_name=match_type_name)] = field(default_factory=dict)
    collected_minerals: Score = 0
    collected_vespene: Score = 0
    near_minerals: Score = 0
    blocks_path: Score = 0
    builder_distance: Score = 0


@dataclass(frozen=True)
class OrderTable:
    ability: Annotated[str, Key(choices=LEARNABLE_ABILITIES)]
    actor_type: Annotated[str, Key("unit")]  # The valid names of both types depend on the ability.
    target_type: Annotated[str | None, Key("target")] = None


@dataclass(frozen=True)
class OptionTable:
    orders: tuple[OrderTable, ...]
    initiation_any: Annotated[tuple[str, ...], Key(choices=STAT_NAMES)] = ()
    step_penalties: Annotated[dict[str, SignedPenalty], Key(choices=STAT_NAMES)] = field(default_factory=dict)
    no_op_penalty: Penalty = 0
    distance_penalty: Penalty = 0
    steps_after_action: Annotated[int, constrain(ge=1, le=1000)] = 1
    budget_multiplier: Annotated[float, constrain(ge=0.01, le=100)] = 1

    def __post_init__(self) -> None:
        limit = len(ability_types.ABILITY_DATA)
        if not 1 <= len(self.orders) <= limit:
            raise HbotError(
                f"orders must be from 1 to {limit} [[option.orders]] tables, not {len(self.orders)}"
            )


@dataclass(frozen=True)
class MapFile:
    version: Version
    max_game_loops: LoopCount
    units: tuple[UnitsTable, ...] = ()
    description: str = ""
    official: bool = False
    end_when_none_left: Annotated[str, Key(match_name=_match_optional_type_name)] = NO_UNIT_TYPE
    victory: Annotated[str, Key(choices=VICTORY_CONDITIONS)] = "none"
    max_duel_loops: LoopCount = DUEL_LOOPS
    fog: bool = False
    creep: bool = False
    auto_acquire: bool = True
    minerals: Range[ResourceAmount] = 50
    generator: Annotated[str | None, Key(choices=GENERATORS)] = None
    generator_seed: Annotated[int, constrain(ge=0, le=2**32)] | None = None
    size: Pair[MapSize] | None = None
    playable_area: Rectangle[CellCoordinate] | None = None
    terrain: str | None = None
    heights: str | None = None
    start_locations: Annotated[tuple[Pair[Coordinate], ...], Key(normalize=_wrap_single_position)] = ()
    allowed_unit_types: Annotated[tuple[str, ...] | None, Key(match_name=match_type_name)] = None
    overrides: Annotated[dict[str, dict], Key(match_name=match_type_name)] = field(default_factory=dict)
    options: MapNames = ()
    channels: dict[str, MapNames] = field(default_factory=dict)
    variants: MapNames = ()
    weights: str = "BuildMarines"
    training: tuple[str, ...] = ()
    score: ScoreTable = field(default_factory=ScoreTable)
    option: OptionTable | None = None

    def __post_init__(self) -> None:
        if self.generator:
            for key in ("size", "playable_area", "terrain", "heights", "start_locations"):
                if getattr(self, key):
                    raise HbotError(f"{key} and generator exclude each other; keep one")
        elif self.generator_seed is not None:
            raise HbotError("generator_seed requires generator; add generator or remove generator_seed")
        elif not self.units:
            raise HbotError("units is missing; add at least one [[units]] table")


def get_range_bounds(key: str, value: Range[float]) -> Pair[float]:
    minimum, maximum = value if isinstance(value, tuple) else (value, value)
    if minimum > maximum:
        raise HbotError(f"{key} must be [minimum, maximum], not [{minimum:g}, {maximum:g}]; swap them")
    return minimum, maximum
