"""The batched simulator: deterministic, independent of its batch, and consistent under any actions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hbot.agents.options import RandomOption
from hbot.encoders.observation_batch import ObservationBatch
from hbot.envs.agent_simulator import AgentSimulator
from hbot.game import ability_types, maps, unit_types
from hbot.game.observation import create_actions
from hbot.sim import action_results
from hbot.sim.simulator import Simulator

BUILD_MARINES, VARIED_BASES = maps.load_map("BuildMarines"), maps.load_map("VariedBases")


def get_observation(simulator, env_index=0):
    return simulator.get_units(np.array([env_index])).tolist(), simulator.player_stats[env_index].tolist()


def get_counters(simulator):
    players = simulator.states["players"][0]
    names = ("created", "lost", "collected_minerals", "collected_vespene", "tech_counts", "upgrades")
    return [players[name].tolist() for name in names]


@given(st.integers(0, 2**40), st.lists(st.integers(1, 300), min_size=1, max_size=8))
def test_game_is_independent_of_batch_and_step_size(seed, step_sizes):
    single, batched = Simulator([VARIED_BASES], [seed]), Simulator([BUILD_MARINES, VARIED_BASES], [1, seed])
    single.advance(single.all_env_indices, sum(step_sizes))
    for loops in step_sizes:
        batched.advance(batched.all_env_indices, loops)
    assert get_observation(single) == get_observation(batched, 1)


def test_reset_clears_previous_game():
    reused, fresh = Simulator([VARIED_BASES], [3]), Simulator([VARIED_BASES], [5])
    reused.advance(reused.all_env_indices, 14_400)
    reused.reset(reused.all_env_indices, [5])
    for simulator in reused, fresh:
        simulator.advance(simulator.all_env_indices, 3000)
    assert get_observation(reused) == get_observation(fresh)
    assert get_counters(reused) == get_counters(fresh)
    assert get_observation(reused) != get_observation(Simulator([VARIED_BASES], [6]))


@pytest.mark.parametrize(
    "game_map",
    [BUILD_MARINES, VARIED_BASES, maps.load_map("CollectMineralsAndGas")],
    ids=lambda game_map: game_map.name,
)
def test_masked_actions_are_never_rejected(game_map):
    simulator, rng = AgentSimulator([game_map] * 8, range(8)), np.random.default_rng(0)
    option, issued_abilities = RandomOption(game_map.flat_option), set()
    simulator.states["players"]["minerals"][:, 1] = 6000
    for _ in range(300):
        actions = option.select_actions(ObservationBatch(simulator, simulator.all_env_indices), {}, rng)
        assert (simulator.apply_actions(actions) == action_results.SUCCESS).all()
        issued_abilities |= set(actions["ability"].tolist())
        simulator.advance(simulator.all_env_indices, 40)
    assert issued_abilities >= {spec.orders[0].ability for spec in game_map.options}


ACTIONS = st.tuples(
    st.sampled_from([*ability_types.ABILITY_DATA, -1, 9999]),
    st.integers(0, 40),
    st.one_of(st.none(), st.integers(0, 40), st.tuples(st.floats(-5, 90), st.floats(-5, 90))),
    st.booleans(),
    st.integers(0, 400),
)


@given(st.integers(0, 1000), st.lists(ACTIONS, max_size=60))
def test_random_actions_preserve_mineral_and_supply_invariants(seed, actions):
    simulator = Simulator([VARIED_BASES], [seed])
    player, row = simulator.states[0]["players"][1], create_actions(1)
    player["minerals"] = 3000
    for ability, unit, target, queue, loops in actions:
        tags = simulator.get_units(simulator.all_env_indices)[0]["tag"]
        row["ability"], row["unit"], row["queue"] = ability, tags[-1 - unit % len(tags)], queue
        row["target"] = tags[target % len(tags)] if isinstance(target, int) else 0
        row["x"], row["y"] = target if isinstance(target, tuple) else (np.nan, np.nan)
        simulator.apply_actions(row)
        simulator.advance(simulator.all_env_indices, loops)
    table = simulator.get_units(simulator.all_env_indices)[0]
    assert 0 <= player["minerals"] <= 3000 + player["collected_minerals"]
    assert (
        player["supply_provided"]
        == unit_types.FOOD_PROVIDED[table["unit_type"]][table["build_progress"] == 1].sum()
    )
    assert (
        0
        <= player["supply_used"] - unit_types.FOOD_REQUIRED[table["unit_type"]].sum()
        <= (table["order_count"] > 0).sum()
    )
    assert ((table["x"] > 0) & (table["x"] < 80) & (table["y"] > 0) & (table["y"] < 80)).all()


def test_rejected_actions_are_counted_per_game_until_reset():
    simulator, actions = Simulator([BUILD_MARINES] * 2, [0, 1]), create_actions(4)
    units = simulator.get_units(simulator.all_env_indices)[1]
    [actions["unit"]] = units["tag"][units["unit_type"] == unit_types.COMMAND_CENTER]
    actions["env_index"], actions["ability"] = 1, [*[ability_types.TRAIN_SCV] * 3, 9999]
    simulator.apply_actions(actions)  # The 50 initial minerals pay for one SCV.
    assert simulator.get_rejected_action_counts() == [{}, {"TrainSCV": 2, "9999": 1}]
    simulator.reset(np.array([1]), [1])
    assert simulator.get_rejected_action_counts() == [{}, {}]
