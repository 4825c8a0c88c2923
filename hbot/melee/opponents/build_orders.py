"""The file format of a build order, and the bundled ones. docs/melee.md describes each key."""

import random
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from hbot import file_io, validation
from hbot.errors import HbotError
from hbot.game.duel import RACES
from hbot.game.unit_types import MAX_SUPPLY
from hbot.macro.goal import Goal
from hbot.melee.goals import COMPOSITIONS
from hbot.validation import Key, constrain

VERSION, MAX_STEPS = 1, 100
DIFFICULTIES = ("Easy", "Medium", "Hard")
# For python-sc2's other names.
NEAREST_DIFFICULTIES = {"VeryEasy": "Easy", "MediumHard": "Medium"}
BUNDLED_DIRECTORY = Path(__file__).parent / "builds"

Seconds = Annotated[float, constrain(ge=0, le=100_000)]
Supply = Annotated[float, constrain(ge=0, le=MAX_SUPPLY)]


@dataclass(frozen=True)
class AttackTable:
    time: Seconds = 0
    army_supply: Supply = 40
    supply_increment: Supply = 12
    retreat_ratio: Annotated[float, constrain(ge=0.1, le=100)] = 1.3
    harass_time: Seconds | None = None


@dataclass(frozen=True)
class BuildOrderFile:
    version: Annotated[int, constrain(ge=1, le=VERSION)]
    race: Annotated[str, Key(choices=RACES)]
    steps: tuple[dict, ...]
    description: str = ""
    scout_times: Annotated[tuple[Seconds, ...], constrain(max_length=MAX_STEPS)] = ()
    micro: Annotated[str, Key(choices=("scripted", "attack_move"))] = "scripted"
    adapts: bool = True
    follow_up: Annotated[str | None, Key(choices=COMPOSITIONS)] = None
    attack: AttackTable = field(default_factory=AttackTable)


class Step(NamedTuple):
    goal: Goal
    end_seconds: float


class BuildOrder(NamedTuple):
    name: str
    file: BuildOrderFile
    steps: tuple[Step, ...]


def load_build_order(path: Path, race: str | None = None) -> BuildOrder:
    """Raises HbotError if the file is invalid, or is for another race than `race`."""
    table = file_io.read_toml(path)
    try:
        file = validation.build_dataclass(BuildOrderFile, table)
        if race not in (None, file.race):
            raise HbotError(f"it is a {file.race} build order; play it as {file.race}, not {race}")
        if not 1 <= len(file.steps) <= MAX_STEPS:
            raise HbotError(f"steps must be from 1 to {MAX_STEPS} [[steps]] tables, not {len(file.steps)}")
        return BuildOrder(path.stem, file, _build_steps(file))
    except HbotError as error:
        raise HbotError(f"{path}: {error}") from None


def _build_steps(file: BuildOrderFile) -> tuple[Step, ...]:
    """A step inherits the goal keys that it omits."""
    steps, goal_table = [], dict[str, Any]()
    for number, table in enumerate(file.steps, 1):
        try:
            table = validation.fold_keys(table, None, "", ())
            end_seconds = validation.validate_value("until", table.pop("until", 100_000), Seconds)
            goal_table |= table
            goal = Goal.from_table(goal_table)
            goal.count_products(file.race)
        except HbotError as error:
            raise HbotError(f"steps[{number}]: {str(error).removeprefix('goal: ')}") from None
        steps.append(Step(goal, end_seconds))
    return tuple(steps)


class ScriptedOpponent(NamedTuple):
    race: str
    label: str  # A difficulty, or the name of a user's build order.
    build_orders: tuple[BuildOrder, ...]

    def sample_build_order(self, seed: int) -> BuildOrder:
        return random.Random(f"build order {seed}").choice(self.build_orders)


@cache
def load_bundled_opponent(race: str, difficulty: str) -> ScriptedOpponent:
    """`difficulty` is the name of a member of python-sc2's `Difficulty`."""
    label = difficulty if difficulty in DIFFICULTIES else NEAREST_DIFFICULTIES.get(difficulty, "Hard")
    paths = sorted(BUNDLED_DIRECTORY.glob(f"{race}-{label}*.toml"))
    return ScriptedOpponent(race, label, tuple(map(load_build_order, paths)))


def load_user_opponent(race: str, path: Path) -> ScriptedOpponent:
    return ScriptedOpponent(race, path.stem, (load_build_order(path, race),))
