"""A unit's statistics and flags: its type's, modified by its owner's upgrades and by its buffs."""

import math

from hbot.game.tables import flags
from hbot.game.tables.records import MAX_HEALTH, PRODUCTION_RATE, STAT_COUNT
from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.state import INSIDE, RESEARCHED, UNDER_CONSTRUCTION, GameState, UnitState

INITIAL_HEALTH_FRACTION = 0.1  # Of a unit under construction.


@jitable
def compute_stats(game: GameState, data: MapData, slot: int) -> None:
    """The unit must not be counted in its owner's totals meanwhile."""
    unit, type_data = game.units[slot], data.unit_types[game.unit_types[slot]]
    upgrades, unit_flags = game.players[unit.owner].upgrades, type_data.flags | game.flags[slot] & INSIDE
    for stat in range(STAT_COUNT):
        unit.stats[stat] = type_data.stats[stat]
    for is_factor in range(2):
        for index in range(type_data.modifier_count):
            modifier = type_data.modifiers[index]
            if upgrades[modifier.upgrade] == RESEARCHED:
                value = unit.stats[modifier.stat]
                unit.stats[modifier.stat] = value * modifier.factor if is_factor else value + modifier.addend
        for buff_index in range(unit.buff_count):
            buff = data.buffs[unit.buffs[buff_index].buff]
            unit_flags |= buff.flags
            for index in range(buff.modifier_count):
                modifier = buff.modifiers[index]
                value = unit.stats[modifier.stat]
                unit.stats[modifier.stat] = value * modifier.factor if is_factor else value + modifier.addend
    if unit_flags & flags.LIFTED:
        unit_flags = unit_flags & ~flags.GROUND | flags.AIR
    if unit_flags & flags.NEEDS_POWER and not unit.is_powered:
        unit_flags, unit.stats[PRODUCTION_RATE] = unit_flags | flags.STUNNED, 0.0
    game.flags[slot], unit.radius = unit_flags, type_data.radius
    unit.turn_cosine = math.cos(type_data.turn_rate) if 0 < type_data.turn_rate < math.pi else -1.0


@jitable
def get_build_progress(game: GameState, unit: UnitState) -> float:
    if unit.state != UNDER_CONSTRUCTION:
        return unit.build_progress
    return min(unit.build_progress + (game.now - unit.state_start_time) / unit.construction_time, 0.9999)


@jitable
def get_health_fraction(game: GameState, unit: UnitState) -> float:
    """Return how much of its maximum health and shields an undamaged unit has."""
    if unit.build_progress >= 1:
        return 1.0
    return INITIAL_HEALTH_FRACTION + (1 - INITIAL_HEALTH_FRACTION) * get_build_progress(game, unit)


@jitable
def get_health(game: GameState, unit: UnitState) -> float:
    return unit.stats[MAX_HEALTH] * get_health_fraction(game, unit) - unit.damage_taken


@jitable
def get_shields(game: GameState, data: MapData, slot: int) -> float:
    unit, max_shields = game.units[slot], data.unit_types[game.unit_types[slot]].max_shields
    return max(max_shields * get_health_fraction(game, unit) - unit.shield_damage, 0.0)


@jitable
def is_dead(game: GameState, unit: UnitState) -> bool:
    """A dead unit still acts in the game loop of its death, so that neither player moves first."""
    return unit.damage_taken > 0 and get_health(game, unit) <= 0


@jitable
def kill_unit(game: GameState, slot: int) -> None:
    game.units[slot].damage_taken, game.has_pending_deaths = math.inf, 1


@jitable
def find_buff(unit: UnitState, buff: int) -> int:
    """Return the index of `buff` in `unit.buffs`, or -1."""
    for index in range(unit.buff_count):
        if unit.buffs[index].buff == buff:
            return index
    return -1
