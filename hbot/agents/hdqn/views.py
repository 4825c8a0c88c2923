"""A state machine's views of one environment: conditions receive a `Status`, and masks a `Base`."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from hbot.encoders.observation_batch import ObservationBatch
from hbot.errors import match_choice
from hbot.game import unit_types
from hbot.game.observation import CROP_SIZE, UNIT
from hbot.game.player_stats import PLAYER_STATS
from hbot.game.rules import PLACEABLE, get_footprint_origin

MASK_SHAPE = (CROP_SIZE, CROP_SIZE)
# Users' state machines read `UNIT` under these field names.
_PUBLIC_FIELD_NAMES = {
    "unit_type": "kind",
    "target_unit_type": "target_kind",
    "build_progress": "progress",
    "order_count": "queued",
    "resource_amount": "contents",
    "is_reserved": "withheld",
}
_PUBLIC_UNIT = np.dtype([(_PUBLIC_FIELD_NAMES.get(name, name), UNIT[name]) for name in UNIT.names or ()])


class PlayerStatsView:
    """Each player statistic is an attribute: `minerals`, `workers`, `barracks_idle` and so on."""

    def __init__(self, player_stats: np.void) -> None:
        vars(self).update(zip(PLAYER_STATS.names or (), player_stats.item(), strict=True))

    def __getattr__(self, name: str) -> float:
        raise AttributeError(
            f"there is no {name!r}; the statistics are {', '.join(PLAYER_STATS.names or ())}"
        )


class Status(PlayerStatsView):
    def __init__(self, player_stats: np.void, loops_left: float, available: Mapping[str, bool]) -> None:
        super().__init__(player_stats)
        self.loops_left, self._available = loops_left, available

    def can(self, subgoal: str) -> bool:
        """Whether the subgoal is available at this step."""
        return self._available[match_choice(subgoal, self._available, "subgoal")]


class Base(PlayerStatsView):
    """The crop around the main base, as [y, x] planes. Positions outside it map to its border cells."""

    def __init__(self, batch: ObservationBatch, batch_index: int) -> None:
        super().__init__(batch.player_stats[batch_index, 0])
        self._batch, self._batch_index = batch, batch_index
        self.left, self.bottom = (int(origin[batch_index, 0]) for origin in batch.origin)
        self.x, self.y = np.meshgrid(
            self.left + 0.5 + np.arange(CROP_SIZE), self.bottom + 0.5 + np.arange(CROP_SIZE)
        )

    @cached_property
    def buildable(self) -> np.ndarray:
        return self._batch.crops["cells"][self._batch_index].reshape(MASK_SHAPE) & PLACEABLE != 0

    @cached_property
    def from_home(self) -> np.ndarray:
        return np.hypot(self.x - self.home_x, self.y - self.home_y)

    @cached_property
    def from_minerals(self) -> np.ndarray:
        """The distance to the nearest mineral field of the main base."""
        mineral_fields = self._batch.main_base_mineral_fields[self._batch_index]
        x, y = (mineral_fields[axis][mineral_fields["unit_type"] != 0, None, None] for axis in "xy")
        return np.sqrt(((self.x - x) ** 2 + (self.y - y) ** 2).min(0, initial=np.inf))

    def units(self, name: str) -> np.ndarray:
        """Return the units of one type, with fields such as `x`, `y`, `progress` and `queued`."""
        type_name = match_choice(name, unit_types.UNIT_TYPE_BY_NAME, "unit type")
        table = self._batch.get_units_of_type(unit_types.UNIT_TYPE_BY_NAME[type_name])[self._batch_index]
        return table[table["unit_type"] != 0].view(_PUBLIC_UNIT)

    def under(self, table: np.ndarray) -> np.ndarray:
        """Return a mask of the cells that the units in `table` cover."""
        mask = np.zeros(MASK_SHAPE, bool)
        for unit_type, x, y in table[["kind", "x", "y"]].tolist():
            rows = _get_clamped_slice(y - self.bottom, unit_types.HEIGHT[unit_type])
            columns = _get_clamped_slice(x - self.left, unit_types.WIDTH[unit_type])
            mask[rows, columns] = True
        return mask


def _get_clamped_slice(center: float, size: int) -> slice:
    """Return a footprint's cells along one axis. One outside the crop maps to the nearest border cell."""
    size = max(size, 1)
    start = int(get_footprint_origin(center, size))
    return slice(min(max(start, 0), CROP_SIZE - 1), max(start + size, 1))
