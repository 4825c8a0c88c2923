"""Estimates that both controllers read: income, the time to the goal, and the capacity that it takes."""

import numpy as np

from hbot.game.player_stats import MAX_GAS_HARVESTERS
from hbot.game.tables import flags
from hbot.game.unit_types import MAX_SUPPLY
from hbot.macro.catalog import WAIT
from hbot.macro.census import Census
from hbot.macro.memory import estimate_series_times
from hbot.macro.needs import Needs

# Resources per game loop.
WORKER_RATE, THIRD_WORKER_RATE, MULE_RATE = 0.041, 0.02, 0.157
WORKERS_PER_BASE = 20  # At the full rate, with some on gas.
SUPPLY_HORIZON = 640  # Game loops from ordering a supply structure to using its supply.
_MINERALS_PER_SUPPLY = 12.5
_PRODUCER_OVERHEADS = {"Terran": 0.2, "Zerg": 0.05, "Protoss": 0.15}  # Of the army's cost.
_VESPENE_PER_STRUCTURE, _DRONE_COST = 500, 50
_LAST_UNIT_LOOPS = 600
_GAS_LEAD_LOOPS, _GAS_HORIZON = 700, 1500
_MAX_TECH_DEPTH = 7


class Forecast:
    """Times are game loops. Arrays are [B], or [B, options] if their name is a plural."""

    def __init__(self, census: Census, needs: Needs) -> None:
        self._census, self._needs, self._catalog = census, needs, census.catalog
        catalog, players = census.catalog, census.view.players
        self.supply_left = players["supply_cap"] - players["supply_used"]
        self.missing_supply = needs.deficits @ catalog.supply_costs
        self.future_cap = players["supply_cap"] + census.pending @ catalog.supply_provided
        self.supply_gap = (
            np.minimum(players["supply_used"] + self.missing_supply, MAX_SUPPLY) - self.future_cap
        )
        self._measure_income()
        self._estimate_costs()
        self._estimate_times()
        self._estimate_shortfalls()

    def _measure_income(self) -> None:
        census, units = self._census, self._census.units
        self.is_mining_base = census.is_townhall & (units["ideal_harvesters"] > 0)
        self.is_gas_structure = (census.flags & flags.GAS_STRUCTURE != 0) & census.is_complete
        self.unit_vacancies = vacancies = units["ideal_harvesters"] - units["harvesters"]
        full_rate_count = census.sum_by_game(
            self.is_mining_base, units["harvesters"] + np.minimum(vacancies, 0)
        )
        self.surplus_workers = -census.sum_by_game(census.is_townhall & (vacancies < 0), vacancies)
        self.mineral_vacancy = census.sum_by_game(self.is_mining_base & (vacancies > 0), vacancies)
        self.gas_workers = census.sum_by_game(self.is_gas_structure, units["harvesters"])
        self.depleted_gas_count = census.sum_by_game(self.is_gas_structure & (units["ideal_harvesters"] == 0))
        mule_count = census.sum_by_game(census.flags & flags.SHARES_MINERAL_FIELD != 0)
        self.mineral_rate = (
            WORKER_RATE * full_rate_count + THIRD_WORKER_RATE * self.surplus_workers + MULE_RATE * mule_count
        )
        self.vespene_rate = WORKER_RATE * self.gas_workers

    def _estimate_costs(self) -> None:
        """Add what the goal implies: supply, producers, gas structures, orbitals or queens, and drones."""
        catalog, needs, players = self._catalog, self._needs, self._census.view.players
        orders = needs.deficits / catalog.product_counts
        self.final_base_count = np.maximum(needs.counts[:, catalog.expand] + orders[:, catalog.expand], 1)
        self.missing_vespene = orders @ catalog.vespene - players["vespene"]
        self._unit_minerals = orders @ (catalog.minerals * catalog.is_unit)
        supply = np.maximum(self.supply_gap - needs.deficits @ catalog.supply_provided, 0)
        army_cost = orders @ ((catalog.minerals + catalog.vespene) * catalog.is_unit)
        army_cost -= orders[:, catalog.worker] * catalog.minerals[catalog.worker]
        gas_count = np.minimum(self.missing_vespene / _VESPENE_PER_STRUCTURE, 2 * self.final_base_count)
        self.missing_minerals = (
            orders @ (catalog.minerals + _DRONE_COST * (catalog.race == "Zerg") * catalog.is_structure)
            + _MINERALS_PER_SUPPLY * supply
            + _PRODUCER_OVERHEADS[catalog.race] * army_cost
            + catalog.minerals[catalog.gas] * np.maximum(gas_count - needs.counts[:, catalog.gas], 0)
            + catalog.minerals[catalog.booster] * orders[:, catalog.expand]
            - players["minerals"]
        )

    def _estimate_times(self) -> None:
        catalog, census, needs = self._catalog, self._census, self._needs
        # Until an option's first product exists, and until its prerequisites do.
        known_times = np.where(census.completed > 0, np.float32(0), census.pending_times)
        is_absent = needs.counts == 0
        ready_times = np.where(is_absent, catalog.durations, known_times)
        for _ in range(_MAX_TECH_DEPTH):
            self.unlock_times = ready_times[:, catalog.prerequisites.T].max(1)
            previous, ready_times = (
                ready_times,
                np.where(is_absent, self.unlock_times + catalog.durations, known_times),
            )
            if not ((previous != ready_times) & (needs.deficits > 0)).any():
                break
        own_times = estimate_series_times(catalog, needs.deficits)
        finish_times = (self.unlock_times + own_times) * (needs.deficits > 0)
        self.tech_time = np.maximum(finish_times.max(1), census.last_pending_time)
        self.money_time = self._estimate_money_time()
        self.max_gas_workers = 2 * MAX_GAS_HARVESTERS * self.final_base_count
        gas_delay = np.maximum(1 - self.gas_workers / self.max_gas_workers, 0) * (
            500 + 0.6 * self.growth_time
        )
        self.gas_time = self.missing_vespene / (self.max_gas_workers * WORKER_RATE) + gas_delay
        self.gas_time *= self.missing_vespene > 0
        resource_time = np.maximum(np.maximum(self.money_time, self.gas_time), self.growth_time - 300)
        self.time_left = np.maximum(resource_time + _LAST_UNIT_LOOPS * needs.deficits.any(1), self.tech_time)
        self.slacks = self.time_left[:, None] - census.memory.lead_times[census.env_indices]

    def _estimate_money_time(self) -> np.ndarray:
        """Income rises linearly while the missing workers are trained, and is constant afterward."""
        catalog, needs = self._catalog, self._needs
        counts = np.stack([self._census.completed, needs.counts + needs.deficits])
        workers, bases = counts[..., catalog.worker], np.maximum(counts[..., catalog.expand], 1)
        full_rate_workers = np.minimum(workers, WORKERS_PER_BASE * bases)
        rates = (
            0.05
            + WORKER_RATE * full_rate_workers
            + THIRD_WORKER_RATE * np.minimum(workers - full_rate_workers, 8 * bases)
        )
        if catalog.race == "Terran":
            rates += MULE_RATE * np.stack([counts[0, :, catalog.booster], 0.8 * bases[1]])
        worker_rate = (0.7 * bases[0] + 0.3 * bases[1]) / catalog.work[catalog.worker].max()
        worker_rate *= 1.3 if catalog.race == "Zerg" else 1
        self.growth_time = ramp_time = np.maximum(workers[1] - workers[0], 0) / worker_rate + 1
        cost = np.maximum(self.missing_minerals, 0) + np.maximum(self.missing_vespene, 0)
        slope = np.maximum(rates[1] - rates[0], 0) / ramp_time
        ramp_income = np.minimum(cost, (rates[0] + slope * ramp_time / 2) * ramp_time)
        time_in_ramp = 2 * ramp_income / (rates[0] + np.sqrt(rates[0] ** 2 + 2 * slope * ramp_income))
        return time_in_ramp + (cost - ramp_income) / np.maximum(rates[0], rates[1])

    def _estimate_shortfalls(self) -> None:
        """A shortfall is how many more products of an option would let the rest finish within `time_left`."""
        catalog, needs = self._catalog, self._needs
        windows = np.maximum(self.time_left[:, None] - self.unlock_times, catalog.durations + 1)
        required_slots = (needs.deficits / windows) @ catalog.work
        slots = needs.counts @ catalog.capacity
        self.loads = (required_slots / np.maximum(slots, 0.5))[:, catalog.pools]
        has_backlog = needs.deficits @ (catalog.work > 0) > np.where(catalog.is_research_pool, slots, 0)
        self.has_work = has_backlog[:, catalog.added_pools.T].any(1)  # More slots could be used.
        pool_shortfalls = required_slots - slots
        pool_shortfalls[:, WAIT] = -np.inf
        self.shortfalls = np.maximum(pool_shortfalls[:, catalog.added_pools.T].max(1), -3)

        worker_count, worker_deficit = needs.counts[:, catalog.worker], needs.deficits[:, catalog.worker]
        base_count = needs.counts[:, catalog.expand]
        self.shortfalls[:, catalog.worker] = (WORKERS_PER_BASE * base_count - worker_count) / 8
        future_workers = worker_count + np.minimum(worker_deficit, 7 * base_count)
        self.shortfalls[:, catalog.expand] = future_workers / WORKERS_PER_BASE - base_count
        self.shortfalls[:, catalog.supply] = self._estimate_supply_shortfall() / 8
        # An army that costs no vespene may still need it for producers, as hellions do for factories.
        producer_counts = np.floor(self.shortfalls.clip(0, 3)) * self.has_work * ~catalog.hosts.any(1)
        producer_vespene = producer_counts @ catalog.vespene - self._census.view.players["vespene"]
        self.missing_vespene = np.maximum(self.missing_vespene, producer_vespene)
        self._estimate_gas_workers()

    def _estimate_gas_workers(self) -> None:
        """Estimate them for urgent tech, for an even rate, and for the latest start that is in time."""
        catalog, needs = self._catalog, self._needs
        is_due = (self.slacks < _GAS_HORIZON) & (self.unlock_times < _GAS_HORIZON)
        urgent_vespene = (np.minimum(needs.deficits, 1) * is_due) @ catalog.vespene
        urgent_vespene -= self._census.view.players["vespene"]
        self.urgent_gas_workers = np.maximum(urgent_vespene, 0) / (_GAS_HORIZON * WORKER_RATE)
        gas_window = np.maximum(self.time_left - _GAS_LEAD_LOOPS, 300)
        self.even_gas_workers = np.maximum(self.missing_vespene, 0) / (gas_window * WORKER_RATE)
        self.gas_pressure = np.minimum(self.gas_time / gas_window, 1.5)  # At 1, gas determines the time left.
        self.growth_share = np.minimum(self.growth_time / (self.time_left + 1), 1)
        self.gas_count = needs.counts[:, catalog.gas] - self.depleted_gas_count
        self.requested_gas_workers = MAX_GAS_HARVESTERS * needs.targets[:, catalog.gas]

    def _estimate_supply_shortfall(self) -> np.ndarray:
        """Return the supply that production and money allow within the horizon, less what there will be."""
        catalog, census, needs = self._catalog, self._census, self._needs
        deficits = needs.deficits * (self.unlock_times < SUPPLY_HORIZON)
        pool_supply = deficits @ catalog.pool_supply_costs
        slot_loops = (census.completed + 0.5 * census.pending) @ catalog.capacity * SUPPLY_HORIZON
        self.larva_count = census.sum_by_game(census.flags & flags.LARVA != 0)
        slot_loops[:, catalog.larva_pool] += (
            self.larva_count * catalog.work[catalog.worker, catalog.larva_pool]
        )
        producible = (pool_supply * np.minimum(slot_loops / np.maximum(deficits @ catalog.work, 1), 1)).sum(1)
        producible += deficits @ (catalog.supply_costs * (catalog.source_counts > 0))
        budget = census.view.players["minerals"] + self.mineral_rate * SUPPLY_HORIZON
        affordable = np.maximum(budget, 0) * self.missing_supply / np.maximum(self._unit_minerals, 1)
        next_order = (np.minimum(deficits, catalog.product_counts) * catalog.supply_costs).max(1)
        townhall_share = np.maximum(1 - census.pending_times[:, catalog.townhall] / SUPPLY_HORIZON, 0)
        townhall_supply = catalog.supply_provided[catalog.townhall] * townhall_share
        arriving = (
            census.pending[:, catalog.supply] * catalog.supply_provided[catalog.supply] + townhall_supply
        )
        return np.maximum(np.minimum(producible, affordable), next_order) - self.supply_left - arriving
