"""The bot of a bundled agent, as `hbot play` and `hbot match` create it."""

from pathlib import Path
from typing import Any

from hbot.bot.mini_game_hierarchy import MiniGameHierarchy
from hbot.bot.standalone_bot import HBot, create_minimal_bot, wrap_hierarchy
from hbot.game.maps import Map
from hbot.launcher.players import get_agent_map


def create_bundled_bot(
    game_map: Map | None, has_opponent: bool = False, goal: Path | None = None, **load_arguments: Any
) -> HBot:
    """With a `goal`, the macro plays a ladder-like map instead of the agent of the map's options."""
    map_path = get_agent_map(game_map, has_opponent)
    is_ladder_map = game_map is None or (game_map.supports_any_race and not game_map.is_macro)
    if goal and is_ladder_map and not has_opponent:
        map_path = "Macro"
    elif game_map and game_map.is_melee and not has_opponent:
        return wrap_hierarchy(MiniGameHierarchy.load(map_path, **load_arguments))
    return create_minimal_bot(map_path, goal=goal, **load_arguments)
