"""Whether a unit may use an ability, and whether the ability accepts a target."""

import math

from hbot.game.rules import MAX_QUEUE_LENGTH
from hbot.game.tables import flags, records
from hbot.sim import action_results
from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.primitives import get_distance, passes_filter
from hbot.sim.state import CANCELED, LOADED, MAX_ORDERS, NO_UNIT, NOT_RESEARCHED, GameState, Record
from hbot.sim.systems import (
    accounting,
    casting,
    harvesting,
    orders,
    placement,
    production,
    smart_orders,
    targeting,
    transport,
    visibility,
)


@jitable
def get_reserved_supply(game: GameState, data: MapData, slot: int, ability: Record) -> float:
    """Return the supply that an order takes when it is accepted. Training takes it later, when it starts."""
    supply = data.unit_types[ability.product].food_required * max(ability.product_count, 1)
    if ability.category == records.WARP_IN:
        return supply
    if ability.category == records.MORPH and ability.intermediate:
        return supply - data.unit_types[game.unit_types[slot]].food_required
    return 0.0


@jitable
def check_ability(game: GameState, data: MapData, slot: int, ability_id: int, check_cost: bool) -> int:
    """Return whether the unit may use one of its type's abilities now, whatever the target."""
    unit, ability = game.units[slot], data.abilities[ability_id]
    player, category = game.players[unit.owner], ability.category
    if not is_available_in_state(game, data, slot, ability):
        return action_results.NOT_SUPPORTED
    if ability.upgrade and player.upgrades[ability.upgrade] != NOT_RESEARCHED:
        return action_results.NOT_SUPPORTED
    if not casting.is_unlocked(player, ability):
        return action_results.NOT_UNLOCKED
    if ability.needs_tech_lab and not production.has_add_on(game, unit, flags.TECH_LAB):
        return action_results.NOT_UNLOCKED
    result = casting.check_caster(game, data, slot, ability_id)
    if result != action_results.SUCCESS and (check_cost or result == action_results.NOT_SUPPORTED):
        return result
    if check_cost and player.minerals < ability.minerals:
        return action_results.NOT_ENOUGH_MINERALS
    if check_cost and player.vespene < ability.vespene:
        return action_results.NOT_ENOUGH_VESPENE
    if check_cost and not accounting.has_supply(player, get_reserved_supply(game, data, slot, ability)):
        return action_results.NOT_ENOUGH_FOOD
    queue_length = MAX_ORDERS if production.has_add_on(game, unit, flags.REACTOR) else MAX_QUEUE_LENGTH
    if production.is_queued_category(category) and unit.order_count >= queue_length:
        return action_results.QUEUE_IS_FULL
    return action_results.UNSUPPORTED if category == records.UNSUPPORTED else action_results.SUCCESS


@jitable
def is_available_in_state(game: GameState, data: MapData, slot: int, ability: Record) -> bool:
    unit, category = game.units[slot], ability.category
    first_category, has_footprint = (
        orders.get_category(data, unit),
        data.unit_types[game.unit_types[slot]].width > 0,
    )
    is_producing = production.is_queued_category(first_category)
    if unit.state == CANCELED or unit.state == LOADED:
        return False
    if category == records.CANCEL_PROGRESS:
        is_paid_morph = first_category == records.MORPH and unit.orders[0].is_paid
        is_unfinished = has_footprint and unit.build_progress < 1
        return is_unfinished or is_paid_morph or (has_footprint and first_category == records.BUILD_ADD_ON)
    if category == records.RALLY or category == records.SMART:
        return True
    if unit.build_progress < 1:
        return not has_footprint and category <= records.ATTACK
    if category == records.CANCEL_LAST:
        return is_producing
    if category == records.RETURN:
        return unit.cargo != 0
    if category == records.UNLOAD:
        return unit.cargo_used > 0
    if game.flags[slot] & flags.NEEDS_POWER and not unit.is_powered:
        return False
    if production.is_queued_category(category):
        return is_producing or not unit.order_count or first_category == records.ATTACK
    if category == records.BUILD_ADD_ON and unit.add_on_slot != NO_UNIT:
        return False
    if category == records.MORPH or category == records.BUILD_ADD_ON:
        is_paid_morph = first_category == records.MORPH and unit.orders[0].is_paid
        return not (
            is_producing or is_paid_morph or (has_footprint and first_category == records.BUILD_ADD_ON)
        )
    return True


@jitable
def check_target(
    game: GameState, data: MapData, slot: int, ability: Record, target: int, x: float, y: float
) -> int:
    """`target` is `NO_UNIT` for a point, and `x` is NaN for no target."""
    unit, expected = game.units[slot], ability.target
    if target != NO_UNIT:
        if expected != records.UNIT and expected != records.POINT_OR_UNIT:
            return action_results.ERROR
        if not visibility.is_targetable(game, data, unit.owner, target) and game.units[target].owner:
            is_snapshot = (
                data.unit_types[game.unit_types[target]].width > 0 and not game.flags[target] & flags.CLOAKED
            )
            if not is_snapshot or ability.category > records.RALLY:
                return action_results.INVALID_TARGET
        return check_unit_target(game, data, slot, ability, target)
    if math.isnan(x):
        is_valid = expected == records.NO_TARGET or expected == records.POINT_OR_NONE
        return action_results.SUCCESS if is_valid else action_results.ERROR
    if (
        expected == records.NO_TARGET
        or expected == records.UNIT
        or not (0 <= x < game.width and 0 <= y < game.height)
    ):
        return action_results.ERROR
    if ability.needs_vision and not visibility.is_point_visible(game, unit.owner, x, y):
        return action_results.NO_VISION
    return action_results.SUCCESS


@jitable
def check_unit_target(game: GameState, data: MapData, slot: int, ability: Record, target: int) -> int:
    category, is_valid = ability.category, True
    if category == records.GATHER:
        return (
            action_results.SUCCESS
            if harvesting.can_harvest(game, slot, target)
            else action_results.MUST_TARGET_RESOURCES
        )
    if category == records.ATTACK:
        is_unarmed = not data.unit_types[game.unit_types[slot]].weapon_count
        is_valid = target != slot and (
            is_unarmed or targeting.select_weapon(game, data, slot, target) != records.NONE
        )
    elif category == records.REPAIR:
        is_valid = smart_orders.is_repairable(game, slot, target)
    elif category == records.LOAD:
        is_valid = transport.can_load(game, data, slot, target)
    elif category == records.BUILD:
        is_valid = game.flags[target] & flags.GEYSER != 0
    elif category == records.CAST:
        owner, other = game.units[slot].owner, game.units[target]
        is_unfinished = (
            other.owner == owner and other.build_progress < 1 and game.flags[target] & flags.STRUCTURE != 0
        )
        is_valid = not is_unfinished and passes_filter(game, ability.filter, owner, slot, target)
    return action_results.SUCCESS if is_valid else action_results.INVALID_TARGET


@jitable
def check_position(game: GameState, data: MapData, owner: int, ability: Record, x: float, y: float) -> int:
    """Check the cells for what `ability` places at (x, y). For an add-on, that is the host's position."""
    if ability.category == records.WARP_IN:
        return placement.check_warp_in(game, data, owner, x, y)
    if ability.category == records.BUILD_ADD_ON:
        x, y = x + placement.ADD_ON_OFFSET_X, y + placement.ADD_ON_OFFSET_Y
    elif ability.category == records.CAST:
        unit_type = data.effects[ability.effect].unit_type
        if not data.unit_types[unit_type].width:
            return action_results.SUCCESS
        return placement.check_ordered_placement(game, data, owner, unit_type, x, y)
    elif ability.category != records.BUILD and ability.category != records.LAND:
        return action_results.SUCCESS
    return placement.check_ordered_placement(game, data, owner, ability.product, x, y)


@jitable
def check_range(game: GameState, slot: int, ability: Record, target: int, x: float, y: float) -> int:
    """For an actor that cannot move. A range of 0 is unlimited."""
    unit, margin = game.units[slot], game.units[target].radius if target != NO_UNIT else 0.0
    is_in_range = (
        not ability.range or get_distance(unit.x, unit.y, x, y) <= ability.range + unit.radius + margin
    )
    return action_results.SUCCESS if is_in_range else action_results.OUT_OF_RANGE
