import sys

import numpy as np
import pytest
import torch
from PIL import Image

from hbot.errors import HbotError
from hbot.experiments import montezuma
from hbot.experiments.montezuma import validation
from hbot.experiments.montezuma.networks import QNetwork
from hbot.experiments.montezuma.settings import DEFAULTS
from hbot.rl.weights import Weights
from hbot.training import checkpoint
from hbot.training.command_args import PlayRequest, TrainRequest
from hbot.training.trained_agent import TrainedAgent

SHORT_VALIDATION_OVERRIDES = ("num_evals=1", "num_eval_episodes=1", "game.max_episode_steps=60")
SHORT_RUN_OVERRIDES = (
    *SHORT_VALIDATION_OVERRIDES,
    "total_timesteps=96",
    "num_envs=2",
    "dqn.learning_starts=32",
    "dqn.batch_size=16",
    "dqn.replay_ratio=1",
    "dqn.buffer_size=2000",
)
SINGLE_STATE_SOURCE = """
import numpy as np
from hbot.agents.state_machine import State, StateMachine
from hbot.envs.montezuma.view import around

class SingleState(StateMachine):
    table = {{"only": State({row})}}
"""


def run_training(output_directory, *overrides, workers=1, **flags):
    request = TrainRequest(output_directory, "hbot train", overrides=overrides, workers=workers, **flags)
    montezuma.train(request, lambda progress: None)


def play_episodes(*overrides, **flags):
    return [
        result.score for result in montezuma.play(PlayRequest(overrides=("gif=false", *overrides), **flags))
    ]


def write_state_machine(directory, row):
    (directory / "single_state.py").write_text(SINGLE_STATE_SOURCE.format(row=row))
    return str(directory / "single_state.py")


@pytest.mark.usefixtures("emulator")
def test_bundled_hdqn_scores_beyond_first_room():
    assert np.median(play_episodes(games=3, seed=100)) > 1400


@pytest.mark.usefixtures("emulator")
def test_user_state_machine_directs_controller_and_gif_shows_mask(tmp_path):
    request = PlayRequest(fsm=write_state_machine(tmp_path, "'reach', around(77, 192)"), replays=tmp_path)
    first, second = (next(montezuma.play(request)).replay for _ in range(2))
    assert first != second
    with Image.open(first) as gif:
        assert 5 < gif.n_frames < 20  # The machine's only subgoal is at the bottom of the first ladder.
        red, green, blue = gif.convert("RGB").getpixel((80, 126))
    assert min(red, blue) > green + 50


@pytest.mark.usefixtures("emulator")
def test_controller_learns_single_subgoal(tmp_path):
    fsm = write_state_machine(tmp_path, "'reach', around(77, 192)")
    fast_overrides = (
        "num_envs=4",
        "dqn.learning_starts=300",
        "network.width=64",
        "game.noop_max=0",
        "critic.subgoal_timeout=30",
    )
    run_training(tmp_path, "total_timesteps=5000", *SHORT_VALIDATION_OVERRIDES, *fast_overrides, fsm=fsm)
    assert Weights(tmp_path).get_metadata("hdqn")["figures"]["success"]["only"] > 0.8


@pytest.mark.usefixtures("emulator")
def test_resume_keeps_user_state_machine(tmp_path):
    run_training(
        tmp_path / "run", *SHORT_RUN_OVERRIDES, fsm=write_state_machine(tmp_path, "'reach', around(77, 192)")
    )
    run_training(tmp_path / "run", "total_timesteps=200", resume=True)
    assert list(Weights(tmp_path / "run").get_metadata("hdqn")["figures"]["success"]) == ["only"]


@pytest.mark.parametrize(("agent", "config"), [("hdqn", "poster"), ("hdqn-cts", None), ("dqn-cts", None)])
@pytest.mark.usefixtures("emulator")
def test_q_learner_trains_resumes_and_plays(tmp_path, agent, config):
    run_training(tmp_path, *SHORT_RUN_OVERRIDES, agent=agent, config=config)
    before = checkpoint.load(tmp_path, "Montezuma")
    run_training(tmp_path, "total_timesteps=250", resume=True)
    after = checkpoint.load(tmp_path, "Montezuma")
    assert after["dqn"]["updates"] > before["dqn"]["updates"] > 0
    if config:
        assert after["network"]["features.encoder.convolutions.0.weight"].shape == (32, 5, 8, 8)
    else:
        assert after["density"]["totals"][0] > before["density"]["totals"][0] * 1.5
    assert play_episodes("game.max_episode_steps=5", weights=tmp_path) == [0]


@pytest.mark.usefixtures("emulator")
def test_run_keeps_weights_with_best_validation_score(tmp_path, monkeypatch):
    scores, validated_weights = iter([100, 400, 0, 400, 300]), []

    def play_game(network, *args):
        validated_weights.append(network.head.weight.detach().clone())
        return next(scores)

    monkeypatch.setattr(validation, "play_game", play_game)
    run_training(tmp_path, *SHORT_RUN_OVERRIDES, "num_evals=3", agent="dqn")
    run_training(tmp_path, "total_timesteps=128", "num_evals=1", resume=True)
    _, best, last, rescored, resumed_last = validated_weights
    trained = TrainedAgent("Montezuma", DEFAULTS, None, tmp_path)
    assert torch.equal(trained.load(QNetwork(trained.settings)).head.weight, best)
    assert torch.equal(rescored, best)
    assert not torch.equal(last, best)
    assert torch.equal(checkpoint.load(tmp_path, "Montezuma")["dqn"]["network"]["head.weight"], resumed_last)
    assert Weights(tmp_path).get_metadata("dqn")["figures"] == {"validation_score": 400, "best_steps": 64}


@pytest.mark.usefixtures("emulator")
def test_dqn_workers_share_background_and_density_models(tmp_path):
    with pytest.raises(HbotError, match="--workers 3 exceeds num_envs=2"):
        run_training(tmp_path, *SHORT_RUN_OVERRIDES, agent="dqn-cts", workers=3)
    run_training(tmp_path, *SHORT_RUN_OVERRIDES, agent="dqn-cts", workers=2)
    state = checkpoint.load(tmp_path, "Montezuma")
    assert state["density"]["totals"][0] > 90  # Of 96 frames: the workers count without a lock.
    assert state["network"]["features.background_model.room_count"] >= 1
    assert state["dqn"]["updates"] == 3


@pytest.mark.usefixtures("emulator")
def test_a3c_workers_share_background_and_density_models(tmp_path):
    run_training(
        tmp_path, "a3c.total_timesteps=64", "a3c.num_envs=2", *SHORT_VALIDATION_OVERRIDES, agent="a3c-cts"
    )
    state = checkpoint.load(tmp_path, "Montezuma")
    assert (state["density"]["totals"][0], state["network"]["features.background_model.room_count"]) == (
        64,
        1,
    )
    assert state["background"]["room_count"] == 1
    assert play_episodes("game.max_episode_steps=5", weights=tmp_path) == [0]


@pytest.mark.parametrize(
    ("row", "agent", "message"),
    [
        ("'fly', around(1, 1)", "hdqn", "unknown subgoal 'fly'; choose from reach, collect, leave"),
        ("'reach', lambda view: np.ones((90, 80))", "hdqn", r"return an array of shape \(210, 160\)"),
        ("'reach', around(1, 1)", "a3c-cts", "only hdqn and hdqn-cts have a state machine"),
    ],
)
@pytest.mark.usefixtures("emulator")
def test_invalid_state_machine_raises_before_creating_run(tmp_path, row, agent, message):
    with pytest.raises(HbotError, match=message):
        run_training(tmp_path / "run", agent=agent, fsm=write_state_machine(tmp_path, row))
    assert not (tmp_path / "run").exists()


def test_missing_emulator_error_names_package(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ale_py", None)
    for command in (
        play_episodes,
        lambda: run_training(tmp_path),
        lambda: run_training(tmp_path, agent="a3c"),
    ):
        with pytest.raises(HbotError, match="pip install ale-py"):
            command()
    assert not list(tmp_path.iterdir())
