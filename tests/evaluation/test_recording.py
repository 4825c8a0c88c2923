"""`hbot evaluate --record`, replayed through the Gymnasium view that it was recorded in."""

import json

import gymnasium
import numpy as np
import pytest

import hbot.envs
from tests.helpers import assert_single_line_error, write_map

SCV_SCORE = ("Marine = 1", "SCV = 1")
RANDOM_CONTROLLER = {"controller": "random"}


@pytest.mark.parametrize(
    ("base", "arguments", "view"),
    [
        ("BuildMarines", {}, "options"),
        ("BuildMarines", {"options": {"BuildSCV": "scripted"}}, "options"),
        ("DefeatZerglingsAndBanelings", {}, "commands"),
        ("CollectMineralShards", {}, "commands"),
    ],
)
def test_recorded_actions_reproduce_the_trajectory(tmp_path, base, arguments, view):
    is_economy, directory = base == "BuildMarines", tmp_path / "games"
    path = write_map(tmp_path, 604 if is_economy else 124, *[SCV_SCORE] * is_economy, base=base, name=base)
    result = hbot.evaluate(path, games=2, seed=5, workers=1, record=directory, **arguments)
    manifest = json.loads((directory / "manifest.json").read_text())
    assert [manifest[key] for key in ("version", "is_complete", "view", "first_seed")] == [1, True, view, 5]
    env = gymnasium.make("hbot/BuildMarines-v0", map=path, view=view, options=arguments.get("options"))
    assert manifest["action_names"] == list(env.unwrapped.action_names)
    game, (obs, _) = dict(np.load(directory / "game-6.npz")), env.reset(seed=6)
    assert game["rewards"].sum() == result.scores[1] != 0
    for step, action in enumerate(game["actions"]):
        for key, array in obs.items() if view == "commands" else [(None, obs)]:
            assert np.allclose(game[f"observations.{key}" if key else "observations"][step], array, atol=1e-5)
        assert np.array_equal(game["action_masks"][step], env.unwrapped.action_masks())
        obs, reward, terminated, _, info = env.step(action)
        assert (reward, info.get("duration", 1)) == (game["rewards"][step], game["durations"][step])
    assert terminated


def test_recorded_economy_commands_build_the_same_structures(tmp_path):
    path = write_map(tmp_path, 320, ("minerals = 50", "minerals = 300"))
    hbot.evaluate(
        path, games=1, record=tmp_path / "games", record_view="commands", settings=RANDOM_CONTROLLER
    )
    game, env = (
        dict(np.load(tmp_path / "games" / "game-0.npz")),
        gymnasium.make("hbot/BuildMarines-v0", map=path),
    )
    assert len(game["actions"]) == 40
    assert game["action_masks"][np.arange(40), game["actions"][:, 0]].all()
    env.reset(seed=0)
    for action in game["actions"][:-1]:
        obs, *_ = env.step(action)
    structures = game["observations.planes"][-1, 5] > 0
    assert structures.sum() > 1
    assert np.array_equal(obs["planes"][5] > 0, structures)


def test_invalid_recordings_write_nothing(cli, tmp_path):
    (tmp_path / "used").mkdir()
    (tmp_path / "used" / "notes.txt").touch()
    for args, message in [
        (("MoveToBeacon", "--record", "used"), "not empty"),
        (("MoveToBeacon", "--record-view", "options"), "without --record"),
        (("MoveToBeacon", "--agent", "scripted", "--record", "new"), "python-sc2 code"),
        (("BuildMarines", "--agent", "random", "--record", "new", "--record-view", "options"), "no options"),
        (("StochasticMDP", "--record", "new"), "--record"),
    ]:
        assert_single_line_error(cli("evaluate", *args), message)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["notes.txt", "used"]
