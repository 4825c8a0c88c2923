"""Paying for an ability, and queueing its effects. `effects` applies them in the next game loop."""

from hbot.game.tables import flags
from hbot.sim import action_results
from hbot.sim.jit import jitable
from hbot.sim.map_data import MapData
from hbot.sim.scheduling import enable_ticking
from hbot.sim.state import MAX_PENDING_EFFECTS, NO_UNIT, RESEARCHED, GameState, Point, Record
from hbot.sim.systems import unit_stats


@jitable
def is_unlocked(player: Record, ability: Record) -> bool:
    if ability.required_type and player.tech_counts[ability.required_type] <= 0:
        return False
    return ability.required_upgrade == 0 or player.upgrades[ability.required_upgrade] == RESEARCHED


@jitable
def check_caster(game: GameState, data: MapData, slot: int, ability_id: int) -> int:
    """Check what an ability needs of its actor: energy, health, buffs and an elapsed cooldown."""
    unit, ability = game.units[slot], data.abilities[ability_id]
    if ability.cooldown_index:
        times = (
            game.players[unit.owner].ability_ready_times
            if ability.has_player_cooldown
            else unit.ability_ready_times
        )
        if game.now < times[ability.cooldown_index]:
            return action_results.COOLDOWN
    if ability.required_buff and unit_stats.find_buff(unit, ability.required_buff) < 0:
        return action_results.NOT_SUPPORTED
    if ability.excluded_buff and unit_stats.find_buff(unit, ability.excluded_buff) >= 0:
        return action_results.NOT_SUPPORTED
    if unit.energy < ability.energy:
        return action_results.NOT_ENOUGH_ENERGY
    if ability.health_cost and unit_stats.get_health(game, unit) <= ability.health_cost:
        return action_results.NOT_ENOUGH_HEALTH
    if game.flags[slot] & flags.STUNNED and (ability.effect or ability.product):
        return action_results.NOT_SUPPORTED
    return action_results.SUCCESS


@jitable
def charge_caster(game: GameState, data: MapData, slot: int, ability_id: int) -> None:
    unit, ability = game.units[slot], data.abilities[ability_id]
    unit.energy -= ability.energy
    unit.damage_taken += ability.health_cost
    if ability.cooldown_index and ability.cooldown:
        times = (
            game.players[unit.owner].ability_ready_times
            if ability.has_player_cooldown
            else unit.ability_ready_times
        )
        times[ability.cooldown_index] = game.now + ability.cooldown


@jitable
def cast_ability(
    game: GameState, data: MapData, slot: int, ability_id: int, target: int, point: Point, delay: float
) -> None:
    charge_caster(game, data, slot, ability_id)
    queue_effects(
        game, data, data.abilities[ability_id].effect, game.units[slot].owner, slot, target, point, delay
    )


@jitable
def queue_effects(
    game: GameState,
    data: MapData,
    effect_id: int,
    owner: int,
    caster: int,
    target: int,
    point: Point,
    delay: float,
) -> None:
    """Queue a chain of effects. `caster` and `target` may be `NO_UNIT`."""
    enable_ticking(game)
    while effect_id and game.effect_count < MAX_PENDING_EFFECTS:
        effect, pending = data.effects[effect_id], game.effects[game.effect_count]
        pending.effect, pending.owner, pending.repeats_left = effect_id, owner, max(effect.repeat_count, 1)
        pending.caster_tag = game.units[caster].tag if caster != NO_UNIT else 0
        pending.target_tag = game.units[target].tag if target != NO_UNIT else 0
        pending.x, pending.y, pending.time = point[0], point[1], game.now + delay + effect.delay
        pending.origin_x, pending.origin_y = (
            (game.units[caster].x, game.units[caster].y) if caster != NO_UNIT else point
        )
        game.effect_count += 1
        effect_id = effect.next_effect


@jitable
def can_autocast(game: GameState, data: MapData, slot: int, index: int) -> bool:
    """`index` is into the abilities of the unit's type."""
    unit, ability_id = game.units[slot], data.unit_types[game.unit_types[slot]].abilities[index]
    ability = data.abilities[ability_id]
    if ability.autocast_is_default == unit.toggled_autocasts >> index & 1 or unit.build_progress < 1:
        return False
    is_ready = check_caster(game, data, slot, ability_id) == action_results.SUCCESS
    return is_ready and is_unlocked(game.players[unit.owner], ability)
