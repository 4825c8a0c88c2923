"""Parsing and validating settings, and the `algorithm` setting."""

import dataclasses
from pathlib import Path

import pytest
import torch

from hbot.config import apply_overrides, iter_settings
from hbot.errors import HbotError
from hbot.experiments.mdp.agents import DEFAULTS as MDP_DEFAULTS
from hbot.experiments.montezuma.settings import DEFAULTS as MONTEZUMA_DEFAULTS
from hbot.rl.a3c_settings import A3CSettings
from hbot.rl.actor_critic import RolloutBatch, compute_loss
from hbot.rl.policy import Policy
from hbot.rl.weights import save_weights
from hbot.training.hdqn_training import HDQNSettings
from hbot.training.trained_agent import TrainedAgent
from hbot.training.training_settings import PRESETS, TrainingSettings

VERSION_1_SETTINGS = Path(__file__).parent / "samples" / "run-version-1" / "settings.toml"


def get_algorithms(settings):
    return [value for key, value in iter_settings(settings) if key.endswith("algorithm")]


def test_algorithm_is_inferred_from_update_count_in_defaults_and_version_1_settings(tmp_path):
    assert get_algorithms(TrainingSettings()) == ["a3c", "appo", "appo", "appo", "appo"]
    assert PRESETS["thesis"].controller.algorithm == "a3c"
    text = VERSION_1_SETTINGS.read_text().replace("options.epochs = 1", "options.epochs = 3")
    text = text.replace("flat.minibatches = 4", "flat.minibatches = 1").replace("trust = 0.2", "trust = 0.3")
    (tmp_path / "old.toml").write_text(text)
    settings = apply_overrides(TrainingSettings(), config=str(tmp_path / "old.toml"))
    assert get_algorithms(settings) == ["appo", "appo", "appo", "a3c", "appo"]


def test_algorithm_is_inferred_in_version_1_manifest(tmp_path):
    stored_settings = dataclasses.asdict(MONTEZUMA_DEFAULTS["a3c"])
    del stored_settings["a3c"]["algorithm"]
    stored_settings["a3c"]["minibatches"] = 1
    save_weights(tmp_path, "a3c", torch.nn.Linear(1, 1), {"task": "Montezuma", "settings": stored_settings})
    assert TrainedAgent("Montezuma", MONTEZUMA_DEFAULTS, None, tmp_path).settings.a3c.algorithm == "a3c"


@pytest.mark.parametrize("config", [None, str(VERSION_1_SETTINGS)])
def test_a3c_alone_selects_one_update_per_rollout(config):
    controller = apply_overrides(TrainingSettings(), ["controller.algorithm=A3C"], config).controller
    assert (controller.algorithm, controller.epochs, controller.minibatches) == ("a3c", 1, 1)


@pytest.mark.parametrize("override", ["epochs=2", "minibatches=2", "clip_range=0.1"])
@pytest.mark.parametrize("order", [1, -1])
def test_setting_that_contradicts_a3c_is_rejected(override, order):
    with pytest.raises(HbotError, match=f"controller.{override} contradicts algorithm=a3c"):
        apply_overrides(TrainingSettings(), ["controller.algorithm=a3c", f"controller.{override}"][::order])


@pytest.mark.parametrize(("algorithm", "expected_gradient"), [("a3c", -1), ("appo", 0)])
def test_only_appo_clips_the_probability_ratio(algorithm, expected_gradient):
    log_prob, zero = torch.tensor([-0.1], requires_grad=True), torch.zeros(1)

    class FixedPolicy(Policy):
        def evaluate_actions(self, observation, actions):
            return log_prob, zero, zero

    batch = RolloutBatch({}, zero, torch.tensor([-1.0]), torch.ones(1), zero)
    compute_loss(FixedPolicy(), batch, A3CSettings(algorithm=algorithm), 0).backward()
    assert log_prob.grad.item() == expected_gradient


@pytest.mark.parametrize("value", ["1e300", "-1e300", "1e39", "inf", "nan"])
def test_extreme_value_of_any_setting_is_rejected(value):
    for defaults in (
        TrainingSettings(),
        HDQNSettings(),
        *MDP_DEFAULTS.values(),
        *MONTEZUMA_DEFAULTS.values(),
    ):
        for key in (key for key, _ in iter_settings(defaults) if key != "termination"):
            with pytest.raises(HbotError, match=key.rpartition(".")[2].replace("kind", "network")):
                apply_overrides(defaults, [f"{key}={value}"])


@pytest.mark.parametrize("text", ["2000", "2e3", "2_000", "+2000.0"])
def test_integer_setting_accepts_any_integral_notation(text):
    actual = apply_overrides(A3CSettings(), [f"Total_Timesteps={text}"]).total_timesteps
    assert actual == 2000 and type(actual) is int


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("controller.num_envs = 2.5", "setting controller.num_envs must be an integer, not 2.5"),
        ("controller.gamma = 'high'", "setting controller.gamma takes a number, not 'high'"),
        ("Controller.Gamma = 2", "setting controller.gamma must be from 0 to 1, not 2"),
        ("controller.speed = 2", "unknown setting 'speed'; choose from"),
        ("controller = 2", "controller is a group of settings"),
        ("from_scratch = 'yes'", "unknown value for from_scratch 'yes'; choose from true, false"),
    ],
)
def test_invalid_setting_error_names_file_only_if_value_is_from_file(line, expected, tmp_path):
    (path := tmp_path / "settings.toml").write_text(line)
    with pytest.raises(HbotError) as error:
        apply_overrides(TrainingSettings(), config=str(path))
    assert str(error.value).startswith(f"{path}: {expected}")
    path.write_text("controller.gamma = 0.5")
    with pytest.raises(HbotError) as error:
        apply_overrides(TrainingSettings(), [line.replace("'", "")], str(path))
    assert str(error.value).startswith(expected)
