import numpy as np
import pytest

import hbot
from hbot.envs.melee_env import LeagueSettings, MeleeControllerEnv, OpponentPool
from hbot.game import maps
from hbot.melee import agents
from hbot.melee.controller_policy import MeleeControllerPolicy
from hbot.rl.weights import Weights
from tests.training.inline_workers import use_inline_workers

SHORT_STAGE = {"total_timesteps": 2, "num_envs": 1, "num_steps": 2, "epochs": 2, "minibatches": 1}
SHORT_GAMES = {"league.max_game_loops": 96, "macro": "scripted"}


def train_melee(directory, settings, **arguments):
    return hbot.train(
        "Melee", output_directory=directory, settings=settings, on_progress=lambda progress: None, **arguments
    )


def test_run_trains_another_race_and_resumes(tmp_path, monkeypatch):
    use_inline_workers(monkeypatch)
    settings = dict.fromkeys(("micro_imitation", "micro", "imitation", "controller"), SHORT_STAGE)
    run = train_melee(
        tmp_path / "run", settings | SHORT_GAMES | {"num_eval_fights": 1, "num_eval_episodes": 1}, race="Zerg"
    )
    train_melee(run, {"controller.total_timesteps": 4}, resume=True)
    assert Weights(run).get_metadata("controller")["decisions"] == 4
    assert agents.load_melee_agent("Zerg", weights=run).race == "Zerg"
    with pytest.raises(hbot.HbotError, match="holds no Terran agent"):
        agents.load_melee_agent("Terran", weights=run)


def test_hdqn_trains_and_loads(tmp_path):
    run = train_melee(tmp_path / "run", SHORT_GAMES | {"total_timesteps": 2, "num_envs": 1}, agent="hdqn")
    assert agents.load_melee_agent("Terran", "hdqn", run).name == "hdqn"


def test_shaped_rewards_of_a_game_sum_to_its_outcome_less_the_initial_potential():
    settings, agent = (
        LeagueSettings(max_game_loops=288, self_play_probability=1),
        agents.load_melee_agent("Terran", "scripted"),
    )
    env = MeleeControllerEnv(maps.load_map("Melee"), agent, settings, 1, False, 1, np.random.default_rng(0))
    env.attach_policy(MeleeControllerPolicy())
    assert env.observe()["potential"][0] != 0
    for _ in range(2):  # The second game is against a checkpoint.
        initial_potential = env.observe()["potential"][0]
        results = [env.step(np.zeros((1, 3), np.int64)) for _ in range(3)]
        assert [result.done[0] for result in results] == [False, False, True]
        assert sum(result.rewards[0, 0] for result in results) == pytest.approx(-initial_potential, abs=1e-5)


def test_pool_prefers_and_keeps_the_checkpoints_that_win():
    pool = OpponentPool(LeagueSettings(self_play_probability=1, pool_size=2), np.random.default_rng(0))
    for name, win_count in (("strong", 2), ("weak", 0)):
        pool.add_checkpoint(name)
        pool.checkpoints[-1].win_count = win_count
    assert 170 < sum(pool.sample_entry().opponent == "strong" for _ in range(200)) < 200
    pool.add_checkpoint("new")
    assert [entry.opponent for entry in pool.checkpoints] == ["strong", "new"]
