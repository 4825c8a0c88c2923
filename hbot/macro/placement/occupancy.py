"""What stands on a layout at one game loop."""

from functools import cached_property

import numpy as np

from hbot.game.player_view import PlayerView, slice_row
from hbot.macro.placement import geometry
from hbot.macro.placement.footprints import get_boxes, get_type_columns, select_structures
from hbot.macro.placement.layout import BaseLayout

MAX_POWER_HEIGHT = 8  # A pylon powers no cell that is more than this above it.
POWER_MARGIN = 0.01  # Excludes a position exactly on the edge of a power field.

type Structure = tuple[int, float, float]  # The unit type and the position.


class Occupancy:
    """`own` includes the sites that own units are walking to. Arrays are over `own`, and then `enemy`."""

    def __init__(self, layout: BaseLayout, view: PlayerView, row: int) -> None:
        columns, self._layout = get_type_columns(), layout
        self.own_units = units = view.units[slice_row(view.units, row)]
        enemies = view.enemies[slice_row(view.enemies, row)]
        self.own_structures = select_structures(units)
        site_types = columns.site_types.take(units["abilities"][:, 0])
        builders = site_types.nonzero()[0]
        self.own = _list_structures(self.own_structures)
        if len(builders):
            fields = site_types, units["order_x"], units["order_y"]
            self.own += zip(*(field[builders].tolist() for field in fields), strict=True)
        self.enemy = _list_structures(select_structures(enemies)) if len(enemies) else []

    @cached_property
    def unit_types(self) -> np.ndarray:
        return np.array([structure[0] for structure in self.own + self.enemy], int)

    @cached_property
    def positions(self) -> np.ndarray:
        return np.array([structure[1:] for structure in self.own + self.enemy]).reshape(-1, 2)

    @cached_property
    def footprints(self) -> np.ndarray:
        return get_boxes(self.unit_types, self.positions)

    @cached_property
    def boxes(self) -> np.ndarray:
        """The footprints, and then the add-on slots."""
        hosts = self.footprints[get_type_columns().has_add_on.take(self.unit_types)]
        return np.concatenate([self.footprints, hosts + np.array([3, 0, 2, -1], np.int16)])

    @cached_property
    def is_blocking(self) -> np.ndarray:
        return get_type_columns().is_blocking.take(self.unit_types)

    @cached_property
    def is_pathable(self) -> np.ndarray:
        """A grid in which sites and add-on slots are obstacles too."""
        grid = self._layout.is_pathable.copy()
        boxes = [*self.footprints[self.is_blocking].tolist(), *self.boxes[len(self.footprints) :].tolist()]
        geometry.fill_boxes(grid, boxes, False)
        return grid

    def select_power_sources(self) -> np.ndarray:
        """Return the completed pylons and the phasing warp prisms, as rows of `VIEW_UNIT`."""
        units = self.own_units
        return units.compress(
            (get_type_columns().power_radii[units["unit_type"]] > 0) & (units["build_progress"] >= 1)
        )

    def list_completed_pylons(self) -> list[Structure]:
        structures = self.own_structures
        is_pylon = get_type_columns().power_radii.take(structures["unit_type"]) > 0
        return _list_structures(structures.compress(is_pylon & (structures["build_progress"] >= 1)))


def _list_structures(table: np.ndarray) -> list[Structure]:
    return list(zip(table["unit_type"].tolist(), table["x"].tolist(), table["y"].tolist(), strict=True))


def compute_power_matrix(layout: BaseLayout, points: np.ndarray, pylons: np.ndarray) -> np.ndarray:
    """Return whether each of `points` [N, 2] is powered by each of `pylons` [M, 2]."""
    radius = get_type_columns().power_radii.max() - POWER_MARGIN
    heights, pylon_heights = (
        geometry.sample_grid(layout.heights, array).astype(int) for array in (points, pylons)
    )
    is_low = heights[:, None] <= pylon_heights + MAX_POWER_HEIGHT
    return is_low & (geometry.compute_distances(points, pylons) <= radius)
