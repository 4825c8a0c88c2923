"""The kernels that step options, with the executor and torch as their reference."""

import numpy as np
import pytest

import hbot
from hbot.agents.termination import create_termination
from hbot.envs.compiled_options import CompiledOptions
from hbot.envs.option_vector_env import OptionVectorEnv
from hbot.game import maps
from hbot.rl.sampling import sample_valid_action


@pytest.mark.parametrize(
    ("map_name", "termination", "decision_count"),
    [("VariedBases", "order", 120), ("CollectMineralsAndGas", "timeout10", 60)],
)
def test_kernels_match_the_executor(map_name, termination, decision_count, monkeypatch):
    game_map, options = maps.load_map(map_name), hbot.Hierarchy.load(map_name).components.options
    arguments = [game_map], range(4), options, np.random.default_rng(0), create_termination(termination)
    compiled = OptionVectorEnv(*arguments)
    monkeypatch.setattr(compiled.executor, "step_options", None)
    monkeypatch.setattr(CompiledOptions, "create", lambda *_: None)
    reference, rng, selected_actions = OptionVectorEnv(*arguments), np.random.default_rng(1), set()
    for _ in range(decision_count):
        mask = reference.get_action_mask()
        assert np.array_equal(compiled.get_action_mask(), mask)
        # Preferring the last options lets the expensive ones start.
        actions = np.where(rng.random(4) < 0.6, 0, sample_valid_action(mask, rng.random(4) ** 0.3))
        selected_actions |= set(actions.tolist())
        results = []
        for env in (compiled, reference):
            env.run_options(actions, max_waits=3)
            rewards, step_counts = env.pop_rewards()
            units = env.simulator.get_units(env.simulator.all_env_indices)
            results.append([array.tolist() for array in (rewards, step_counts, units, env.executor.channels)])
        assert results[0] == results[1]
    assert len(selected_actions) > 3
