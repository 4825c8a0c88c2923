"""A python-sc2 bot's observation, as a `PlayerView` of one game.

It reads the raw messages, which is faster than python-sc2's wrappers and tolerates ids that they lack.
"""

import struct
from functools import cached_property

import numpy as np
from s2clientprotocol import raw_pb2
from sc2.bot_ai import BotAI

from hbot.bot.full_game.api_ids import CARGO_BY_BUFF_ID, get_api_ids
from hbot.bot.playable_area import get_pathable_grid
from hbot.errors import HbotError
from hbot.game.player_view import MAX_VIEW_ORDERS, PLAYER, VIEW_UNIT, PlayerView, TerrainView
from hbot.game.tables import flags, records

IN_VISION = 2  # In the visibility grid.
_ALLIANCES = {records.OWN: raw_pb2.Self, records.ENEMY: raw_pb2.Enemy, records.NEUTRAL: raw_pb2.Neutral}
_NO_ORDERS = (0,) * (6 + MAX_VIEW_ORDERS)  # The fields from `order_count` to `abilities`.
_NO_PRIVATE_FIELDS = (*_NO_ORDERS, 0, 0, 0, 0, 0)


def _create_packer(dtype: np.dtype) -> struct.Struct:
    """Packing bytes is five times as fast as building a structured array from tuples."""
    layout = "="
    for field_type, offset, *_ in (dtype.fields or {}).values():
        code = {"i8": "q", "i4": "i", "i2": "h", "f4": "f"}[field_type.base.str[1:]]
        layout += "x" * (offset - struct.calcsize(layout)) + code * (
            field_type.itemsize // field_type.base.itemsize
        )
    return struct.Struct(layout + "x" * (dtype.itemsize - struct.calcsize(layout)))


_pack_row = _create_packer(VIEW_UNIT).pack


class BotView(PlayerView):
    """`players` and `units` are writable, so that a step's commands can be applied to them."""

    def __init__(self, bot: BotAI) -> None:
        self._bot, self._ids, state = bot, get_api_ids(), bot.state
        self.game_loop: int = state.game_loop
        self.protos: dict[int, raw_pb2.Unit] = {unit.tag: unit for unit in state.observation_raw.units}
        self._protos_by_alliance: dict[int, list[raw_pb2.Unit]] = {
            value: [] for value in raw_pb2.Alliance.values()
        }
        self.protos.pop(0, None)  # Placeholders have no tag.
        for unit in self.protos.values():
            self._protos_by_alliance[unit.alliance].append(unit)
        # The unit type and the position of each build order that is not its worker's first order.
        self.queued_sites: list[tuple[int, float, float]] = []
        self._targets: dict[int, tuple[int, float, float]] = {0: (records.NONE, 0.0, 0.0)}
        self._tables: dict[int, np.ndarray] = {}

        common, self.players = state.common, np.zeros(1, PLAYER)
        player = self.players[0]
        player["game_loop"], player["minerals"], player["vespene"] = (
            self.game_loop,
            common.minerals,
            common.vespene,
        )
        # The game rounds half a supply down.
        half_supply = self._ids.type_data["food_required"][self.units["unit_type"]].sum() % 1
        player["supply_used"], player["supply_cap"] = common.food_used + half_supply, common.food_cap
        player["worker_count"] = common.food_workers
        upgrades = [self._ids.upgrades.get(api_id, 0) for api_id in state.observation_raw.player.upgrade_ids]
        player["upgrades"][upgrades] = 1
        player["upgrades"][records.NONE] = 0

    def read_units(self, alliance: int, row: int | None = None) -> np.ndarray:
        if alliance not in self._tables:
            protos = self._protos_by_alliance[_ALLIANCES[alliance]]
            rows = self._pack_own_units(protos) if alliance == records.OWN else self._pack_other_units(protos)
            self._tables[alliance] = np.frombuffer(bytearray().join(rows), VIEW_UNIT)
        return self._tables[alliance]

    def read_terrain(self, row: int) -> TerrainView:
        game_info = self._bot.game_info
        if (start_location := game_info.player_start_location) is None:
            raise HbotError(f"a full-game agent needs a townhall, and {game_info.map_name} has none")
        return TerrainView(
            get_pathable_grid(self._bot),
            game_info.placement_grid.data_numpy != 0,
            game_info.terrain_height.data_numpy,
            (start_location[0], start_location[1]),
            tuple((location[0], location[1]) for location in game_info.start_locations),
        )

    def read_creep(self, row: int) -> np.ndarray:
        return self._bot.state.creep.data_numpy != 0

    def read_visibility(self, row: int) -> np.ndarray:
        return self._bot.state.visibility.data_numpy == IN_VISION

    @cached_property
    def index_by_tag(self) -> dict[int, int]:
        """Into `units`."""
        return {tag: index for index, tag in enumerate(self.units["tag"].tolist())}

    def describe_target(self, tag: int) -> tuple[int, float, float]:
        """Return the unit type and the position of the unit with `tag`, or zeros if it is not listed."""
        if tag not in self._targets:
            if (unit := self.protos.get(tag)) is None:
                return self._targets[0]
            position = unit.pos
            self._targets[tag] = (
                self._ids.unit_types.get(unit.unit_type, records.NONE),
                position.x,
                position.y,
            )
        return self._targets[tag]

    def _pack_own_units(self, protos: list[raw_pb2.Unit]) -> list[bytes]:
        """Each read of a message's field takes time, so those that a type cannot have are skipped."""
        rows, unit_types, type_flags = [], self._ids.unit_types, self._ids.type_flags
        for unit in protos:
            if not (unit_type := unit_types.get(unit.unit_type)):
                continue
            unit_flags, position, orders = type_flags[unit_type], unit.pos, unit.orders
            if unit_flags & flags.HAS_SHIELDS and unit.is_hallucination:
                continue
            buffs, cargo = self._read_buffs(unit)
            amount = is_powered = add_on_type = harvesters = ideal_harvesters = 0
            if unit_flags & flags.STRUCTURE:
                amount, add_on_type = unit.vespene_contents, self.describe_target(unit.add_on_tag)[0]
                is_powered = unit_flags & flags.NEEDS_POWER and unit.is_powered
                harvesters, ideal_harvesters = unit.assigned_harvesters, unit.ideal_harvesters
            x, y = position.x, position.y
            # fmt: off
            rows.append(_pack_row(
                unit.tag, buffs, 0, unit_type, x, y, unit.build_progress, unit.health,
                unit_flags & flags.HAS_SHIELDS and unit.shield, unit_flags & flags.HAS_ENERGY and unit.energy,
                amount, cargo, is_powered, *(self._read_orders(unit_type, orders) if orders else _NO_ORDERS),
                max(unit.weapon_cooldown, 0), add_on_type, harvesters, ideal_harvesters, 0,
            ))
            for passenger in unit.passengers if unit.cargo_space_taken else ():
                if passenger_type := unit_types.get(passenger.unit_type):
                    rows.append(_pack_row(
                        passenger.tag, 0, 0, passenger_type, x, y, 1, passenger.health, passenger.shield,
                        passenger.energy, 0, 0, 0, *_NO_PRIVATE_FIELDS[:-1], 1,
                    ))
            # fmt: on
        return rows

    def _pack_other_units(self, protos: list[raw_pb2.Unit]) -> list[bytes]:
        rows, unit_types, type_flags = [], self._ids.unit_types, self._ids.type_flags
        for unit in protos:
            if not (unit_type := unit_types.get(unit.unit_type)):
                continue
            unit_flags, position = type_flags[unit_type], unit.pos
            # fmt: off
            if unit.display_type == raw_pb2.Visible and unit.cloak != raw_pb2.Cloaked:
                buffs, cargo = self._read_buffs(unit)
                rows.append(_pack_row(
                    unit.tag, buffs, 0, unit_type, position.x, position.y, unit.build_progress, unit.health,
                    unit.shield, unit.energy, unit.mineral_contents or unit.vespene_contents, cargo,
                    unit_flags & flags.NEEDS_POWER and unit.is_powered, *_NO_PRIVATE_FIELDS,
                ))
            elif unit_flags & flags.STRUCTURE and unit.alliance == raw_pb2.Neutral:
                rows.append(_pack_row(
                    unit.tag, 0, 0, unit_type, position.x, position.y, 1, 0, 0, 0, 0, 0, 0,
                    *_NO_PRIVATE_FIELDS,
                ))
            # fmt: on
        return rows

    def _read_buffs(self, unit: raw_pb2.Unit) -> tuple[int, int]:
        """Return the bit mask of its buffs, and its cargo."""
        buffs = cargo = 0
        for api_id in unit.buff_ids[:]:
            buffs |= self._ids.buff_masks.get(api_id, 0)
            cargo = CARGO_BY_BUFF_ID.get(api_id, cargo)
        return buffs, cargo

    def _read_orders(self, unit_type: int, orders: "list[raw_pb2.UnitOrder]") -> tuple[float, ...]:
        ids, order = self._ids, orders[0]
        abilities = [ids.resolve_ability(unit_type, order.ability_id)]
        if len(orders) > 1:
            abilities += [
                ids.resolve_ability(unit_type, queued.ability_id) for queued in orders[1:MAX_VIEW_ORDERS]
            ]
            if ids.type_flags[unit_type] & flags.WORKER:
                if harvest_ability := self._find_speed_mining_ability(unit_type, abilities, orders[1]):
                    order, abilities = orders[1], [harvest_ability]
                self._record_queued_sites(abilities[1:], orders[1:])
        if target_tag := order.target_unit_tag:
            target_type, x, y = self.describe_target(target_tag)
        else:
            point = order.target_world_space_pos
            target_type, x, y = records.NONE, point.x, point.y
        padding = _NO_ORDERS[: MAX_VIEW_ORDERS - len(abilities)]
        return len(abilities), target_tag, target_type, x, y, order.progress, *abilities, *padding

    def _find_speed_mining_ability(
        self, unit_type: int, abilities: list[int], queued: raw_pb2.UnitOrder
    ) -> int:
        """A short move before each harvest order avoids deceleration. Such a worker counts as harvesting."""
        ids = self._ids
        if len(abilities) != 2 or ids.categories[abilities[0]] != records.MOVE:
            return records.NONE
        if ids.categories[abilities[1]] in (records.GATHER, records.RETURN):
            return abilities[1]
        targets_townhall = ids.type_flags[self.describe_target(queued.target_unit_tag)[0]] & flags.TOWNHALL
        is_smart = ids.categories[abilities[1]] in (records.SMART, records.MOVE)
        return (
            int(ids.type_data["return_ability"][unit_type]) if targets_townhall and is_smart else records.NONE
        )

    def _record_queued_sites(self, abilities: list[int], orders: "list[raw_pb2.UnitOrder]") -> None:
        for ability, order in zip(abilities, orders, strict=False):
            if self._ids.categories[ability] == records.BUILD and not order.target_unit_tag:
                point = order.target_world_space_pos
                self.queued_sites.append((int(self._ids.ability_data["product"][ability]), point.x, point.y))
