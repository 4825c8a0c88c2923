"""Responses as the real game may send them: the bounds of the map file, before its script narrows them."""

import numpy as np

LEFT, BOTTOM, RIGHT, TOP = 10, 8, 54, 44


def widen_grids(response):
    """For `ResponseMutatingBackend`. The simulator still rejects actions outside the playable area."""
    if not response.HasField("game_info"):
        return
    start_raw = response.game_info.start_raw
    area = start_raw.playable_area
    margin = np.zeros((start_raw.map_size.y, start_raw.map_size.x), np.uint8)
    margin[BOTTOM:TOP, LEFT:RIGHT] = 1
    margin[area.p0.y : area.p1.y, area.p0.x : area.p1.x] = 0
    for grid in start_raw.pathing_grid, start_raw.placement_grid:
        grid.data = (np.frombuffer(grid.data, np.uint8) | np.packbits(margin)).tobytes()
    area.p0.x, area.p0.y, area.p1.x, area.p1.y = LEFT, BOTTOM, RIGHT, TOP
