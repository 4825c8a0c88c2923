"""The scripted controller and the scripted options, batched: the baseline for the learned ones."""

from dataclasses import dataclass

import numpy as np

from hbot.game.player_stats import MAX_GAS_HARVESTERS
from hbot.macro import catalog as families
from hbot.macro.candidates import CANDIDATE_FEATURES
from hbot.macro.observation import MINUTE, MacroObservation
from hbot.rl.sampling import RandomSource
from hbot.rl.vector_env import ArrayDict

_COSTS = {
    "distance": 1.0,
    "backlog": 0.5,
    "is_idle": -0.5,
    "has_cargo": 0.15,
    "crowding": 0.5,
    "benefit": -0.5,
    "rank": 0.1,
}
_COST_VECTOR = np.array([_COSTS.get(name, 0) for name in CANDIDATE_FEATURES], np.float32)


@dataclass(frozen=True)
class Thresholds:
    """Shortfalls are in products, as `Forecast` estimates them, and times in minutes.

    For tuning, a value may be a column [B, 1] with one entry for each game.
    """

    supply_shortfall: float = 0.0
    worker_shortfall: float = -1.0
    expansion_shortfall: float = 0.0
    expansion_gas_pressure: float = 0.9  # From this on, a base is needed for its geysers.
    gas_shortfall: float = 0.4
    gas_factor: float = 1.2  # Multiplies the gas workers for an even rate.
    gas_deferral: float = 1.3  # Lowers them while the economy grows.
    urgent_gas_factor: float = 1.0
    gas_balance: float = 0.8  # Gas workers for each 100 by which minerals exceed vespene.
    producer_shortfall: float = 0.0
    producer_gas_penalty: float = 0.5  # Added to it for each 100 vespene, while gas is the limit.
    townhall_shortfall: float = 0.8
    critical_slack: float = 0.3  # Tech with less precedes workers.
    urgent_slack: float = 1.0
    urgent_load: float = 0.7
    booster_workers: float = 16  # From this count on, the tech for orbitals or queens is urgent.
    booster_time: float = 2.0  # Neither is bought with less time left.
    investment_time: float = 1.0  # Nor is a producer.
    idle_minerals: float = 400  # Above this bank, producers are bought at a lower shortfall.


THRESHOLDS = {
    "Terran": Thresholds(
        supply_shortfall=-0.19,
        worker_shortfall=-0.42,
        expansion_shortfall=-0.33,
        expansion_gas_pressure=1.06,
        gas_shortfall=0.34,
        gas_factor=1.49,
        gas_deferral=1.01,
        urgent_gas_factor=1.49,
        gas_balance=1.1,
        producer_shortfall=0.02,
        producer_gas_penalty=0.46,
        townhall_shortfall=1.49,
        critical_slack=0.48,
        urgent_slack=0.68,
        urgent_load=0.99,
        booster_workers=16.23,
        booster_time=1.69,
        investment_time=1.03,
        idle_minerals=397.35,
    ),
    "Zerg": Thresholds(
        supply_shortfall=-0.08,
        worker_shortfall=-0.67,
        expansion_shortfall=-0.16,
        expansion_gas_pressure=0.83,
        gas_shortfall=0.46,
        gas_factor=1.55,
        gas_deferral=1.56,
        urgent_gas_factor=1.9,
        gas_balance=0.66,
        producer_shortfall=-0.02,
        producer_gas_penalty=0.14,
        townhall_shortfall=1.55,
        critical_slack=0.57,
        urgent_slack=0.13,
        urgent_load=0.61,
        booster_workers=18.82,
        booster_time=3.27,
        investment_time=1.36,
        idle_minerals=240.86,
    ),
    "Protoss": Thresholds(
        supply_shortfall=-0.14,
        worker_shortfall=-1.11,
        expansion_shortfall=-0.36,
        expansion_gas_pressure=0.74,
        gas_shortfall=0.11,
        gas_factor=1.34,
        gas_deferral=1.79,
        urgent_gas_factor=0.48,
        gas_balance=0.65,
        producer_shortfall=0.32,
        producer_gas_penalty=0.52,
        townhall_shortfall=0.96,
        critical_slack=0.78,
        urgent_slack=0.57,
        urgent_load=0.62,
        booster_workers=18.16,
        booster_time=2.3,
        investment_time=0.69,
        idle_minerals=480.63,
    ),
}


class ScriptedController:
    """Selects the option with the highest priority, and so saves for it if it is not affordable yet."""

    def __init__(self, race: str, thresholds: Thresholds | None = None) -> None:
        self.thresholds, self._catalog = thresholds or THRESHOLDS[race], families.get_catalog(race)
        self._is_add_on = self._catalog.select_families(families.ADD_ON)
        self._is_producer = self._catalog.capacity.any(1)

    def select_options(self, obs: MacroObservation, rng: RandomSource | None = None) -> np.ndarray:
        priorities = self._rank_purchases(obs)  # [B, options]. Waiting has priority 0.
        self._rank_economy(obs, priorities)
        self._rank_gas(obs, priorities)
        priorities[~obs.is_selectable] = -1
        # An option that waits for vespene reserves it, and leaves the minerals to the others.
        lacks_vespene = obs.vespene_waits > obs.mineral_waits + 50
        reserving_priority = (priorities * lacks_vespene).max(1, keepdims=True)
        priorities[(self._catalog.vespene > 0) & (priorities <= reserving_priority)] = -1
        priorities[:, families.WAIT] = 0
        return priorities.argmax(1)

    def _rank_purchases(self, obs: MacroObservation) -> np.ndarray:
        catalog, limits, forecast = self._catalog, self.thresholds, obs.forecast
        slacks, is_loaded = forecast.slacks / MINUTE, forecast.loads > limits.urgent_load
        unit_priorities = (
            2
            + 3 * is_loaded
            + 0.3 * np.tanh(forecast.loads - 1 + catalog.durations / MINUTE + catalog.vespene / 200)
        )
        is_urgent = (slacks < limits.urgent_slack) | (is_loaded & (catalog.upgrades > 0))
        tech_priorities = np.where(slacks < limits.critical_slack, 8.5, 2 + 5 * is_urgent) - 0.3 * np.tanh(
            slacks / 2
        )
        priorities = np.where(
            obs.needs.deficits > 0, np.where(catalog.is_unit, unit_priorities, tech_priorities), -1
        )

        has_idle_minerals = obs.view.players["minerals"][:, None] > limits.idle_minerals
        is_profitable = forecast.time_left[:, None] / MINUTE > limits.investment_time * (
            1 - 0.4 * self._is_add_on
        )
        is_townhall = np.arange(len(catalog.options)) == catalog.townhall
        minimum = (
            np.where(is_townhall, limits.townhall_shortfall, limits.producer_shortfall) - has_idle_minerals
        )
        minimum = (
            minimum + limits.producer_gas_penalty * forecast.gas_pressure[:, None] * catalog.vespene / 100
        )
        is_short = self._is_producer & is_profitable & (obs.shortfalls > minimum)
        # An add-on needs an idle host, so it precedes the host's next unit.
        producer_priorities = 4 + 1.8 * self._is_add_on + 0.2 * np.tanh(obs.shortfalls)
        priorities = np.maximum(priorities, np.where(is_short, producer_priorities, -1))
        priorities[:, ~catalog.is_purchase] = 10
        return priorities

    def _rank_economy(self, obs: MacroObservation, priorities: np.ndarray) -> None:
        catalog, limits, needs, forecast = self._catalog, self.thresholds, obs.needs, obs.forecast
        can_boost = (forecast.time_left[:, None] > limits.booster_time * MINUTE) | (catalog.race == "Protoss")
        if catalog.race != "Protoss":
            tech = catalog.prerequisites[catalog.booster, 1]
            has_workers = needs.counts[:, [catalog.worker]] >= limits.booster_workers
            _raise_priority(priorities, tech, can_boost & has_workers & (needs.deficits[:, [tech]] > 0), 7.5)
        lacks_booster = needs.counts[:, [catalog.booster]] < needs.counts[:, [catalog.townhall]]
        _raise_priority(
            priorities, catalog.booster, can_boost & (lacks_booster | (catalog.race == "Protoss")), 8.2
        )
        needs_geysers = (forecast.gas_pressure[:, None] > limits.expansion_gas_pressure) & (
            forecast.gas_count >= 2 * needs.counts[:, catalog.expand] - 1
        )[:, None]
        is_crowded = obs.shortfalls[:, [catalog.expand]] > limits.expansion_shortfall
        _raise_priority(priorities, catalog.expand, is_crowded | needs_geysers, 6.5)
        _raise_priority(
            priorities, catalog.worker, obs.shortfalls[:, [catalog.worker]] > limits.worker_shortfall, 8
        )
        _raise_priority(
            priorities, catalog.supply, obs.shortfalls[:, [catalog.supply]] > limits.supply_shortfall, 9
        )

    def _rank_gas(self, obs: MacroObservation, priorities: np.ndarray) -> None:
        catalog, limits, forecast = self._catalog, self.thresholds, obs.forecast
        deferral = (
            limits.gas_deferral
            * forecast.growth_share[:, None]
            * (1.2 - forecast.gas_pressure[:, None] ** 2 * 0.7)
        )
        expected = forecast.even_gas_workers[:, None] * limits.gas_factor * np.maximum(1 - deferral, 0)
        imbalance = (obs.view.players["minerals"] - obs.view.players["vespene"])[:, None] / 100
        expected += (
            limits.gas_balance * (imbalance - imbalance.clip(-2, 4)) * (forecast.missing_vespene[:, None] > 0)
        )
        expected = np.maximum(expected, forecast.urgent_gas_workers[:, None] * limits.urgent_gas_factor)
        expected = np.maximum(
            expected, forecast.requested_gas_workers[:, None] * (forecast.growth_share[:, None] < 0.5)
        )
        gas_count, gas_workers = forecast.gas_count[:, None], forecast.gas_workers[:, None]
        _raise_priority(
            priorities,
            catalog.gas,
            expected / MAX_GAS_HARVESTERS - gas_count > limits.gas_shortfall * (gas_count > 0) + 0.05,
            7.2,
        )
        assign_gas, leave_gas = (
            catalog.index_by_name[name] for name in (families.ASSIGN_GAS, families.LEAVE_GAS)
        )
        priorities[:, [assign_gas]] = np.where(expected > gas_workers, 11, -1)
        is_in_excess = (gas_workers > expected + 3) | (forecast.missing_vespene[:, None] <= 0)
        priorities[:, [leave_gas]] = np.where(is_in_excess, 10, -1)


def _raise_priority(priorities: np.ndarray, option: int, condition: np.ndarray, priority: float) -> None:
    column = priorities[:, option : option + 1]
    np.maximum(column, priority, out=column, where=condition)


def select_scripted_candidates(candidates: ArrayDict) -> np.ndarray:
    """Prefer a near, idle actor without cargo, and a target with room and with much left."""
    return np.where(candidates["action_mask"], candidates["features"] @ _COST_VECTOR, np.inf).argmin(1)
