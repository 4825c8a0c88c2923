"""The scripted LeaveGas."""

from sc2.bot_ai import BotAI

import hbot


class LeaveGas(hbot.Option):
    async def step(self, bot: BotAI) -> bool:
        workers = self.task.actors.filter(lambda worker: not worker.is_carrying_resource)
        if workers and bot.mineral_field:
            workers.first.gather(bot.mineral_field.closest_to(workers.first))
        return True
