"""Runs that hbot 0.1.0 wrote, in format version 1."""

import dataclasses
import json
import shutil
import tomllib

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import hbot
from hbot import api, migrations
from hbot.agents import model_loading
from hbot.config import apply_overrides, iter_settings
from hbot.experiments.mdp.agents import DEFAULTS as MDP_DEFAULTS
from hbot.experiments.montezuma.settings import DEFAULTS as MONTEZUMA_DEFAULTS
from hbot.game import maps
from hbot.rl import serialization
from hbot.rl.weights import Weights, save_weights
from hbot.training import checkpoint, metrics
from hbot.training.hdqn_training import HDQNSettings
from hbot.training.training_settings import TrainingSettings
from tests.helpers import ROOT, write_map
from tests.training.inline_workers import use_inline_workers

SAMPLES = ROOT / "tests" / "samples"
ALL_DEFAULTS = [TrainingSettings(), HDQNSettings(), *MDP_DEFAULTS.values(), *MONTEZUMA_DEFAULTS.values()]


@pytest.fixture
def copy_run(tmp_path, monkeypatch):
    use_inline_workers(monkeypatch)
    return lambda name: shutil.copytree(SAMPLES / f"run-version-1-{name}", tmp_path / name)


def read_config_text(tmp_path, text, *overrides):
    (tmp_path / "config.toml").write_text(text)
    return apply_overrides(TrainingSettings(), overrides, str(tmp_path / "config.toml"))


@given(st.sampled_from(sorted({key for settings in ALL_DEFAULTS for key, _ in iter_settings(settings)})))
def test_migration_leaves_current_keys_unchanged(key):
    assert migrations.migrate_settings({key: 1}, "file") == {key: 1}


@pytest.mark.parametrize(
    "text",
    [
        "squad.rate = 0.5",
        "Version = 1\n[SQUAD]\nRate = 0.5",
        "micro.learning_rate = 0.5",
        "version = 2\nmicro.learning_rate = 0.5",
    ],
)
def test_config_is_read_by_its_version(tmp_path, text):
    assert read_config_text(tmp_path, text).micro.learning_rate == 0.5


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("version = 2\nmicro.rate = 0.5", "unknown setting 'rate'"),
        ("version = 3", "newer hbot"),
        ("version = true", "version must be a positive integer"),
        ("squad.rate = 0.5\nmicro.learning_rate = 0.1", "micro.learning_rate twice"),
    ],
)
def test_invalid_config_is_rejected(tmp_path, text, expected):
    with pytest.raises(hbot.HbotError, match=expected):
        read_config_text(tmp_path, text)


def test_version_1_settings_imply_their_algorithm(tmp_path):
    text = (SAMPLES / "run-version-1-interrupted" / "settings.toml").read_text()
    settings = read_config_text(tmp_path, text, "flat.minibatches=1", "options.epochs=2")
    groups = settings.controller, settings.flat, settings.options
    assert [group.algorithm for group in groups] == ["appo", "a3c", "appo"]
    assert (settings.from_scratch, settings.controller.total_timesteps) == (True, 200_000)


def test_training_list_of_version_1_map_has_old_keys(tmp_path, monkeypatch):
    use_inline_workers(monkeypatch)
    training = 'version = 2\ntraining = ["options.decisions=8", "options.games=1", "validation_games=1"]'
    game_map = write_map(tmp_path, 160, ("version = 2", training), base="BuildSCV")
    run = api.train(game_map, output_directory=tmp_path / "run")
    table = tomllib.loads((run / "settings.toml").read_text())
    assert (table["version"], table["options"]["total_timesteps"], table["num_eval_episodes"]) == (2, 8, 1)


def test_adding_a_network_keeps_version_1_networks_loadable(copy_run):
    run = copy_run("interrupted")
    save_weights(run, "other", torch.nn.ModuleDict({"users": torch.nn.Linear(1, 1)}), {})
    assert json.loads((run / "manifest.json").read_text())["version"] == 2
    Weights(run).load("other", torch.nn.ModuleDict({"users": torch.nn.Linear(1, 1)}))
    hbot.Hierarchy.load("BuildMarines", weights=run)


def test_newer_manifest_is_rejected(copy_run):
    path = copy_run("mdp") / "manifest.json"
    path.write_text(path.read_text().replace('"version": 1', '"version": 3'))
    with pytest.raises(hbot.HbotError, match="newer hbot"):
        Weights(path.parent)


def test_parameter_order_matches_version_1_optimizer_state(copy_run):
    """The checkpoint stores the parameters as one vector."""
    run = copy_run("interrupted")
    stored = serialization.deserialize(next(run.glob("controller-*.pt")).read_bytes())
    policy = model_loading.load_controller(Weights(run), maps.load_map("BuildMarines")).policy
    assert list(dict(policy.named_parameters())) == list(migrations.migrate_state_dict(stored))


def test_interrupted_run_resumes_with_its_optimizer_state(copy_run, monkeypatch):
    run, saved_states = copy_run("interrupted"), []
    update_count, step_count = checkpoint.load(run, None)["learner:controller"]["counts"].tolist()

    def save(directory, task, state, save=checkpoint.save):
        saved_states.append(state.get("learner:controller"))
        save(directory, task, state)

    monkeypatch.setattr(checkpoint, "save", save)
    settings = {"controller.total_timesteps": step_count + 1, "variants": False}
    api.train("BuildMarines", output_directory=run, resume=True, settings=settings)
    assert saved_states[-2]["counts"].tolist() == [update_count + 32, step_count + 512]
    assert metrics.load(run)[-1].decisions == step_count + 512
    hbot.Hierarchy.load("BuildMarines", weights=run)


@pytest.mark.parametrize(
    ("name", "task", "defaults"),
    [("hdqn", "BuildMarines", HDQNSettings()), ("mdp", "StochasticMDP", MDP_DEFAULTS["hdqn"])],
)
def test_dqn_run_resumes_and_reports(copy_run, cli, name, task, defaults):
    run = copy_run(name)
    expected = apply_overrides(defaults, ["total_timesteps=2100"], str(run / "settings.toml"))
    api.train(task, output_directory=run, resume=True, settings={"total_timesteps": 2100})
    metadata = Weights(run).get_metadata("hdqn")
    assert (metadata["steps"], metadata["settings"]) == (2112, dataclasses.asdict(expected))
    assert str(run) in cli("report", run).stdout
