"""What changes slowly, every `UPDATE_PERIOD` game loops: vision, regeneration, power, buffs and sleep."""

import math

from hbot.game.tables import flags, records
from hbot.sim.jit import jitable
from hbot.sim.map_data import CREEP, MapData
from hbot.sim.primitives import get_opponent
from hbot.sim.scheduling import schedule_event
from hbot.sim.state import (
    IDLE,
    LOADED,
    NO_UNIT,
    PRODUCING,
    READY,
    TICKED,
    UPDATE_PERIOD,
    WALKING,
    GameState,
)
from hbot.sim.systems import (
    autocast,
    buffs,
    creep,
    grid,
    larvae,
    orders,
    path_following,
    placement,
    spatial_index,
    targeting,
    unit_control,
    unit_lifecycle,
    unit_stats,
    visibility,
)

DECAY_RATE = 3 / 16  # Health per game loop, of a burning structure or of one off its creep.
BURN_THRESHOLD = 1 / 3
WAKE_MARGIN = 6.0  # Covers two units closing in for one period, and a large target's radius.
_CHANGING_FLAGS = flags.CLOAKED | flags.HAS_ENERGY | flags.PRODUCES_LARVAE | flags.NEEDS_CREEP


@jitable
def update_periodically(game: GameState, data: MapData) -> None:
    for slot in range(game.slot_limit):
        is_indexed = game.index_nodes[slot].bucket != spatial_index.NO_BUCKET
        if game.flags[slot] and not (is_indexed and game.flags[slot] & flags.STRUCTURE):
            unit = game.units[slot]
            carrier = slot if unit.state != LOADED or unit.transport_slot == NO_UNIT else unit.transport_slot
            unit.x, unit.y = path_following.get_position(game, data, carrier)
            spatial_index.update_bucket(game, slot)
    if game.has_stale_power:
        update_power(game, data)
    if game.has_stale_creep and int(game.now) % creep.GROWTH_PERIOD < UPDATE_PERIOD:
        creep.update_creep(game, data)
    if game.has_fog:
        visibility.update_vision(game, data)
    for slot in range(game.slot_limit):
        if game.flags[slot] and game.index_nodes[slot].owner:
            if may_change_status(game, data, slot):
                update_status(game, data, slot)
            update_wakefulness(game, data, slot)
        elif data.unit_types[game.unit_types[slot]].pickup_radius:
            game.is_awake[slot] = True


@jitable
def update_power(game: GameState, data: MapData) -> None:
    for slot in range(game.slot_limit):
        if game.flags[slot] & flags.NEEDS_POWER:
            unit = game.units[slot]
            is_powered = placement.get_power(game, data, unit.owner, unit.x, unit.y) != placement.UNPOWERED
            if is_powered != unit.is_powered:
                unit.is_powered = is_powered
                unit_lifecycle.refresh_stats(game, data, slot)
    game.has_stale_power = 0


@jitable
def may_change_status(game: GameState, data: MapData, slot: int) -> bool:
    """Most units need no `update_status`, and this reads only the first two cache lines of their records."""
    unit, type_data = game.units[slot], data.unit_types[game.unit_types[slot]]
    return (
        (game.flags[slot] & _CHANGING_FLAGS != 0)
        | (unit.damage_taken + unit.shield_damage > 0)
        | (unit.buff_count + type_data.autocast_count > 0)
        | (unit.expiry_time < math.inf)
        | (unit.state == PRODUCING)
        | (type_data.stats[records.HEALTH_REGENERATION] < 0)
    )


@jitable
def update_status(game: GameState, data: MapData, slot: int) -> None:
    unit, type_data = game.units[slot], data.unit_types[game.unit_types[slot]]
    if unit_stats.is_dead(game, unit):
        return
    if game.now >= unit.expiry_time:
        unit_stats.kill_unit(game, slot)
        return
    if unit.buff_count:
        buffs.update_buffs(game, data, slot)
    if game.flags[slot] & flags.CLOAKED:
        unit.is_detected = visibility.is_detected(game, data, slot)
    if unit.build_progress < 1:
        return
    regenerate_unit(game, data, slot)
    rate = unit.stats[records.PRODUCTION_RATE]
    if unit.state == PRODUCING and unit.production_rate != rate:
        schedule_event(game, slot, READY, game.now)
    if rate > 1:
        unit.ability_ready_times[1] -= (
            (rate - 1) * UPDATE_PERIOD * (type_data.max_energy == 0)
        )  # A warp gate's.
    if game.flags[slot] & flags.PRODUCES_LARVAE:
        larvae.update_larvae(game, data, slot)
    if type_data.autocast_count and not game.flags[slot] & flags.STUNNED:
        autocast.update_autocasts(game, data, slot)


@jitable
def regenerate_unit(game: GameState, data: MapData, slot: int) -> None:
    unit, type_data = game.units[slot], data.unit_types[game.unit_types[slot]]
    if type_data.max_energy:
        energy = unit.energy + UPDATE_PERIOD * unit.stats[records.ENERGY_REGENERATION]
        unit.energy = min(max(energy, 0.0), type_data.max_energy)
    if unit.shield_damage and game.now >= unit.last_damage_time + type_data.shield_regeneration_delay:
        unit.shield_damage = max(unit.shield_damage - UPDATE_PERIOD * type_data.shield_regeneration, 0.0)
    rate = unit.stats[records.HEALTH_REGENERATION]
    if game.flags[slot] & flags.BURNS_DOWN:
        rate -= DECAY_RATE * (unit.damage_taken > (1 - BURN_THRESHOLD) * unit.stats[records.MAX_HEALTH])
    elif (
        game.flags[slot] & flags.NEEDS_CREEP
        and type_data.width
        and not grid.get_cell(game, unit.x, unit.y) & CREEP
    ):
        rate = -DECAY_RATE
    if rate:
        unit.damage_taken = max(unit.damage_taken - UPDATE_PERIOD * rate, 0.0)
        game.has_pending_deaths |= unit_stats.is_dead(game, unit)


@jitable
def update_wakefulness(game: GameState, data: MapData, slot: int) -> None:
    unit, type_data = game.units[slot], data.unit_types[game.unit_types[slot]]
    if (unit.state == IDLE or unit.state == WALKING) and unit_control.is_ticked(game, data, slot):
        orders.interrupt_unit(game, data, slot)  # The game started ticking after its last order.
    is_garrisoned = (
        unit.transport_slot != NO_UNIT and game.flags[unit.transport_slot] & flags.PASSENGERS_ATTACK != 0
    )
    if unit.state != TICKED and not is_garrisoned and not (type_data.width and type_data.weapon_count):
        game.is_awake[slot], unit.has_enemy_nearby = False, 1
        return
    opponent, unit.has_enemy_nearby = get_opponent(unit.owner), 0
    if game.players[opponent].unit_count:
        radius = max(targeting.get_scan_range(game, data, slot), 5.0 * (type_data.autocast_count > 0))
        unit.has_enemy_nearby = spatial_index.has_units_near(
            game, opponent, unit.x, unit.y, radius + unit.radius + WAKE_MARGIN
        )
    is_busy = unit.state == TICKED and (unit.order_count > 0 or unit.is_pushed != 0)
    is_alert = unit.has_enemy_nearby != 0 and type_data.weapon_count + type_data.autocast_count > 0
    game.is_awake[slot] = is_busy or is_alert or unit.engaged_target != NO_UNIT
