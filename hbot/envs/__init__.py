"""Training environments. Importing this package registers the Gymnasium ids of the bundled maps."""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium

from hbot import file_io

if TYPE_CHECKING:
    from hbot.envs.multi_agent.factory import list_parallel_envs, parallel_env
    from hbot.envs.multi_agent.scenario_batch import ScenarioBatch

__all__ = ["ScenarioBatch", "list_parallel_envs", "parallel_env"]
_MAPS_WITHOUT_OPTIONS = ("Macro",)

for _path in sorted(file_io.get_bundled_directory("maps").glob("*.toml")):
    if _path.stem in _MAPS_WITHOUT_OPTIONS:
        continue
    for _suffix, _view in (("", "commands"), ("-Options", "options")):
        gymnasium.register(
            f"hbot/{_path.stem}{_suffix}-v0",
            entry_point="hbot.envs.gym:Env",
            vector_entry_point="hbot.envs.gym:VectorEnv",
            kwargs={"map": _path.stem, "view": _view},
        )


def __getattr__(name: str) -> Any:
    """The multi-agent environments are imported when first used, since they need the simulator."""
    if name not in __all__:
        raise AttributeError(f"module 'hbot.envs' has no attribute {name!r}")
    module = "scenario_batch" if name == "ScenarioBatch" else "factory"
    return getattr(importlib.import_module(f"hbot.envs.multi_agent.{module}"), name)
