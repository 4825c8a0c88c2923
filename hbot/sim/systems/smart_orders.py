"""What a right click means. Rally points and spawning effects use the same rule."""

from hbot.game.tables import flags, records
from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.scheduling import schedule_event
from hbot.sim.state import NO_UNIT, READY, GameState
from hbot.sim.systems import harvesting, orders, transport


@jitable
def resolve_smart_ability(game: GameState, data: MapData, slot: int, target: int) -> int:
    unit, unit_type = game.units[slot], game.unit_types[slot]
    type_data = data.unit_types[unit_type]
    if target == NO_UNIT:
        return type_data.move_ability
    other, other_flags = game.units[target], game.flags[target]
    is_hostile = other.owner != unit.owner and not other_flags & flags.INVULNERABLE
    if is_hostile and type_data.attack_ability and (other.owner or not type_data.move_ability):
        return type_data.attack_ability
    if game.flags[slot] & flags.WORKER:
        creation_ability = data.unit_types[game.unit_types[target]].creation_ability
        is_unfinished = other.owner == unit.owner and other.build_progress < 1
        can_resume = is_unfinished and data.abilities[creation_ability].build_style == records.BUILDER_STAYS
        if can_resume and orders.has_ability(data, unit_type, creation_ability):
            return creation_ability
        if harvesting.can_harvest(game, slot, target):
            return type_data.gather_ability
        if other.owner == unit.owner and other_flags & flags.TOWNHALL and unit.cargo:
            return type_data.return_ability
        repair = orders.find_ability(data, unit_type, records.REPAIR)
        if repair and is_repairable(game, slot, target):
            return repair
    if target != slot and transport.can_load(game, data, slot, target):
        return orders.find_ability(data, unit_type, records.LOAD)
    return type_data.move_ability


@jitable
def is_repairable(game: GameState, slot: int, target: int) -> bool:
    other = game.units[target]
    is_own = target != slot and other.owner == game.units[slot].owner
    is_damaged = other.damage_taken > 0 and other.build_progress >= 1
    return is_own and is_damaged and game.flags[target] & flags.MECHANICAL != 0


@jitable
def issue_smart_order(game: GameState, data: MapData, slot: int, target: int, x: float, y: float) -> None:
    """Order a new unit to harvest `target`, to board it, to attack it, or else to move to (x, y)."""
    ability = resolve_smart_ability(game, data, slot, target)
    category = data.abilities[ability].category
    is_boarding = target != NO_UNIT and transport.can_load(game, data, target, slot)
    is_boarding = is_boarding and not game.flags[target] & flags.TOWNHALL
    if is_boarding or (category != records.GATHER and category != records.ATTACK):
        ability = data.unit_types[game.unit_types[slot]].move_ability
        target = target if is_boarding else NO_UNIT
    if ability:
        orders.append_order(game.units[slot], ability, target, x, y).is_boarding = is_boarding
        schedule_event(game, slot, READY, game.now)
