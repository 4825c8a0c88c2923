"""Per-game reductions over flat tables, whose entries are ordered by the `row` of their game."""

import numpy as np


def sum_by_row(rows: np.ndarray, values: np.ndarray, row_count: int) -> np.ndarray:
    if values.dtype.kind == "c":
        return np.bincount(rows, values.real, row_count) + 1j * np.bincount(rows, values.imag, row_count)
    return np.bincount(rows, values, row_count)


def average_by_row(rows: np.ndarray, values: np.ndarray, weights: np.ndarray, row_count: int) -> np.ndarray:
    """A row with no weight gives 0."""
    return sum_by_row(rows, values * weights, row_count) / sum_by_row(rows, weights, row_count).clip(1e-9)


def find_minimum_by_row(rows: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return the index of the lowest finite key of each row that has one."""
    order = np.lexsort((keys, rows))
    indices = order[np.diff(rows[order], prepend=-1) != 0]
    return indices[np.isfinite(keys[indices])]


def get_columns(rows: np.ndarray) -> np.ndarray:
    """Return each entry's index within its row."""
    return np.arange(len(rows)) - rows.searchsorted(rows)


def pad_by_row(
    rows: np.ndarray, values: np.ndarray, row_count: int, fill: complex, width: int = 1
) -> np.ndarray:
    """Return [row_count, at least `width`, ...], with each row's values first."""
    columns = get_columns(rows)
    shape = row_count, max(columns.max(initial=0) + 1, width), *values.shape[1:]
    padded = np.full(shape, fill, values.dtype)
    padded[rows, columns] = values
    return padded


def compute_distances(
    rows: np.ndarray,
    positions: np.ndarray,
    other_rows: np.ndarray,
    other_positions: np.ndarray,
    row_count: int,
) -> np.ndarray:
    """Return [len(rows), M]: the distances to the other entries of the same row, padded with infinity."""
    return np.abs(pad_by_row(other_rows, other_positions, row_count, np.inf)[rows] - positions[:, None])


def compute_keys(env_indices: np.ndarray, tags: np.ndarray) -> np.ndarray:
    """Return an integer for each unit that is unique within the batch. Tags have at most 48 bits."""
    return env_indices.astype(np.int64) << 48 | tags
