"""Serializes what one player may know of a game's units and effects, as the API's `ObservationRaw`."""

import math

import numpy as np
from s2clientprotocol import common_pb2, raw_pb2

from hbot.game.observation import MINERALS
from hbot.game.spawns import MAX_UNITS
from hbot.game.tables import flags, records
from hbot.game.tables.records import define_fields
from hbot.game.terrain import MAX_MAP_SIZE
from hbot.sim.jit import jitable, kernel
from hbot.sim.kernels.snapshots import MAX_SNAPSHOTS, leaves_snapshot
from hbot.sim.kernels.wire_format import begin_message, end_message, get_field_numbers, write_float, write_int
from hbot.sim.map_data import MapData
from hbot.sim.primitives import get_slot
from hbot.sim.state import INSIDE, MAX_PENDING_EFFECTS, NO_UNIT, GameState, Point, Record
from hbot.sim.systems import harvesting, order_display, path_following, unit_stats, visibility

RAW, UNIT, ORDER, PASSENGER, RALLY, PLAYER, POWER_SOURCE, EFFECT, POINT = map(
    get_field_numbers,
    (
        *(raw_pb2.ObservationRaw, raw_pb2.Unit, raw_pb2.UnitOrder, raw_pb2.PassengerUnit),
        *(raw_pb2.RallyTarget, raw_pb2.PlayerRaw, raw_pb2.PowerSource, raw_pb2.Effect, common_pb2.Point),
    ),
)
VISIBLE, SNAPSHOT, HIDDEN, PLACEHOLDER = (
    raw_pb2.Visible,
    raw_pb2.Snapshot,
    raw_pb2.Hidden,
    raw_pb2.Placeholder,
)
SELF, NEUTRAL, ENEMY = raw_pb2.Self, raw_pb2.Neutral, raw_pb2.Enemy
CLOAKED, CLOAKED_DETECTED = raw_pb2.Cloaked, raw_pb2.CloakedDetected
NOT_CLOAKED, CLOAKED_ALLIED = raw_pb2.NotCloaked, raw_pb2.CloakedAllied
NEUTRAL_PLAYER_ID = 16
GEYSER_ORDER_PERIOD = 101  # In a 1v1, the order of the geysers reverses after this many game loops.
MINERAL_BUFF, RICH_MINERAL_BUFF, TERRAN_GAS_BUFF, PROTOSS_GAS_BUFF, ZERG_GAS_BUFF = range(271, 276)
NORMAL_MINERAL_LOAD = 5
PENDING_ZONE_EFFECT, ZONE_EFFECT = 8, 9  # A liberator's.
MAX_UNIT_BYTES, MAX_ENTRY_BYTES = (
    1536,
    64,
)  # A unit with its orders and placeholders; a snapshot or an effect.

PLAYER_VIEW = np.dtype(
    [
        # The input.
        *define_fields(np.int64, "player snapshot_tag_offset ignores_fog is_omniscient"),
        *define_fields(np.int64, "show_cloaked show_burrowed_shadows show_placeholders"),
        ("heights", np.float32, (MAX_MAP_SIZE, MAX_MAP_SIZE)),
        # The output: totals of the player's units, then the message.
        *define_fields(np.int64, "idle_worker_count idle_producer_count army_count"),
        *define_fields(np.int64, "larva_count order_value"),
        *define_fields(np.float64, "worker_supply army_supply reserved_worker_supply"),
        ("size", np.int64),
        (
            "buffer",
            np.uint8,
            (MAX_UNITS * MAX_UNIT_BYTES + (MAX_SNAPSHOTS + MAX_PENDING_EFFECTS) * MAX_ENTRY_BYTES,),
        ),
    ]
)


@kernel
def write_view(games: np.ndarray, map_data: np.ndarray, views: np.ndarray, snapshots: np.ndarray) -> None:
    """Fill the output of `views[0]`, a `PLAYER_VIEW`. `snapshots[0]` is that player's `SNAPSHOT_TABLE`."""
    game, view, table = games[0], views[0], snapshots[0]
    data = map_data[game.data_index]
    view.size = view.idle_worker_count = view.idle_producer_count = view.army_count = 0
    view.larva_count = view.order_value = 0
    view.worker_supply = view.army_supply = view.reserved_worker_supply = 0.0
    for owner in range(1, 3):
        if owner == view.player or view.is_omniscient:
            harvesting.count_harvesters(game, data, owner)
    # The real game's order changes between observations. A bot that takes the first geyser relies on that.
    is_reversed = table.includes_neutral != 0 and game.loop // GEYSER_ORDER_PERIOD % 2 != 0
    deferred_flags = flags.GEYSER if is_reversed and not view.is_omniscient else 0
    for slot in range(game.slot_limit):
        if game.flags[slot] and game.units[slot].owner == view.player:
            add_to_totals(game, data, view, slot)
        if game.flags[slot] and not game.flags[slot] & (INSIDE | deferred_flags):
            write_listed_unit(game, data, view, table, slot)
    for slot in range(game.resource_slot_limit - 1, -1, -1):
        if game.flags[slot] & deferred_flags:
            write_listed_unit(game, data, view, table, slot)
    for index in range(0 if view.ignores_fog or not game.has_fog else table.row_count):
        row = table.rows[index]
        if row.is_fogged:
            start = begin_unit(data, view, SNAPSHOT, row.unit_type, row.owner, (row.x, row.y))
            write_int(view, UNIT.tag, row.tag + view.snapshot_tag_offset)
            write_float(view, UNIT.build_progress, row.build_progress)
            end_message(view, start)
    for index in range(game.effect_count):
        pending = game.effects[index]
        effect, point = data.effects[pending.effect], (pending.x, pending.y)
        caster = get_slot(game, pending.caster_tag)
        if effect.recipient == records.CASTER and caster != NO_UNIT:
            point = game.units[caster].x, game.units[caster].y
        write_effect(game, view, effect.api_id, pending.owner, point, effect.radius)


@jitable
def write_listed_unit(game: GameState, data: MapData, view: Record, table: Record, slot: int) -> None:
    display_type = get_display_type(game, data, view, slot)
    is_in_table = display_type == SNAPSHOT and table.includes_neutral
    if display_type and not is_in_table:
        write_unit(game, data, view, slot, display_type)


@jitable
def get_display_type(game: GameState, data: MapData, view: Record, slot: int) -> int:
    """Return 0 for a unit that is not listed. An enemy's snapshot comes from the snapshot table instead."""
    unit, unit_flags = game.units[slot], game.flags[slot]
    if unit.owner == view.player or view.is_omniscient:
        return VISIBLE
    if not view.ignores_fog and not visibility.is_in_vision(game, data, view.player, slot):
        return SNAPSHOT if not unit.owner and leaves_snapshot(game, data, slot) else 0
    if not unit_flags & flags.CLOAKED or unit.is_detected:
        return VISIBLE
    if unit_flags & flags.BURROWED:
        return HIDDEN if view.show_burrowed_shadows and (unit.velocity_x or unit.velocity_y) else 0
    return HIDDEN if view.show_cloaked else 0


@jitable
def get_target_tag(game: GameState, data: MapData, view: Record, slot: int) -> int:
    """Return the tag by which the player knows the unit in `slot`, or 0 for `NO_UNIT`."""
    if slot == NO_UNIT:
        return 0
    is_fogged = not view.ignores_fog and not visibility.is_in_vision(game, data, view.player, slot)
    return game.units[slot].tag + view.snapshot_tag_offset * (is_fogged and leaves_snapshot(game, data, slot))


@jitable
def get_alliance(view: Record, owner: int) -> int:
    return SELF if owner == view.player else ENEMY if owner else NEUTRAL


@jitable
def write_point(view: Record, field: int, point: Point, has_height: bool) -> None:
    start, (x, y) = begin_message(view, field), point
    write_float(view, POINT.x, x)
    write_float(view, POINT.y, y)
    if has_height and 0 <= x < MAX_MAP_SIZE and 0 <= y < MAX_MAP_SIZE:
        write_float(view, POINT.z, float(view.heights[int(y), int(x)]))
    end_message(view, start)


@jitable
def begin_unit(
    data: MapData, view: Record, display_type: int, unit_type: int, owner: int, point: Point
) -> int:
    """Write the fields that every display type has, and return the offset for `end_message`."""
    start = begin_message(view, RAW.units)
    write_int(view, UNIT.display_type, display_type)
    write_int(view, UNIT.alliance, get_alliance(view, owner))
    write_int(view, UNIT.unit_type, data.unit_types[unit_type].api_id)
    write_int(view, UNIT.owner, owner or NEUTRAL_PLAYER_ID)
    write_point(view, UNIT.pos, point, True)
    write_float(view, UNIT.radius, data.unit_types[unit_type].radius)
    return start


@jitable
def write_unit(game: GameState, data: MapData, view: Record, slot: int, display_type: int) -> None:
    unit, type_data = game.units[slot], data.unit_types[game.unit_types[slot]]
    point, is_own = path_following.get_position(game, data, slot), unit.owner == view.player
    start = begin_unit(data, view, display_type, game.unit_types[slot], unit.owner, point)
    write_int(view, UNIT.tag, unit.tag)
    write_float(view, UNIT.build_progress, unit_stats.get_build_progress(game, unit))
    if display_type == HIDDEN:
        write_int(view, UNIT.cloak, CLOAKED)
    elif display_type == VISIBLE:
        write_visible_fields(game, data, view, slot)
    if is_own or (view.is_omniscient and unit.owner):
        write_private_fields(game, data, view, slot)
    end_message(view, start)
    if display_type == VISIBLE:
        write_zone(game, data, view, slot)
    if is_own and view.show_placeholders:
        for index in range(unit.order_count):
            order = unit.orders[index]
            ability = data.abilities[order.ability]
            if ability.category == records.BUILD and not order.is_started:
                end_message(
                    view, begin_unit(data, view, PLACEHOLDER, ability.product, unit.owner, (order.x, order.y))
                )
    if is_own and type_data.power_radius and unit.build_progress >= 1:
        player_start = begin_message(view, RAW.player)  # A parser merges the occurrences of this field.
        start = begin_message(view, PLAYER.power_sources)
        write_point(view, POWER_SOURCE.pos, point, True)
        write_float(view, POWER_SOURCE.radius, type_data.power_radius)
        write_int(view, POWER_SOURCE.tag, unit.tag)
        end_message(view, start)
        end_message(view, player_start)


@jitable
def write_visible_fields(game: GameState, data: MapData, view: Record, slot: int) -> None:
    unit, unit_flags, type_data = game.units[slot], game.flags[slot], data.unit_types[game.unit_types[slot]]
    cloak = CLOAKED_ALLIED if unit.owner == view.player else CLOAKED_DETECTED if unit.is_detected else CLOAKED
    write_int(view, UNIT.cloak, cloak if unit_flags & flags.CLOAKED else NOT_CLOAKED)
    write_float(view, UNIT.facing, math.atan2(unit.face_y, unit.face_x) % math.tau)
    write_float(view, UNIT.health, max(unit_stats.get_health(game, unit), 0.0))
    write_float(view, UNIT.health_max, unit.stats[records.MAX_HEALTH])
    write_float(view, UNIT.shield, unit_stats.get_shields(game, data, slot))
    write_float(view, UNIT.shield_max, type_data.max_shields)
    write_float(view, UNIT.energy, unit.energy if type_data.max_energy else 0.0)
    write_float(view, UNIT.energy_max, type_data.max_energy)
    write_float(view, UNIT.detect_range, type_data.detection_range)
    contents = UNIT.mineral_contents if unit_flags & flags.MINERAL_FIELD else UNIT.vespene_contents
    write_int(view, contents, unit.resource_amount)
    write_int(view, UNIT.is_flying, int(unit_flags & flags.FLYING != 0))
    write_int(view, UNIT.is_burrowed, int(unit_flags & flags.BURROWED != 0))
    write_int(view, UNIT.is_powered, unit.is_powered if unit_flags & flags.NEEDS_POWER else 0)
    write_int(view, UNIT.attack_upgrade_level, int(unit.stats[records.WEAPON_LEVEL]))
    write_int(view, UNIT.armor_upgrade_level, int(unit.stats[records.ARMOR_LEVEL]))
    write_int(view, UNIT.shield_upgrade_level, int(unit.stats[records.SHIELD_LEVEL]))
    if unit.cargo == MINERALS:
        is_rich = unit.cargo_amount > NORMAL_MINERAL_LOAD and not type_data.harvest_load
        write_int(view, UNIT.buff_ids, RICH_MINERAL_BUFF if is_rich else MINERAL_BUFF)
    elif unit.cargo:
        gas_buff = TERRAN_GAS_BUFF if unit_flags & flags.MECHANICAL else ZERG_GAS_BUFF
        write_int(view, UNIT.buff_ids, PROTOSS_GAS_BUFF if type_data.max_shields else gas_buff)
    end_time, duration = unit.expiry_time, type_data.lifetime
    for index in range(unit.buff_count):
        buff = data.buffs[unit.buffs[index].buff]
        write_int(view, UNIT.buff_ids, buff.api_id)
        if buff.api_id and end_time == math.inf:
            end_time, duration = unit.buffs[index].end_time, buff.duration
    if game.now < end_time < math.inf and duration < math.inf:
        write_int(view, UNIT.buff_duration_remain, int(end_time - game.now))
        write_int(view, UNIT.buff_duration_max, int(duration))


@jitable
def write_private_fields(game: GameState, data: MapData, view: Record, slot: int) -> None:
    unit, type_data = game.units[slot], data.unit_types[game.unit_types[slot]]
    write_int(view, UNIT.is_active, min(unit.order_count, 1))
    write_float(view, UNIT.weapon_cooldown, max(unit.cooldown_end_time - game.now, 0.0))
    write_int(view, UNIT.engaged_target_tag, get_target_tag(game, data, view, unit.engaged_target))
    write_int(view, UNIT.add_on_tag, get_target_tag(game, data, view, unit.add_on_slot))
    write_int(view, UNIT.cargo_space_taken, unit.cargo_used)
    write_int(view, UNIT.cargo_space_max, type_data.cargo_capacity)
    for index in range(unit.order_count):
        write_order(game, data, view, slot, index)
    for index in range(len(unit.rallies)):
        rally = unit.rallies[index]
        if rally.is_set:
            start = begin_message(view, UNIT.rally_targets)
            write_point(view, RALLY.point, (rally.x, rally.y), False)
            write_int(view, RALLY.tag, get_target_tag(game, data, view, rally.target))
            end_message(view, start)
    for other in range(game.slot_limit if unit.cargo_used else 0):
        if game.flags[other] and game.units[other].transport_slot == slot:
            write_passenger(game, data, view, other)
    if game.flags[slot] & (flags.TOWNHALL | flags.GAS_STRUCTURE) and unit.build_progress >= 1:
        write_int(view, UNIT.assigned_harvesters, data.assigned_harvesters[slot])
        write_int(view, UNIT.ideal_harvesters, data.ideal_harvesters[slot])


@jitable
def write_order(game: GameState, data: MapData, view: Record, slot: int, index: int) -> None:
    ability, target, x, y, progress = order_display.get_displayed_order(game, data, slot, index)
    start = begin_message(view, UNIT.orders)
    write_int(view, ORDER.ability_id, data.abilities[ability].api_id)
    if target != NO_UNIT:
        write_int(view, ORDER.target_unit_tag, get_target_tag(game, data, view, target))
    elif data.abilities[ability].target != records.NO_TARGET:
        write_point(view, ORDER.target_world_space_pos, (x, y), True)
    write_float(view, ORDER.progress, progress)
    end_message(view, start)


@jitable
def write_passenger(game: GameState, data: MapData, view: Record, slot: int) -> None:
    unit, type_data = game.units[slot], data.unit_types[game.unit_types[slot]]
    start = begin_message(view, UNIT.passengers)
    write_int(view, PASSENGER.tag, unit.tag)
    write_int(view, PASSENGER.unit_type, type_data.api_id)
    write_float(view, PASSENGER.health, unit_stats.get_health(game, unit))
    write_float(view, PASSENGER.health_max, unit.stats[records.MAX_HEALTH])
    write_float(view, PASSENGER.shield, unit_stats.get_shields(game, data, slot))
    write_float(view, PASSENGER.shield_max, type_data.max_shields)
    write_float(view, PASSENGER.energy, unit.energy)
    write_float(view, PASSENGER.energy_max, type_data.max_energy)
    end_message(view, start)


@jitable
def write_zone(game: GameState, data: MapData, view: Record, slot: int) -> None:
    """Write the zone of a liberator that is in its defender mode or morphing into it."""
    unit, unit_type, effect_id = game.units[slot], game.unit_types[slot], ZONE_EFFECT
    if unit.order_count and unit.orders[0].is_started:
        ability = data.abilities[unit.orders[0].ability]
        if ability.category == records.MORPH and ability.target == records.POINT:
            unit_type, effect_id = ability.product, PENDING_ZONE_EFFECT
    radius = data.weapons[data.unit_types[unit_type].weapons[0]].zone_radius
    if radius:
        write_effect(game, view, effect_id, unit.owner, (unit.anchor_x, unit.anchor_y), radius)


@jitable
def write_effect(game: GameState, view: Record, api_id: int, owner: int, point: Point, radius: float) -> None:
    is_known = owner == view.player or view.ignores_fog != 0
    if api_id and (is_known or visibility.is_point_visible(game, view.player, point[0], point[1])):
        start = begin_message(view, RAW.effects)
        write_int(view, EFFECT.effect_id, api_id)
        write_point(view, EFFECT.pos, point, False)
        write_int(view, EFFECT.alliance, get_alliance(view, owner))
        write_int(view, EFFECT.owner, owner or NEUTRAL_PLAYER_ID)
        write_float(view, EFFECT.radius, radius)
        end_message(view, start)


@jitable
def add_to_totals(game: GameState, data: MapData, view: Record, slot: int) -> None:
    """Count one of the player's units, which may be inside another."""
    unit, unit_flags, type_data = game.units[slot], game.flags[slot], data.unit_types[game.unit_types[slot]]
    is_idle = unit.order_count == 0 and unit.build_progress >= 1 and not unit_flags & INSIDE
    view.larva_count += unit_flags & flags.LARVA != 0
    if type_data.food_required > 0 and unit_flags & flags.WORKER:
        view.worker_supply += type_data.food_required
        view.idle_worker_count += is_idle
    elif type_data.food_required > 0:
        view.army_supply += type_data.food_required
        view.army_count += 1
    for index in range(type_data.ability_count if is_idle and unit_flags & flags.STRUCTURE else 0):
        if data.abilities[type_data.abilities[index]].category == records.TRAIN:
            view.idle_producer_count += 1
            break
    for index in range(unit.order_count):
        order = unit.orders[index]
        ability = data.abilities[order.ability]
        view.order_value += order.is_paid * (ability.minerals + ability.vespene)
        if data.unit_types[ability.product].flags & flags.WORKER:
            view.reserved_worker_supply += order.reserved_supply
