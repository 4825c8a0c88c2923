"""The changes of creep and of each player's visibility between frames."""

from collections.abc import Mapping

import numpy as np
from s2clientprotocol import sc2api_pb2
from s2clientprotocol.common_pb2 import ImageData

from hbot.game.image_data import decode_image_data
from hbot.replay.frames import encode_grid_changes
from hbot.replay.schema import VISIBILITY_CELL_SIZE, Frame

VISIBLE = 2  # In the protocol's visibility grid.


class GridTracker:
    def __init__(self, map_shape: tuple[int, int], player_count: int) -> None:
        self._map_shape, self._player_count = map_shape, player_count
        self._creep = np.zeros(map_shape, bool)
        # By grid name and player id.
        self._previous_data: dict[tuple[str, int], bytes] = {}
        self._previous_grids: dict[tuple[str, int], np.ndarray] = {}

    def encode_changes(self, observations: Mapping[int, sc2api_pb2.Observation]) -> Frame:
        """Return a frame's `creep` and `visibility`, where they have changed."""
        creep, visibility = self._creep, [""] * self._player_count
        for player_id, observation in observations.items():
            map_state = observation.raw_data.map_state
            if (grid := self._read_if_changed(("creep", player_id), map_state.creep)) is not None:
                # A player's creep is out of date in the fog, but any change to it is current.
                creep = np.where(self._replace_grid(("creep", player_id), grid > 0), grid > 0, creep)
            if (grid := self._read_if_changed(("visibility", player_id), map_state.visibility)) is not None:
                is_visible = grid[::VISIBILITY_CELL_SIZE, ::VISIBILITY_CELL_SIZE] == VISIBLE
                is_changed = self._replace_grid(("visibility", player_id), is_visible)
                visibility[player_id - 1] = encode_grid_changes(is_changed)
        changes: Frame = {"visibility": visibility} if any(visibility) else {}
        if creep is not self._creep and (text := encode_grid_changes(creep != self._creep)):
            changes["creep"], self._creep = text, creep
        return changes

    def _read_if_changed(self, key: tuple[str, int], image: ImageData) -> np.ndarray | None:
        """Return the grid with north first. An observation may lack it."""
        data = image.data
        if data == self._previous_data.get(key) or (image.size.y, image.size.x) != self._map_shape:
            return None
        self._previous_data[key] = data
        return decode_image_data(image)[::-1]

    def _replace_grid(self, key: tuple[str, int], grid: np.ndarray) -> np.ndarray:
        """Store `grid`, and return where it differs from the previous one."""
        is_changed: np.ndarray = grid != self._previous_grids.get(key, False)
        self._previous_grids[key] = grid
        return is_changed
