"""Dispatching one player's unit commands and autocast toggles to the simulator."""

import math
from collections.abc import Sequence
from enum import Enum, auto
from functools import cache

import numpy as np
from s2clientprotocol import raw_pb2
from sc2.ids.ability_id import AbilityId

from hbot.game.observation import ACTION
from hbot.game.spawns import MAX_UNITS
from hbot.game.tables import records
from hbot.game.tables.definitions import Definition
from hbot.game.tables.loader import load_tables
from hbot.server.errors import UnsupportedError
from hbot.server.game import Game
from hbot.server.observation_encoder import SNAPSHOT_TAG_OFFSET
from hbot.server.unsupported import get_ability_name, has_unsupported_autocast, is_spray
from hbot.sim import action_results
from hbot.sim.state import MAX_ORDERS, NO_UNIT, Record

Command = raw_pb2.ActionRawUnitCommand
ActionRow = tuple[int, int, int, int, float, float, int]  # The fields of `ACTION`.

TAG_MASK = (1 << 63) - 1  # The protocol's tags are unsigned, and the simulator's are signed.
_HALT_IDS = (AbilityId.HALT.value, AbilityId.HALT_BUILDING.value)
_SINGLE_ACTOR_CATEGORIES = (
    "BUILD",
    "BUILD_ADD_ON",
    "TRAIN",
    "RESEARCH",
    "WARP_IN",
    "LAND",
    "LOAD",
    "CANCEL_LAST",
)
_GROUP_SPELLS = (
    "EFFECT_BLINK_STALKER",
    "EFFECT_SHADOWSTRIDE",
    "EFFECT_TACTICALJUMP",
    "EFFECT_CHARGE",
    "ADEPTPHASESHIFT_ADEPTPHASESHIFT",
    "EFFECT_SPAWNLOCUSTS",
    "CAUSTICSPRAY_CAUSTICSPRAY",
)


class Dispatch(Enum):
    """Which units of a group carry out a command."""

    ALL = auto()
    LEAST_BUSY = auto()
    NEAREST = auto()
    PAIRS = auto()


@cache
def get_dispatch_modes() -> dict[int, Dispatch]:
    """Return the mode of each exact or generic ability id whose mode is not `ALL`."""
    return {
        api_id: mode
        for name, ability in load_tables().abilities.items()
        for api_id in (ability["api_id"], ability["generic_id"])
        if api_id and (mode := _get_dispatch_mode(name, ability)) != Dispatch.ALL
    }


def _get_dispatch_mode(name: str, ability: Definition) -> Dispatch:
    category, has_target = ability["category"], ability["target"] != "NO_TARGET"
    if category in _SINGLE_ACTOR_CATEGORIES or ability.get("minerals") or ability.get("vespene"):
        return Dispatch.LEAST_BUSY
    if category == "MERGE" and not has_target:
        return Dispatch.PAIRS
    is_spell = category in ("CAST", "MORPH") and has_target and name not in _GROUP_SPELLS
    return Dispatch.NEAREST if is_spell or name == "GUARDIANSHIELD_GUARDIANSHIELD" else Dispatch.ALL


class ActionHandler:
    def __init__(self, game: Game, player_id: int, allow_unsupported: bool) -> None:
        self._game, self._player_id, self._allow_unsupported = game, player_id, allow_unsupported
        self._units, self._snapshots = game.state["units"], game.snapshots[player_id - 1]
        self._abilities, self._modes = game.data["abilities"], get_dispatch_modes()

    def apply_commands(self, commands: Sequence[Command]) -> list[int]:
        """Return each command's result, which is a success if any of its units accepts it.

        Commands are applied in order, in one batch up to each whose actors depend on the results.
        """
        results = [action_results.ERROR] * len(commands)
        batch: list[tuple[int, ActionRow]] = []  # With the index of each row's command.
        for index, command in enumerate(commands):
            rows, mode = self._build_rows(command), self._modes.get(command.ability_id)
            if mode == Dispatch.PAIRS:
                rows = [row for row in rows if self._find_abilities(row[2], command.ability_id)]
                rows = rows[: len(rows) // 2 * 2]
            if mode in (None, Dispatch.PAIRS) or len(rows) == 1:
                batch += [(index, row) for row in rows]
                continue
            self._apply_batch(batch, results)
            batch = []
            for row in sorted(rows, key=lambda row: self._rank_actor(row, mode)):
                self._apply_batch([(index, row)], results)
                if results[index] == action_results.SUCCESS:
                    break
        self._apply_batch(batch, results)
        return results

    def toggle_autocast(self, toggle: raw_pb2.ActionRawToggleAutocast) -> int:
        result = action_results.NOT_SUPPORTED
        for tag in set(toggle.unit_tags):
            for index, ability in self._find_abilities(tag, toggle.ability_id).items():
                if ability["autocast"]:
                    self._units["toggled_autocasts"][tag % MAX_UNITS] ^= 1 << index
                    result = action_results.SUCCESS
                elif has_unsupported_autocast(toggle.ability_id):
                    self._report_unsupported(f"autocast of {get_ability_name(toggle.ability_id)}")
        return result

    def _build_rows(self, command: Command) -> list[ActionRow]:
        ability, target, x, y = command.ability_id, command.target_unit_tag & TAG_MASK, math.nan, math.nan
        if command.HasField("target_world_space_pos"):
            x, y = command.target_world_space_pos.x, command.target_world_space_pos.y
        elif target >= 2 * SNAPSHOT_TAG_OFFSET and self._game.is_multiplayer:
            ability, target, x, y = self._resolve_snapshot(ability, target)
        tags = sorted({tag & TAG_MASK for tag in command.unit_tags})
        if ability in _HALT_IDS:
            ability, tags = AbilityId.HALT.value, sorted(set(map(self._get_builder_tag, tags)))
        return [(0, ability, tag, target, x, y, command.queue_command) for tag in tags]

    def _resolve_snapshot(self, ability: int, snapshot_tag: int) -> tuple[int, int, float, float]:
        """Return the ability, target tag and point. Units go to where a structure that is gone was seen."""
        tag = snapshot_tag - SNAPSHOT_TAG_OFFSET
        rows = self._snapshots["rows"][: self._snapshots["row_count"]]
        if not len(indices := np.flatnonzero(rows["tag"] == tag)):
            return ability, snapshot_tag, math.nan, math.nan
        row, slot = rows[indices[0]], self._game.find_slot(tag)
        if slot != NO_UNIT and (self._units["x"][slot], self._units["y"][slot]) == (row["x"], row["y"]):
            return ability, tag, math.nan, math.nan
        if get_ability_name(ability).startswith("HARVEST_GATHER"):
            ability = AbilityId.MOVE.value
        elif ability == AbilityId.SMART.value and row["owner"]:
            ability = AbilityId.ATTACK.value
        return ability, 0, row["x"], row["y"]

    def _get_builder_tag(self, tag: int) -> int:
        """Halting a structure halts its builder."""
        slot = self._game.find_owned_slot(tag, self._player_id)
        if slot == NO_UNIT or self._units["build_progress"][slot] >= 1:
            return tag
        builder = self._units["partner_slot"][slot]
        return tag if builder == NO_UNIT else int(self._units["tag"][builder])

    def _rank_actor(self, row: ActionRow, mode: Dispatch) -> tuple[int, float]:
        _, _, tag, target, x, y, _ = row
        if target:
            x, y = self._units["x"][target % MAX_UNITS], self._units["y"][target % MAX_UNITS]
        unit = self._units[tag % MAX_UNITS]
        distance = math.hypot(unit["x"] - x, unit["y"] - y)
        return unit["order_count"] * (mode == Dispatch.LEAST_BUSY), distance if math.isfinite(distance) else 0

    def _apply_batch(self, batch: list[tuple[int, ActionRow]], results: list[int]) -> None:
        if not batch:
            return
        actions = np.array([row for _, row in batch], ACTION)
        row_results = self._game.simulator.apply_actions(actions, self._player_id).tolist()
        for (index, row), result in zip(batch, row_results, strict=True):
            if result != action_results.SUCCESS:
                self._check_rejection(row, result)
            if results[index] != action_results.SUCCESS:
                results[index] = (
                    action_results.NOT_SUPPORTED if result == action_results.UNSUPPORTED else result
                )

    def _check_rejection(self, row: ActionRow, result: int) -> None:
        """Report `row` if the real game would not have rejected it."""
        ability, slot = row[1], self._game.find_owned_slot(row[2], self._player_id)
        if slot == NO_UNIT:
            return
        unit, unit_type = self._units[slot], self._game.state["unit_types"][slot]
        type_data, name = self._game.data["unit_types"][unit_type], get_ability_name(ability)
        if result == action_results.UNSUPPORTED or is_spray(type_data["api_id"], ability):
            self._report_unsupported(f"{name} ({self._game.map.tables.unit_type_names[unit_type]})")
        # The real game's longer queue would hold duplicates of the last order, with the same effect.
        is_mobile = type_data["move_ability"] != records.NONE
        if result == action_results.QUEUE_IS_FULL and is_mobile and not self._repeats_last_order(unit, row):
            self._report_unsupported(f"{name} as order {MAX_ORDERS + 1} of a unit's queue")

    def _repeats_last_order(self, unit: Record, row: ActionRow) -> bool:
        _, api_id, _, target, x, y, _ = row
        order = unit["orders"][MAX_ORDERS - 1]
        ability = self._abilities[order["ability"]]
        if api_id not in (ability["api_id"], ability["generic_id"], AbilityId.SMART.value):
            return False
        if target:
            return bool(order["target"] == target % MAX_UNITS)
        return math.isnan(x) or (order["x"], order["y"]) == (x, y)

    def _find_abilities(self, tag: int, api_id: int) -> dict[int, Record]:
        """Return the abilities with `api_id` of the player's unit, by their index in its type's list."""
        if (slot := self._game.find_owned_slot(tag, self._player_id)) == NO_UNIT or not api_id:
            return {}
        type_data = self._game.data["unit_types"][self._game.state["unit_types"][slot]]
        abilities = self._abilities[type_data["abilities"][: type_data["ability_count"]]]
        indices = np.flatnonzero((abilities["api_id"] == api_id) | (abilities["generic_id"] == api_id))
        return {index: abilities[index] for index in indices.tolist()}

    def _report_unsupported(self, description: str) -> None:
        if not self._allow_unsupported:
            raise UnsupportedError(description)
