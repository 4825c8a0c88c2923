"""Placing structures, add-ons, warp-ins and archons, and completing or canceling them."""

from hbot.game.player_stats import MAIN_BASE_RADIUS
from hbot.game.rules import EXPANSION_CLEARANCE, MINERAL_CLEARANCE
from hbot.game.tables import flags, records
from hbot.sim import action_results
from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.primitives import ANY_OWNER, find_nearest_unit, get_distance
from hbot.sim.scheduling import schedule_event, set_untimed_state
from hbot.sim.state import BUILDING, NO_UNIT, READY, UNDER_CONSTRUCTION, GameState
from hbot.sim.systems import accounting, casting, grid, larvae, orders, placement, unit_lifecycle

MINERAL_LINE_RADIUS = 4.2  # A placement this near to a mineral field counts twice as near minerals.
MERGE_SEARCH_RADIUS = 30.0


@jitable
def start_construction(game: GameState, slot: int) -> None:
    unit = game.units[slot]
    schedule_event(
        game, slot, UNDER_CONSTRUCTION, game.now + (1 - unit.build_progress) * unit.construction_time
    )


@jitable
def create_structure(
    game: GameState, data: MapData, unit_type: int, owner: int, x: float, y: float, build_progress: float
) -> int:
    """As `create_unit`, but a gas structure takes the geyser at (x, y)."""
    type_data, geyser = data.unit_types[unit_type], NO_UNIT
    if type_data.flags & flags.GAS_STRUCTURE:
        geyser = placement.find_free_geyser(game, x, y, 2.0)
        if geyser == NO_UNIT:
            return NO_UNIT
        x, y = game.units[geyser].x, game.units[geyser].y
        if (
            type_data.rich_type
            and data.unit_types[game.unit_types[geyser]].harvest_load > type_data.harvest_load
        ):
            unit_type = type_data.rich_type
    slot = unit_lifecycle.create_unit(game, data, unit_type, owner, x, y, build_progress)
    if slot != NO_UNIT and geyser != NO_UNIT:
        game.units[slot].parent_slot = geyser
        game.units[slot].resource_amount = game.units[geyser].resource_amount
    return slot


@jitable
def reach_placement(game: GameState, data: MapData, slot: int) -> None:
    """Start or resume the structure of the first order. Its cells may have been taken since the order."""
    unit = game.units[slot]
    order = unit.orders[0]
    ability = data.abilities[order.ability]
    if not order.is_started and not place_structure(game, data, slot):
        return
    structure = game.units[order.target]
    if structure.partner_slot != NO_UNIT or structure.build_progress >= 1 or structure.is_scheduled:
        orders.pop_order(game, unit, 0)
        return
    start_construction(game, order.target)
    if unit.owner == 1 and game.flags[slot] & flags.WORKER:
        game.builder_distance += int(unit.path_length)
    if ability.category == records.BUILD_ADD_ON or ability.build_style == records.BUILDER_STAYS:
        unit.partner_slot, structure.partner_slot = order.target, slot
        set_untimed_state(game, slot, BUILDING)
    elif ability.build_style == records.BUILDER_IS_CONSUMED:
        structure.source_type = game.unit_types[slot]
        unit_lifecycle.remove_unit(game, data, slot)
    else:
        orders.pop_order(game, unit, 0)


@jitable
def place_structure(game: GameState, data: MapData, slot: int) -> bool:
    unit = game.units[slot]
    order = unit.orders[0]
    ability, x, y = data.abilities[order.ability], order.x, order.y
    if ability.category == records.BUILD_ADD_ON:
        x, y = unit.x + placement.ADD_ON_OFFSET_X, unit.y + placement.ADD_ON_OFFSET_Y
    result = placement.check_placement(game, data, unit.owner, ability.product, x, y)
    if result == action_results.SUCCESS:
        result = casting.check_caster(game, data, slot, order.ability)
    if (
        placement.is_blocked_by_enemy(game, data, unit.owner, ability.product, x, y, False)
        or unit.add_on_slot != NO_UNIT
    ):
        result = action_results.INVALID_PLACEMENT
    may_split = data.path_blocking_points != 0 and grid.may_split_region(game, data, ability.product, x, y)
    region_count, structure = grid.count_regions(game, data) if may_split else 0, NO_UNIT
    if result == action_results.SUCCESS:
        structure = create_structure(game, data, ability.product, unit.owner, x, y, 0.0)
    if structure == NO_UNIT:
        orders.fail_order(
            game, data, unit, action_results.ERROR if result == action_results.SUCCESS else result
        )
        return False
    casting.charge_caster(game, data, slot, order.ability)
    game.units[structure].construction_time, game.last_progress_time = ability.duration, game.now
    order.target, order.is_paid, order.is_started = structure, False, True
    if ability.category == records.BUILD_ADD_ON:
        unit.add_on_slot = structure
    if unit.owner == 1 and may_split:
        game.path_blocking_placements += grid.count_regions(game, data) > region_count
    if unit.owner == 1 and data.near_mineral_points:
        game.near_mineral_placements += rate_mineral_proximity(game, x, y)
    return True


@jitable
def rate_mineral_proximity(game: GameState, x: float, y: float) -> int:
    """Return 2 in a mineral line, 1 near one, and otherwise 0."""
    if find_nearest_unit(game, flags.MINERAL_FIELD, ANY_OWNER, x, y, MINERAL_LINE_RADIUS) != NO_UNIT:
        return 2
    for slot in range(game.resource_slot_limit):
        if game.flags[slot] & flags.MINERAL_FIELD:
            field = game.units[slot]
            is_claimed = (
                find_nearest_unit(game, flags.TOWNHALL, 1, field.x, field.y, MAIN_BASE_RADIUS) != NO_UNIT
            )
            if get_distance(x, y, field.x, field.y) < (
                MINERAL_CLEARANCE if is_claimed else EXPANSION_CLEARANCE
            ):
                return 1
    return 0


@jitable
def finish_construction(game: GameState, data: MapData, slot: int) -> None:
    unit, type_data = game.units[slot], data.unit_types[game.unit_types[slot]]
    accounting.count_unit(game, data, slot, -1)
    unit.build_progress, game.last_progress_time = 1.0, game.now
    accounting.count_unit(game, data, slot, 1)
    accounting.retry_blocked_production(game, unit.owner)
    game.players[unit.owner].created[game.unit_types[slot]] += 1
    if type_data.creep_radius:
        game.has_stale_creep |= unit_lifecycle.CREEP_GROWS
    if type_data.completed_type:
        unit_lifecycle.change_type(game, data, slot, type_data.completed_type)
    if type_data.flags & flags.PRODUCES_LARVAE:
        larvae.spawn_larva(game, data, slot)
    builder_slot, unit.partner_slot = unit.partner_slot, NO_UNIT
    if builder_slot == NO_UNIT:
        return
    builder = game.units[builder_slot]
    builder.partner_slot = builder.route_from = builder.route_to = NO_UNIT
    if game.flags[builder_slot] & flags.WORKER:
        # A builder moves around its structure and ends on any side, which is how it can become enclosed.
        builder.x, builder.y = grid.sample_adjacent_position(game, data, slot)
    if type_data.flags & flags.GAS_STRUCTURE and builder.order_count == 1:
        builder.orders[0].ability = data.unit_types[game.unit_types[builder_slot]].gather_ability
    else:
        orders.pop_order(game, builder, 0)
    schedule_event(game, builder_slot, READY, game.now)


@jitable
def get_worker_rally_index(game: GameState, slot: int) -> int:
    return 1 if game.flags[slot] & flags.PRODUCES_LARVAE else 0


@jitable
def cancel_construction(game: GameState, data: MapData, slot: int) -> None:
    unit = game.units[slot]
    ability = data.abilities[data.unit_types[game.unit_types[slot]].creation_ability]
    owner, source_type, x, y = unit.owner, unit.source_type, unit.x, unit.y
    accounting.refund_cost(game.players[owner], ability, accounting.CANCEL_REFUND)
    unit_lifecycle.remove_unit(game, data, slot)
    if source_type:
        x, y = grid.find_pathable_position(game, x, y)
        unit_lifecycle.create_unit(game, data, source_type, owner, x, y, 1.0)


@jitable
def attach_add_on(game: GameState, data: MapData, slot: int) -> None:
    """Attach the add-on beside a structure that has landed or spawned, if there is one."""
    host, type_data = game.units[slot], data.unit_types[game.unit_types[slot]]
    x, y = host.x + placement.ADD_ON_OFFSET_X, host.y + placement.ADD_ON_OFFSET_Y
    add_on = (
        find_nearest_unit(game, flags.ADD_ON, host.owner, x, y, 0.1) if type_data.tech_lab_type else NO_UNIT
    )
    if add_on != NO_UNIT:
        is_tech_lab, host.add_on_slot = game.flags[add_on] & flags.TECH_LAB, add_on
        add_on_type = type_data.tech_lab_type if is_tech_lab else type_data.reactor_type
        unit_lifecycle.change_type(game, data, add_on, add_on_type)


@jitable
def detach_add_on(game: GameState, data: MapData, slot: int) -> None:
    add_on, game.units[slot].add_on_slot = game.units[slot].add_on_slot, NO_UNIT
    detached_type = (
        data.unit_types[game.unit_types[add_on]].detached_type if add_on != NO_UNIT else records.NONE
    )
    if detached_type:
        orders.cancel_orders(game, data, game.units[add_on], 0)
        unit_lifecycle.change_type(game, data, add_on, detached_type)


@jitable
def warp_in(game: GameState, data: MapData, slot: int) -> None:
    gate = game.units[slot]
    ability, x, y = data.abilities[gate.orders[0].ability], gate.orders[0].x, gate.orders[0].y
    power = placement.get_power(game, data, gate.owner, x, y)
    x, y = grid.find_pathable_position(game, x, y)
    product = unit_lifecycle.create_unit(game, data, ability.product, gate.owner, x, y, 0.0)
    if product == NO_UNIT:
        orders.fail_order(game, data, gate, action_results.ERROR)
        return
    orders.pop_order(game, gate, 0)
    is_fast = power == placement.ACCELERATED
    game.units[product].construction_time = ability.fast_duration if is_fast else ability.duration
    start_construction(game, product)


@jitable
def find_merge_partner(game: GameState, data: MapData, slot: int) -> int:
    unit, best, limit = game.units[slot], NO_UNIT, MERGE_SEARCH_RADIUS
    for other_slot in range(game.slot_limit):
        other = game.units[other_slot]
        is_ally = game.flags[other_slot] and other_slot != slot and other.owner == unit.owner
        if is_ally and orders.get_category(data, other) == records.MERGE:
            distance = get_distance(unit.x, unit.y, other.x, other.y)
            if distance < limit:
                best, limit = other_slot, distance
    return best


@jitable
def merge_units(game: GameState, data: MapData, slot: int) -> None:
    unit, partner = game.units[slot], find_merge_partner(game, data, slot)
    if partner == NO_UNIT:
        orders.fail_order(game, data, unit, action_results.ERROR)
        return
    ability, owner, x, y = data.abilities[unit.orders[0].ability], unit.owner, unit.x, unit.y
    unit_lifecycle.remove_unit(game, data, partner)
    unit_lifecycle.remove_unit(game, data, slot)
    product = unit_lifecycle.create_unit(game, data, ability.product, owner, x, y, 0.0)
    game.units[product].construction_time = ability.duration
    start_construction(game, product)
