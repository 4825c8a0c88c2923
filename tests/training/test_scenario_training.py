import json

import numpy as np
import pytest
import torch

import hbot
from hbot.envs.multi_agent.team_env import TeamEnv
from hbot.game import maps, scenario
from hbot.policies.team_policy import TeamPolicy
from hbot.rl.policy import to_tensors
from tests.helpers import assert_single_line_error
from tests.training.inline_workers import use_inline_workers


def test_training_improves_on_random_actions(cli, monkeypatch):
    use_inline_workers(monkeypatch)
    settings = (
        "--set num_evals=1 --set num_eval_episodes=32 --set micro.num_envs=32 --set micro.minibatches=4"
    )
    arguments = f"train 3m --workers 1 --out run {settings} --set micro.total_timesteps=8_000".split()
    assert "hbot evaluate 3m --weights run" in cli(*arguments).stdout
    result = json.loads(cli(*"evaluate 3m --weights run --games 50 --workers 1 --json".split()).stdout)
    assert result["win_rate"] == result["outcomes"].count("Victory") / 50
    assert result["mean"] > 3 * hbot.evaluate("3m", agent="random", games=50, workers=1).mean > 0
    assert_single_line_error(
        cli(*"train 3m --out run --resume --set ally_loss_penalty=0".split()), "already trained"
    )
    assert_single_line_error(cli(*"evaluate 3s5z --weights run".split()), "does not fit")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("train 3m --only controller", "--only does not apply"),
        ("train 3m --agent hdqn", "choose from team"),
        ("evaluate 8m", "hbot train 8m"),
        ("evaluate 3m --agent random --set a=1", "settings does not apply"),
    ],
)
def test_inapplicable_arguments(cli, arguments, expected):
    assert_single_line_error(cli(*arguments.split()), expected)


def test_healer_scores_each_ally_from_that_allys_features():
    game_map = maps.load_map("MMM2")
    layout = scenario.build_layout(game_map)
    policy, obs = TeamPolicy(layout), to_tensors(TeamEnv(game_map, 0, 1, np.random.default_rng(0)).observe())
    start, size = sum(layout.observation_sizes[:2]), scenario.RELATION_SIZE + layout.ally_status_size
    allies = obs["observations"][0, -1, start : start + 9 * size].view(9, size)
    logits = policy.compute_logits(obs)[-1, scenario.FIRST_TARGET :]
    allies[:] = allies.flip(0)
    flipped_logits = policy.compute_logits(obs)[-1, scenario.FIRST_TARGET :]
    torch.testing.assert_close(flipped_logits[:9], logits[:9].flip(0))
    assert len(logits[:9].unique()) == 9
    assert (logits[9:] < -1e8).all()
