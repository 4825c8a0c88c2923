"""The background of each room, which the patch encoder subtracts from the frames."""

import math
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from hbot.rl.jit import compile_function
from hbot.rl.vector_env import ArrayDict

ROOM_COUNT = 24
NEW_ROOM_THRESHOLD = 0.1  # A frame is a new room if this fraction of it differs from every background.


class BackgroundModel(nn.Module):
    """A room's background is its first frame in training. Rooms are identified by pixels, not by the RAM.

    As a module, it is saved with its network, and torch shares its buffers with A3C's workers.
    """

    frames: Tensor
    room_count: Tensor

    def __init__(self, shape: tuple[int, int]) -> None:
        super().__init__()
        self.register_buffer("frames", torch.zeros(ROOM_COUNT, math.prod(shape), dtype=torch.uint8))
        self.register_buffer("room_count", torch.tensor(0))

    def _apply(self, *args: object, **kwargs: object) -> Self:
        """Keep the buffers on the CPU when the network moves to a GPU: the environments read them."""
        return self

    def observe(self, stacks: np.ndarray) -> ArrayDict:
        """Return `stacks` [B, depth, H, W] with the background nearest to each last frame, and its index."""
        latest_frames = stacks[:, -1].reshape(len(stacks), -1)
        backgrounds, room_count = self.frames.numpy(), int(self.room_count)
        rooms, distances = _find_nearest_backgrounds(
            np.ascontiguousarray(latest_frames), backgrounds[:room_count]
        )
        is_new_room = distances.max() > NEW_ROOM_THRESHOLD * latest_frames.shape[1]
        if self.training and room_count < ROOM_COUNT and is_new_room:
            backgrounds[room_count] = latest_frames[distances.argmax()]
            self.room_count.fill_(room_count + 1)
            return self.observe(stacks)
        return {"frames": stacks, "background": backgrounds[rooms], "room": rooms}


@compile_function
def _find_nearest_backgrounds(frames: np.ndarray, backgrounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For flattened `frames` [B, N], return the index and Hamming distance of the nearest background."""
    rooms, min_distances = np.zeros(len(frames), np.int64), np.full(len(frames), frames.shape[1])
    for row in range(len(frames)):
        for room in range(len(backgrounds)):
            distance = 0
            for pixel in range(frames.shape[1]):
                distance += frames[row, pixel] != backgrounds[room, pixel]
            if distance < min_distances[row]:
                rooms[row], min_distances[row] = room, distance
    return rooms, min_distances
