"""One game loop of a game that ticks: missiles, effects, awake units, deaths and the end of the game."""

from hbot.game.tables import flags, records
from hbot.sim.jit import jitable
from hbot.sim.map_data import NO_VICTORY, STRUCTURE_VICTORY, MapData
from hbot.sim.primitives import get_distance, sample_uniform
from hbot.sim.state import INSIDE, NO_UNIT, TIE, UPDATE_PERIOD, GameState
from hbot.sim.systems import (
    casting,
    construction,
    effects,
    orders,
    path_following,
    periodic_update,
    spatial_index,
    spawning,
    transport,
    unit_control,
    unit_lifecycle,
    unit_stats,
    weapons,
)

STALEMATE_LOOPS = 5760  # Without harvesting, production, construction or the loss of a structure.


@jitable
def run_tick(game: GameState, data: MapData) -> None:
    if game.now >= game.next_update:
        game.next_update = (game.now // UPDATE_PERIOD + 1) * UPDATE_PERIOD
        periodic_update.update_periodically(game, data)
    weapons.resolve_missiles(game, data)
    if game.effect_count:
        effects.resolve_effects(game, data)
    # The direction is random, so that neither player's units always move first.
    first, step = (0, 1) if sample_uniform(game) < 0.5 else (game.slot_limit - 1, -1)
    for index in range(game.slot_limit if has_awake_units(game) else 0):
        slot = first + step * index
        if game.is_awake[slot]:
            if game.units[slot].owner:
                unit_control.update_unit(game, data, slot)
            else:
                collect_pickup(game, data, slot)
    if game.has_pending_deaths:
        remove_dead_units(game, data)
    if data.victory != NO_VICTORY:
        check_victory(game, data)


@jitable
def has_awake_units(game: GameState) -> bool:
    bits = 0
    for slot in range((game.slot_limit + 63) & -64):  # Whole vectors, and no early exit, so it is vectorized.
        bits |= game.is_awake[slot]
    return bits != 0


@jitable
def collect_pickup(game: GameState, data: MapData, slot: int) -> None:
    pickup, radius = game.units[slot], data.unit_types[game.unit_types[slot]].pickup_radius
    margin = 1.5  # A walker's position in the index is up to one update period old.
    for index in range(spatial_index.find_units(game, data, 0, 1 << 1, pickup.x, pickup.y, radius + margin)):
        other = data.neighbors[0, index]
        x, y = path_following.get_position(game, data, other)
        if (
            radius
            and not game.flags[other] & flags.STRUCTURE
            and get_distance(x, y, pickup.x, pickup.y) <= radius
        ):
            unit_stats.kill_unit(game, slot)


@jitable
def is_objective(game: GameState, data: MapData, slot: int) -> bool:
    return game.units[slot].owner == 2 or data.unit_types[game.unit_types[slot]].pickup_radius > 0


@jitable
def remove_dead_units(game: GameState, data: MapData) -> None:
    """All dead units are removed together, so that two last enemies bring one wave."""
    has_objective_died = False
    while game.has_pending_deaths:  # A death may cause others.
        game.has_pending_deaths = 0
        for slot in range(game.slot_limit):
            if game.flags[slot] and unit_stats.is_dead(game, game.units[slot]):
                has_objective_died |= is_objective(game, data, slot)
                remove_dead_unit(game, data, slot)
    if not data.end_when_none_left and not has_objective_died:
        return
    objective_count = required_count = 0
    for slot in range(game.slot_limit):
        if game.flags[slot]:
            objective_count += is_objective(game, data, slot)
            required_count += game.unit_types[slot] == data.end_when_none_left
    if data.end_when_none_left and not required_count:
        game.loop = game.last_loop = int(game.now)
    elif has_objective_died and not objective_count:
        spawning.spawn_wave(game, data)


@jitable
def remove_dead_unit(game: GameState, data: MapData, slot: int) -> None:
    unit, unit_type = game.units[slot], game.unit_types[slot]
    if orders.is_morphing(data, unit):
        unit.orders[0].is_paid = False  # The cost of an egg or a cocoon is lost. A queue is refunded.
    if game.now < unit.expiry_time:
        game.players[unit.owner].lost[unit_type] += 1
    if game.flags[slot] & flags.STRUCTURE:
        game.last_progress_time = game.now
        construction.detach_add_on(game, data, slot)
        if not game.flags[slot] & flags.FLYING:
            transport.unload_units(game, data, slot)
    if unit.build_progress >= 1 and not game.flags[slot] & INSIDE:
        x, y = path_following.get_position(game, data, slot)
        effect = data.unit_types[unit_type].death_effect
        target = unit.parent_slot if data.effects[effect].recipient == records.PARENT else NO_UNIT
        weapons.detonate_unit(game, data, slot)
        if effect:
            casting.queue_effects(game, data, effect, unit.owner, NO_UNIT, target, (x, y), 0.0)
    unit_lifecycle.remove_unit(game, data, slot)


@jitable
def check_victory(game: GameState, data: MapData) -> None:
    by_structures, survivors = data.victory == STRUCTURE_VICTORY, 0
    for player_id in range(1, 3):
        player = game.players[player_id]
        survivors += player_id * ((player.structure_count if by_structures else player.unit_count) > 0)
    is_stalemate = by_structures and game.now - game.last_progress_time >= STALEMATE_LOOPS
    if survivors != TIE or is_stalemate or game.now >= game.last_loop:
        game.winner = survivors or TIE
        game.loop = game.last_loop = int(game.now)
