"""The scripted controllers, which are the baselines for the learned ones."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from hbot.agents.controllers import BatchedController, ControllerOutput
from hbot.encoders.controller_observation import WAIT, ControllerObservation
from hbot.encoders.spending import is_purchase_usable
from hbot.errors import HbotError
from hbot.game import ability_types, unit_types
from hbot.rl.sampling import RandomSource
from hbot.rl.vector_env import ArrayDict

Priorities = list[tuple[str, np.ndarray]]  # Option names in descending priority, each with a mask of games.


@dataclass(frozen=True)
class BuildOrder:
    """The defaults come from `benchmarks/tune_build_order.py`, which sets each field per game."""

    workers: float = 25.0  # The target number of SCVs.
    scv_backlog: float = 0.0978  # Queue the next SCV when this fraction of one is left to train.
    marine_backlog: float = 0.0371
    supply_margin: float = 2.27  # The free supply to keep, counting pending depots.
    supply_per_barracks: float = 1.1
    last_depot: float = 890.0  # No depot is started with fewer game loops left.
    barracks: float = 8.06
    last_barracks: float = 2020.0
    barracks_workers: float = 14.2  # The SCVs required before the first barracks.
    barracks_minerals: float = 135.0  # The minerals required for each further barracks.
    rush_barracks: float = 3.0  # This many barracks take priority over marines.


class ScriptedController(BatchedController):
    """Saves for the option of highest priority instead of spending on a lower one, and assigns SCVs."""

    option_names: tuple[str, ...]

    def __init__(self, map_option_names: list[str], plan: BuildOrder) -> None:
        if missing_names := [name for name in self.option_names if name not in map_option_names]:
            raise HbotError(
                f"the scripted build order needs {missing_names[0]} among the map's options; add it"
            )
        self._actions = {name: map_option_names.index(name) + 1 for name in self.option_names}
        self._plan = plan

    @abstractmethod
    def get_priorities(self, stats: np.ndarray, loops_left: np.ndarray) -> Priorities: ...

    def select_options(
        self, obs: ControllerObservation, state: ArrayDict, rng: RandomSource
    ) -> ControllerOutput:
        names, masks = zip(*self.get_priorities(obs.player_stats, obs.loops_left), strict=True)
        requested_actions = np.select(masks, [self._actions[name] for name in names], WAIT)
        actions = requested_actions * obs.action_mask[np.arange(len(requested_actions)), requested_actions]
        assign_action = self._actions["AssignSCV"]
        return ControllerOutput(
            np.where(actions == WAIT, assign_action * obs.action_mask[:, assign_action], actions)
        )


class MarineController(ScriptedController):
    option_names = ("AssignSCV", "BuildSCV", "BuildSupply", "BuildBarracks", "ExpandArmy")

    def get_priorities(self, stats: np.ndarray, loops_left: np.ndarray) -> Priorities:
        plan = self._plan
        barracks_count = stats["barracks"] + stats["barracks_coming"]
        producer_count = stats["barracks"] + stats["barracks_progress"]
        worker_count = stats["workers"] + np.ceil(stats["halls_backlog"])
        has_supply = stats["supply_used"] < stats["supply_cap"]
        needs_depot = _is_depot_needed(stats, plan.supply_margin + plan.supply_per_barracks * producer_count)
        needs_barracks = (
            (stats["depots"] > 0)
            & is_purchase_usable(ability_types.BUILD_BARRACKS, stats)
            & (barracks_count < plan.barracks)
            & (loops_left > plan.last_barracks)
            & (stats["workers"] >= plan.barracks_workers)
        )
        return [
            (
                "BuildSCV",
                (worker_count < plan.workers) & (stats["halls_backlog"] < plan.scv_backlog) & has_supply,
            ),
            ("BuildSupply", needs_depot & (loops_left > plan.last_depot)),
            ("BuildBarracks", needs_barracks & (barracks_count < plan.rush_barracks)),
            ("ExpandArmy", (stats["barracks_backlog"] < plan.marine_backlog) & has_supply),
            ("BuildBarracks", needs_barracks & (stats["minerals"] >= plan.barracks_minerals)),
        ]


class HarvestController(ScriptedController):
    """Trains SCVs continuously, builds a second command center once it is affordable, then takes gas."""

    option_names = ("AssignSCV", "BuildSCV", "BuildSupply", "Expand", "BuildRefinery", "GatherGas")

    def get_priorities(self, stats: np.ndarray, loops_left: np.ndarray) -> Priorities:
        has_expanded = stats["halls"] + stats["halls_coming"] > 1
        is_saturated = stats["supply_used"] > 30 + 3 * stats["refineries"]
        return [
            ("GatherGas", stats["gas_places"] > 0),
            ("BuildSCV", (stats["halls_backlog"] < 0.15) & (stats["supply_used"] < stats["supply_cap"])),
            ("BuildSupply", _is_depot_needed(stats, 2 * stats["halls"] + 1) & (loops_left > 900)),
            ("Expand", ~has_expanded & (loops_left > 3000)),
            ("BuildRefinery", is_saturated & (stats["free_geysers"] > 0) & (loops_left > 1100)),
        ]


def create_scripted_controller(map_option_names: list[str], plan: BuildOrder) -> ScriptedController:
    is_harvest_map = "Expand" in map_option_names and "ExpandArmy" not in map_option_names
    return (HarvestController if is_harvest_map else MarineController)(map_option_names, plan)


def _is_depot_needed(stats: np.ndarray, min_free_supply: np.ndarray) -> np.ndarray:
    supply_cap = (
        stats["supply_cap"] + unit_types.FOOD_PROVIDED[unit_types.SUPPLY_DEPOT] * stats["depots_coming"]
    )
    return is_purchase_usable(ability_types.BUILD_DEPOT, stats) & (
        supply_cap - stats["supply_used"] < min_free_supply
    )
