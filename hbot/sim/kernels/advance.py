"""Advancing games, and scoring them. The systems only count events; the map's weights apply here."""

import numpy as np

from hbot.game.observation import GAME_STEP
from hbot.sim import event_loop, prefetch
from hbot.sim.jit import jitable, kernel
from hbot.sim.map_data import MapData
from hbot.sim.state import NO_FAILURE, GameState


@kernel
def advance_games(
    games: np.ndarray, maps: np.ndarray, env_indices: np.ndarray, loop_counts: np.ndarray, rewards: np.ndarray
) -> int:
    """Fill `rewards` [steps, games]. Return the index of a game with a failed spawn, or `NO_FAILURE`."""
    for index in range(len(env_indices)):
        prefetch.prefetch_for_advance(games, env_indices, index, loop_counts)
        game = games[env_indices[index]]
        data = maps[game.data_index]
        for elapsed in range(0, loop_counts[index], GAME_STEP):
            event_loop.advance_game(game, data, min(GAME_STEP, loop_counts[index] - elapsed))
            score = compute_score(game, data)
            rewards[elapsed // GAME_STEP, index], game.score = score - game.score, score
            if game.failed_spawn_type:
                return env_indices[index]
    return NO_FAILURE


@jitable
def compute_score(game: GameState, data: MapData) -> int:
    """Player 1's score. A destroyed unit counts whoever owned it."""
    player = game.players[1]
    score = (
        data.mineral_points * player.collected_minerals
        + data.vespene_points * player.collected_vespene
        + data.near_mineral_points * game.near_mineral_placements
        + data.path_blocking_points * game.path_blocking_placements
        + data.builder_distance_points * game.builder_distance
    )
    for index in range(data.score_term_count):
        term = data.score_terms[index]
        score += term.created_points * player.created[term.unit_type]
        for owner in range(3 if term.destroyed_points else 0):
            score += term.destroyed_points * game.players[owner].lost[term.unit_type]
    return score
