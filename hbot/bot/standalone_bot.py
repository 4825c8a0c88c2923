"""`hbot.HBot`: a bot that only steps a hierarchy."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sc2.bot_ai import BotAI

from hbot.bot.game_seed import current_game_seed
from hbot.bot.hierarchy import Hierarchy
from hbot.errors import HbotError
from hbot.game.observation import GAME_STEP
from hbot.macro import task
from hbot.macro.goal import Goal


class HBot(BotAI):
    """Takes a hierarchy, or the arguments of `Hierarchy.load`. A step is 8 game loops, or 16 in a wait."""

    _assigned_game_step = 0
    _seeded_goal: Goal | None = None

    def __init__(self, map: str | Path | Hierarchy = "BuildMarines", **load_arguments: Any) -> None:
        super().__init__()
        if isinstance(map, Hierarchy) and load_arguments:
            raise HbotError(
                f"{', '.join(load_arguments)} has no effect on a loaded hierarchy; pass it to Hierarchy.load"
            )
        self.hierarchy = map if isinstance(map, Hierarchy) else Hierarchy.load(map, **load_arguments)
        self.agent_name = self.hierarchy.agent_name
        self.required_race = self.hierarchy.required_race  # `hbot.play` rejects any other.
        self.ends_at_goal = self.hierarchy.map.is_macro  # In a one-player game on ladder-like terrain.
        self.check_hierarchy_race = self.hierarchy.check_race
        self.distance_calculation_method = 0  # Skips the distance matrix of every step.

    async def on_start(self) -> None:
        self.client.game_step = self._assigned_game_step = GAME_STEP
        hierarchy = self.hierarchy
        if hierarchy.map.is_macro and hierarchy.goal is self._seeded_goal:
            hierarchy.goal = task.get_seeded_goal(self.race.name, current_game_seed.get() or 0)
            self._seeded_goal = hierarchy.goal

    async def on_step(self, iteration: int) -> None:
        await self.hierarchy.step(self)
        if self.client.game_step == self._assigned_game_step:  # Otherwise a subclass has set its own.
            self.client.game_step = self._assigned_game_step = self.hierarchy.get_idle_loops(self)

    def start_goal_task(self, max_game_loops: int) -> Callable[[], int | None]:
        """Return a function that gives the game's score once the goal is met, and None until then."""
        self.hierarchy.goal_loop = None  # It may be an earlier game's.

        def get_goal_score() -> int | None:
            if (goal_loop := self.hierarchy.goal_loop) is None:
                return None
            return int(task.compute_scores(np.array(goal_loop), max_game_loops))

        return get_goal_score


class RawObservationBot(BotAI):
    """For a bot that reads only the raw observation: python-sc2's lists of units take a third of a game."""

    _has_units = False

    def _prepare_units(self) -> None:  # type: ignore[misc]
        if not self._has_units:  # python-sc2 finds the start location in the first ones.
            self._has_units = True
            super()._prepare_units()

    async def issue_events(self) -> None:  # type: ignore[misc]
        pass


class _MinimalBot(HBot, RawObservationBot):
    pass


def create_minimal_bot(map: str | Path, **load_arguments: Any) -> HBot:
    """Return the fastest `HBot`, for a caller that never reads the bot's attributes."""
    return wrap_hierarchy(Hierarchy.load(map, **load_arguments))


def wrap_hierarchy(hierarchy: Hierarchy) -> HBot:
    return HBot(hierarchy) if hierarchy.uses_python_sc2 else _MinimalBot(hierarchy)
