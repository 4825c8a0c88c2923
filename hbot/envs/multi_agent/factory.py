"""The constructors that `hbot.envs` exports."""

import inspect
from pathlib import Path
from typing import Any

from hbot.envs.multi_agent.base_env import BaseParallelEnv
from hbot.envs.multi_agent.duel_env import DuelEnv
from hbot.envs.multi_agent.scenario_env import ScenarioEnv
from hbot.errors import HbotError
from hbot.game import maps


def list_parallel_envs() -> list[str]:
    """Return the bundled maps that `parallel_env` accepts."""
    return [*maps.get_bundled_scenarios(), "Melee"]


def parallel_env(name: str | Path, **kwargs: Any) -> BaseParallelEnv:
    """Return a PettingZoo environment for a scenario or a 1v1 map, given its bundled name or its file."""
    game_map = maps.load_map(name) if isinstance(name, str | Path) and maps.find_map(name) else None
    if game_map is None or not (game_map.is_scenario or game_map.supports_duel):
        raise HbotError(
            f"{str(name)!r:.200} is neither a scenario nor a 1v1 map; choose from "
            f"{', '.join(list_parallel_envs())}, or give such a .toml file"
        )
    env_class = ScenarioEnv if game_map.is_scenario else DuelEnv
    _, *keywords = inspect.signature(env_class).parameters
    for keyword in kwargs.keys() - keywords:
        raise HbotError(f"{game_map.name} has no argument {keyword!r}; choose from {', '.join(keywords)}")
    return env_class(game_map, **kwargs)
