import json
import os
from collections import Counter

import pytest

import hbot
from hbot.agents import model_loading
from hbot.bot.standalone_bot import create_minimal_bot
from hbot.evaluation import api, shards
from hbot.evaluation.result import EvaluationResult
from hbot.game import maps
from hbot.rl import processes
from hbot.rl.weights import save_weights
from tests.helpers import ROOT, assert_single_line_error, run_python, write_map

requires_fork = pytest.mark.skipif(not processes.SUPPORTS_FORK, reason="a spawned worker takes seconds")
PLUGIN_SOURCE = """
import hbot
from sc2.ids.unit_typeid import UnitTypeId

class TrainOnce(hbot.Option):
    async def step(self, bot):
        print("noise")
        bot.townhalls[0].train(UnitTypeId.SCV)
        return True

class SelectOnce(hbot.Controller):
    has_selected = False

    def select_option(self, bot, available):
        if not self.has_selected:
            self.has_selected = True
            return "Train"
"""
SPAWNING_SCRIPT = (
    PLUGIN_SOURCE.replace('print("noise")', "wait_for_both_processes()")
    + """
import os, pathlib, time
from hbot.evaluation.api import evaluate
from hbot.rl import processes

def wait_for_both_processes():
    pathlib.Path(f"{os.getpid()}.pid").touch()
    deadline = time.monotonic() + 120
    while len(list(pathlib.Path().glob("*.pid"))) < 2:
        assert time.monotonic() < deadline
        time.sleep(0.05)

processes.SUPPORTS_FORK = False
print(evaluate("BuildSCV", games=2, workers=2, options={"Train": TrainOnce}, controller=SelectOnce()).scores)
"""
)


def parse_json(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    ("base_map", "game_loops", "agent"),
    [
        ("BuildMarines", 2400, "options"),
        ("BuildMarines", 2400, "hdqn"),
        ("BuildMarines", 2400, "scripted"),
        ("CollectMineralsAndGas", 800, "random"),
        ("DefeatRoaches", 800, "options"),
        ("DefeatZerglingsAndBanelings", 1600, "random"),
    ],
)
def test_game_i_equals_play_with_seed_plus_i(base_map, game_loops, agent, tmp_path):
    map_path = write_map(tmp_path, game_loops, base=base_map, name=base_map)
    result = api.evaluate(map_path, agent=agent, games=3, seed=7, workers=1)
    games = [hbot.play(hbot.HBot(map_path, agent=agent), map_path, seed=seed) for seed in (7, 8, 9)]
    assert result.scores == [game.score for game in games]
    assert result.outcomes == [game.outcome for game in games]
    assert result.rejected_actions == sum((Counter(game.rejected_actions) for game in games), Counter())


def test_state_machine_is_queried_at_every_wait_as_in_play():
    """On this seed, skipping the decisions that have no available option changes the score."""
    game = hbot.play(create_minimal_bot("BuildMarines", agent="hdqn"), "BuildMarines", seed=9)
    assert api.evaluate("BuildMarines", agent="hdqn", games=1, seed=9).scores == [game.score]


@requires_fork
def test_result_is_independent_of_batch_size_and_worker_count(monkeypatch):
    expected = api.evaluate("AssignSCV", games=7, workers=1)
    monkeypatch.setattr(api, "BATCH_SIZE", 2)
    finished_counts = []
    assert api.evaluate("AssignSCV", games=7, workers=3, on_progress=finished_counts.append) == expected
    assert finished_counts[-1] == 7 and len(set(expected.scores)) > 1
    assert expected.interval[0] < expected.mean < expected.interval[1]


@pytest.mark.parametrize("map_name", ["AssignSCV", "StochasticMDP"])
def test_json_equals_that_of_play_without_replays(map_name, cli, tmp_path):
    arguments = map_name, "--games", 3, "--seed", 4, "--json"
    evaluated = parse_json(cli("evaluate", *arguments, "--workers", 1))
    assert not any(tmp_path.iterdir())
    assert evaluated == parse_json(cli("play", *arguments)) | {"replays": []}


def test_summary_has_backend_label_and_interval(cli):
    stdout = cli("evaluate", "buildscv", "--games", 4).stdout
    assert "BuildSCV, options, 4 games, seeds 0 to 3" in stdout and "(simulator), 95% interval" in stdout
    assert "seed 0: score" in cli("evaluate", "BuildSCV", "--games", 1).stdout


@pytest.mark.parametrize("command", [("play",), ("evaluate", "--workers=1")])
def test_controller_selects_a_new_option_in_every_game(command, cli, tmp_path):
    (tmp_path / "plugin.py").write_text(PLUGIN_SOURCE)
    flags = "--option=Train=plugin.py", "--controller=plugin.py", "--games=2", "--json"
    assert parse_json(cli(*command, "BuildSCV", *flags))["scores"] == [1, 1]


def test_classes_of_an_unguarded_script_run_in_a_spawned_worker(tmp_path):
    (tmp_path / "script.py").write_text(SPAWNING_SCRIPT)
    result = run_python("script.py", cwd=tmp_path)
    assert (result.stdout, result.stderr) == ("[1, 1]\n", "")


@requires_fork
@pytest.mark.parametrize("exit_code", [0, 3])
def test_worker_exit_raises_instead_of_blocking(exit_code, monkeypatch):
    monkeypatch.setattr(shards.threading, "active_count", lambda: 1)
    parent_pid, (read_descriptor, write_descriptor) = os.getpid(), os.pipe()

    def play_shard(seeds):
        if os.getpid() != parent_pid:
            os.write(write_descriptor, b"x")
            os._exit(exit_code)
        os.read(read_descriptor, 1)  # Until the worker has taken the other shard.
        return EvaluationResult("map", "agent", "sim", [0])

    with pytest.raises(hbot.HbotError, match=f"exited with status {exit_code}"):
        shards.play_shards(play_shard, range(2), 1, 2)


@pytest.mark.parametrize(
    "arguments",
    [{"games": 0}, {"games": 2.5}, {"games": 10**9}, {"seed": -1}, {"seed": 2**32}, {"workers": 0}],
)
def test_invalid_integer_names_the_parameter(arguments):
    with pytest.raises(hbot.HbotError, match=f"{next(iter(arguments))} must be an integer from"):
        api.evaluate("BuildSCV", **arguments)


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        ("Nowhere", "unknown map 'Nowhere'"),
        ("BuildSCV --agent best", "unknown agent 'best'"),
        ("BuildSCV --weights nowhere", "no weights in nowhere"),
        ("BuildMarines --fsm x.py", "--agent hdqn"),
        ("StochasticMDP --policy x.py", "--policy is for StarCraft"),
        ("Montezuma --set gif=true", "writes no replays"),
    ],
)
def test_invalid_argument_prints_one_line(arguments, expected_text, cli):
    assert_single_line_error(cli("evaluate", *arguments.split()), expected_text)


def test_weights_of_a_user_policy_score_the_same_in_every_command(cli, tmp_path):
    policy_path, game_map = ROOT / "examples/extending/tanh_policy.py", maps.load_map("DefeatRoaches")
    user_classes = model_loading.UserClasses(policy_path)
    metadata = model_loading.get_option_metadata(game_map, game_map.option, False, user_classes)
    option = model_loading.create_learned_option(game_map, game_map.option, metadata, user_classes)
    (tmp_path / "run").mkdir()
    save_weights(tmp_path / "run", game_map.option.name, option.policy, metadata)
    write_map(tmp_path, 160, base="DefeatRoaches", name="DefeatRoaches")
    commands = (
        ("play", "DefeatRoaches.toml", "--weights=run"),
        ("evaluate", "DefeatRoaches.toml", "--weights=run"),
        ("match", "--map=DefeatRoaches.toml", "--agent=run", "--agent=random"),
    )
    for command in commands:
        assert_single_line_error(cli(*command), "TanhPolicy", "--policy FILE")
    played, evaluated, matched = (
        parse_json(cli(*command, "--policy", policy_path, "--games=2", "--json")) for command in commands
    )
    assert played["scores"] == evaluated["scores"] == matched["results"][0]["scores"]
    assert matched["results"][0]["failures"] == []
