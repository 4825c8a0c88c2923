"""Times ares's own macro behaviors to a `hbot.Goal`, or hbot's macro inside an ares bot.

Where `import ares` works, run: python -m benchmarks.ares_macro [MAP]... --out times.json
The games and the goal test are those of `benchmarks.macro`. ares has no behavior that completes the ramp
wall, so its macro skips the goals that have one. A game that is in the output file is not played again.
"""

import argparse
import dataclasses
import itertools
import json
import math
import re
import time
from collections import Counter
from pathlib import Path
from typing import Any

from ares import AresBot
from ares.behaviors import macro
from ares.consts import ID, TARGET, UnitRole
from ares.dicts.unit_tech_requirement import UNIT_TECH_REQUIREMENT
from loguru import logger
from sc2.data import Race
from sc2.dicts.upgrade_researched_from import UPGRADE_RESEARCHED_FROM
from sc2.ids.ability_id import AbilityId
from sc2.ids.buff_id import BuffId
from sc2.ids.unit_typeid import UnitTypeId as U
from sc2.ids.upgrade_id import UpgradeId

import hbot
from benchmarks.macro import GOAL_COUNT, MAX_LOOPS, list_games
from hbot import file_io
from hbot.bot.adapters.ares import HbotBehavior
from hbot.game.duel import RACES
from hbot.launcher.backends import SimulatorBackend
from hbot.macro.agents import AGENTS
from hbot.macro.catalog import FAMILIES, get_catalog
from hbot.replay.format import LADDER_LOOPS_PER_SECOND

MORPH_SOURCES = {
    U.BANELING: (U.ZERGLING, 1),
    U.RAVAGER: (U.ROACH, 1),
    U.LURKERMP: (U.HYDRALISK, 1),
    U.BROODLORD: (U.CORRUPTOR, 1),
    U.ARCHON: (U.HIGHTEMPLAR, 2),
}
FIRST_STRUCTURES = {Race.Terran: U.BARRACKS, Race.Zerg: U.SPAWNINGPOOL, Race.Protoss: U.GATEWAY}
RESEARCH_STRUCTURES = (U.ENGINEERINGBAY, U.ARMORY, U.FORGE, U.CYBERNETICSCORE, U.EVOLUTIONCHAMBER, U.SPIRE)
FIRST_EXPANSION_WORKERS = {Race.Terran: 20, Race.Zerg: 16, Race.Protoss: 19}
WORKERS_PER_BASE = 22
TECH_GAS = 250  # Mined beyond the price of the missing units and upgrades, for their structures.


class TimedBot(AresBot):
    """Leaves the game when `hierarchy` reports the goal, or after the time limit."""

    def __init__(self, hierarchy: Any, args: argparse.Namespace) -> None:
        super().__init__(args.game_step)
        self.hierarchy, self.goal, self.args = hierarchy, hierarchy.goal, args
        self.messages: list[str] = []

    async def on_start(self) -> None:
        await super().on_start()
        logger.remove()  # ares's map analysis has just replaced the handlers.
        logger.add(self.messages.append, level="INFO")

    async def on_step(self, iteration: int) -> None:
        await super().on_step(iteration)
        await self.register_macro()
        if self.hierarchy.is_goal_reached or self.time >= 60 * self.args.minutes:
            await self.client.leave()

    async def register_macro(self) -> None:
        raise NotImplementedError


class HbotInAres(TimedBot):
    """The documented integration."""

    async def register_macro(self) -> None:
        self.register_behavior(HbotBehavior(self.hierarchy, UnitRole.GATHERING))
        self.register_behavior(macro.Mining(mineral_boost=self.args.mineral_boost))


class AresMacro(TimedBot):
    """ares's behaviors make every purchase. This class derives their targets, and spends energy."""

    async def on_start(self) -> None:
        await super().on_start()
        catalog, self.unit_counts, self.structure_counts = (
            get_catalog(self.race.name),
            Counter[U](),
            Counter[U](),
        )
        self.hierarchy.disable_options(*FAMILIES)  # It only tests the goal.
        for option, count in self.goal.count_products(self.race.name).items():
            if option not in (catalog.worker, catalog.expand) and catalog.options[option].product:
                unit_type = U[catalog.tables.unit_type_names[catalog.options[option].product].upper()]
                (self.structure_counts if catalog.is_structure[option] else self.unit_counts)[unit_type] = (
                    count
                )
        # Independent chains of upgrades get a structure each, and the longest one starts first.
        chains = {
            levels[0]: levels for levels in sorted(map(list_upgrade_levels, self.goal.upgrades), key=len)
        }
        self.upgrades = [upgrade for levels in reversed(chains.values()) for upgrade in levels]
        research_counts = Counter(UPGRADE_RESEARCHED_FROM[upgrade] for upgrade in chains)
        self.structure_counts |= Counter({item: research_counts[item] for item in RESEARCH_STRUCTURES})
        goal_supply = self.goal.workers + (self.goal.army_supply or 0)
        self.max_queen_count = min(self.goal.bases, int(200 - goal_supply) // 2)

    async def register_macro(self) -> None:
        await self.hierarchy.step(self)
        self.reserve_for_builders()
        self.use_abilities()
        deficits = self.count_missing_units()
        costs = [self.calculate_cost(unit_type) * count for unit_type, count in deficits.items()]
        costs += [
            self.calculate_cost(item) for item in self.upgrades if not self.already_pending_upgrade(item)
        ]
        minerals, gas = sum(cost.minerals for cost in costs), sum(cost.vespene for cost in costs)
        needs_gas = gas > 0 and self.vespene < gas + TECH_GAS
        workers_per_gas = 3 if needs_gas and self.vespene < self.minerals + 600 else 0
        self.register_behavior(
            macro.Mining(mineral_boost=self.args.mineral_boost, workers_per_gas=workers_per_gas)
        )
        minerals += 75 * max(self.goal.workers - self.supply_workers, 0) + 12 * (self.goal.army_supply or 0)
        gas_share = needs_gas * (gas + TECH_GAS) / (gas + TECH_GAS + minerals + 1)
        gas_count = math.ceil(gas_share * self.supply_workers / 3) if self.supply_workers >= 16 else 0
        self.register_behavior(macro.MacroPlan(self.plan_economy(gas_count) + self.plan_army(deficits)))

    def reserve_for_builders(self) -> None:
        """Otherwise the other behaviors spend the price of a structure while its builder waits."""
        for entry in self.mediator.get_building_tracker_dict.values():
            if entry[TARGET] and not self.structures.closer_than(1, entry[TARGET].position):
                cost = self.calculate_cost(entry[ID])
                self.minerals, self.vespene = (
                    max(self.minerals - cost.minerals, 0),
                    max(self.vespene - cost.vespene, 0),
                )

    def count_missing_units(self) -> Counter[U]:
        def count_units(unit_type: U) -> int:
            return int(self.mediator.get_own_unit_count(unit_type_id=unit_type))

        counts = Counter(self.unit_counts)
        for unit_type, (source_type, source_count) in MORPH_SOURCES.items():
            counts[source_type] += source_count * max(counts[unit_type] - count_units(unit_type), 0)
        if self.race == Race.Zerg:
            counts[U.QUEEN] = max(counts[U.QUEEN], min(self.townhalls.ready.amount, self.max_queen_count))
        return +Counter({unit_type: count - count_units(unit_type) for unit_type, count in (+counts).items()})

    def plan_economy(self, gas_count: int) -> list[Any]:
        base, base_count = self.start_location, self.townhalls.amount
        plan: list[Any] = [macro.AutoSupply(base, return_true_if_supply_required=self.supply_left < 2)]
        if self.race == Race.Terran:
            plan.append(macro.UpgradeCCs(U.ORBITALCOMMAND, prioritize=True))
        if self.race == Race.Zerg and self.count_missing_units()[U.QUEEN]:
            plan.append(spawn_units(U.QUEEN, 1))
        expansion_workers = min(FIRST_EXPANSION_WORKERS[self.race] + 14 * (base_count - 1), self.goal.workers)
        if self.supply_workers >= expansion_workers:
            plan.append(macro.ExpansionController(self.goal.bases, max_pending=2, prioritize=True))
        worker_count = min(self.goal.workers, WORKERS_PER_BASE * base_count + 4)
        if self.supply_workers + self.unit_pending(self.worker_type) < worker_count:
            plan.append(macro.BuildWorkers(worker_count))
        plan.append(macro.GasBuildingController(gas_count))
        if self.supply_workers >= min(16, self.goal.workers):
            plan.append(macro.TechUp(FIRST_STRUCTURES[self.race], base))
        return plan

    def plan_army(self, deficits: Counter[U]) -> list[Any]:
        """Tech comes first, then the units with the highest gas cost, and then more production."""
        base = self.start_location
        if self.supply_workers < min(16, self.goal.workers):
            return []
        unit_types = sorted(deficits, key=lambda unit_type: -self.calculate_cost(unit_type).vespene)
        plan: list[Any] = [macro.TechUp(item, base) for item in self.list_missing_tech(unit_types)]
        plan += [macro.UpgradeController(self.upgrades, base)]
        plan += [spawn_units(unit_type, deficits[unit_type]) for unit_type in unit_types]
        for structure_type, count in self.structure_counts.items():
            if self.can_afford(structure_type):
                plan += [
                    macro.TechUp(structure_type, base),
                    macro.BuildStructure(base, structure_type, to_count=count),
                ]
        trained_types = [unit_type for unit_type in unit_types if unit_type not in MORPH_SOURCES]
        if self.race != Race.Zerg and trained_types:
            total = sum(deficits[unit_type] for unit_type in trained_types)
            composition = {
                unit_type: {"proportion": deficits[unit_type] / total, "priority": index}
                for index, unit_type in enumerate(trained_types)
            }
            plan.append(
                macro.ProductionController(
                    composition,
                    base,
                    add_production_at_bank=(250, 0),
                    max_production_structures=max(total // 3, 1),
                )
            )
        elif trained_types and self.minerals > 600 and not self.larva:
            plan.append(macro.ExpansionController(self.goal.bases + 2))
        return plan

    def list_missing_tech(self, unit_types: list[U]) -> list[U]:
        """`TechUp` takes a unit only if a structure trains it, and cannot morph a greater spire."""
        unit_types = [item for item in unit_types if item != U.ARCHON and not self.tech_ready_for_unit(item)]
        if self.race != Race.Zerg:
            return unit_types
        structure_types = dict.fromkeys(
            item for unit_type in unit_types for item in UNIT_TECH_REQUIREMENT[unit_type]
        )
        if (
            U.GREATERSPIRE in structure_types
            and self.structures(U.HIVE).ready
            and self.can_afford(U.GREATERSPIRE)
        ):
            for spire in self.structures(U.SPIRE).ready.idle[:1]:
                spire(AbilityId.UPGRADETOGREATERSPIRE_GREATERSPIRE)
        return [item for item in structure_types if item != U.GREATERSPIRE]

    def use_abilities(self) -> None:
        """ares has no behavior for these. Depots stay raised, since `TechUp` does not count lowered ones."""
        townhalls = self.townhalls.ready
        for orbital in townhalls(U.ORBITALCOMMAND).filter(lambda unit: unit.energy >= 50):
            fields = self.mineral_field.in_distance_of_group(townhalls, 10) or self.mineral_field
            orbital(
                AbilityId.CALLDOWNMULE_CALLDOWNMULE, max(fields, key=lambda field: field.mineral_contents)
            )
        busy = [
            structure
            for structure in self.structures.ready
            if structure.orders and not structure.has_buff(BuffId.CHRONOBOOSTENERGYCOST)
        ]
        is_building_economy = self.supply_workers < 0.8 * self.goal.workers
        busy.sort(key=lambda structure: (structure.type_id == U.NEXUS) != is_building_economy)
        for nexus, target in zip(
            townhalls(U.NEXUS).filter(lambda unit: unit.energy >= 50), busy, strict=False
        ):
            nexus(AbilityId.EFFECT_CHRONOBOOSTENERGYCOST, target)
        if UpgradeId.WARPGATERESEARCH in self.state.upgrades:
            for gateway in self.structures(U.GATEWAY).ready.idle:
                gateway(AbilityId.MORPH_WARPGATE)
        queens = self.units(U.QUEEN)
        targets = {queen.order_target for queen in queens}
        for queen in queens.idle.filter(lambda unit: unit.energy >= 25):
            if hatcheries := townhalls.filter(
                lambda unit: not unit.has_buff(BuffId.QUEENSPAWNLARVATIMER) and unit.tag not in targets
            ):
                queen(AbilityId.EFFECT_INJECTLARVA, hatchery := hatcheries.closest_to(queen))
                targets.add(hatchery.tag)


def spawn_units(unit_type: U, count: int) -> Any:
    composition = {unit_type: {"proportion": 1.0, "priority": 0}}
    return macro.SpawnController(
        composition, freeflow_mode=True, over_produce_on_low_tech=False, maximum=count
    )


def list_upgrade_levels(name: Any) -> list[UpgradeId]:
    """`UpgradeController` needs the lower levels in its list."""
    name = getattr(name, "name", name).upper()
    if match := re.fullmatch(r"(.*LEVEL)(\d)", name):
        return [UpgradeId[f"{match[1]}{level}"] for level in range(1, int(match[2]) + 1)]
    return [UpgradeId[name]]


def play_game(race: str, game: tuple[Any, int, hbot.Goal], args: argparse.Namespace) -> dict[str, Any]:
    game_map, seed, goal = game
    hierarchy = hbot.Hierarchy.load(
        "Macro", goal=goal, agent="scripted" if args.macro == "ares" else args.macro
    )
    bot = (AresMacro if args.macro == "ares" else HbotInAres)(hierarchy, args)
    backend = SimulatorBackend(dataclasses.replace(game_map, max_game_loops=MAX_LOOPS))
    start_time = time.process_time()
    result = hbot.play(bot, backend, seed=seed, race=race, replays=args.replays)
    return {
        "map": game_map.name,
        "goal": goal.describe(),
        "seconds": hierarchy.goal_loop and round(hierarchy.goal_loop / LADDER_LOOPS_PER_SECOND, 1),
        "replaced_builders": sum("Replacing scv" in message for message in bot.messages),
        "ares_errors": len([message for message in bot.messages if "ERROR" in message]),
        "rejected_actions": result.rejected_actions,
        "cpu_seconds": round(time.process_time() - start_time, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", metavar="MAP")
    parser.add_argument("--out", type=Path, required=True, help="results by macro, race and seed")
    parser.add_argument("--macro", choices=("ares", *AGENTS), default="ares", help="or an agent of hbot")
    parser.add_argument("--race", action="append", choices=RACES)
    parser.add_argument("--goals", type=int, default=GOAL_COUNT)
    parser.add_argument("--game-step", type=int, default=4, help="ares's own default is 2")
    parser.add_argument("--mineral-boost", action="store_true", help="ares's speed mining")
    parser.add_argument("--minutes", type=int, default=16, help="the time limit of a game")
    parser.add_argument("--replays", type=Path)
    args = parser.parse_args()
    results = json.loads(args.out.read_text(encoding="utf-8")) if args.out.exists() else {}
    games_by_race = {race: list_games(race, args.maps, args.goals) for race in args.race or RACES}
    for index, race in itertools.product(range(args.goals), games_by_race):
        _, seed, goal = game = games_by_race[race][index]
        race_results = results.setdefault(args.macro, {}).setdefault(race, {})
        if str(seed) not in race_results and not (goal.wall and args.macro == "ares"):
            race_results[str(seed)] = entry = play_game(race, game, args) | {"game_step": args.game_step}
            print(race, seed, entry, flush=True)
            file_io.write_atomically(args.out, json.dumps(results, indent=1).encode())


if __name__ == "__main__":
    main()
