"""Counting what a player has, what is on its way, and which units can take an order."""

from functools import cache

import numpy as np

from hbot.game.observation import GAS as GAS_CARGO
from hbot.game.player_view import PlayerView
from hbot.game.tables import flags, records
from hbot.macro.catalog import ADD_ON_STATE_COUNT, WAIT, WITH_REACTOR, WITH_TECH_LAB, Catalog
from hbot.macro.memory import MacroMemory

BUSY = np.float32(1e6)  # The backlog of a unit that cannot take an order, and the time of what is not begun.
BASE_RADIUS = 4.0  # A townhall this near to a base's position is at that base.
_WALK_LOOPS = 100


class _Lookups:
    """Contiguous copies of the columns that are gathered at every step, by unit type and by ability."""

    def __init__(self, catalog: Catalog) -> None:
        self.type_flags = catalog.type_data["flags"].copy()
        self.categories = catalog.ability_data["category"].astype(np.int8)
        self.durations = catalog.ability_data["duration"].astype(np.float32)
        self.is_queueable = np.isin(self.categories, (records.TRAIN, records.RESEARCH))
        self.is_transformation = np.isin(self.categories, (records.MORPH, records.MERGE))
        self.is_harvest = np.isin(self.categories, (records.GATHER, records.RETURN))
        self.add_on_states = WITH_TECH_LAB * (self.type_flags & flags.TECH_LAB != 0)
        self.add_on_states += WITH_REACTOR * (self.type_flags & flags.REACTOR != 0)
        names = catalog.tables.unit_type_by_name
        self.has_hidden_cooldown = np.zeros(len(self.type_flags), bool)
        self.has_hidden_cooldown[[names["WarpGate"], names["CreepTumorBurrowed"]]] = True
        tumor_ability = catalog.ability_data[catalog.tables.ability_by_name["BUILD_CREEPTUMOR_TUMOR"]]
        self.initial_cooldown = float(tumor_ability["initial_cooldown"]) * (catalog.race == "Zerg")


_get_lookups = cache(_Lookups)


class Census:
    """[B, options] arrays of one view, and one value for each row of `view.units`."""

    def __init__(self, catalog: Catalog, memory: MacroMemory, view: PlayerView) -> None:
        self.catalog, self.memory, self.view = catalog, memory, view
        self.env_indices, self.game_count = view.players["env_index"], len(view.players)
        self._lookups = lookups = _get_lookups(catalog)
        self.units = units = view.units
        self.rows, self.unit_types = units["row"].astype(np.intp), units["unit_type"].astype(np.intp)
        self.flags = lookups.type_flags[self.unit_types]
        self.first_abilities = units["abilities"][:, 0].astype(np.intp)
        self.categories = lookups.categories[self.first_abilities]
        self.is_complete, self.is_idle = units["build_progress"] >= 1, units["order_count"] == 0
        self.is_structure = self.flags & flags.STRUCTURE != 0
        self.is_unpowered = (
            self.is_complete & (self.flags & flags.NEEDS_POWER != 0) & (units["is_powered"] == 0)
        )
        self.is_usable = self.is_complete & (units["is_reserved"] == 0) & ~self.is_unpowered
        self._classify_workers()
        self._count_products()
        self._compute_backlogs()

    def sum_by_game(self, mask: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Count the units in `mask`, or add their `weights`."""
        return np.bincount(self.rows[mask], None if weights is None else weights[mask], self.game_count)

    def select_type(self, name: str) -> np.ndarray:
        return self.unit_types == self.catalog.tables.unit_type_by_name[name]

    def _classify_workers(self) -> None:
        units, lookups = self.units, self._lookups
        is_worker = self.flags & (flags.WORKER | flags.SHARES_MINERAL_FIELD) == flags.WORKER
        is_harvesting = is_worker & lookups.is_harvest[self.first_abilities]
        is_on_gas = (lookups.type_flags[units["order_target_type"]] & flags.GAS_STRUCTURE != 0) | (
            (self.categories == records.RETURN) & (units["cargo"] == GAS_CARGO)
        )
        is_available = self.is_usable & (units["order_count"] < 2)
        self.is_worker, self.is_idle_worker = is_worker, is_worker & self.is_idle & is_available
        self.is_gas_worker = is_harvesting & is_on_gas & is_available
        self.is_free_worker = self.is_idle_worker | (is_harvesting & ~is_on_gas & is_available)

    def _count_products(self) -> None:
        catalog, units, players, lookups = self.catalog, self.units, self.view.players, self._lookups
        type_count, option_count = catalog.options_by_type.shape
        type_counts = np.bincount(
            self.rows * type_count + self.unit_types, self.is_complete, self.game_count * type_count
        )
        self.completed = type_counts.astype(np.float32).reshape(-1, type_count) @ catalog.options_by_type
        self.completed += players["upgrades"][:, catalog.upgrades] * (catalog.upgrades > 0)
        self.completed[:, catalog.worker], self.completed[:, WAIT] = players["worker_count"], 1

        # An add-on is counted by its host's order, and a structure by its builder's until it exists.
        self.sites = (~self.is_complete & (self.flags & flags.ADD_ON == 0)).nonzero()[0]
        builders = (self.categories == records.BUILD).nonzero()[0]
        is_at_site = self._get_position_keys(builders, "order_x", "order_y")[
            :, None
        ] == self._get_position_keys(self.sites, "x", "y")
        self.site_has_builder = is_at_site.any(0)
        abilities = units["abilities"].copy()
        abilities[builders[is_at_site.any(1)], 0] = records.NONE
        unit_indices, order_indices = catalog.option_by_ability[abilities].nonzero()
        abilities = abilities[unit_indices, order_indices]
        order_options = catalog.option_by_ability[abilities]
        order_times = lookups.durations[abilities] * (
            1 - units["order_progress"][unit_indices] * (order_indices == 0)
        )
        order_times += _WALK_LOOPS * (lookups.categories[abilities] == records.BUILD)
        site_options = catalog.options_by_type[self.unit_types[self.sites]].argmax(1)
        site_times = catalog.durations[site_options] * (1 - units["build_progress"][self.sites])

        keys = np.concatenate([self.rows[unit_indices], self.rows[self.sites]]) * option_count
        keys += np.concatenate([order_options, site_options])
        counts = np.concatenate([catalog.products_by_ability[abilities], np.ones(len(self.sites))])
        self.pending = (
            np.bincount(keys, counts, self.completed.size).astype(np.float32).reshape(self.completed.shape)
        )
        self.pending[:, WAIT] = 0
        self.pending_times = np.full(
            self.completed.shape, BUSY
        )  # Until the first pending product is complete.
        times = np.concatenate([order_times, site_times], dtype=np.float32)
        np.minimum.at(self.pending_times.reshape(-1), keys, times)
        self.last_pending_time = np.zeros(self.game_count, np.float32)
        np.maximum.at(self.last_pending_time, keys // option_count, times * (keys % option_count != WAIT))
        self._count_bases(unit_indices[order_options == catalog.townhall])

    def _count_bases(self, builders: np.ndarray) -> None:
        """A base counts while its townhall is ordered, under construction, or has minerals."""
        units, expand = self.units, self.catalog.expand
        self.is_townhall = self.flags & (flags.TOWNHALL | flags.FLYING) == flags.TOWNHALL
        townhalls = (self.is_townhall & (~self.is_complete | (units["ideal_harvesters"] > 0))).nonzero()[0]
        rows = self.rows[np.concatenate([townhalls, builders])]
        x = np.concatenate([units["x"][townhalls], units["order_x"][builders]])
        y = np.concatenate([units["y"][townhalls], units["order_y"][builders]])
        bases = self.memory.base_positions[self.env_indices[rows]]
        is_at_base = (np.hypot(bases[..., 0] - x[:, None], bases[..., 1] - y[:, None]) < BASE_RADIUS).any(1)
        is_complete = np.zeros(len(rows), bool)
        is_complete[: len(townhalls)] = self.is_complete[townhalls]
        self.completed[:, expand] = np.bincount(rows, is_at_base & is_complete, self.game_count)
        self.pending[:, expand] = np.bincount(rows, is_at_base & ~is_complete, self.game_count)
        self.pending_times[:, expand] = self.pending_times[:, self.catalog.townhall]

    def _get_position_keys(self, indices: np.ndarray, x_field: str, y_field: str) -> np.ndarray:
        x, y = self.units[x_field][indices], self.units[y_field][indices]
        return self.rows[indices] << 20 | (2 * x + 0.5).astype(np.intp) << 10 | (2 * y + 0.5).astype(np.intp)

    def _compute_backlogs(self) -> None:
        """A backlog is the game loops until a unit could start another order."""
        catalog, units, lookups = self.catalog, self.units, self._lookups
        add_on_states = lookups.add_on_states[units["add_on_type"]]
        free_slot_counts = 1 + (add_on_states == WITH_REACTOR) - units["order_count"]
        is_producing = lookups.is_queueable[self.first_abilities]
        loops_left = 1 + lookups.durations[self.first_abilities] * (1 - units["order_progress"])
        backlogs = np.where(is_producing & (free_slot_counts == 0), loops_left, BUSY)
        is_free = np.where(
            self.is_structure,
            self.is_idle | (is_producing & (free_slot_counts > 0)),
            np.where(self.is_worker, self.is_free_worker, ~lookups.is_transformation[self.first_abilities]),
        )
        backlogs[is_free] = 0
        backlogs[~self.is_usable] = BUSY
        game_loops = self.view.players["game_loop"]
        for index in (
            (lookups.has_hidden_cooldown[self.unit_types] & is_free & self.is_usable).nonzero()[0].tolist()
        ):
            row = self.rows[index]
            ready_loops, game_loop = self.memory.ready_loops[self.env_indices[row]], int(game_loops[row])
            if (
                ready_loops.setdefault(int(units["tag"][index]), game_loop + lookups.initial_cooldown)
                > game_loop
            ):
                backlogs[index] = BUSY
        self.unit_backlogs, self.unit_classes = backlogs, self.unit_types * ADD_ON_STATE_COUNT + add_on_states
        class_count = len(catalog.options_by_type) * ADD_ON_STATE_COUNT
        class_backlogs = np.full((self.game_count, class_count), BUSY)
        np.minimum.at(class_backlogs.reshape(-1), self.rows * class_count + self.unit_classes, backlogs)
        self.backlogs = class_backlogs[:, catalog.actor_classes.T].min(1)
