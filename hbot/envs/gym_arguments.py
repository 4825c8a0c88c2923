"""Validation of the arguments of the Gymnasium environments' constructors and `reset`."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from hbot.errors import HbotError

MAX_SEED = np.iinfo(np.int64).max


def parse_gamma(gamma: Any) -> float:
    if not isinstance(gamma, numbers.Real) or not 0 <= float(gamma) <= 1:
        raise HbotError(f"gamma must be a number from 0 to 1, not {gamma!r}")
    return float(gamma)


def check_option_keys(options: dict[str, Any] | None, known_keys: Sequence[str] = ()) -> None:
    if unknown_keys := [key for key in options or () if key not in known_keys]:
        raise HbotError(f"unknown reset options {unknown_keys}; supported: {', '.join(known_keys) or 'none'}")


def parse_autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        known_modes = ", ".join(member.value for member in AutoresetMode)
        raise HbotError(f"unknown autoreset_mode {mode!r}; choose from {known_modes}") from None


def parse_seeds(seed: Any, num_envs: int) -> list[int | None]:
    """Return one seed or None for each sub-environment. An integer `seed` gives seed, seed + 1, ..."""
    if seed is None:
        return [None] * num_envs
    seeds = range(int(seed), int(seed) + num_envs) if isinstance(seed, int | np.integer) else seed
    if np.shape(np.array(seeds, object)) != (num_envs,):
        raise HbotError(f"seed must be an integer or a list of length num_envs={num_envs}, not {seed!r}")
    for value in seeds:
        if value is not None and not (isinstance(value, int | np.integer) and 0 <= value <= MAX_SEED):
            raise HbotError(f"a seed must be an integer from 0 to {MAX_SEED}, not {value!r}")
    return [None if value is None else int(value) for value in seeds]


def parse_reset_mask(options: dict[str, Any] | None, num_envs: int) -> np.ndarray:
    """Return the sub-environments that `options` selects for reset: all of them by default."""
    check_option_keys(options, ["reset_mask"])
    mask = (options or {}).get("reset_mask", np.ones(num_envs, bool))
    if not (isinstance(mask, np.ndarray) and mask.dtype == bool and mask.shape == (num_envs,) and mask.any()):
        raise HbotError(f"reset_mask must be a boolean array of shape ({num_envs},) with at least one True")
    return mask.copy()
