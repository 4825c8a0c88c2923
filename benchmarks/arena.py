"""A batch of fights between groups of units, with the unit values of a file of real fights."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sc2.ids.ability_id import AbilityId

from hbot.game import maps, spawns
from hbot.game.observation import create_actions
from hbot.game.rules import PATHABLE
from hbot.game.tables.loader import load_tables
from hbot.sim.simulator import Simulator
from hbot.sim.state import NO_UNIT

SIZE = 32
MAX_LOOPS = 8000  # A fight that lasts longer has no winner.
ROTATION_ATTEMPTS = 8
UNIT_KEYS = ("shields", "armor", "speed", "radius", "attributes")
WEAPON_KEYS = ("range", "period", "damage_point", "damage")


class Group(NamedTuple):
    owner: int
    type_name: str
    unit_count: int
    position: Sequence[float]


def create_overrides(units: dict[str, Any]) -> dict[str, Any]:
    """Convert a file's `units` to a map's `overrides`."""
    overrides = {}
    for name, unit in units.items():
        overrides[name] = {key: unit[key] for key in UNIT_KEYS} | {"health": unit["life"]}
        if weapons := load_tables().units[name]["weapons"]:
            overrides[name]["weapons"] = [_convert_weapon(weapon, unit["weapons"]) for weapon in weapons]
    if "attacks" in units.get("Mothership", {}).get("differs_from_catalog", ()):
        overrides["Mothership"]["weapons"][0]["splash"] = []  # It then had one target, instead of four.
    return overrides


def _convert_weapon(weapon: dict[str, Any], candidates: list[dict[str, Any]]) -> dict[str, Any]:
    """The file also lists a ranged unit's melee animation as a weapon, so the longest range is the match."""
    candidates = [candidate for candidate in candidates if candidate["hits"] == weapon["targets"]]
    if not candidates:
        return {}
    match = max(candidates, key=lambda candidate: candidate["range"])
    changes = {key: match[key] for key in WEAPON_KEYS}
    return changes | {"attack_count": match["attacks"], "bonus": match.get("bonus", {})}


class Arena:
    """Unit arrays are [games, slots]. `map_keys` are keys of a map file."""

    def __init__(self, game_count: int, overrides: dict[str, Any], **map_keys: Any) -> None:
        document = {
            "version": 2,
            "size": [SIZE, SIZE],
            "max_game_loops": MAX_LOOPS,
            "victory": "units",
            "overrides": overrides,
            "units": [{"type": "Marine", "owner": owner} for owner in (1, 2)],
        }
        self.map = maps.build_map(document | map_keys, Path("Arena.toml"))
        self.simulator = Simulator([self.map] * game_count, range(game_count))

    def start_fight(self, env_index: int, groups: Sequence[Group], seed: int) -> None:
        """The compiled spawns are replaced in place, because compiling a map takes longer than a fight."""
        rows = np.zeros(len(groups), spawns.SPAWN)
        rows["when"], rows["formation"], rows["probability"] = spawns.AT_START, spawns.CLUSTER, 1
        for row, group in zip(rows, groups, strict=True):
            row["unit_type"], row["owner"] = self.map.tables.get_unit_type(group.type_name), group.owner
            row["count"], row["x"], row["y"] = group.unit_count, *group.position
        self.simulator.data["spawns"][0, : len(rows)] = rows
        self.simulator.data["spawn_row_count"] = len(rows)
        self.simulator.reset(np.array([env_index]), [seed])
        centers = np.repeat([complex(*group.position) for group in groups], rows["count"][:, 0].astype(int))
        rng = np.random.default_rng(seed)
        for center in np.unique(centers):
            self._rotate_cluster(env_index, np.flatnonzero(centers == center), center, rng)

    def _rotate_cluster(
        self, env_index: int, slots: np.ndarray, center: complex, rng: np.random.Generator
    ) -> None:
        """The real layout is unknown, so each fight samples one of the rotations that fit the terrain."""
        units, cells = self.simulator.states["units"][env_index], self.map.terrain.cells
        offsets = units["x"][slots] + 1j * units["y"][slots] - center
        for angle in rng.uniform(0, 2 * np.pi, ROTATION_ATTEMPTS) if len(slots) > 1 else ():
            points = center + offsets * np.exp(1j * angle)
            indices = np.ravel_multi_index(
                (points.imag.astype(int), points.real.astype(int)), cells.shape, "clip"
            )
            if (cells.flat[indices] & PATHABLE).all():
                units["x"][slots], units["y"][slots] = points.real, points.imag
                return

    @property
    def units(self) -> np.ndarray:
        return self.simulator.states["units"][:, : self.simulator.states["slot_limit"].max()]

    @property
    def unit_types(self) -> np.ndarray:
        return self.simulator.states["unit_types"][:, : self.simulator.states["slot_limit"].max()]

    def select_units(self, owner: int) -> np.ndarray:
        """Return a mask of the player's units in the games that have not ended."""
        return (self.unit_types != 0) & (self.units["owner"] == owner) & ~self.simulator.terminated[:, None]

    def select_idle_units(self, owner: int) -> np.ndarray:
        """In the real game, a unit that has acquired a target has an order."""
        is_idle = (self.units["order_count"] == 0) & (self.units["engaged_target"] == NO_UNIT)
        return self.select_units(owner) & is_idle

    def count_units(self, env_index: int, owner: int, type_names: Iterable[str]) -> int:
        unit_types = [self.map.tables.get_unit_type(name) for name in type_names]
        is_owned = self.units["owner"][env_index] == owner
        return int(np.isin(self.unit_types[env_index][is_owned], unit_types).sum())

    def order_attack_move(self, owner: int, mask: np.ndarray, point: Sequence[float]) -> None:
        actions = self._create_actions(mask, AbilityId.ATTACK)
        actions["x"], actions["y"] = point
        self.simulator.apply_actions(actions, owner)

    def order_at_units(self, owner: int, mask: np.ndarray, ability: AbilityId, slots: np.ndarray) -> None:
        """`slots` has each unit's target."""
        actions = self._create_actions(mask, ability)
        actions["target"] = np.take_along_axis(self.units["tag"], slots, axis=1)[mask]
        self.simulator.apply_actions(actions, owner)

    def advance(self, loops: int) -> None:
        self.simulator.advance(np.flatnonzero(~self.simulator.terminated), loops)

    def _create_actions(self, mask: np.ndarray, ability: AbilityId) -> np.ndarray:
        actions = create_actions(np.count_nonzero(mask))
        actions["env_index"], actions["unit"] = mask.nonzero()[0], self.units["tag"][mask]
        actions["ability"] = ability.value
        return actions
