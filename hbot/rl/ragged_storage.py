"""A replay buffer field for variable-length sequences, such as action candidates."""

import numpy as np


class RaggedStorage:
    """Strips each sequence's zero padding, and pads a sampled batch to its longest sequence."""

    def __init__(self, capacity: int) -> None:
        self._sequences: list[np.ndarray] = [np.zeros(0)] * capacity

    def write(self, step_ids: np.ndarray, values: np.ndarray, env_indices: np.ndarray) -> None:
        is_nonzero = np.count_nonzero(values.reshape(*values.shape[:2], -1), axis=-1) > 0
        lengths = is_nonzero.shape[1] - is_nonzero[:, ::-1].argmax(1)
        for step_id, row, length in zip(step_ids.tolist(), values, lengths.tolist(), strict=True):
            self._sequences[step_id % len(self._sequences)] = row[:length].copy()

    def read(self, step_ids: np.ndarray) -> np.ndarray:
        sequences = [self._sequences[step_id % len(self._sequences)] for step_id in step_ids.tolist()]
        batch = np.zeros(
            (len(sequences), max(map(len, sequences)), *sequences[0].shape[1:]), sequences[0].dtype
        )
        for row, values in zip(batch, sequences, strict=True):
            row[: len(values)] = values
        return batch
