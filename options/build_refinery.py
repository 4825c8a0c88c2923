"""The scripted BuildRefinery: on the free geyser nearest to a townhall."""

from sc2.bot_ai import BotAI

import hbot
from hbot.bot.construction import choose_builder, free_workers


class BuildRefinery(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        occupied_positions = {unit.position for unit in bot.gas_buildings + bot.placeholders}
        geysers, workers = (
            bot.vespene_geyser.filter(lambda unit: unit.position not in occupied_positions),
            free_workers(bot),
        )
        if geysers and workers and bot.townhalls.ready:
            geyser = min(geysers, key=bot.townhalls.ready.closest_distance_to)
            choose_builder(workers, geyser.position).build_gas(geyser)
        return True
