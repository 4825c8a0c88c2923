"""Sampling from categorical distributions, and the per-game random numbers that playing uses."""

import math
from typing import Any, Protocol

import numpy as np
from torch import Tensor

MASKED_LOGIT = -1e9  # Finite, so that a fully masked row produces no NaN.
_INCREMENT = np.uint64(0x9E3779B97F4A7C15)


class RandomSource(Protocol):
    """A `numpy.random.Generator` or a `CounterRng`."""

    def random(self, size: Any, /) -> np.ndarray: ...


class CounterRng:
    """Uniform samples whose row i depends only on `seeds[i]`, `counters[i]`, `stream` and the call count.

    A game therefore draws the same numbers alone or in any batch, whichever steps are skipped.
    """

    def __init__(self, seeds: np.ndarray, counters: np.ndarray, stream: int) -> None:
        self._seeds, self._counters, self._stream = seeds, counters, stream
        self._call_count = 0

    def random(self, size: int | tuple[int, ...], /) -> np.ndarray:
        """Return samples in [0, 1). The first dimension of `size` is the number of seeds."""
        shape = size if isinstance(size, tuple) else (size,)
        if shape[0] != len(self._seeds):
            raise ValueError(f"size={size} must start with the number of seeds, {len(self._seeds)}")
        self._call_count += 1
        offsets = self._counters.astype(np.uint64) << 24 | (self._stream << 8 | self._call_count)
        keys = _mix_bits(_mix_bits(self._seeds.astype(np.uint64) + _INCREMENT) + offsets)
        columns = np.arange(math.prod(shape[1:]), dtype=np.uint64)
        return ((_mix_bits(keys[:, None] + columns * _INCREMENT) >> 11) / 2.0**53).reshape(shape)


def sample_categorical(weights: np.ndarray, uniform_samples: np.ndarray) -> np.ndarray:
    """Sample one index per row of `weights` [B, N] by inverse CDF, using `uniform_samples` [B] in [0, 1)."""
    cumulative = weights.cumsum(-1, dtype=np.float64)
    return (cumulative <= uniform_samples[:, None] * cumulative[:, -1:]).sum(-1)


def sample_from_logits(logits: Tensor, uniform_samples: np.ndarray | None) -> np.ndarray:
    """Sample one index per row of `logits` [B, N], or take the argmax if `uniform_samples` is None."""
    if uniform_samples is None:
        return logits.numpy(force=True).argmax(-1)
    return sample_categorical(logits.detach().softmax(-1).numpy(force=True), uniform_samples)


def sample_valid_action(mask: np.ndarray, uniform_samples: np.ndarray) -> np.ndarray:
    """Sample one True index per row of `mask` [B, N] uniformly, or 0 for a row with none."""
    return sample_categorical(mask, uniform_samples) * mask.any(1)


def compute_log_prob_and_entropy(logits: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
    log_probs = logits.log_softmax(-1)
    return log_probs.gather(-1, actions[:, None])[:, 0], -(log_probs.exp() * log_probs).sum(-1)


def _mix_bits(bits: np.ndarray) -> np.ndarray:
    """SplitMix64's finalizer."""
    bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> 31
