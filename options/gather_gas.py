"""The scripted GatherGas: a refinery with too few harvesters gets the nearest worker."""

from sc2.bot_ai import BotAI

import hbot
from hbot.bot.construction import choose_builder, free_workers


class GatherGas(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        unsaturated = bot.gas_buildings.ready.filter(lambda refinery: refinery.surplus_harvesters < 0)
        if unsaturated and (workers := free_workers(bot)):
            choose_builder(workers, unsaturated[0].position).gather(unsaturated[0])
        return True
