"""The context tree switching (CTS) density model of frames, and its pseudo-count exploration bonus.

Each pixel has a context tree over its left, upper, upper-left and upper-right neighbors. A node counts the
gray levels observed in its context, and switches between that estimate and its child's.
"""

import math

import numpy as np
import torch
from numba import njit

from hbot.rl.jit import compile_function
from hbot.rl.policy import TensorDict
from hbot.rl.workers import SharedArray

GRAY_LEVEL_COUNT = 8
NEIGHBOR_OFFSETS = ((0, -1), (-1, 0), (-1, -1), (-1, 1))  # (row, column). Out of bounds is level 0.
MAX_DEPTH = len(NEIGHBOR_OFFSETS)
NODES_PER_PIXEL = 256  # On average. The trees stop growing when all nodes are allocated.
# A node's columns after its per-level counts: their sum, and the weight of its own estimate minus 1/2.
COUNT_SUM, WEIGHT_OFFSET = GRAY_LEVEL_COUNT, GRAY_LEVEL_COUNT + 1
FRAME_COUNT, CHILD_COUNT = 0, 1  # Indices of the counters. CHILD_COUNT excludes the roots.


class DensityModel:
    """Stored in shared memory, so that all A3C workers update one model, without locks."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._pixel_count = math.prod(shape)
        self._nodes = SharedArray(self._pixel_count * NODES_PER_PIXEL * (WEIGHT_OFFSET + 1), np.float64)
        self._children = SharedArray(self._pixel_count * NODES_PER_PIXEL * GRAY_LEVEL_COUNT, np.int32)
        self._counters = SharedArray(2, np.int64)

    def update_frames(self, frames: np.ndarray) -> np.ndarray:
        """Update on each of `frames` [B, H, W] in order, and return each one's gain in log-probability."""
        if (
            frames[0].size != self._pixel_count
            or frames.dtype != np.uint8
            or frames.max() >= GRAY_LEVEL_COUNT
        ):
            raise ValueError(
                f"frames has shape {frames.shape}, dtype {frames.dtype} and maximum {frames.max()}; "
                f"expected {self._pixel_count} uint8 pixels per frame, each below {GRAY_LEVEL_COUNT}"
            )
        return np.array([_update_frame(frame, *self._get_arrays().values()) for frame in frames])

    def state_dict(self) -> TensorDict:
        node_count = self._pixel_count + self._counters.numpy()[CHILD_COUNT]
        return {
            name: torch.from_numpy(array[:node_count].copy()) for name, array in self._get_arrays().items()
        }

    def load_state_dict(self, state: TensorDict) -> None:
        for name, array in self._get_arrays().items():
            array[: len(state[name])] = state[name].numpy()
        nodes, children, counters = self._get_arrays().values()
        # Compiled code does not check its indices.
        if min(children.min(), counters.min()) < 0 or children.max() >= len(nodes):
            raise ValueError("state has a node index or a counter outside the model's range")

    def _get_arrays(self) -> dict[str, np.ndarray]:
        return {
            "nodes": self._nodes.numpy().reshape(-1, WEIGHT_OFFSET + 1),
            "children": self._children.numpy().reshape(-1, GRAY_LEVEL_COUNT),
            "totals": self._counters.numpy(),
        }


def compute_exploration_bonus(prediction_gains: np.ndarray, beta: float) -> np.ndarray:
    """Return beta / sqrt(N + 0.01), with the pseudo-count N = 1 / (exp(prediction gain) - 1)."""
    return beta / np.sqrt(1 / np.expm1(prediction_gains.clip(1e-12, 50)) + 0.01)


@compile_function
def _update_frame(frame: np.ndarray, nodes: np.ndarray, children: np.ndarray, counters: np.ndarray) -> float:
    height, width = frame.shape
    padded = np.zeros((height + 1, width + 2), np.uint8)
    padded[1:, 1:-1] = frame
    counters[FRAME_COUNT] += 1
    switch_rate = 1 / (counters[FRAME_COUNT] + 1)
    path = np.empty(MAX_DEPTH + 1, np.uint32)
    prediction_gain = 0.0
    for row in range(height):
        ratio = 1.0  # One logarithm per row is faster than one per pixel.
        for column in range(width):
            path[0], depth = row * width + column, 0
            for row_offset, column_offset in NEIGHBOR_OFFSETS:
                context = padded[row + 1 + row_offset, column + 1 + column_offset]
                if children[path[depth], context] == 0:
                    free_index = frame.size + counters[CHILD_COUNT]
                    if free_index >= len(nodes):
                        break
                    children[path[depth], context] = free_index
                    counters[CHILD_COUNT] += 1
                path[depth + 1] = children[path[depth], context]
                depth += 1
            ratio *= _update_pixel(nodes, path, depth, frame[row, column], switch_rate)
        prediction_gain += math.log(ratio)
    return prediction_gain


@njit(inline="always")
def _update_pixel(nodes: np.ndarray, path: np.ndarray, depth: int, level: int, switch_rate: float) -> float:
    """Update `path` from leaf to root, and return the posterior-to-prior probability ratio of `level`."""
    prior_probability = posterior_probability = 0.0
    for path_index in range(depth, -1, -1):
        node = path[path_index]
        count, total = nodes[node, level] + 1 / GRAY_LEVEL_COUNT, nodes[node, COUNT_SUM] + 1
        nodes[node, level] += 1
        nodes[node, COUNT_SUM] = total
        node_prior, node_posterior = count / total, (count + 1) / (total + 1)
        if path_index == depth:
            prior_probability, posterior_probability = node_prior, node_posterior
            continue
        weight = 0.5 + nodes[node, WEIGHT_OFFSET]
        prior_probability += weight * (node_prior - prior_probability)
        weight = switch_rate + (1 - 2 * switch_rate) * weight * node_prior / prior_probability
        nodes[node, WEIGHT_OFFSET] = weight - 0.5
        posterior_probability += weight * (node_posterior - posterior_probability)
    return posterior_probability / prior_probability
