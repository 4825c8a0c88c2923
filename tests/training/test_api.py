"""`hbot.train`, and training with a user's policy, encoder and options."""

import json
import random
import shlex

import pytest
import torch

from hbot import HbotError, Hierarchy, Option, plugins
from hbot.agents import model_loading
from hbot.api import train
from hbot.encoders.encoder import Encoder
from hbot.game import maps
from hbot.policies.discrete_policy import Policy
from hbot.rl import serialization
from hbot.rl.weights import Weights
from tests.helpers import assert_single_line_error, run_python, write_map
from tests.training.inline_workers import use_inline_workers

USER_CLASSES = """
import numpy as np
import torch

import hbot


class Linear(hbot.Policy):
    def __init__(self, observation_space, action_space):
        super().__init__()
        self.actor = torch.nn.Linear(*observation_space.shape, action_space.n)
        self.critic = torch.nn.Linear(*observation_space.shape, 1)

    def compute_logits(self, obs):
        return self.actor(obs["features"])

    def predict_values(self, obs):
        return self.critic(obs["features"])[:, 0]


class Minerals(hbot.Encoder):
    def encode(self, obs):
        return {"minerals": obs.player_stats["minerals"] / 100}


class MineralsAndBias(Minerals):
    def encode(self, obs):
        return {"bias": np.ones(len(obs.batch))} | super().encode(obs)


class Idle(hbot.Option):
    def available(self, bot):
        return True

    async def step(self, bot):
        return True
"""
SMALL = {"total_timesteps": 16, "num_envs": 2, "num_steps": 8}
COMMON_SETTINGS = {"num_evals": 1, "num_eval_episodes": 1}
CONTROLLER_SETTINGS = COMMON_SETTINGS | {"controller": SMALL, "variants": False}
# By network: the bundled map to shorten, and the arguments that train only that network.
CASES = {
    "controller": ("BuildMarines", {"only": "controller", "settings": CONTROLLER_SETTINGS}),
    "Short": ("MoveToBeacon", {"settings": COMMON_SETTINGS | {"micro": SMALL}}),
}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    use_inline_workers(monkeypatch)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "user.py").write_text(USER_CLASSES)


def prepare_case(tmp_path, network):
    base, kwargs = CASES[network]
    return write_map(tmp_path, 160, base=base), kwargs, "controller" if network == "controller" else "micro"


def read_tensors(run, network):
    return serialization.deserialize(next(run.glob(f"{network}-*.pt")).read_bytes())


@pytest.mark.parametrize("network", CASES)
def test_user_classes_train_load_and_resume(tmp_path, network):
    game_map, kwargs, group = prepare_case(tmp_path, network)
    classes = {
        "policy": plugins.resolve_class("user.py", Policy, "policy"),
        "encoder": plugins.resolve_class("user.py:Minerals", Encoder, "encoder"),
    }
    run = train(game_map, **kwargs, **classes)
    assert (run, run.policy, run.encoder) == (tmp_path / "runs" / "Short", *classes.values())
    metadata = Weights(run).get_metadata(network)
    assert (metadata["policy"], metadata["encoder"], metadata["features"]) == (
        "Linear",
        "Minerals",
        ["minerals"],
    )
    assert "--policy user.py:Linear --encoder user.py:Minerals" in metadata["command"]
    Hierarchy.load(game_map, weights=str(run), **classes)
    with pytest.raises(HbotError, match="supply it with --policy"):
        Hierarchy.load(game_map, weights=str(run))

    resume_kwargs = {"output_directory": run, "resume": True, "settings": {f"{group}.total_timesteps": 32}}
    with pytest.raises(HbotError, match="supply it with --encoder"):
        train(game_map, policy=classes["policy"], **resume_kwargs)
    train(game_map, **resume_kwargs, **classes)
    assert (run / "metrics.csv").read_text().splitlines()[-1].startswith(f"{network},validation,32,")


@pytest.mark.parametrize("network", CASES)
def test_recorded_command_repeats_the_run_and_prints_a_working_play_command(tmp_path, cli, network):
    game_map, kwargs, _ = prepare_case(tmp_path, network)
    run = train(game_map, policy="user.py", encoder="user.py:Minerals", seed=3, **kwargs)
    metadata = Weights(run).get_metadata(network)
    result = cli(*shlex.split(metadata["command"])[1:], "--out", "again")
    assert Weights(tmp_path / "again").get_metadata(network)["sha256"] == metadata["sha256"]
    assert cli(*shlex.split(result.stdout.partition("hbot ")[2])).returncode == 0
    assert_single_line_error(cli("train", game_map, "--out", "again", "--resume"), "--policy")


@pytest.mark.parametrize("policy", [None, "user.py"])
@pytest.mark.parametrize("network", CASES)
def test_warm_start_gives_a_new_feature_zero_weight(tmp_path, network, policy):
    game_map, kwargs, group = prepare_case(tmp_path, network)
    first = train(game_map, policy=policy, encoder="user.py:Minerals", **kwargs)
    kwargs = kwargs | {"settings": kwargs["settings"] | {group: SMALL | {"total_timesteps": 0}}}
    second = train(game_map, weights=first, encoder="user.py:MineralsAndBias", **kwargs)
    assert Weights(second).get_metadata(network)["features"] == ["bias", "minerals"]
    before, after = read_tensors(first, network), read_tensors(second, network)
    resized_keys = [key for key in before if before[key].shape != after[key].shape and after[key].ndim == 2]
    assert resized_keys
    for key in resized_keys:
        assert not after[key][:, -2].any()
        assert torch.equal(after[key][:, -1], before[key][:, -1])
        assert torch.equal(after[key][:, :-2], before[key][:, :-1])


def test_bundled_option_is_a_warm_start_for_an_encoder_but_not_for_a_policy():
    kwargs = {"weights": model_loading.open_weights(maps.load_map("MoveToBeacon"), None).directory}
    kwargs["settings"] = COMMON_SETTINGS | {"micro.total_timesteps": 0}
    run = train("MoveToBeacon", encoder="user.py:Minerals", **kwargs)
    assert Weights(run).get_metadata("MoveToBeacon")["validation_score"] > 15
    with pytest.raises(HbotError, match="from_scratch=true"):
        train("MoveToBeacon", policy="user.py", **kwargs)


@pytest.mark.parametrize("policy", [None, "user.py"])
def test_new_option_is_fine_tuned_from_a_warm_start(tmp_path, policy):
    game_map, kwargs, _ = prepare_case(tmp_path, "controller")
    first = train(game_map, policy=policy, **kwargs)
    settings = COMMON_SETTINGS | {"fine_tuning": SMALL | {"learning_rate": 0}}
    options = {"Idle": "user.py:Idle"}
    second = train(game_map, weights=first, only="tuning", options=options, settings=settings)
    metadata = Weights(second).get_metadata("controller")
    assert (metadata["stage"], metadata["options"][-1]) == ("tuning", "Idle")
    key = "actor.weight" if policy else "actor.4.weight"
    assert torch.equal(read_tensors(second, "controller")[key][:-1], read_tensors(first, "controller")[key])
    Hierarchy.load(game_map, weights=second, options=options, policy=policy)


def test_option_object_trains_and_must_be_given_again_on_resume(tmp_path):
    game_map = write_map(tmp_path, 160)
    options = {"Idle": plugins.load_instance("user.py:Idle", Option)}
    settings = CONTROLLER_SETTINGS | {"options": SMALL, "fine_tuning": SMALL}
    run = train(game_map, options=options, settings=settings)
    with pytest.raises(HbotError, match="same options="):
        train(game_map, output_directory=run, resume=True)
    train(
        game_map,
        output_directory=run,
        resume=True,
        options=options,
        settings={"fine_tuning.total_timesteps": 32},
    )
    assert (run / "metrics.csv").read_text().splitlines()[-1].startswith("tuning,validation,32,")


def test_map_with_channels_trains_and_plays(tmp_path, cli):
    game_map = write_map(tmp_path, 400, extra='\n[channels]\narmy = ["BuildBarracks", "ExpandArmy"]\n')
    run = train(game_map, **CASES["controller"][1])
    assert any("channel" in name for name in Weights(run).get_metadata("controller")["features"])
    assert cli("play", game_map, "--weights", run).returncode == 0


def test_train_preserves_thread_count_and_global_generators():
    updates = []
    torch.set_num_threads(2)
    try:
        torch_state, python_state = torch.get_rng_state(), random.getstate()
        train("StochasticMDP", settings={"total_timesteps": 64}, on_progress=updates.append)
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(1)
    assert torch.equal(torch.get_rng_state(), torch_state)
    assert random.getstate() == python_state
    assert updates[-1][:3] == ("hdqn", 64, 64)


@pytest.mark.parametrize(
    ("kwargs", "expected"),
    [
        ({"seed": -1}, "seed must be an integer"),
        ({"workers": 1.5}, "workers must be an integer"),
        ({"backend": "real"}, "unknown backend"),
        ({"settings": ["lstm=true"]}, "settings must be a dict"),
        ({"settings": {"dqn": {"gamma": None}}}, "setting dqn.gamma takes"),
        ({"policy": "user.py"}, "--policy is for StarCraft maps"),
    ],
)
def test_invalid_argument_is_rejected(tmp_path, kwargs, expected):
    with pytest.raises(HbotError, match=expected):
        train("StochasticMDP", **kwargs)
    assert not (tmp_path / "runs").exists()


def test_script_without_main_guard_trains_its_own_classes(tmp_path):
    game_map, kwargs, _ = prepare_case(tmp_path, "controller")
    call = f"train({str(game_map)!r}, policy=Linear, encoder=Minerals, workers=1, **{kwargs!r})"
    (tmp_path / "script.py").write_text(
        f"{USER_CLASSES}\nfrom hbot.api import train\nprint('started')\n{call}\n"
    )
    result = run_python("script.py", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (0, "started\n"), result.stderr
    manifest = json.loads((tmp_path / "runs" / "Short" / "manifest.json").read_text())
    assert manifest["networks"]["controller"]["policy"] == "Linear"
