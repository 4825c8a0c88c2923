"""The scripted FindAndDefeatZerglings: the marines stay together, and patrol while no enemy is visible."""

from sc2.bot_ai import BotAI
from sc2.ids.unit_typeid import UnitTypeId
from sc2.position import Point2

import hbot

WAYPOINTS = [Point2(point) for point in ((32, 38), (16, 38), (16, 18), (32, 18), (48, 18), (48, 38))]


class FindAndDefeatZerglings(hbot.Option):
    def __init__(self) -> None:
        self._waypoint_index = 0

    async def step(self, bot: BotAI) -> bool:
        if not (marines := bot.units(UnitTypeId.MARINE)):
            return True
        if marines.center.distance_to(WAYPOINTS[self._waypoint_index]) < 2:
            self._waypoint_index = (self._waypoint_index + 1) % len(WAYPOINTS)
        zerglings = bot.enemy_units
        for marine in marines:
            marine.attack(
                zerglings.closest_to(marines.center) if zerglings else WAYPOINTS[self._waypoint_index]
            )
        return True
