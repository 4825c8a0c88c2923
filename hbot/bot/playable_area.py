"""The playable area. A mini-game's script narrows it, but the real game may report the original bounds."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import PureWindowsPath
from weakref import WeakKeyDictionary

import numpy as np
from sc2.bot_ai import BotAI
from sc2.game_info import GameInfo

from hbot.game import maps
from hbot.macro.placement.geometry import Box, fill_boxes

Bounds = tuple[int, int, int, int]  # left, bottom, right, top
UNSCRIPTED_BOUNDS = (10, 8, 54, 44)  # Of the BuildMarines map file, before its script runs.

_bounds_cache: WeakKeyDictionary[GameInfo, Bounds] = WeakKeyDictionary()


def get_playable_area(bot: BotAI, game_map: maps.Map | None = None) -> Bounds:
    """`game_map` is a hierarchy's map. Later calls without it, as from an option, return the same bounds."""
    game_info = bot.game_info
    if game_info not in _bounds_cache:
        _bounds_cache[game_info] = _get_reported_bounds(game_info)
        for path in maps.get_bundled_maps().values():
            if _has_name(game_info, path.stem) and (bundled_map := maps.load_map(path)).official:
                _bounds_cache[game_info] = _get_map_bounds(game_info, bundled_map)
    if game_map and (
        _has_name(game_info, game_map.name)
        or (game_map.official and _get_reported_bounds(game_info) == UNSCRIPTED_BOUNDS)
    ):
        _bounds_cache[game_info] = _get_map_bounds(game_info, game_map)
    return _bounds_cache[game_info]


def get_pathable_grid(bot: BotAI) -> np.ndarray:
    """Return a boolean copy of the pathing grid, indexed [y, x], that is False outside the playable area."""
    left, bottom, right, top = get_playable_area(bot)
    grid = bot.game_info.pathing_grid.data_numpy
    pathable = np.zeros(grid.shape, bool)
    pathable[bottom:top, left:right] = grid[bottom:top, left:right] != 0
    return pathable


@contextmanager
def mask_placement_grid(bot: BotAI, boxes: Sequence[Box]) -> Iterator[None]:
    """Clear `boxes` in the bot's placement grid, which both learned and scripted options read."""
    pixel_map = bot.game_info.placement_grid
    original = pixel_map.data_numpy
    if boxes:
        pixel_map.data_numpy = original.copy()
        fill_boxes(pixel_map.data_numpy, boxes, False)
    try:
        yield
    finally:
        pixel_map.data_numpy = original


def _get_reported_bounds(game_info: GameInfo) -> Bounds:
    area = game_info.playable_area
    return int(area.x), int(area.y), int(area.right), int(area.top)


def _get_map_bounds(game_info: GameInfo, game_map: maps.Map) -> Bounds:
    """Return the playable area of `game_map`, unless its size shows that the game is on another map."""
    if game_info.map_size[::-1] == game_map.terrain.cells.shape:
        return game_map.terrain.playable_area
    return _get_reported_bounds(game_info)


def _has_name(game_info: GameInfo, map_name: str) -> bool:
    # PureWindowsPath splits at both separators.
    names = game_info.map_name, PureWindowsPath(game_info.local_map_path).stem
    return map_name.replace(" ", "").casefold() in {name.replace(" ", "").casefold() for name in names}
