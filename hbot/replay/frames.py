"""The delta encoding of frames. web/frames.js has the viewer's decoder."""

from collections.abc import Iterable, Sequence

import numpy as np

from hbot.replay import schema, vlq
from hbot.replay.schema import VISIBILITY_CELL_SIZE, Frame, SchemaError, Unit

COLUMN_COUNT = len(Unit._fields)
FIELD_BITS = 1 << np.arange(COLUMN_COUNT - 1)  # A change mask has a bit for each field after the id.
MAX_UNITS_LENGTH = (1 + schema.MAX_UNITS * (1 + COLUMN_COUNT)) * vlq.MAX_DIGIT_COUNT
EVENT_KEYS = ("shots", "deaths")


class UnitTable:
    """Every unit's latest row. A removed unit keeps its row, to which events and later deltas refer."""

    def __init__(self) -> None:
        self.rows = np.zeros((256, COLUMN_COUNT), np.int64)  # Indexed by id. An unused row has the id 0.
        self.present_ids: dict[int, None] = {}  # An ordered set.

    def get_unit(self, unit_id: int) -> Unit:
        return Unit._make(self.rows[unit_id].tolist())

    def get_units(self) -> dict[int, Unit]:
        """Return the present units by id."""
        return {row[0]: Unit._make(row) for row in self.rows[list(self.present_ids)].tolist()}

    def has_ids(self, unit_ids: Iterable[int]) -> bool:
        """Return whether each of `unit_ids` has had a row."""
        return all(0 < unit_id < len(self.rows) and self.rows[unit_id, 0] for unit_id in unit_ids)

    def encode_changes(self, rows: np.ndarray, removed_ids: Sequence[int]) -> Frame:
        """Apply `rows` [N, COLUMN_COUNT] and `removed_ids`, and return a frame's `units` and `removed`."""
        ids = rows[:, 0]
        self._reserve(ids)
        deltas = rows[:, 1:] - self.rows[ids, 1:]
        masks = (deltas != 0) @ FIELD_BITS
        is_stored = (masks > 0) | np.array(
            [unit_id not in self.present_ids for unit_id in ids.tolist()], bool
        )
        rows, deltas, ids = rows[is_stored], deltas[is_stored].T, ids[is_stored]
        self._update(rows, removed_ids)
        changes: Frame = {}
        if len(ids):
            values = [len(ids), ids[0]], ids[1:] - ids[:-1], masks[is_stored], deltas[deltas != 0]
            changes["units"] = vlq.encode_integers(np.concatenate(values))
        if removed_ids:
            changes["removed"] = list(removed_ids)
        return changes

    def encode_units(self, rows: np.ndarray) -> Frame:
        """Like `encode_changes`, where `rows` has every present unit."""
        return self.encode_changes(rows, sorted(self.present_ids.keys() - rows[:, 0].tolist()))

    def apply_frame(self, frame: Frame) -> np.ndarray:
        """Return the rows that `frame` adds or changes. Raises `SchemaError` if its `units` is malformed."""
        rows = self._decode_rows(frame["units"]) if frame.get("units") else self.rows[:0]
        self._update(rows, frame.get("removed", ()))
        return rows

    def _decode_rows(self, text: str) -> np.ndarray:
        values = vlq.decode_integers(text)
        row_count = int(values[0])
        if not 0 < 2 * row_count < len(values):
            raise SchemaError("`units` has an invalid row count")
        ids, masks = values[1 : 1 + row_count].cumsum(), values[1 + row_count : 1 + 2 * row_count]
        if ids.min() < 1 or ids.max() > schema.MAX_UNIT_ID or len(set(ids.tolist())) < row_count:
            raise SchemaError(f"`units` has an id that is repeated or not from 1 to {schema.MAX_UNIT_ID}")
        is_changed, deltas = masks & FIELD_BITS[:, None] != 0, values[1 + 2 * row_count :]
        if (masks >> len(FIELD_BITS)).any() or is_changed.sum() != len(deltas):
            raise SchemaError("`units` has change masks that do not match its deltas")
        self._reserve(ids)
        rows = self.rows[ids]
        rows[:, 0] = ids
        rows.T[1:][is_changed] += deltas
        return rows

    def _reserve(self, ids: np.ndarray) -> None:
        if (max_id := int(ids.max(initial=0))) >= len(self.rows):
            self.rows = np.pad(self.rows, ((0, max_id * 3 // 2 - len(self.rows)), (0, 0)))

    def _update(self, rows: np.ndarray, removed_ids: Iterable[int]) -> None:
        self.rows[rows[:, 0]] = rows
        self.present_ids.update(dict.fromkeys(rows[:, 0].tolist()))
        for unit_id in removed_ids:
            self.present_ids.pop(unit_id, None)


class GameState:
    """The units and grids after the frames applied so far. Grids are boolean, with north first."""

    def __init__(self, terrain_rows: Sequence[str], player_count: int) -> None:
        self.units = UnitTable()
        self.creep = np.zeros((len(terrain_rows), len(terrain_rows[0])), bool)
        self.visibility = [
            np.zeros(get_visibility_shape(self.creep.shape), bool) for _ in range(player_count)
        ]

    def apply_frame(self, frame: Frame) -> None:
        self.units.apply_frame(frame)
        apply_grid_changes(self.creep, frame.get("creep", ""))
        for grid, text in zip(self.visibility, frame.get("visibility", ()), strict=False):
            apply_grid_changes(grid, text)


def get_visibility_shape(map_shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(-(-size // VISIBILITY_CELL_SIZE) for size in map_shape)


def encode_grid_changes(is_changed: np.ndarray) -> str:
    """Return the lengths of alternating runs of unchanged and changed cells, in row-major order."""
    boundaries = np.flatnonzero(np.diff(is_changed.ravel(), prepend=False, append=False))
    return vlq.encode_integers(np.diff(boundaries, prepend=0))


def decode_run_lengths(text: str, cell_count: int) -> np.ndarray:
    run_lengths = vlq.decode_integers(text)
    if len(run_lengths) % 2 or run_lengths.min(initial=0) < 0 or run_lengths.sum() > cell_count:
        raise SchemaError("`creep` or `visibility` has run lengths that do not fit the map")
    return run_lengths


def apply_grid_changes(grid: np.ndarray, text: str) -> None:
    """Toggle the cells of `grid` that `text` marks as changed, in place."""
    if text:
        run_lengths = decode_run_lengths(text, grid.size)
        is_changed = np.repeat(np.arange(len(run_lengths)) % 2 == 1, run_lengths)
        grid.ravel()[: len(is_changed)] ^= is_changed


def downsample_frames(frames: list[Frame], terrain_rows: Sequence[str], player_count: int) -> list[Frame]:
    """Drop every second frame except the last, merging its changes and events into the next frame."""
    source, target = GameState(terrain_rows, player_count), GameState(terrain_rows, player_count)
    kept_indices = sorted({*range(0, len(frames), 2), len(frames) - 1})
    downsampled = []
    for previous_index, index in zip([-1, *kept_indices], kept_indices, strict=False):
        merged_frames = frames[previous_index + 1 : index + 1]
        for frame in merged_frames:
            source.apply_frame(frame)
        events = {
            key: [event for frame in merged_frames for event in frame.get(key, ())] for key in EVENT_KEYS
        }
        # An event may refer to a unit that no remaining frame would have.
        event_ids = {unit_id for key in events for event in events[key] for unit_id in event[1:]} - {0}
        present_ids = source.units.present_ids
        rows = source.units.rows[[*present_ids, *sorted(event_ids - present_ids.keys())]]
        removed_ids = sorted((target.units.present_ids.keys() | event_ids) - present_ids.keys())
        grid_pairs = zip(source.visibility, target.visibility, strict=True)
        visibility = [encode_grid_changes(grid != previous_grid) for grid, previous_grid in grid_pairs]
        optional_values = events | {
            "effects": frames[index].get("effects"),
            "creep": encode_grid_changes(source.creep != target.creep),
            "visibility": any(visibility) and visibility,
        }
        downsampled.append(
            {"loop": frames[index]["loop"], "stats": frames[index]["stats"]}
            | target.units.encode_changes(rows, removed_ids)
            | {key: value for key, value in optional_values.items() if value}
        )
        target.creep, target.visibility = source.creep.copy(), [grid.copy() for grid in source.visibility]
    return downsampled
