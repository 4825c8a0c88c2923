"""Starting games."""

import math

import numpy as np

from hbot.game import spawns
from hbot.sim.jit import jitable, kernel
from hbot.sim.map_data import NO_VICTORY, MapData
from hbot.sim.scheduling import enable_ticking
from hbot.sim.state import NO_FAILURE, ROW_WORDS, GameState, Record
from hbot.sim.systems import spatial_index, spawning, visibility

LAYOUT_ATTEMPTS = 200  # Per game, before the map is reported as an error.
STRICT_LAYOUT_ATTEMPTS = 20  # Later attempts may violate a row's minimum distances.
NOT_SAMPLED = -1


@kernel
def reset_games(games: np.ndarray, maps: np.ndarray, env_indices: np.ndarray, seeds: np.ndarray) -> int:
    """Return the index of the first game in which no layout holds every unit, or `NO_FAILURE`."""
    for index in range(len(env_indices)):
        game = games[env_indices[index]]
        data, game.random_state = maps[game.data_index], np.uint64(seeds[index])
        for row in range(data.spawn_row_count):
            data.spawn_counts[row] = NOT_SAMPLED  # Sampled once, so that a retry cannot spawn fewer units.
        for attempt in range(LAYOUT_ATTEMPTS):
            clear_game(game, data)
            sample_layout(game, data, attempt < STRICT_LAYOUT_ATTEMPTS)
            if not game.failed_spawn_type:
                break
        if game.failed_spawn_type:
            return env_indices[index]
    return NO_FAILURE


@jitable
def clear_game(game: GameState, data: MapData) -> None:
    for slot in range(game.slot_limit):
        game.flags[slot], game.unit_types[slot], game.is_awake[slot] = 0, 0, False
    for word in range(len(game.townhall_bits)):
        game.townhall_bits[word] = 0
    game.width, game.height, game.has_fog, game.last_loop = (
        data.width,
        data.height,
        data.has_fog,
        data.time_limit,
    )
    game.now, game.last_progress_time, game.next_tick = 0.0, 0.0, math.inf
    game.home_x, game.home_y = (data.left + data.right) / 2, (data.bottom + data.top) / 2
    game.loop = game.winner = game.score = game.grid_version = game.spawn_count = game.has_home = 0
    game.slot_limit = game.resource_slot_limit = game.townhall_slot_limit = 0
    game.event_count = game.missile_count = game.effect_count = game.cached_path_count = 0
    game.failed_spawn_type = game.failed_spawn_table = 0
    game.needs_tick = game.has_pending_deaths = game.has_stale_power = game.has_stale_creep = 0
    game.near_mineral_placements = game.path_blocking_placements = game.builder_distance = 0
    for cell in range(data.width * data.height):
        game.cells[cell] = data.terrain_cells[cell]
    for row in range(data.height if data.has_fog else 0):
        for word in range(ROW_WORDS):
            for index in range(2):
                game.visible_cells[index, row, word] = game.explored_cells[index, row, word] = 0
    spatial_index.clear_index(game)
    minerals = spawning.sample_integer(game, data.initial_minerals[0], data.initial_minerals[1])
    for player in range(3):
        clear_player(game.players[player], minerals)
    if data.has_fog or data.victory != NO_VICTORY:
        enable_ticking(game)


@jitable
def clear_player(player: Record, minerals: int) -> None:
    player.minerals, player.supply_used, player.supply_provided = minerals, 0.0, 0.0
    player.vespene = player.collected_minerals = player.collected_vespene = 0
    player.spent_minerals = player.spent_vespene = player.structure_count = player.unit_count = 0
    player.is_supply_blocked = player.error_count = player.death_count = 0
    for index in range(len(player.ability_ready_times)):
        player.ability_ready_times[index] = 0.0
    for vital in range(len(player.total_healed)):
        player.total_damage_dealt[vital] = player.total_damage_taken[vital] = player.total_healed[vital] = 0.0
    for index in range(len(player.upgrades)):
        player.upgrades[index] = 0
    for index in range(len(player.created)):
        player.tech_counts[index] = player.created[index] = player.lost[index] = 0


@jitable
def sample_layout(game: GameState, data: MapData, is_strict: bool) -> None:
    orientation, anchor = spawning.sample_orientation(game), (game.home_x, game.home_y)
    for row in range(data.spawn_row_count):
        spawn, first_slot = data.spawns[row], game.slot_limit
        if spawn.when & spawns.AT_START:
            if data.spawn_counts[row] == NOT_SAMPLED:
                data.spawn_counts[row] = spawning.sample_count(game, spawn)
            anchor = spawning.spawn_row(
                game, data, spawn, data.spawn_counts[row], orientation, anchor, is_strict
            )
            if game.failed_spawn_type:
                game.failed_spawn_table = spawn.table_number
                return
            for slot in range(first_slot, game.slot_limit):
                data.spawn_rows[slot] = row
    for slot in range(game.slot_limit):
        spawning.issue_initial_orders(game, data, slot, data.spawns[data.spawn_rows[slot]])
    if game.has_fog:
        visibility.update_vision(game, data)
