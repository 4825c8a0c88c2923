"""An argument of `Hierarchy.load` is applied or rejected."""

import pytest

import hbot
from hbot.game import maps
from hbot.rl.weights import get_bundled_weights_directory
from tests.helpers import HIGH_MINERALS, write_map

ALL_OVERRIDDEN = dict.fromkeys(maps.load_map("BuildMarines").option_names, "scripted")
WEIGHTS = get_bundled_weights_directory("BuildMarines", "options")
HDQN_WEIGHTS = get_bundled_weights_directory("BuildMarines", "hdqn")


class WaitMachine(hbot.StateMachine):
    table = {"wait": hbot.StateMachine.State("Wait", lambda base: base.buildable)}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"settings": {"plan.workers": 14}}, r"plan\.\* has no effect"),
        ({"settings": {"Plan.workers": 25}}, r"plan\.\* has no effect"),
        ({"agent": "hdqn", "settings": {"plan.workers": 25}}, r"plan\.\* has no effect"),
        ({"agent": "random", "settings": {"plan.workers": 25}}, "no hierarchy"),
        ({"agent": "scripted", "settings": {"controller": "random", "plan.workers": 14}}, "plan"),
        ({"map": "CollectMineralsAndGas", "agent": "scripted", "settings": {"plan.workers": 14}}, "plan"),
        ({"map": "BuildSCV", "agent": "scripted", "settings": {"plan.workers": 14}}, "plan"),
        ({"map": "DefeatRoaches", "settings": {"controller": "random"}}, "controller=random has no"),
        ({"map": "DefeatRoaches", "settings": {"termination": "timeout10"}}, "termination=timeout10 has no"),
        ({"agent": "scripted", "settings": {"termination": "timeout10"}}, "every option is scripted"),
        ({"options": ALL_OVERRIDDEN, "settings": {"options": "random"}}, "options=random has no"),
        ({"options": ALL_OVERRIDDEN, "weights": WEIGHTS, "settings": {"controller": "scripted"}}, "weights"),
        ({"map": "BuildSCV", "options": {"BuildSCV": "scripted"}, "weights": WEIGHTS}, "weights"),
        ({"map": "BuildSCV", "weights": WEIGHTS, "settings": {"options": "random"}}, "weights"),
        ({"agent": "hdqn", "options": ALL_OVERRIDDEN, "weights": HDQN_WEIGHTS}, "weights has no"),
        ({"agent": "hdqn", "fsm": WaitMachine, "options": {"BuildSCV": "scripted"}}, "never selects"),
        ({"options": {"BuildSCV": "scripted", "buildscv": "scripted"}}, "twice"),
    ],
)
def test_argument_without_effect_is_rejected(arguments, message):
    with pytest.raises(hbot.HbotError, match=message):
        hbot.Hierarchy.load(**arguments)


def test_arguments_beside_a_loaded_hierarchy_are_rejected():
    with pytest.raises(hbot.HbotError, match="agent has no effect"):
        hbot.HBot(hbot.Hierarchy.load(), agent="random")


def test_plan_applies_to_the_scripted_controller(tmp_path):
    bot = hbot.HBot(settings={"controller": "scripted", "plan.workers": 14})
    hbot.play(bot, write_map(tmp_path, 1200, HIGH_MINERALS))
    assert len(bot.workers) == 14


def test_relative_paths_survive_an_option_file_that_changes_directory(tmp_path, monkeypatch):
    source = "import os, hbot\nos.chdir('..')\nclass Idle(hbot.Option):\n    async def step(self, bot): ...\n"
    for name in "first.py", "second.py":
        (tmp_path / name).write_text(source)
    monkeypatch.chdir(tmp_path)
    hierarchy = hbot.Hierarchy.load(options={"BuildSCV": "first.py", "BuildSupply": "second.py"})
    assert [type(adapter.option).__name__ for adapter in hierarchy.components.options[1:3]] == [
        "Idle",
        "Idle",
    ]
