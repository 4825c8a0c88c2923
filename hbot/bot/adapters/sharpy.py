"""The plug-in as a sharpy act."""

from sc2.game_data import Cost
from sharpy.managers.core.roles import UnitTask
from sharpy.plans.acts import ActBase

from hbot.bot.adapters.builders import has_build_order, list_build_commands
from hbot.bot.hierarchy import Hierarchy


class HbotAct(ActBase):
    """Put it in `create_plan()`. It uses free units, and leaves the resources that other acts reserve."""

    def __init__(self, hierarchy: Hierarchy, reserve: int | Cost = 0) -> None:
        super().__init__()
        self.hierarchy, self.reserve = hierarchy, reserve

    async def execute(self) -> bool:
        """Always return True, so that the rest of a plan runs too."""
        reserve = self.reserve if isinstance(self.reserve, Cost) else Cost(self.reserve, 0)
        reserve += Cost(self.knowledge.reserved_minerals, self.knowledge.reserved_gas)
        first_action = len(self.ai.actions)
        units = [*self.roles.free_workers, *self.roles.idle]
        await self.hierarchy.step(self.ai, units, reserve)
        # Without a role, which expires at every step, other acts would take a builder off its building.
        new_builders = [command.unit for command in list_build_commands(self.ai.actions[first_action:])]
        for worker in [*new_builders, *filter(has_build_order, self.ai.workers)]:
            self.roles.set_task(UnitTask.Building, worker)
        return True
