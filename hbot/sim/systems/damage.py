"""Applying damage to shields and health, and the response of the unit that is hit."""

from hbot.game.tables import flags, records
from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.primitives import get_distance, get_opponent
from hbot.sim.scheduling import schedule_event
from hbot.sim.state import IDLE, LIFE, NO_UNIT, READY, SHIELDS, TICKED, GameState
from hbot.sim.systems import casting, grid, orders, spatial_index, unit_stats

MIN_DAMAGE = 0.5
HELP_RADIUS, HELP_PERIOD = 4.0, 32
HELP_QUERY_DEPTH = 2
FLEE_DISTANCE = 5.0


@jitable
def apply_damage(
    game: GameState,
    data: MapData,
    owner: int,
    slot: int,
    amount: float,
    shield_bonus: float,
    uses_armor: bool,
) -> None:
    """`owner` is the player that deals the damage."""
    unit = game.units[slot]
    if game.flags[slot] & flags.INVULNERABLE:
        return
    unit.last_damage_time = game.now
    for index in range(unit.buff_count):
        active = unit.buffs[index]
        if data.buffs[active.buff].absorption and active.remainder > 0:
            absorbed = min(active.remainder, amount)
            active.remainder, amount = active.remainder - absorbed, amount - absorbed
            if active.remainder <= 0:
                active.end_time = game.now
            if amount <= 0:
                return
    trigger_damage_response(game, data, slot)
    if game.flags[slot] & flags.HAS_SHIELDS:
        shields = unit_stats.get_shields(game, data, slot)
        if shields > 0:
            bonus = min(shield_bonus, shields)
            amount = max(amount - uses_armor * unit.stats[records.SHIELD_LEVEL], MIN_DAMAGE)
            unit.shield_damage += min(bonus + amount, shields)
            count_damage(game, owner, slot, SHIELDS, min(bonus + amount, shields))
            amount -= shields - bonus
            if amount <= 0:
                return
    armor = unit.stats[records.ARMOR] + unit.stats[records.ARMOR_LEVEL]
    amount = max(amount - uses_armor * armor, min(amount, MIN_DAMAGE))
    count_damage(game, owner, slot, LIFE, min(amount, max(unit_stats.get_health(game, unit), 0.0)))
    unit.damage_taken += amount
    if unit_stats.is_dead(game, unit):
        game.has_pending_deaths = 1


@jitable
def count_damage(game: GameState, owner: int, slot: int, vital: int, amount: float) -> None:
    """Only damage to the opponent of `owner` counts as dealt."""
    target_owner = game.units[slot].owner
    game.players[target_owner].total_damage_taken[vital] += amount
    if target_owner == get_opponent(owner):
        game.players[owner].total_damage_dealt[vital] += amount


@jitable
def trigger_damage_response(game: GameState, data: MapData, slot: int) -> None:
    unit, type_data = game.units[slot], data.unit_types[game.unit_types[slot]]
    for index in range(type_data.autocast_count):
        ability = type_data.abilities[index]
        if data.abilities[ability].autocast == records.WHEN_DAMAGED and casting.can_autocast(
            game, data, slot, index
        ):
            casting.cast_ability(game, data, slot, ability, slot, (unit.x, unit.y), 0.0)


@jitable
def flee_from_attacker(game: GameState, data: MapData, slot: int, attacker: int) -> None:
    unit, other = game.units[slot], game.units[attacker]
    scale = FLEE_DISTANCE / (get_distance(unit.x, unit.y, other.x, other.y) + 1e-9)
    x, y = unit.x + scale * (unit.x - other.x), unit.y + scale * (unit.y - other.y)
    x, y = grid.clamp_to_playable_area(data, x, y)
    move_ability = data.unit_types[game.unit_types[slot]].move_ability
    if move_ability:
        orders.append_order(unit, move_ability, NO_UNIT, x, y)
        schedule_event(game, slot, READY, game.now)


@jitable
def call_for_help(game: GameState, data: MapData, slot: int, attacker: int) -> None:
    """The unit and its allies nearby engage the attacker, unless they are busy."""
    unit = game.units[slot]
    unit.has_enemy_nearby = 1
    if not unit.owner or game.units[attacker].owner == unit.owner or game.now < unit.next_help_time:
        return
    unit.next_help_time = game.now + HELP_PERIOD
    if game.flags[slot] & flags.WORKER and unit.state == IDLE and not unit.order_count:
        flee_from_attacker(game, data, slot, attacker)
    radius = HELP_RADIUS + unit.radius + 0.5
    for index in range(
        spatial_index.find_units(game, data, HELP_QUERY_DEPTH, 1 << unit.owner, unit.x, unit.y, radius)
    ):
        ally_slot = data.neighbors[HELP_QUERY_DEPTH, index]
        ally = game.units[ally_slot]
        if ally.state == TICKED and ally.engaged_target == NO_UNIT:
            category = orders.get_category(data, ally)
            if category == records.NONE or category == records.ATTACK or category == records.PATROL:
                ally.engaged_target, ally.has_enemy_nearby, game.is_awake[ally_slot] = attacker, 1, True
