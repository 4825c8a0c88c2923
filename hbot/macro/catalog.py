"""A race's macro options and its tech tree, derived from the game data. Option 0 waits."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from hbot.game.duel import RACES
from hbot.game.tables import flags, records
from hbot.game.tables.loader import load_tables

WAIT = 0

# Families. The options of one family differ only in their product.
TRAIN, BUILD, EXPAND, GAS, ADD_ON = "Train", "Build", "Expand", "Gas", "AddOn"
MORPH, RESEARCH = "Morph", "Research"
ASSIGN_MINERALS, ASSIGN_GAS, LEAVE_GAS = "AssignMinerals", "AssignGas", "LeaveGas"
RESUME, CALL_MULE, LOWER_DEPOT, RAISE_DEPOT = "ResumeConstruction", "CallMULE", "LowerDepot", "RaiseDepot"
CHRONO_BOOST, INJECT, SPREAD_CREEP = "ChronoBoost", "InjectLarva", "SpreadCreep"
WORKER_FAMILIES = (ASSIGN_MINERALS, ASSIGN_GAS, LEAVE_GAS)
_FREE_FAMILIES = {
    "Terran": (*WORKER_FAMILIES, RESUME, CALL_MULE, LOWER_DEPOT, RAISE_DEPOT),
    "Zerg": (*WORKER_FAMILIES, INJECT, SPREAD_CREEP),
    "Protoss": (*WORKER_FAMILIES, CHRONO_BOOST),
}
FAMILIES = (
    *(TRAIN, BUILD, EXPAND, GAS, ADD_ON, MORPH, RESEARCH),
    *dict.fromkeys(family for families in _FREE_FAMILIES.values() for family in families),
)

NO_ADD_ON, WITH_TECH_LAB, WITH_REACTOR, ADD_ON_STATE_COUNT = range(4)
LARVA_LOOPS = 240  # Between two larvae of a hatchery.
_QUEEN_LARVA_RATE = 1.0  # Relative to a hatchery, with late injects.
_SUPPLY_NAMES = {"Terran": "SupplyDepot", "Zerg": "Overlord", "Protoss": "Pylon"}
_BOOSTER_NAMES = {"Terran": "OrbitalCommand", "Zerg": "Queen", "Protoss": "WarpGate"}


@dataclass(frozen=True)
class MacroOption:
    """Ids are dense ids of `hbot.game.tables`. An option that buys nothing has only a name and a family."""

    name: str
    family: str
    product: int = records.NONE
    upgrade: int = records.NONE
    abilities: tuple[tuple[int, int], ...] = ()  # (actor type, ability), the usual actor first.


class Catalog:
    """Arrays are indexed by option, unless their name says otherwise."""

    def __init__(self, race: str) -> None:
        self.race, self.tables = race, load_tables()
        self.type_data, self.ability_data = (
            self.tables.record[0][key] for key in ("unit_types", "abilities")
        )
        purchases = self._list_purchases()
        townhall = next(option for option in purchases if option.name == BUILD + RACES[race].townhall)
        self.options = [
            MacroOption("Wait", "Wait"),
            *purchases,
            MacroOption(EXPAND, EXPAND, townhall.product, abilities=townhall.abilities),
            *(MacroOption(family, family) for family in _FREE_FAMILIES[race]),
        ]
        self.names = [option.name for option in self.options]
        self.index_by_name = {name: index for index, name in enumerate(self.names)}
        self.option_by_product = {option.product: index for index, option in enumerate(purchases, 1)}
        self.option_by_upgrade = {option.upgrade: index for index, option in enumerate(purchases, 1)}
        self.option_by_product[records.NONE] = self.option_by_upgrade[records.NONE] = WAIT
        self.worker, self.townhall, self.supply, self.booster = (
            self.option_by_product[self.tables.unit_type_by_name[name]]
            for name in (RACES[race].worker, RACES[race].townhall, _SUPPLY_NAMES[race], _BOOSTER_NAMES[race])
        )
        self.expand, self.gas = self.index_by_name[EXPAND], int(self.select_families(GAS).argmax())
        self._tabulate_costs()
        self._tabulate_counts()
        self._tabulate_requirements()
        self._tabulate_production()

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return get_catalog, (self.race,)

    def select_families(self, *families: str) -> np.ndarray:
        return np.array([option.family in families for option in self.options])

    def get_base_type(self, unit_type: int) -> int:
        """Return the type that `unit_type` is a mode of, such as a siege tank for a sieged one."""
        definition = self.tables.units[self.tables.unit_type_names[unit_type]]
        name = definition.get("api", {}).get("unit_alias")
        if "GAS_STRUCTURE" in definition["flags"]:
            name = definition.get("base")
        is_same = name is None or self.type_data[unit_type]["lifetime"] > 0  # An adept's shade is no adept.
        return unit_type if is_same else self.tables.unit_type_by_name[name]

    def _list_purchases(self) -> list[MacroOption]:
        tables, abilities_by_option = self.tables, dict[MacroOption, dict[int, int]]()
        upgrade_names = ("", *tables.upgrades)
        for name, actor_type in tables.unit_type_by_name.items():
            if tables.units[name].get("race") != self.race or self.get_base_type(actor_type) != actor_type:
                continue
            actor = self.type_data[actor_type]
            for ability_id in actor["abilities"][: actor["ability_count"]].tolist():
                ability = self.ability_data[ability_id]
                product, upgrade = int(ability["product"]), int(ability["upgrade"])
                if not (family := self._find_family(actor, ability)):
                    continue
                verb = BUILD if family in (GAS, ADD_ON) else family
                noun = upgrade_names[upgrade] if upgrade else tables.unit_type_names[product]
                option = MacroOption(verb + noun[0].upper() + noun[1:], family, product, upgrade)
                abilities = abilities_by_option.setdefault(option, {})
                # Of two abilities with one product, the API names the one that the game accepts.
                definition = tables.units.get(noun, {})
                if actor_type not in abilities or ability["api_id"] == definition.get("api", {}).get(
                    "ability_id"
                ):
                    abilities[actor_type] = ability_id
        return [
            MacroOption(
                option.name, option.family, option.product, option.upgrade, self._sort_actors(abilities)
            )
            for option, abilities in sorted(abilities_by_option.items(), key=lambda item: item[0].name)
        ]

    def _sort_actors(self, abilities: dict[int, int]) -> tuple[tuple[int, int], ...]:
        """The cheapest actor is first, and a morphed one is after its source."""

        def get_value(item: tuple[int, int]) -> tuple[int, int]:
            actor = self.type_data[item[0]]
            return actor["minerals"] + actor["vespene"], int(np.count_nonzero(actor["tech_aliases"]))

        return tuple(sorted(abilities.items(), key=get_value))

    def _find_family(self, actor: np.void, ability: np.void) -> str | None:
        category, product_flags = ability["category"], self.type_data[ability["product"]]["flags"]
        if category == records.RESEARCH:
            return RESEARCH
        if category == records.MERGE:
            return MORPH if ability["target"] == records.NO_TARGET else None
        if category == records.MORPH and product_flags & flags.ACCELERATES_WARP_IN:
            return MORPH if product_flags & flags.STRUCTURE else None
        if not ability["minerals"]:
            return None
        if category in (records.TRAIN, records.WARP_IN) or actor["flags"] & flags.LARVA:
            return TRAIN
        if category == records.BUILD:
            return GAS if product_flags & flags.GAS_STRUCTURE else BUILD
        return {records.BUILD_ADD_ON: ADD_ON, records.MORPH: MORPH}.get(category)

    def _tabulate_costs(self) -> None:
        self.abilities = self.ability_data[
            [option.abilities[0][1] if option.abilities else 0 for option in self.options]
        ]
        self.actors = self.type_data[
            [option.abilities[0][0] if option.abilities else 0 for option in self.options]
        ]
        products = self.type_data[[option.product for option in self.options]]
        self.upgrades = np.array([option.upgrade for option in self.options])
        self.minerals, self.vespene, self.durations = (
            self.abilities[key].astype(np.float32) for key in ("minerals", "vespene", "duration")
        )
        self.product_counts = np.maximum(self.abilities["product_count"], 1).astype(np.float32)
        self.is_purchase = np.array([bool(option.abilities) for option in self.options])
        self.is_structure = products["flags"] & flags.STRUCTURE != 0
        self.is_unit = self.is_purchase & ~self.is_structure & (self.upgrades == 0)
        self.is_queueable = np.isin(self.abilities["category"], (records.TRAIN, records.RESEARCH))
        self.unit_supply = products["food_required"].astype(np.float32)
        self.supply_provided = products["stats"][:, records.FOOD_PROVIDED].astype(np.float32)
        is_morph = self.select_families(MORPH)
        self.source_counts = (is_morph & self.is_unit) * (1 + (self.abilities["category"] == records.MERGE))
        # Per product: what it adds to the supply in use.
        self.supply_costs = self.unit_supply - self.source_counts * self.actors["food_required"].astype(
            np.float32
        )
        self.supply_provided[is_morph] = 0

    def _tabulate_counts(self) -> None:
        """A unit counts as the product of each option that made it, and an order as its option's."""
        self.options_by_type = np.zeros((len(self.tables.unit_type_names), len(self.options)), np.float32)
        for unit_type in self.tables.unit_type_by_name.values():
            base_type = self.get_base_type(unit_type)
            for counted_type in (base_type, *self.type_data[base_type]["tech_aliases"].tolist()):
                self.options_by_type[unit_type, self.option_by_product.get(counted_type, WAIT)] = 1
        self.options_by_type[:, WAIT] = 0
        self.option_by_ability = np.zeros(len(self.ability_data), np.intp)
        self.products_by_ability = np.maximum(self.ability_data["product_count"], 1).astype(np.float32)
        for index, ability in enumerate(self.ability_data[: len(self.tables.ability_names)]):
            option = self.option_by_upgrade.get(int(ability["upgrade"]), WAIT)
            option = option or self.option_by_product.get(int(ability["product"]), WAIT)
            if ability["minerals"] or ability["category"] == self.abilities[option]["category"]:
                is_mode_change = self.minerals[option] and not ability["minerals"]
                self.option_by_ability[index] = WAIT if is_mode_change else option
            if ability["category"] == records.MERGE:
                self.products_by_ability[index] = 0.5  # Both templar have the order.

    def _tabulate_requirements(self) -> None:
        count = len(self.options)
        self.actor_options = np.zeros(count, np.intp)  # `WAIT` for a worker or a larva.
        self.prerequisites = np.zeros((count, 4), np.intp)  # Options, padded with `WAIT`.
        self.actor_classes = np.zeros((count, 4), np.intp)  # `unit type * ADD_ON_STATE_COUNT + add-on state`.
        self.tech_labs = np.zeros(count, np.intp)  # Of a host.
        for index in np.flatnonzero(self.is_purchase).tolist():
            option, ability, actor = self.options[index], self.abilities[index], self.actors[index]
            if not actor["flags"] & (flags.WORKER | flags.LARVA):
                self.actor_options[index] = self.option_by_product[option.abilities[0][0]]
            tech_lab = self.option_by_product[int(actor["tech_lab_type"])]
            self.tech_labs[self.actor_options[index]] = tech_lab
            self.prerequisites[index] = (
                self.actor_options[index],
                self.option_by_product[int(ability["required_type"])],
                self.option_by_upgrade[int(ability["required_upgrade"])],
                tech_lab * ability["needs_tech_lab"],
            )
            states = [NO_ADD_ON, WITH_TECH_LAB, WITH_REACTOR] if tech_lab else [NO_ADD_ON]
            if ability["needs_tech_lab"] or option.family == ADD_ON:
                states = [WITH_TECH_LAB if ability["needs_tech_lab"] else NO_ADD_ON]
            classes = [
                actor * ADD_ON_STATE_COUNT + state for actor, _ in option.abilities for state in states
            ]
            self.actor_classes[index, : len(classes)] = classes
        indices = np.arange(count)
        self.requires = np.zeros((count, count), np.float32)  # [dependent, prerequisite].
        self.requires[indices[:, None], self.prerequisites] = 1
        self.requires[:, WAIT] = 0
        # [morph, source]. An overseer still counts as an overlord.
        self.consumes = np.zeros((count, count), np.float32)
        self.consumes[indices, self.actor_options] = self.source_counts * (self.actor_options != self.supply)
        self.hosts = np.zeros((count, count), np.float32)  # [add-on, host].
        self.hosts[indices, self.actor_options] = self.select_families(ADD_ON)

    def _tabulate_production(self) -> None:
        """A pool is a kind of production slot: an option's structures, its tech labs' hosts, or larvae."""
        count = len(self.options)
        pool_by_key: dict[object, int] = {None: 0}
        work, capacity = np.zeros((2, count, count), np.float32)
        self.pools = np.zeros(count, np.intp)  # The scarcest that an option uses.
        for index in np.flatnonzero(self.select_families(TRAIN, RESEARCH)).tolist():
            actor, tech_lab = self.prerequisites[index, [0, 3]].tolist()
            for key in dict.fromkeys((actor, ("host", tech_lab) if tech_lab else actor)):
                pool = self.pools[index] = pool_by_key.setdefault(key, len(pool_by_key))
                work[index, pool] = (self.durations[index] if actor else LARVA_LOOPS) / self.product_counts[
                    index
                ]
                if isinstance(key, tuple):
                    capacity[tech_lab, pool] = 1
                elif actor:
                    capacity[actor, pool] = 1
                    capacity[self.option_by_product[int(self.actors[index]["reactor_type"])], pool] = 1
                else:
                    capacity[[self.townhall, self.booster], pool] = 1, _QUEEN_LARVA_RATE
        capacity[WAIT] = 0
        self.larva_pool = pool_by_key.get(WAIT, 0)
        # [option, pool]: the game loops of a slot that one product takes, and the slots that it adds.
        self.work, self.capacity = work[:, : len(pool_by_key)].copy(), capacity[:, : len(pool_by_key)].copy()
        self.is_research_pool = ~self.work[self.is_unit].any(0)
        self.series_work = self.work.max(1)  # Workers have their own estimate, and larvae can be stored.
        self.series_work *= np.where(self.work[:, self.larva_pool] > 0, 0.1, 1)
        self.series_work[self.worker] = 0
        is_first_pool = (self.work > 0) & ((self.work > 0).cumsum(1) == 1)  # The host's, not its tech lab's.
        self.pool_supply_costs = self.supply_costs[:, None] * is_first_pool
        self.added_pools = np.argsort(-self.capacity, axis=1, kind="stable")[:, :2]  # Padded with pool 0.
        self.added_pools *= np.take_along_axis(self.capacity, self.added_pools, 1) > 0


@cache
def get_catalog(race: str) -> Catalog:
    return Catalog(race)
