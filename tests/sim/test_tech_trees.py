"""Every unit, structure and upgrade of each race can be produced from its initial units."""

import itertools
import math

import numpy as np
import pytest
from sc2.ids.ability_id import AbilityId

from hbot.game.duel import RACES
from hbot.game.maps import MAX_LOOPS
from hbot.game.tables.definitions import read_definitions
from hbot.sim import action_results
from hbot.sim.state import NO_UNIT
from tests.sim.scenario import Scenario, ScenarioUnit

UNITS, ABILITIES, _, UPGRADES = read_definitions()
PRODUCTION_CATEGORIES = ("BUILD", "BUILD_ADD_ON", "TRAIN", "RESEARCH", "MORPH", "LAND", "WARP_IN", "MERGE")
# Spells, deaths and rich geysers create these, or their ability is unsupported.
EXCLUDED_TYPES = {
    "Terran": {"AutoTurret", "KD8Charge", "MULE", "Nuke", "RefineryRich"},
    "Protoss": {"AdeptPhaseShift", "AssimilatorRich", "DisruptorPhased", "ForceField", "Interceptor"},
    "Zerg": {"Broodling", "ExtractorRich", "LocustMP", "LocustMPFlying", "NydusCanal"}
    | {name for name in UNITS if name.startswith("Changeling")},
}
TOWNHALL_POSITION, GEYSER_POSITION = (40.5, 40.5), (4.5, 40.5)
POLL_LOOPS = 16
# The second needs a partner that is already merging, and the first a gateway, which transforms by itself.
SKIPPED_ABILITIES = ("MORPH_WARPGATE", "ARCHON_WARP_TARGET")


def get_actor_name(ability_name):
    return next((name for name, unit in UNITS.items() if ability_name in unit["abilities"]), None)


def find_creation_ability(key, name):
    """Prefer a paid ability, so that a barracks is built rather than landed."""
    names = [other for other, ability in ABILITIES.items() if ability.get(key) == name]
    names = [other for other in names if ABILITIES[other]["category"] in PRODUCTION_CATEGORIES]
    return min(
        names,
        key=lambda other: (ABILITIES[other]["category"] == "WARP_IN", not ABILITIES[other].get("minerals")),
    )


class Producer:
    """Uses an ability after it has produced the actor and the requirements, recursively."""

    def __init__(self, race):
        self.race, (townhall_name, worker_name) = race, RACES[race]
        self.scenario = Scenario(
            (1, townhall_name, *TOWNHALL_POSITION),
            (1, worker_name, 36, 40),
            (0, "VespeneGeyser", *GEYSER_POSITION),
            size=[80, 80],
            max_game_loops=MAX_LOOPS,
            vespene=100_000,
            extra_supply=200,
        )
        self.scenario.players[1].minerals = 100_000
        self.observed_types = set()
        column_step, row_step = (7, 6) if race == "Terran" else (4, 4)  # Terran needs room for add-ons.
        offsets = itertools.product(
            range(-4 * column_step, 30, column_step), range(-5 * row_step, 31, row_step)
        )
        self.positions = [
            (TOWNHALL_POSITION[0] + x, TOWNHALL_POSITION[1] + y)
            for x, y in sorted(offsets, key=lambda xy: math.hypot(*xy))
        ]

    def find_units(self, name):
        slots = np.flatnonzero(self.scenario.game.unit_types == self.scenario.tables.unit_type_by_name[name])
        units = [ScenarioUnit(self.scenario, slot) for slot in slots.tolist()]
        return [unit for unit in units if unit.state.build_progress == 1]

    def acquire_unit(self, name, predicate=lambda unit: True):
        while not (units := [unit for unit in self.find_units(name) if predicate(unit)]):
            if name in ("Larva", "WarpGate"):  # They appear by themselves.
                self.wait_until(lambda: self.find_units(name))
            else:
                self.use_ability(
                    find_creation_ability(
                        "product", "CreepTumorQueen" if name == "CreepTumorBurrowed" else name
                    )
                )
        return units[-1]

    def acquire_actor(self, ability_name):
        ability, name = ABILITIES[ability_name], get_actor_name(ability_name)
        if ability.get("needs_tech_lab"):
            return self.acquire_tech_lab_host(name)
        return self.acquire_unit(name, lambda unit: unit.state.add_on_slot == NO_UNIT)

    def acquire_tech_lab_host(self, name):
        tech_lab = self.acquire_unit(f"{name}TechLab")
        return self.acquire_unit(name, lambda unit: unit.state.add_on_slot == tech_lab.slot)

    def use_ability(self, ability_name):
        scenario, ability = self.scenario, ABILITIES[ability_name]
        if "upgrade" in ability and scenario.has_upgrade(1, ability["upgrade"]):
            return
        if upgrade := ability.get("required_upgrade"):
            self.use_ability(find_creation_ability("upgrade", upgrade))
        name = ability.get("required_type")
        if name and not scenario.players[1].tech_counts[scenario.tables.unit_type_by_name[name]]:
            self.acquire_unit(name)
        actors = [self.acquire_actor(ability_name)]
        if ability["category"] == "MERGE":
            actors.append(self.acquire_unit(actors[0].type_name, lambda unit: unit.tag != actors[0].tag))
        product_name = ability.get("product")
        product_name = product_name and (UNITS[product_name].get("completed_type") or product_name)
        count = len(self.find_units(product_name)) if product_name else 0
        for actor in actors:
            self.command_actor(actor, ability)
        if product_name:
            self.wait_until(lambda: len(self.find_units(product_name)) > count)
        else:
            self.wait_until(lambda: scenario.has_upgrade(1, ability["upgrade"]))

    def command_actor(self, actor, ability):
        ability_id = AbilityId(ability["api_id"])
        actor.state.energy, actor.state.ability_ready_times[:] = 50, 0
        if ability["target"] != "POINT":
            actor.command(ability_id, self.scenario.units[2] if ability["target"] == "UNIT" else None)
        elif not any(
            actor.try_command(ability_id, point) == action_results.SUCCESS for point in self.positions
        ):
            assert ability["product"] != "Pylon" and self.race == "Protoss", (
                f"{ability_id} is rejected everywhere"
            )
            self.use_ability("PROTOSSBUILD_PYLON")
            self.command_actor(actor, ability)

    def wait_until(self, condition):
        def observe_and_check():
            self.observed_types.update(
                self.scenario.game.unit_types.tolist()[: self.scenario.game.slot_limit]
            )
            return condition()

        self.scenario.wait_until(observe_and_check, timeout=6000, step=POLL_LOOPS)


@pytest.mark.parametrize("race", RACES)
def test_every_type_and_upgrade_is_producible(race):
    producer = Producer(race)
    type_names = {name for name, unit in UNITS.items() if unit["race"] == race}
    ability_names = [
        name
        for name, ability in ABILITIES.items()
        if ability["category"] in PRODUCTION_CATEGORIES and get_actor_name(name) in type_names
    ]
    # Gateways turn into warp gates after their research, so they train first.
    for name in sorted(
        ability_names, key=lambda name: PRODUCTION_CATEGORIES.index(ABILITIES[name]["category"])
    ):
        if name not in SKIPPED_ABILITIES:
            producer.use_ability(name)
    for barracks in producer.find_units("Barracks"):  # Their add-ons become plain ones.
        barracks.command(AbilityId.LIFT)
    producer.wait_until(lambda: not producer.find_units("Barracks"))
    tables = producer.scenario.tables
    observed_names = {tables.unit_type_names[unit_type] for unit_type in producer.observed_types}
    assert type_names - observed_names == EXCLUDED_TYPES[race]
    upgrade_names = {ABILITIES[name]["upgrade"] for name in ability_names if "upgrade" in ABILITIES[name]}
    assert all(producer.scenario.has_upgrade(1, name) for name in upgrade_names)


def test_every_upgrade_has_research_ability_on_some_type():
    abilities = [ABILITIES[name] for unit in UNITS.values() for name in unit["abilities"]]
    assert {ability["upgrade"] for ability in abilities if ability["category"] == "RESEARCH"} == set(UPGRADES)
