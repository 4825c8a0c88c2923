import json

import pytest

import hbot
from hbot.game import maps

SETTINGS = {
    "option_samples": 8,
    "options.total_timesteps": 512,
    "num_eval_episodes": 1,
    "num_evals": 1,
    **{
        f"{stage}.{key}": 16
        for stage in ("imitation", "controller")
        for key in ("total_timesteps", "num_steps")
    },
    **{f"{stage}.num_envs": 1 for stage in ("imitation", "controller")},
}


def test_a_run_gives_weights_for_its_race_only(tmp_path):
    map_path = tmp_path / "Short.toml"
    map_path.write_text(maps.find_map("Macro").read_text().replace("26880", "1600"))
    run = hbot.train(
        map_path, race="protoss", output_directory=tmp_path / "run", settings=SETTINGS, workers=1
    )
    networks = json.loads((run / "manifest.json").read_text())["networks"]
    assert {name: entry["race"] for name, entry in networks.items()} == {
        "options": "Protoss",
        "controller": "Protoss",
    }
    result = hbot.evaluate(map_path, race="Protoss", weights=run, goal=hbot.Goal(), games=1)
    assert (result.scores, result.outcomes) == ([71], ["Victory"])
    with pytest.raises(hbot.HbotError, match="holds no Zerg macro"):
        hbot.evaluate(map_path, race="Zerg", weights=run)
    with pytest.raises(hbot.HbotError, match="--race cannot change on --resume"):
        hbot.train(map_path, race="Zerg", output_directory=run, resume=True)


def test_race_is_rejected_where_the_units_are_fixed(cli):
    for command in ("train", "evaluate"):
        assert "race does not apply to BuildMarines" in cli(command, "BuildMarines", "--race", "Zerg").stderr


def test_training_list_of_the_map_is_read(tmp_path):
    map_path = tmp_path / "Listed.toml"
    map_path.write_text(maps.find_map("Macro").read_text() + 'training = ["option_samples=0"]\n')
    with pytest.raises(hbot.HbotError, match="training: setting option_samples must be from 1"):
        hbot.train(map_path, output_directory=tmp_path / "run")


def test_goal_of_another_type_is_rejected():
    with pytest.raises(hbot.HbotError, match=r"goal must be an hbot\.Goal"):
        hbot.evaluate("Macro", goal={"workers": 20})
