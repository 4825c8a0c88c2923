"""Loading units into bunkers and transports, and unloading them."""

from hbot.game.tables import flags, records
from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.primitives import passes_filter, sample_uniform
from hbot.sim.scheduling import schedule_event, set_untimed_state
from hbot.sim.state import INSIDE, LOADED, NO_UNIT, READY, GameState
from hbot.sim.systems import grid, orders, spatial_index

UNLOAD_PERIOD = 16


@jitable
def can_load(game: GameState, data: MapData, slot: int, passenger: int) -> bool:
    unit, capacity = game.units[slot], data.unit_types[game.unit_types[slot]].cargo_capacity
    size = data.unit_types[game.unit_types[passenger]].cargo_size
    if not 0 < size <= capacity - unit.cargo_used or game.units[passenger].owner != unit.owner:
        return False
    ability = orders.find_ability(data, game.unit_types[slot], records.LOAD)
    is_available = ability != 0 and unit.build_progress >= 1 and not game.flags[passenger] & INSIDE
    return is_available and passes_filter(game, data.abilities[ability].filter, unit.owner, slot, passenger)


@jitable
def get_load_range(game: GameState, data: MapData, slot: int) -> float:
    return max(data.abilities[orders.find_ability(data, game.unit_types[slot], records.LOAD)].range, 0.5)


@jitable
def load_unit(game: GameState, data: MapData, slot: int, passenger: int) -> None:
    if not can_load(game, data, slot, passenger) or orders.is_locked(game, data, passenger):
        return
    unit, other = game.units[slot], game.units[passenger]
    orders.interrupt_unit(game, data, passenger)
    orders.cancel_orders(game, data, other, 0)
    set_untimed_state(game, passenger, LOADED)
    unit.cargo_used += data.unit_types[game.unit_types[passenger]].cargo_size
    other.transport_slot, other.x, other.y = slot, unit.x, unit.y
    game.flags[passenger] |= INSIDE
    game.is_awake[passenger] = game.flags[slot] & flags.PASSENGERS_ATTACK != 0


@jitable
def unload_units(game: GameState, data: MapData, slot: int) -> None:
    """A structure unloads every passenger at once, and any other transport one for each call."""
    unit = game.units[slot]
    for passenger in range(game.slot_limit if unit.cargo_used else 0):
        other = game.units[passenger]
        if game.flags[passenger] and other.transport_slot == slot:
            x, y = unit.x + sample_uniform(game) - 0.5, unit.y + sample_uniform(game) - 0.5
            other.x, other.y = grid.find_pathable_position(game, x, y)
            other.transport_slot, other.engaged_target, other.is_pushed = NO_UNIT, NO_UNIT, 1
            other.velocity_x = other.velocity_y = other.damage_point_time = 0.0
            game.flags[passenger] &= ~INSIDE
            spatial_index.update_bucket(game, passenger)
            schedule_event(game, passenger, READY, game.now)
            unit.cargo_used -= data.unit_types[game.unit_types[passenger]].cargo_size
            if not game.flags[slot] & flags.STRUCTURE:
                unit.cooldown_end_time = game.now + UNLOAD_PERIOD
                return
