"""A complete Terran ladder bot: hbot's macro, and its own army code.

hbot play Melee --bot examples/ladder_bot.py --opponent Zerg:Medium
hbot package examples/ladder_bot.py --race Terran --out bot.zip
"""

from itertools import cycle

from sc2.bot_ai import BotAI
from sc2.ids.ability_id import AbilityId
from sc2.ids.buff_id import BuffId
from sc2.ids.unit_typeid import UnitTypeId
from sc2.ids.upgrade_id import UpgradeId
from sc2.position import Point2
from sc2.unit import Unit

import hbot

BIO = {UnitTypeId.MARINE: 0.65, UnitTypeId.MARAUDER: 0.2, UnitTypeId.MEDIVAC: 0.15}
UPGRADES = [UpgradeId.STIMPACK, UpgradeId.SHIELDWALL, UpgradeId.TERRANINFANTRYWEAPONSLEVEL1]
# The macro builds its economy first, so near goals keep an army on the map while it grows.
GOALS = [
    hbot.Goal(workers=20, composition={UnitTypeId.MARINE: 1}, army_supply=6),
    hbot.Goal(workers=34, bases=2, composition={UnitTypeId.MARINE: 1}, army_supply=24),
    hbot.Goal(workers=44, bases=2, composition=BIO, army_supply=60, upgrades=UPGRADES[:2]),
    hbot.Goal(workers=64, bases=3, composition=BIO, upgrades=UPGRADES),
]
ATTACK_SUPPLY, RETREAT_SUPPLY = 70, 30
DEFENSE_RADIUS, STIM_RADIUS = 25, 8


class LadderBot(BotAI):
    agent = "options"

    async def on_start(self) -> None:
        self.macro = hbot.Hierarchy.load("Macro", goal=GOALS[0], agent=self.agent)
        self.is_attacking = False
        enemy_base = self.enemy_start_locations[0]
        self.search_points = cycle(sorted(self.expansion_locations_list, key=enemy_base.distance_to))
        self.search_point = enemy_base

    async def on_step(self, iteration: int) -> None:
        goal_index = GOALS.index(self.macro.goal)
        # The next goal begins while the last units of this one are in production.
        if self.supply_army >= 0.8 * (self.macro.goal.army_supply or 200) and goal_index + 1 < len(GOALS):
            self.macro.goal = GOALS[goal_index + 1]
        if iteration % 4 == 0:
            self.command_army()
        await self.macro.step(self)

    def command_army(self) -> None:
        army = self.units.of_type(set(BIO))
        if not army:
            return
        self.is_attacking = self.supply_army >= (RETREAT_SUPPLY if self.is_attacking else ATTACK_SUPPLY)
        if army.closest_distance_to(self.search_point) < 4:
            self.search_point = next(self.search_points)
        target, infantry = self.select_target(army.center), army.not_flying
        for unit in army:
            if unit.is_flying and infantry:
                unit.attack(infantry.closest_to(target).position)
            elif self.should_stim(unit):
                unit(AbilityId.EFFECT_STIM)
            elif unit.distance_to(target) > 5:
                unit.attack(target)

    def select_target(self, army_center: Point2) -> Point2:
        enemies = self.enemy_units.filter(lambda enemy: enemy.can_be_attacked and enemy.can_attack)
        if self.townhalls and (intruders := enemies.in_distance_of_group(self.townhalls, DEFENSE_RADIUS)):
            return intruders.closest_to(army_center).position
        if self.is_attacking or not self.townhalls:
            structures = self.enemy_structures
            return structures.closest_to(army_center).position if structures else self.search_point
        center = self.game_info.map_center
        return self.townhalls.closest_to(center).position.towards(center, 7)

    def should_stim(self, unit: Unit) -> bool:
        return (
            UpgradeId.STIMPACK in self.state.upgrades
            and not unit.is_flying
            and unit.health_percentage > 0.7
            and not unit.buffs & {BuffId.STIMPACK, BuffId.STIMPACKMARAUDER}
            and bool(self.enemy_units.closer_than(STIM_RADIUS, unit))
        )
