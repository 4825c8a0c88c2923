"""Merges the players' observations into one table of units, with an id for each that outlasts its tags."""

import math
import struct
from collections.abc import Iterable, Mapping

import numpy as np
from s2clientprotocol import raw_pb2, sc2api_pb2
from s2clientprotocol.raw_pb2 import Enemy, Self, Snapshot, Visible

from hbot.replay import schema
from hbot.replay.frames import COLUMN_COUNT
from hbot.replay.name_registry import NameRegistry
from hbot.replay.schema import POSITION_SCALE, UNIT_COLUMNS

MAX_OWNER_LAG_LOOPS = 16  # An owner's observation has more fields, so it is preferred unless this much older.
CLOAKED_STATES = frozenset({raw_pb2.Cloaked, raw_pb2.CloakedDetected, raw_pb2.CloakedAllied})

_pack_row = struct.Struct(f"={COLUMN_COUNT}q").pack
_CacheEntry = tuple[int, bool, bytes]  # The id, whether the unit is visible, and its packed row.


class UnitTracker:
    def __init__(self, names: NameRegistry) -> None:
        self._names = names
        self.ids_by_tag: dict[int, int] = {}
        self.dead_ids: set[int] = set()
        self._id_count = 0
        # A snapshot's tag differs from its structure's, so the two are matched by owner and position.
        self._ids_by_position: dict[tuple[int, float, float], int] = {}
        self._snapshot_only_ids: set[int] = set()
        # By player id, then by serialized message: most structures do not change, and reading fields is slow.
        self._caches: dict[int, dict[bytes, _CacheEntry]] = {1: {}, 2: {}}
        self._has_unknown_target = False

    def merge_units(self, observations: Mapping[int, sc2api_pb2.Observation]) -> np.ndarray:
        """Return the rows of `Unit` [N, COLUMN_COUNT], sorted by id. `observations` is keyed by player id."""
        rows: dict[int, bytes] = {}
        visibility_by_player: dict[int, dict[int, bool]] = {player_id: {} for player_id in observations}
        enemy_units = {
            player_id: self._read_units(player_id, observations, rows, visibility_by_player[player_id])
            for player_id in observations
        }
        for player_id, units in enemy_units.items():
            if units:
                owner_lag = observations[player_id].game_loop - observations[3 - player_id].game_loop
                self._merge_enemy_units(
                    units, 3 - player_id, owner_lag, rows, visibility_by_player[player_id]
                )
        ids = sorted(rows.keys() - self.dead_ids)
        buffer = bytearray().join([rows[unit_id] for unit_id in ids])
        table = np.frombuffer(buffer, np.int64).reshape(-1, COLUMN_COUNT)
        for player_id, visibility in visibility_by_player.items():
            known_flag = schema.KNOWN_TO[player_id]
            flags = {None: 0, False: known_flag, True: known_flag | schema.VISIBLE_TO[player_id]}
            table[:, UNIT_COLUMNS["flags"]] |= np.array([flags[key] for key in map(visibility.get, ids)], int)
        return table

    def _read_units(
        self,
        player_id: int,
        observations: Mapping[int, sc2api_pb2.Observation],
        rows: dict[int, bytes],
        visibility: dict[int, bool],
    ) -> list[raw_pb2.Unit]:
        """Fill in `rows` and `visibility` by id. Return the units left to their owner's observation."""
        previous_cache, cache = self._caches[player_id], {}
        owners, is_merged = {Self: player_id, Enemy: 3 - player_id}, len(observations) > 1
        enemy_units, units_to_repeat = [], []
        for unit in observations[player_id].raw_data.units:
            message = unit.SerializeToString()
            if (entry := previous_cache.get(message)) is None:
                if not (tag := unit.tag):  # A placeholder.
                    continue
                if (alliance := unit.alliance) == Enemy and is_merged:
                    enemy_units.append(unit)
                    continue
                owner = owners.get(alliance, schema.NEUTRAL)
                unit_id = self.ids_by_tag.get(tag) or self._assign_id(unit, owner)
                entry = unit_id, unit.display_type <= Visible, self._encode_unit(unit, unit_id, owner)
                if self._has_unknown_target:
                    units_to_repeat.append((unit, unit_id, owner, message))
            unit_id, is_visible, row = cache[message] = entry
            if is_visible or unit_id not in rows:
                rows[unit_id] = row
            if is_visible or unit_id not in visibility:
                visibility[unit_id] = is_visible
        for unit, unit_id, owner, message in units_to_repeat:  # The target may be later in the observation.
            rows[unit_id] = self._encode_unit(unit, unit_id, owner)
            cache.pop(message, None)
        self._caches[player_id] = cache
        return enemy_units

    def _merge_enemy_units(
        self,
        units: Iterable[raw_pb2.Unit],
        owner: int,
        owner_lag: int,
        rows: dict[int, bytes],
        visibility: dict[int, bool],
    ) -> None:
        """`owner_lag` is how many loops older the observation of `owner` is than that of `units`."""
        for unit in units:
            unit_id = self.ids_by_tag.get(unit.tag) or self._assign_id(unit, owner)
            if unit.display_type > Visible:
                visibility.setdefault(unit_id, False)
                continue
            visibility[unit_id] = True
            if owner_lag >= (MAX_OWNER_LAG_LOOPS if unit_id in rows else 0):
                rows[unit_id] = self._encode_unit(unit, unit_id, owner)

    def _assign_id(self, unit: raw_pb2.Unit, owner: int) -> int:
        position_key, is_snapshot = (owner, unit.pos.x, unit.pos.y), unit.display_type == Snapshot
        unit_id = self._ids_by_position.get(position_key, 0)
        type_data = self._names.unit_types.get(unit.unit_type) or self._names.add_unit_type(unit)
        if unit_id in self._snapshot_only_ids and not is_snapshot and type_data["is_structure"]:
            self._snapshot_only_ids.remove(unit_id)
        elif not (unit_id and is_snapshot):
            unit_id = self._id_count = self._id_count + 1
            if is_snapshot:
                self._snapshot_only_ids.add(unit_id)
                self._ids_by_position[position_key] = unit_id
        self.ids_by_tag[unit.tag] = unit_id
        return unit_id

    def _encode_unit(self, unit: raw_pb2.Unit, unit_id: int, owner: int) -> bytes:
        """Return the fields of `Unit`, packed. A field is read only where it can differ from its default."""
        names, unit_type, position, orders = self._names, unit.unit_type, unit.pos, unit.orders
        x, y, is_flying = position.x, position.y, unit.is_flying
        flags = (
            is_flying * schema.FLYING
            | (unit.cloak in CLOAKED_STATES) * schema.CLOAKED
            | unit.is_burrowed * schema.BURROWED
            | unit.is_hallucination * schema.HALLUCINATION
        )
        resource_amount = ability = target_id = target_x = target_y = 0
        if (names.unit_types.get(unit_type) or names.add_unit_type(unit))["is_structure"]:
            resource_amount = unit.mineral_contents or unit.vespene_contents
            if not is_flying:
                self._ids_by_position[owner, x, y] = unit_id
        self._has_unknown_target = False
        if order_count := len(orders):
            order = orders[0]
            if (ability := order.ability_id) not in names.ability_ids:
                names.add_ability(ability)
            if target_tag := order.target_unit_tag:
                target_id = self.ids_by_tag.get(target_tag, 0)
                self._has_unknown_target = not target_id
            else:
                target = order.target_world_space_pos
                target_x, target_y = round(target.x * POSITION_SCALE), round(target.y * POSITION_SCALE)
        max_shields, max_energy, buff_ids = int(unit.shield_max), int(unit.energy_max), unit.buff_ids
        # fmt: off
        return _pack_row(
            unit_id, round(x * POSITION_SCALE), round(y * POSITION_SCALE),
            math.ceil(unit.health), max_shields and int(unit.shield), max_energy and int(unit.energy),
            ability, target_id, names.get_buff_set_index(tuple(buff_ids)) if buff_ids else 0,
            target_x, target_y, order_count, int(unit.build_progress * 100), resource_amount, flags,
            unit_type, owner, math.ceil(unit.health_max), max_shields, max_energy,
        )
        # fmt: on
