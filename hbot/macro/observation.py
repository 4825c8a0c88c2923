"""The controller's input: a mask, features of each option, and features of the whole game."""

from functools import cached_property

import numpy as np

from hbot.game.player_stats import MAX_GAS_HARVESTERS
from hbot.game.player_view import PlayerView
from hbot.macro.catalog import ASSIGN_GAS, LEAVE_GAS, Catalog
from hbot.macro.census import Census
from hbot.macro.forecast import Forecast
from hbot.macro.initiation import QUEUE_HORIZON, Initiation
from hbot.macro.memory import MacroMemory
from hbot.macro.needs import Needs
from hbot.rl.vector_env import ArrayDict

MINUTE = 1344  # In game loops.
MAX_WAIT = 2000  # Bounds the time to afford something that no worker harvests.
OPTION_FEATURES = (
    *(
        "can_start",
        "mineral_wait",
        "vespene_wait",
        "backlog",
        "is_missing",
        "deficit",
        "is_first",
        "completed",
    ),
    *("pending", "slack", "near_slack", "shortfall", "near_shortfall", "load", "minerals", "vespene"),
    *("duration", "is_for_wall", "is_short_of_vespene"),
)
GAME_FEATURES = (
    *("time_left", "money_time", "tech_time", "minerals", "vespene", "mineral_rate", "vespene_rate"),
    *("missing_minerals", "missing_vespene", "supply_left", "supply_shortfall", "missing_supply", "workers"),
    *("missing_workers", "bases", "pending_bases", "missing_bases", "surplus_workers", "mineral_vacancy"),
    *("gas_workers", "even_gas_workers", "urgent_gas_workers", "larvae", "boosters", "max_load"),
    *("min_slack", "pending_value", "pending_workers", "pending_supply"),
    *("gas_time", "growth_time", "gas_pressure", "growth_share", "gas_structures", "requested_gas_workers"),
)


class MacroObservation:
    """It is valid as long as its view. `is_selectable` and `can_start` are [B, options]."""

    def __init__(
        self, catalog: Catalog, memory: MacroMemory, view: PlayerView, is_enabled: np.ndarray
    ) -> None:
        self.catalog, self.view = catalog, view
        self.census = Census(catalog, memory, view)
        self.needs = Needs(self.census)
        self.forecast = forecast = Forecast(self.census, self.needs)
        self.initiation = initiation = Initiation(self.census, self.needs, forecast)
        self.is_selectable = initiation.is_selectable & is_enabled
        self.can_start = initiation.can_start & is_enabled
        self.is_reached = self.needs.is_reached
        self.mineral_waits = np.minimum(
            initiation.mineral_gaps / (forecast.mineral_rate[:, None] + 1e-3), MAX_WAIT
        )
        self.vespene_waits = np.minimum(
            initiation.vespene_gaps / (forecast.vespene_rate[:, None] + 1e-3), MAX_WAIT
        )
        self.shortfalls = forecast.shortfalls
        gas_workers = np.maximum(forecast.even_gas_workers, forecast.requested_gas_workers)
        gas_shortfall = (gas_workers - forecast.gas_workers) / MAX_GAS_HARVESTERS
        self.shortfalls[:, catalog.gas] = gas_workers / MAX_GAS_HARVESTERS - forecast.gas_count
        self.shortfalls[:, catalog.index_by_name[ASSIGN_GAS]] = gas_shortfall
        self.shortfalls[:, catalog.index_by_name[LEAVE_GAS]] = -gas_shortfall

    def encode(self) -> ArrayDict:
        """Return the selectable options [B, K] in ascending order, padded with 0, and their features."""
        catalog, census, needs, forecast = self.catalog, self.census, self.needs, self.forecast
        rows, options = index = self.is_selectable.nonzero()
        columns = np.arange(len(rows)) - rows.searchsorted(rows)
        deficits = needs.deficits[index]
        shortfalls = self.shortfalls[index]
        slacks = forecast.slacks[index] / MINUTE
        mineral_waits, vespene_waits = self.mineral_waits[index], self.vespene_waits[index]
        features = [
            *(self.can_start[index], np.sqrt(mineral_waits / 300), np.sqrt(vespene_waits / 300)),
            np.minimum(census.backlogs[index] / QUEUE_HORIZON, 1) * catalog.is_purchase[options],
            *(deficits > 0, np.log1p(deficits) / 2, needs.counts[index] == 0),
            *(np.log1p(census.completed[index]) / 2, np.log1p(census.pending[index])),
            *(
                slacks.clip(-4, 8) / 3,
                np.tanh(slacks - 1),
                shortfalls.clip(-4, 4) / 2,
                np.tanh(3 * shortfalls),
            ),
            *(
                np.minimum(forecast.loads[index], 3),
                catalog.minerals[options] / 200,
                catalog.vespene[options] / 100,
            ),
            *(catalog.durations[options] / MINUTE, needs.wall_deficits[index] > 0),
            np.tanh((vespene_waits - mineral_waits) / 100),
        ]
        shape = census.game_count, columns.max() + 1
        option_indices = np.zeros(shape, np.int64)
        option_features = np.zeros((*shape, len(features)), np.float32)
        option_indices[rows, columns] = options
        option_features[rows, columns] = np.array(features, np.float32).T
        return {
            "options": option_indices,
            "option_features": option_features,
            "game_features": self.game_features,
        }

    @cached_property
    def game_features(self) -> np.ndarray:
        catalog, census, needs, forecast = self.catalog, self.census, self.needs, self.forecast
        players, is_missing = self.view.players, needs.deficits > 0
        features = [
            *(
                forecast.time_left / (4 * MINUTE),
                forecast.money_time / (4 * MINUTE),
                forecast.tech_time / (3 * MINUTE),
            ),
            *(
                np.sqrt(players["minerals"].clip(0, 3000) / 300),
                np.sqrt(players["vespene"].clip(0, 3000) / 300),
            ),
            *(forecast.mineral_rate / 1.5, forecast.vespene_rate * 2),
            *(forecast.missing_minerals.clip(-2000) / 5000, forecast.missing_vespene.clip(-1000) / 1500),
            *(forecast.supply_left.clip(-4, 24) / 8, self.shortfalls[:, catalog.supply].clip(-3, 3)),
            *(
                forecast.missing_supply / 80,
                needs.counts[:, catalog.worker] / 30,
                needs.deficits[:, catalog.worker] / 30,
            ),
            *(
                census.completed[:, catalog.expand] / 2,
                census.pending[:, catalog.expand],
                needs.deficits[:, catalog.expand] / 2,
            ),
            *(forecast.surplus_workers / 8, forecast.mineral_vacancy / 16),
            *(
                forecast.gas_workers / 9,
                np.minimum(forecast.even_gas_workers, 30) / 9,
                forecast.urgent_gas_workers / 6,
            ),
            *(np.minimum(forecast.larva_count, 20) / 5, needs.counts[:, catalog.booster] / 3),
            np.minimum((forecast.loads * is_missing).max(1), 4) / 2,
            forecast.slacks.min(1, initial=4 * MINUTE, where=is_missing) / (2 * MINUTE),
            census.pending @ ((catalog.minerals + catalog.vespene) / catalog.product_counts) / 1000,
            *(census.pending[:, catalog.worker] / 3, census.pending[:, catalog.supply] / 2),
            *(forecast.gas_time / (4 * MINUTE), forecast.growth_time / (3 * MINUTE), forecast.gas_pressure),
            *(forecast.growth_share, forecast.gas_count / 3, forecast.requested_gas_workers / 9),
        ]
        return np.array(features, np.float32).T.copy()
