"""The tasks that are not StarCraft maps. Each is imported only when it is requested."""

import importlib
from collections.abc import Mapping
from types import ModuleType

from hbot.errors import HbotError

EXPERIMENTS = {"StochasticMDP": "hbot.experiments.mdp", "Montezuma": "hbot.experiments.montezuma"}


def find_experiment(name: str, starcraft_flags: Mapping[str, object]) -> ModuleType | None:
    """Return the module with `NAME`, `play(request)` and `train(request, on_progress)`, or None for a map."""
    for task, module_name in EXPERIMENTS.items():
        if task.casefold() == name.casefold():
            for flag in (flag for flag, value in starcraft_flags.items() if value):
                raise HbotError(f"{flag} is for StarCraft maps; leave it out for {task}")
            return importlib.import_module(module_name)
    return None
