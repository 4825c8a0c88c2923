"""The rules count events, and the score is their sum, weighted by the map's `[score]` table."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from hbot.game import ability_types, maps, unit_types
from hbot.game.observation import create_actions
from hbot.game.rules import PATHABLE
from hbot.sim import action_results, scheduling
from hbot.sim.simulator import Simulator
from hbot.sim.systems import unit_stats
from tests.helpers import HIGH_MINERALS, format_units_table, write_map

SCORE_TABLE = """created = { SupplyDepot = 7, SCV = 11 }
destroyed = { SCV = -13 }
collected_minerals = 2
near_minerals = -17
blocks_path = -19
builder_distance = -3"""
BUILD_MARINES = maps.load_map("BuildMarines")
PATH_BLOCKING_MAP = replace(
    BUILD_MARINES, points_per_rule=BUILD_MARINES.points_per_rule | {"blocks_path": -1}
)


def get_tags(simulator, unit_type):
    units = simulator.get_units(simulator.all_env_indices)[0]
    return units["tag"][units["unit_type"] == unit_type]


def apply_action(simulator, tag, ability, position=(np.nan, np.nan)):
    action = create_actions(1)
    action["unit"], action["ability"], action["x"], action["y"] = tag, ability, *position
    return simulator.apply_actions(action)[0]


def count_regions(simulator):
    game = simulator.states[0]
    cells = game["cells"][: game["height"] * game["width"]].reshape(game["height"], game["width"])
    return ndimage.label(cells & PATHABLE)[1]


@pytest.mark.parametrize("is_scored", [False, True])
def test_score_is_weighted_sum_of_event_counts(tmp_path, is_scored):
    depots = format_units_table("SupplyDepot", (38, 28), (42, 28), (40, 26))
    score_table = ("created = { Marine = 1 }", SCORE_TABLE if is_scored else "")
    game_map = maps.load_map(write_map(tmp_path, 2000, HIGH_MINERALS, score_table, extra=depots))
    simulator = Simulator([game_map], [0])
    workers = get_tags(simulator, unit_types.SCV)
    # One closes the ring of depots, one is in the mineral line, and one is only near it.
    for tag, position in zip(workers, [(40, 30), (27, 34), (30, 22)], strict=False):
        assert apply_action(simulator, tag, ability_types.BUILD_DEPOT, position) == action_results.SUCCESS
    apply_action(simulator, get_tags(simulator, unit_types.COMMAND_CENTER)[0], ability_types.TRAIN_SCV)
    game = simulator.states.view(np.recarray)[0]
    unit_stats.kill_unit(game, game.units["tag"].tolist().index(workers[-1]))
    scheduling.enable_ticking(game)
    rewards = simulator.advance(simulator.all_env_indices, 1000)

    player, type_names = game.players[1], game_map.tables.unit_type_names
    created, lost = (
        {type_names[index]: player[field][index] for index in player[field].nonzero()[0]}
        for field in ("created", "lost")
    )
    assert (created, lost) == ({"SupplyDepot": 3, "SCV": 1}, {"SCV": 1})
    assert player.collected_minerals == player.minerals - (5000 - 350) > 0
    assert 15 < game.builder_distance < 45
    # These two need searches, which run only on a map that scores them. The mineral line counts twice.
    assert (game.near_mineral_placements, game.path_blocking_placements) == ((3, 1) if is_scored else (0, 0))
    expected = 3 * 7 + 11 - 13 + 2 * player.collected_minerals - 3 * 17 - 19 - 3 * game.builder_distance
    assert simulator.scores[0] == rewards.sum() == expected * is_scored


@given(st.lists(st.tuples(st.integers(18, 23), st.integers(10, 18)), min_size=8, max_size=16))
def test_path_blocking_count_matches_connected_components(cells):
    simulator, expected = Simulator([PATH_BLOCKING_MAP], [0]), 0
    simulator.states["players"]["minerals"][:, 1] = 5000
    for tag, (column, row) in zip(get_tags(simulator, unit_types.SCV), cells, strict=False):
        region_count = count_regions(simulator)
        apply_action(simulator, tag, ability_types.BUILD_DEPOT, (2 * column, 2 * row))
        simulator.advance(simulator.all_env_indices, 400)
        expected += count_regions(simulator) > region_count
    assert simulator.states["path_blocking_placements"][0] == expected
