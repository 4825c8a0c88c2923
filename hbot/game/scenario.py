"""The sizes and unit encodings of a scenario's observations, state and actions, as SMAC defines them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hbot.errors import HbotError
from hbot.game import spawns

if TYPE_CHECKING:
    from hbot.game.maps import Map

NO_OP, STOP, FIRST_MOVE, FIRST_TARGET = 0, 1, 2, 6
MOVE_DIRECTIONS = ((0.0, 1.0), (0.0, -1.0), (1.0, 0.0), (-1.0, 0.0))  # North, south, east and west.
MOVE_COUNT = len(MOVE_DIRECTIONS)
RELATION_SIZE = 4  # A unit's block starts with a flag, its distance, and its offset in x and y.
UNDECIDED, VICTORY, DEFEAT, TIE, TIMEOUT = range(5)
MAX_TEAM_SIZE = 256
TEAM_AGENT = "team"  # The learned agent, and its network in a manifest.


@dataclass(frozen=True)
class Team:
    unit_types: tuple[str, ...]  # Of each unit: player 1's in alphabetical order, player 2's in spawn order.
    type_order: tuple[str, ...]  # Of the one-hot encoding.
    healer_types: tuple[str, ...]
    has_shields: bool

    @property
    def size(self) -> int:
        return len(self.unit_types)


@dataclass(frozen=True)
class ScenarioLayout:
    allies: Team
    enemies: Team

    @property
    def agent_ids(self) -> list[str]:
        names = self.allies.unit_types
        return [f"{name.lower()}_{index - names.index(name)}" for index, name in enumerate(names)]

    @property
    def type_count(self) -> int:
        """The length of the one-hot encoding, which is 0 if each team has one type."""
        count = max(len(self.allies.type_order), len(self.enemies.type_order))
        return count if count > 1 else 0

    @property
    def ally_status_size(self) -> int:
        """A status is the health, any shields and the one-hot type."""
        return 1 + self.allies.has_shields + self.type_count

    @property
    def enemy_status_size(self) -> int:
        return 1 + self.enemies.has_shields + self.type_count

    @property
    def action_count(self) -> int:
        return FIRST_TARGET + max(self.enemies.size, self.allies.size * bool(self.allies.healer_types))

    @property
    def observation_sizes(self) -> list[int]:
        """The lengths of an observation's parts: the legal moves, the enemies, the allies and the agent."""
        return [
            MOVE_COUNT,
            self.enemies.size * (RELATION_SIZE + self.enemy_status_size),
            (self.allies.size - 1) * (RELATION_SIZE + self.ally_status_size),
            self.ally_status_size,
        ]

    @property
    def state_sizes(self) -> list[int]:
        """The lengths of the state's parts: the allies, the enemies and the last actions."""
        return [
            self.allies.size * (3 + self.ally_status_size),
            self.enemies.size * (2 + self.enemy_status_size),
            self.allies.size * self.action_count,
        ]


def build_layout(game_map: "Map") -> ScenarioLayout:
    if not game_map.is_scenario:
        raise HbotError(
            f'{game_map.name} is not a scenario, which has victory = "units", units of both players and no '
            "options; choose one of SMAC's, such as 3s5z"
        )
    if game_map.fog:
        raise HbotError(f"{game_map.path}: a scenario's agents have their own sight range; remove fog")
    return ScenarioLayout(_build_team(game_map, 1), _build_team(game_map, 2))


def _build_team(game_map: "Map", owner: int) -> Team:
    rows, tables = game_map.spawns[game_map.spawns["owner"] == owner], game_map.tables
    counts = rows["count"].astype(int)
    is_variable = (counts[:, 0] != counts[:, 1]) | (rows["probability"] < 1) | (rows["has_builder"] != 0)
    for table_number in rows["table_number"][is_variable | (rows["when"] != spawns.AT_START)]:
        raise HbotError(
            f"{game_map.path}: units[{table_number}] must spawn the same units at the start of every game "
            "of a scenario; give it a fixed count, and remove probability, builder and when"
        )
    names = [tables.unit_type_names[unit_type] for unit_type in np.repeat(rows["unit_type"], counts[:, 0])]
    if not 1 <= len(names) <= MAX_TEAM_SIZE:
        raise HbotError(
            f"{game_map.path}: player {owner} must have 1 to {MAX_TEAM_SIZE} units, not {len(names)}"
        )
    type_order = sorted(set(names))
    if owner == 2 and type_order == ["Stalker", "Zealot"]:  # SMAC orders this pair by the game's ids.
        type_order.reverse()
    return Team(
        unit_types=tuple(sorted(names) if owner == 1 else names),
        type_order=tuple(type_order),
        healer_types=tuple(name for name in type_order if name == "Medivac"),
        has_shields=any(tables.units[name].get("shields") for name in type_order),
    )
