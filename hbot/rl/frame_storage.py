"""Memory-efficient replay buffer fields for images: each frame and each mask is stored once."""

import zlib

import numpy as np

from hbot.rl.replay_buffer import ArrayStorage, FieldStorage

MAX_UNCOMPRESSED_BYTES = 2_500_000_000


class FrameStorage:
    """Stores only the newest frame of each uint8 stack [depth, height, width], and rebuilds the stacks.

    An environment's stack must be its previous one shifted by a frame or, after a reset, one repeated frame.
    """

    def __init__(self, capacity: int, shape: tuple[int, int, int]) -> None:
        self._capacity, (self._depth, height, width) = capacity, shape
        fits_uncompressed = capacity * height * width <= MAX_UNCOMPRESSED_BYTES
        self._frames: FieldStorage = (
            ArrayStorage(capacity) if fits_uncompressed else CompressedStorage(capacity, (height, width))
        )
        self._previous_ids = np.zeros(capacity, np.int64)
        self._latest_id_by_env: dict[int, int] = {}
        self._oldest_id = 0

    def write(self, step_ids: np.ndarray, values: np.ndarray, env_indices: np.ndarray) -> None:
        self._frames.write(step_ids, values[:, -1], env_indices)
        is_repeated = (values == values[:, -1:]).all(axis=(1, 2, 3))
        for step_id, env_index, is_stack_start in zip(
            step_ids.tolist(), env_indices.tolist(), is_repeated.tolist(), strict=True
        ):
            self._previous_ids[step_id % self._capacity] = (
                step_id if is_stack_start else self._latest_id_by_env.get(env_index, step_id)
            )
            self._latest_id_by_env[env_index] = step_id
            self._oldest_id = step_id + 1 - self._capacity

    def read(self, step_ids: np.ndarray) -> np.ndarray:
        stack_ids = [step_ids]
        for _ in range(self._depth - 1):
            previous_ids = self._previous_ids[stack_ids[0] % self._capacity]
            stack_ids.insert(0, np.where(previous_ids >= self._oldest_id, previous_ids, stack_ids[0]))
        return self._frames.read(np.stack(stack_ids, axis=1))


class CompressedStorage:
    """Stores uint8 arrays with zlib, which reduces an Atari frame about tenfold."""

    def __init__(self, capacity: int, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._compressed = [b""] * capacity

    def write(self, step_ids: np.ndarray, values: np.ndarray, env_indices: np.ndarray) -> None:
        for step_id, value in zip(step_ids, values, strict=True):
            self._compressed[step_id % len(self._compressed)] = zlib.compress(value.tobytes(), 1)

    def read(self, step_ids: np.ndarray) -> np.ndarray:
        content = bytearray().join(
            zlib.decompress(self._compressed[step_id % len(self._compressed)]) for step_id in step_ids.flat
        )
        return np.frombuffer(content, np.uint8).reshape(*step_ids.shape, *self._shape)


class DeduplicatedStorage:
    """Stores one copy of equal values. It is for fields that mostly repeat, such as masks."""

    def __init__(self, capacity: int) -> None:
        self._values = np.full(capacity, b"", object)
        self._interned: dict[bytes, bytes] = {}
        self._prototype = np.empty(0)

    def write(self, step_ids: np.ndarray, values: np.ndarray, env_indices: np.ndarray) -> None:
        if len(self._interned) > len(self._values):
            self._interned.clear()  # Bounds the memory of values that never repeat.
        for step_id, value in zip(step_ids, values, strict=True):
            content, self._prototype = value.tobytes(), value
            self._values[step_id % len(self._values)] = self._interned.setdefault(content, content)

    def read(self, step_ids: np.ndarray) -> np.ndarray:
        content = bytearray().join(self._values[step_ids % len(self._values)])
        return np.frombuffer(content, self._prototype.dtype).reshape(len(step_ids), *self._prototype.shape)
