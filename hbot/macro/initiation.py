"""Each option's initiation set. The goal is a spending limit, so nothing is bought that it does not need."""

import numpy as np

from hbot.game.tables import flags, records
from hbot.game.unit_types import MAX_SUPPLY
from hbot.macro import catalog as families
from hbot.macro.census import BUSY, Census
from hbot.macro.forecast import Forecast
from hbot.macro.needs import Needs

QUEUE_HORIZON = 28  # A producer gets its next order this many game loops before it is free.
MAX_PRODUCERS, MAX_MACRO_HATCHERIES = 16, 3
MIN_BOOSTED_LOOPS = 160  # The work that a chrono boost's target must have left.
DEPOT_ALERT_RADIUS, DEPOT_CLEAR_RADIUS = 12, 16  # From a wall depot to a ground enemy.
CAST_ABILITIES = {
    families.CALL_MULE: ("OrbitalCommand", "CALLDOWNMULE_CALLDOWNMULE"),
    families.CHRONO_BOOST: ("Nexus", "EFFECT_CHRONOBOOSTENERGYCOST"),
    families.INJECT: ("Queen", "EFFECT_INJECTLARVA"),
    families.SPREAD_CREEP: ("Queen", "BUILD_CREEPTUMOR_QUEEN"),
}


class Initiation:
    """`is_selectable` [B, options] includes purchases to save for, and `can_start` those that are due now."""

    def __init__(self, census: Census, needs: Needs, forecast: Forecast) -> None:
        self._census, self._needs, self._forecast = census, needs, forecast
        catalog, players = census.catalog, census.view.players
        # Masks over `census.units`, by family of the options that buy nothing.
        self.actors: dict[str, np.ndarray] = {}
        self.targets: dict[str, np.ndarray] = {}
        has_tech = (census.completed > 0)[:, catalog.prerequisites.T].all(1)
        order_supply = catalog.supply_costs * catalog.product_counts
        has_supply = (order_supply <= forecast.supply_left[:, None]) | (order_supply <= 0)
        self.is_selectable = (
            self._limit_spending() & has_tech & has_supply & (census.backlogs <= QUEUE_HORIZON)
        )
        self.is_selectable &= (catalog.source_counts < 2) | (census.completed[:, catalog.actor_options] >= 2)
        self._add_worker_options()
        {
            "Terran": self._add_terran_options,
            "Zerg": self._add_zerg_options,
            "Protoss": self._add_protoss_options,
        }[catalog.race]()
        self.is_selectable &= census.memory.retry_loops[census.env_indices] <= players["game_loop"][:, None]
        self.is_selectable[:, families.WAIT] = True
        self.mineral_gaps = (catalog.minerals - players["minerals"][:, None]).clip(0) * (catalog.minerals > 0)
        self.vespene_gaps = (catalog.vespene - players["vespene"][:, None]).clip(0) * (catalog.vespene > 0)
        is_actor_ready = (census.backlogs == 0) | catalog.is_queueable | ~catalog.is_purchase
        self.can_start = self.is_selectable & is_actor_ready & (self.mineral_gaps + self.vespene_gaps == 0)
        self.can_start[:, families.WAIT] = False

    def _limit_spending(self) -> np.ndarray:
        """Allow what is missing and, while anything is, the capacity that could speed it up."""
        census, needs, forecast = self._census, self._needs, self._forecast
        catalog, counts = census.catalog, needs.counts
        is_optional = forecast.has_work & (counts < MAX_PRODUCERS)
        if catalog.race == "Terran":
            # A host is kept for each tech lab that is still missing.
            hosts = catalog.actor_options
            spare_host_counts = needs.bare_host_counts[:, hosts] - needs.deficits[:, catalog.tech_labs[hosts]]
            is_optional &= (spare_host_counts > 0) | ~catalog.hosts.any(1)
            fortress = catalog.index_by_name["MorphPlanetaryFortress"]
            upgraded_count = counts[:, catalog.booster] + counts[:, fortress] + needs.deficits[:, fortress]
            is_optional[:, catalog.booster] = upgraded_count < counts[:, catalog.townhall]
        elif catalog.race == "Zerg":
            extra_queens = counts[:, catalog.booster] - needs.targets[:, catalog.booster] + 1
            has_spare_supply = (
                extra_queens * catalog.unit_supply[catalog.booster]
                <= census.memory.spare_supply[census.env_indices]
            )
            is_optional[:, catalog.booster] &= has_spare_supply & (
                counts[:, catalog.booster] < counts[:, catalog.townhall]
            )
        else:
            is_optional[:, catalog.booster] = True
        macro_townhall_count = counts[:, catalog.townhall] - counts[:, catalog.expand]
        is_optional[:, catalog.townhall] &= (catalog.race == "Zerg") & (
            macro_townhall_count < MAX_MACRO_HATCHERIES
        )
        is_optional[:, catalog.townhall] &= needs.deficits[:, catalog.expand] == 0
        is_optional[:, catalog.supply] = (forecast.supply_gap > 0) & (forecast.future_cap < MAX_SUPPLY)
        is_base_near = census.pending_times[:, catalog.expand] < 0.4 * catalog.durations[catalog.expand]
        has_geyser = forecast.gas_count < 2 * (census.completed[:, catalog.expand] + is_base_near)
        is_optional[:, catalog.gas] = (forecast.missing_vespene > 0) & has_geyser
        return (needs.deficits > 0) | (is_optional & needs.deficits.any(1)[:, None])

    def _add_option(
        self,
        family: str,
        actors: np.ndarray,
        targets: np.ndarray | None = None,
        condition: np.ndarray | bool = True,
    ) -> None:
        census = self._census
        is_selectable = (census.sum_by_game(actors) > 0) & condition
        self.actors[family] = actors
        if targets is not None:
            self.targets[family] = targets
            is_selectable &= census.sum_by_game(targets) > 0
        self.is_selectable[:, census.catalog.index_by_name[family]] = is_selectable

    def _add_worker_options(self) -> None:
        census, forecast, needs = self._census, self._forecast, self._needs
        can_transfer = (forecast.surplus_workers > 0) & (forecast.mineral_vacancy > 0)
        has_idle_worker = census.sum_by_game(census.is_idle_worker) > 0
        self._add_option(
            families.ASSIGN_MINERALS, census.is_free_worker, None, can_transfer | has_idle_worker
        )
        # The host bot assigns the gas workers, unless the goal needs gas.
        is_gas_requested = needs.targets[:, census.catalog.gas] > 0
        vacant_structures = forecast.is_gas_structure & (forecast.unit_vacancies > 0)
        needs_gas = is_gas_requested | (forecast.missing_vespene > 0)
        self._add_option(families.ASSIGN_GAS, census.is_free_worker, vacant_structures, needs_gas)
        may_leave = census.memory.has_built_gas[census.env_indices] & ~is_gas_requested
        self._add_option(
            families.LEAVE_GAS, census.is_gas_worker, None, may_leave & (forecast.missing_minerals > 0)
        )

    def _select_casters(self, family: str) -> np.ndarray:
        census, (type_name, ability_name) = self._census, CAST_ABILITIES[family]
        energy = census.catalog.ability_data[census.catalog.tables.ability_by_name[ability_name]]["energy"]
        is_free = census.is_usable & (census.is_structure | census.is_idle)
        return census.select_type(type_name) & is_free & (census.units["energy"] >= energy)

    def _lacks_buff(self, name: str) -> np.ndarray:
        return self._census.units["buffs"] >> self._census.catalog.tables.buff_by_name[name] & 1 == 0

    def _add_terran_options(self) -> None:
        census = self._census
        self._add_option(
            families.CALL_MULE, self._select_casters(families.CALL_MULE), self._forecast.is_mining_base
        )
        is_abandoned = np.zeros(len(census.units), bool)
        is_abandoned[census.sites[~census.site_has_builder]] = True
        is_abandoned &= census.catalog.options_by_type.any(1)[census.unit_types] & census.is_structure
        self._add_option(families.RESUME, census.is_free_worker, is_abandoned)
        is_lowered, is_raised = census.select_type("SupplyDepotLowered"), census.select_type("SupplyDepot")
        enemy_distances = self._measure_wall_threats(
            (is_lowered | is_raised) & census.is_usable & census.is_idle
        )
        self._add_option(families.LOWER_DEPOT, is_raised & (enemy_distances > DEPOT_CLEAR_RADIUS))
        self._add_option(families.RAISE_DEPOT, is_lowered & (enemy_distances < DEPOT_ALERT_RADIUS))

    def _measure_wall_threats(self, is_depot: np.ndarray) -> np.ndarray:
        """Return the distance from each depot of a goal's wall to a ground enemy, and NaN for other units."""
        census, distances = self._census, np.full(len(is_depot), np.nan)
        depots = (is_depot & census.memory.uses_wall[census.env_indices][census.rows]).nonzero()[0]
        if not len(depots):
            return distances
        x, y = census.units["x"][depots, None], census.units["y"][depots, None]
        wall = census.memory.wall_positions[census.env_indices[census.rows[depots]]]
        is_in_wall = (np.hypot(wall[..., 0] - x, wall[..., 1] - y) < 1).any(1)
        depots, x, y, enemies = depots[is_in_wall], x[is_in_wall], y[is_in_wall], census.view.enemies
        enemies = enemies[
            census.catalog.type_data["flags"][enemies["unit_type"]] & (flags.FLYING | flags.STRUCTURE) == 0
        ]
        is_same_game = enemies["row"] == census.rows[depots, None]
        distances[depots] = np.hypot(enemies["x"] - x, enemies["y"] - y).min(
            1, initial=BUSY, where=is_same_game
        )
        return distances

    def _add_zerg_options(self) -> None:
        census, units = self._census, self._census.units
        is_injecting = census.categories == records.CAST
        order_keys = units["order_target"][is_injecting] * census.game_count + census.rows[is_injecting]
        hatcheries = (
            census.is_townhall & census.is_complete & self._lacks_buff("QueenSpawnLarvaTimer")
        ).nonzero()[0]
        keys = units["tag"][hatcheries] * census.game_count + census.rows[hatcheries]
        is_target = np.zeros(len(units), bool)
        is_target[hatcheries[(keys[:, None] != order_keys).all(1)]] = True
        self._add_option(families.INJECT, self._select_casters(families.INJECT), is_target)
        is_tumor = census.select_type("CreepTumorBurrowed") & (census.unit_backlogs == 0)
        # A queen keeps the energy for an inject.
        has_spare_energy = units["energy"] >= 50
        self._add_option(
            families.SPREAD_CREEP, is_tumor | (self._select_casters(families.SPREAD_CREEP) & has_spare_energy)
        )

    def _add_protoss_options(self) -> None:
        census = self._census
        is_producing = (census.categories == records.TRAIN) | (census.categories == records.RESEARCH)
        is_target = (
            is_producing
            & (census.unit_backlogs > MIN_BOOSTED_LOOPS)
            & self._lacks_buff("ChronoBoostEnergyCost")
        )
        self._add_option(
            families.CHRONO_BOOST,
            self._select_casters(families.CHRONO_BOOST),
            is_target & ~census.is_unpowered,
        )
