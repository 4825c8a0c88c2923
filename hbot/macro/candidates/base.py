"""A candidate command and its features, and the pairing of actors with targets."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hbot.game.player_view import slice_row
from hbot.game.tables import records
from hbot.macro.census import BUSY
from hbot.macro.initiation import QUEUE_HORIZON
from hbot.macro.observation import MacroObservation

MAX_CANDIDATES = 8
CANDIDATE_FEATURES = (
    "distance",
    "backlog",
    "is_idle",
    "has_cargo",
    "crowding",
    "benefit",
    "rank",
    "delivery",
)
BASE_REACH = 12.0  # From a townhall to its resources.
_SMART = 1
_NO_POINT = math.nan, math.nan


class Candidate(NamedTuple):
    ability: int  # An API id.
    unit: int  # A tag, as is `target`.
    target: int
    x: float
    y: float
    features: tuple[float, ...]  # `CANDIDATE_FEATURES`.


class Target(NamedTuple):
    x: float
    y: float
    tag: int = 0
    crowding: float = 0  # The fraction of its workers' positions that are taken.
    benefit: float = 0  # The resources or the work that it has left.
    delivery: float = 0  # The distance from a resource to its townhall.


class BaseLister:
    """For one game of an observation. Units are indices into `census.units`."""

    def __init__(self, obs: MacroObservation, row: int) -> None:
        self._obs, self._row, self._census, self._catalog = obs, row, obs.census, obs.catalog
        self._env_index, self._memory = int(obs.census.env_indices[row]), obs.census.memory
        self._units, self._slice = obs.census.units, slice_row(obs.census.units, row)
        self._placer = self._memory.placers[self._env_index]

    def _find_units(self, mask: np.ndarray) -> np.ndarray:
        return mask[self._slice].nonzero()[0] + self._slice.start

    def _find_nearest(self, units: np.ndarray, target: Target, count: int) -> list[int]:
        distances = np.hypot(self._units["x"][units] - target.x, self._units["y"][units] - target.y)
        return units[distances.argsort(kind="stable")[:count]].tolist()

    def _create_candidate(
        self, ability_id: int, actor: int, target: Target | None = None, rank: int = 0, crowding: float = 0
    ) -> Candidate:
        unit, census = self._units[actor], self._census
        api_id = int(self._catalog.ability_data["api_id"][ability_id]) if ability_id else _SMART
        distance = math.hypot(unit["x"] - target.x, unit["y"] - target.y) if target else 0
        x, y = (target.x, target.y) if target and not target.tag else _NO_POINT
        target = target or Target(0, 0, crowding=crowding)
        backlog = census.unit_backlogs[actor]
        features = (
            *(
                min(distance / 20, 5),
                backlog / QUEUE_HORIZON * (backlog < BUSY),
                census.is_idle[actor],
                unit["cargo"] > 0,
            ),
            *(target.crowding, target.benefit, rank / 3, target.delivery),
        )
        return Candidate(api_id, int(unit["tag"]), target.tag, x, y, features)

    def _pair_actors(self, ability_id: int, actors: np.ndarray, targets: list[Target]) -> list[Candidate]:
        """Pair each target with its nearest actors, and with the nearest idle one."""
        targets, candidates = targets[: MAX_CANDIDATES // 2], []
        idle_actors = actors[self._census.is_idle[actors]]
        for rank, target in enumerate(targets):
            count = min(MAX_CANDIDATES // len(targets), 4)
            nearest = self._find_nearest(idle_actors, target, 1) + self._find_nearest(actors, target, count)
            candidates += [
                self._create_candidate(ability_id, actor, target, rank)
                for actor in [*dict.fromkeys(nearest)][:count]
            ]
        return candidates

    def _pair_workers(self, option: int, targets: list[Target]) -> list[Candidate]:
        ability_id = self._catalog.options[option].abilities[0][1]
        return self._pair_actors(ability_id, self._find_units(self._census.is_free_worker), targets)

    def _get_target(self, unit: int, **features: float) -> Target:
        row = self._units[unit]
        return Target(float(row["x"]), float(row["y"]), int(row["tag"]), **features)

    @cached_property
    def _neutral_units(self) -> np.ndarray:
        return self._obs.view.read_units(records.NEUTRAL, self._row)

    def _list_resources(self, flag: int) -> np.ndarray:
        return self._neutral_units[
            self._catalog.type_data["flags"][self._neutral_units["unit_type"]] & flag != 0
        ]


def to_targets(positions: Iterable[Any]) -> list[Target]:
    return [Target(float(x), float(y)) for x, y in positions]
