"""Adding and removing buffs, and their periodic and expiry effects."""

import math

from hbot.game.tables import flags
from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.primitives import get_distance, get_opponent, get_slot
from hbot.sim.state import LOADED, MAX_UNIT_BUFFS, NO_UNIT, GameState, Record
from hbot.sim.systems import accounting, casting, orders, spatial_index, unit_lifecycle, unit_stats


@jitable
def apply_buff(game: GameState, data: MapData, slot: int, buff_id: int, source: Record) -> None:
    """`source` is the pending effect. A unit with `MAX_UNIT_BUFFS` loses the one that would end first."""
    unit, buff = game.units[slot], data.buffs[buff_id]
    index = unit_stats.find_buff(unit, buff_id)
    if index >= 0 and buff.is_queued:
        unit.buffs[index].remainder += 1
        return
    is_new = index < 0
    if is_new and unit.buff_count == MAX_UNIT_BUFFS:
        index = 0
        for other in range(MAX_UNIT_BUFFS):
            index = other if unit.buffs[other].end_time < unit.buffs[index].end_time else index
        remove_buff(game, data, slot, index)
    if is_new:
        index, unit.buff_count = unit.buff_count, unit.buff_count + 1
        unit.buffs[index].next_period_time = game.now + buff.period
    active = unit.buffs[index]
    active.buff, active.caster_tag, active.owner = buff_id, source.caster_tag, source.owner
    active.end_time, active.remainder = game.now + buff.duration, buff.absorption
    if not is_new:
        return
    if buff.flags & flags.MIND_CONTROLLED:
        switch_owner(game, data, slot)
    unit_lifecycle.refresh_stats(game, data, slot)
    accounting.retry_blocked_production(game, unit.owner)
    is_mobile = not data.unit_types[game.unit_types[slot]].width
    if buff.flags & flags.STUNNED and is_mobile and not orders.is_locked(game, data, slot):
        orders.interrupt_unit(game, data, slot)


@jitable
def remove_buff(game: GameState, data: MapData, slot: int, index: int) -> None:
    unit = game.units[slot]
    buff = data.buffs[unit.buffs[index].buff]
    unit.buff_count -= 1
    unit.buffs[index] = unit.buffs[unit.buff_count]
    if buff.flags & flags.MIND_CONTROLLED:
        switch_owner(game, data, slot)
    unit_lifecycle.refresh_stats(game, data, slot)


@jitable
def switch_owner(game: GameState, data: MapData, slot: int) -> None:
    unit = game.units[slot]
    is_locked = orders.is_locked(game, data, slot)
    kept_count = 1 if is_locked and unit.order_count else 0
    orders.cancel_orders(game, data, unit, kept_count)
    if not is_locked:
        orders.interrupt_unit(game, data, slot)
    reserved_supply = unit.orders[0].reserved_supply if kept_count else 0.0
    for sign in range(-1, 2, 2):
        accounting.count_unit(game, data, slot, sign)
        game.players[unit.owner].supply_used += sign * reserved_supply
        if sign < 0:
            unit.owner = get_opponent(unit.owner)
    spatial_index.raise_max_radii(game, data, slot)
    spatial_index.reindex_unit(game, slot)


@jitable
def update_buffs(game: GameState, data: MapData, slot: int) -> None:
    unit = game.units[slot]
    for index in range(unit.buff_count - 1, -1, -1):
        active = unit.buffs[index]
        buff, caster, point = data.buffs[active.buff], get_slot(game, active.caster_tag), (unit.x, unit.y)
        is_broken = buff.flags & flags.NEEDS_ENERGY != 0 and unit.energy <= 0
        if buff.leash_range:
            distance = math.inf
            if caster != NO_UNIT and unit.state != LOADED:
                distance = get_distance(unit.x, unit.y, game.units[caster].x, game.units[caster].y)
                distance -= unit.radius + game.units[caster].radius
            is_broken = is_broken or distance > buff.leash_range
        while (
            buff.periodic_effect
            and not is_broken
            and active.next_period_time <= min(game.now, active.end_time)
        ):
            casting.queue_effects(game, data, buff.periodic_effect, active.owner, caster, slot, point, 0.0)
            active.next_period_time += max(buff.period, 1.0)
        if game.now >= active.end_time and not is_broken:
            casting.queue_effects(game, data, buff.expiry_effect, active.owner, caster, slot, point, 0.0)
            if buff.is_queued and active.remainder > 0:
                active.end_time, active.remainder = active.end_time + buff.duration, active.remainder - 1
        if is_broken or game.now >= active.end_time:
            remove_buff(game, data, slot, index)
