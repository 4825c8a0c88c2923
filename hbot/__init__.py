"""A hierarchical StarCraft II agent that plugs into python-sc2 bots.

Names are imported when first used, so that the command line starts quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

from hbot.version import __version__ as __version__

if TYPE_CHECKING:
    from hbot.agents.state_machine import StateMachine
    from hbot.agents.termination import Termination
    from hbot.api import train
    from hbot.bot.controller import Controller
    from hbot.bot.hierarchy import Hierarchy
    from hbot.bot.option import Option
    from hbot.bot.standalone_bot import HBot
    from hbot.encoders.encoder import Encoder
    from hbot.errors import HbotError
    from hbot.evaluation.api import evaluate
    from hbot.evaluation.result import EvaluationResult
    from hbot.launcher.game_result import GameResult
    from hbot.launcher.game_runner import play
    from hbot.macro.goal import Goal
    from hbot.policies.discrete_policy import Policy

__all__ = [
    "Controller",
    "Encoder",
    "EvaluationResult",
    "GameResult",
    "Goal",
    "HBot",
    "HbotError",
    "Hierarchy",
    "Option",
    "Policy",
    "StateMachine",
    "Termination",
    "evaluate",
    "play",
    "train",
]

_MODULE_BY_NAME = {
    "Controller": "bot.controller",
    "Encoder": "encoders.encoder",
    "EvaluationResult": "evaluation.result",
    "GameResult": "launcher.game_result",
    "Goal": "macro.goal",
    "HBot": "bot.standalone_bot",
    "HbotError": "errors",
    "Hierarchy": "bot.hierarchy",
    "Option": "bot.option",
    "Policy": "policies.discrete_policy",
    "StateMachine": "agents.state_machine",
    "Termination": "agents.termination",
    "evaluate": "evaluation.api",
    "play": "launcher.game_runner",
    "train": "api",
}


def __getattr__(name: str) -> Any:
    if name == "envs":
        return importlib.import_module("hbot.envs")
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'hbot' has no attribute {name!r}")
    return getattr(importlib.import_module(f"hbot.{_MODULE_BY_NAME[name]}"), name)
