"""A subset of an observation's games, with lazily computed and cached unit tables and grids."""

from functools import cached_property

import numpy as np

from hbot.encoders import features
from hbot.encoders.crop import CROP, CROP_AREA, update_crops
from hbot.encoders.portable import Compiler, keep_plain
from hbot.game import unit_types
from hbot.game.observation import CROP_SIZE, Observation, get_crop_origin
from hbot.game.player_stats import FAR_RADIUS, MAIN_BASE_RADIUS, get_main_base_distance


class ObservationBatch:
    """Grids are flattened over the batch: a cell's index is `game * CROP_AREA + row * CROP_SIZE + column`."""

    def __init__(
        self, observation: Observation, env_indices: np.ndarray, reserves_gas_workers: bool = False
    ) -> None:
        self._observation, self.env_indices = observation, env_indices
        self.reserves_gas_workers, self.compile_function = reserves_gas_workers, get_compiler(observation)
        self.player_stats = observation.player_stats.take(env_indices)[:, None]  # Broadcasts with [B, U].
        self._tables_by_type: dict[int, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.env_indices)

    @cached_property
    def units(self) -> np.ndarray:
        return self._observation.get_units(self.env_indices, army=False)

    @cached_property
    def all_units(self) -> np.ndarray:
        """`units`, and the marines, enemies and pickups."""
        return self._observation.get_units(self.env_indices)

    def get_units_of_type(self, unit_type: int) -> np.ndarray:
        """Return the table [B, U] of one type. Mineral fields beyond `FAR_RADIUS` are omitted."""
        if unit_type not in self._tables_by_type:
            mask = self.units["unit_type"] == unit_type
            if unit_type == unit_types.MINERAL_FIELD:
                mask &= self.get_main_base_distances(self.units) < FAR_RADIUS
            self._tables_by_type[unit_type] = select_rows(self.units, mask)
        return self._tables_by_type[unit_type]

    def get_main_base_distances(self, table: np.ndarray) -> np.ndarray:
        return get_main_base_distance(table["x"], table["y"], self.player_stats)

    @cached_property
    def main_base_mineral_fields(self) -> np.ndarray:
        fields = self.get_units_of_type(unit_types.MINERAL_FIELD)
        is_near = self.get_main_base_distances(fields) < MAIN_BASE_RADIUS
        return select_rows(fields, (fields["unit_type"] != 0) & is_near)

    @cached_property
    def origin(self) -> tuple[np.ndarray, np.ndarray]:
        return get_crop_origin(self.player_stats["home_x"]), get_crop_origin(self.player_stats["home_y"])

    @cached_property
    def crops(self) -> np.ndarray:
        """[B] of `CROP`."""
        crops, terrain = np.zeros(len(self), CROP), self._observation.get_terrain_grid(self.env_indices)
        self.compile_function(update_crops)(
            crops, terrain.reshape(-1, CROP_AREA), self.units, self.player_stats[:, 0]
        )
        return crops

    def encode_planes(self) -> np.ndarray:
        """Return the terrain and units around the main base, uint8 [B, PLANE_COUNT, CROP_SIZE, CROP_SIZE]."""
        planes = np.empty((len(self), features.PLANE_COUNT, CROP_AREA), np.uint8)
        self.compile_function(features.write_batch_planes)(
            self.units, self.player_stats[:, 0], self.crops, planes
        )
        return planes.reshape(len(self), -1, CROP_SIZE, CROP_SIZE)

    def get_cell_indices(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the cell of each point [B, N]. A point outside the crop maps to the nearest edge cell."""
        column = (x - self.origin[0]).clip(0, CROP_SIZE - 1).astype(np.intp)
        row = (y - self.origin[1]).clip(0, CROP_SIZE - 1).astype(np.intp)
        return np.arange(len(self))[:, None] * CROP_AREA + row * CROP_SIZE + column


def get_compiler(observation: Observation) -> Compiler:
    """Only the simulator's observation has a compiler. A bot's runs portable functions as plain Python."""
    return getattr(observation, "compile_function", keep_plain)


def select_rows(table: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return the rows of `table` [B, U] where `mask` is True, left-aligned and zero-padded."""
    rows = table.view(f"V{table.itemsize}")  # numpy copies raw bytes many times faster than fields.
    return pack_rows(rows[mask], mask.sum(1)).view(table.dtype)


def pack_rows(rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Turn concatenated `rows`, `counts[i]` of them for game i, into zero-padded [B, max(counts), ...]."""
    is_filled = np.arange(counts.max(initial=1)) < counts[:, None]
    packed = np.zeros((*is_filled.shape, *rows.shape[1:]), rows.dtype)
    if rows.ndim == 2:  # As raw bytes, a row is assigned in one copy rather than element by element.
        row_type = f"V{rows.itemsize * rows.shape[1]}"
        packed.view(row_type)[..., 0][is_filled] = np.ascontiguousarray(rows).view(row_type)[:, 0]
    else:
        packed[is_filled] = rows
    return packed
