"""Terminations: when a learned option returns control to the controller."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hbot import plugins
from hbot.agents.channel_rules import is_timed_out
from hbot.errors import HbotError

LEARNED = "learned"


class RunningOption(NamedTuple):
    """One option, in the B games where it has just taken a step."""

    name: str
    steps: np.ndarray  # [B]: the steps taken, including this one
    ordered: np.ndarray  # [B]: whether this step issued an order
    totals: np.ndarray  # [B]: the player statistics before this step
    first_totals: np.ndarray  # [B]: those at the option's start
    value: Callable[[np.ndarray], np.ndarray]  # from statistics to its critic's values
    available: Callable[[np.ndarray], np.ndarray]  # from statistics to its initiation mask


class Termination(ABC):
    """Subclass it, and train with `--set termination=FILE[:CLASS]`."""

    @abstractmethod
    def ends(self, running: RunningOption, rng: np.random.Generator) -> np.ndarray:
        """Return [B] booleans: the games in which the option terminates."""


class Timeout(Termination):
    ends_at_order = False

    def __init__(self, steps: int) -> None:
        self.steps = steps

    def ends(self, running: RunningOption, rng: np.random.Generator) -> np.ndarray:
        return is_timed_out(running.steps, running.ordered, self.steps, self.ends_at_order)


class OrderGiven(Timeout):
    """Terminates at the option's order, or after two steps without one."""

    ends_at_order = True

    def __init__(self) -> None:
        super().__init__(2)


class ValueTrend(Termination):
    """Terminates with probability psi t - phi (v_t - v_0) / t, which grows unless the value is rising."""

    PSI, PHI = 0.01, 20.0

    def ends(self, running: RunningOption, rng: np.random.Generator) -> np.ndarray:
        trend = (running.value(running.totals) - running.value(running.first_totals)) / running.steps
        return rng.random(len(trend)) < self.PSI * running.steps - self.PHI * trend


class SubTask(Termination):
    """Terminates when the option's sub-task is complete, or by default when it could not start again."""

    def ends(self, running: RunningOption, rng: np.random.Generator) -> np.ndarray:
        stats, initial_stats, is_unavailable = (
            running.totals,
            running.first_totals,
            ~running.available(running.totals),
        )
        is_complete = {
            "BuildSCV": (stats["workers"] > initial_stats["workers"]) | (stats["idle_workers"] > 0),
            "BuildSupply": stats["depots"] > initial_stats["depots"],
            "BuildBarracks": stats["barracks"] > initial_stats["barracks"],
            "ExpandArmy": is_unavailable
            | (stats["barracks_idle"] == 0)
            | (stats["supply_used"] >= stats["supply_cap"]),
        }
        return is_complete.get(running.name, is_unavailable)


class PluginTermination(Termination):
    """A user's termination, with its exceptions reported in one line. Unpickling loads its file again."""

    def __init__(self, source: str) -> None:
        self._source, self._rule = source, plugins.load_instance(source, Termination)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return PluginTermination, (self._source,)

    def ends(self, running: RunningOption, rng: np.random.Generator) -> np.ndarray:
        try:
            return np.broadcast_to(np.asarray(self._rule.ends(running, rng), bool), running.steps.shape)
        except Exception as error:
            raise plugins.wrap_user_error(error, type(self._rule), "the termination") from error


def find_builtin_termination(name: str) -> Termination | None:
    """Learned termination is part of the controller, which is therefore queried at every step."""
    if timeout := re.fullmatch(r"timeout([1-9]\d{0,5})", name.casefold()):
        return Timeout(int(timeout[1]))
    rules = {"order": OrderGiven(), "trend": ValueTrend(), "subtask": SubTask(), LEARNED: Timeout(1)}
    return rules.get(name.casefold())


def create_termination(name: str) -> Termination:
    if rule := find_builtin_termination(name):
        return rule
    if not plugins.split_spec(name)[0].suffix:
        choices = "order, timeout10 (or any number), trend, subtask, learned or FILE[:CLASS]"
        raise HbotError(f"unknown termination {name!r}; choose from {choices}")
    return PluginTermination(name)
