"""What a scripted macro option is asked to do, in python-sc2's terms."""

from functools import cached_property

import numpy as np
from sc2.bot_ai import BotAI
from sc2.ids.ability_id import AbilityId
from sc2.ids.unit_typeid import UnitTypeId
from sc2.ids.upgrade_id import UpgradeId
from sc2.position import Point2
from sc2.unit import Unit
from sc2.units import Units

from hbot.game.tables import flags
from hbot.macro import catalog as families
from hbot.macro.candidates import Candidate, CandidateLister
from hbot.macro.observation import MacroObservation

_POINT_FAMILIES = (families.BUILD, families.EXPAND, families.TRAIN, families.SPREAD_CREEP)


class MacroTask:
    """It describes the current step only."""

    def __init__(self, bot: BotAI, obs: MacroObservation, option: int) -> None:
        self._bot, self._obs, self._option = bot, obs, option
        self._definition = obs.catalog.options[option]
        self.name, self.family = self._definition.name, self._definition.family

    @property
    def product(self) -> UnitTypeId | UpgradeId | None:
        catalog, definition = self._obs.catalog, self._definition
        if definition.upgrade:
            return UpgradeId(catalog.tables.record[0]["upgrade_api_ids"][definition.upgrade])
        return UnitTypeId(catalog.type_data["api_id"][definition.product]) if definition.product else None

    @cached_property
    def abilities(self) -> dict[UnitTypeId, AbilityId]:
        """The ability that makes `product`, by actor type."""
        catalog = self._obs.catalog
        return {
            UnitTypeId(catalog.type_data["api_id"][actor]): AbilityId(catalog.ability_data["api_id"][ability])
            for actor, ability in self._definition.abilities
        }

    @cached_property
    def actors(self) -> Units:
        """The units that may take the order now."""
        if not self._definition.abilities:
            actors = self._select_units(self._obs.initiation.actors[self.family])
            # python-sc2's `Unit` does not show an order from this step.
            return actors.tags_not_in(self._bot.unit_tags_received_action) or actors
        if self._obs.catalog.actors[self._option]["flags"] & flags.WORKER:
            return self._select_units(self._obs.census.is_free_worker)
        actors = self._select_units(CandidateLister(self._obs, 0).find_actors(self._option))
        if self.family == families.ADD_ON:
            tags = {candidate.unit for candidate in self._list_candidates()}
            return actors.tags_in(tags)
        return actors

    @cached_property
    def targets(self) -> Units:
        """The own structures that need the order, or the free geysers."""
        if self.family == families.GAS:
            return self._bot.vespene_geyser.tags_in(
                {candidate.target for candidate in self._list_candidates()}
            )
        return self._select_units(self._obs.initiation.targets.get(self.family, np.zeros(0, int)))

    def list_positions(self, actor: Unit | None = None) -> list[Point2]:
        """Return hbot's positions for a structure, a warp-in or `actor`'s creep tumor, the best first."""
        if self.family not in _POINT_FAMILIES:
            return []
        view, placer = self._obs.view, self._obs.census.memory.placers[0]
        if self.family == families.SPREAD_CREEP:
            tumor_range = self._obs.catalog.tables.abilities["BUILD_CREEPTUMOR_TUMOR"]["range"]
            x, y = (actor or self.actors[0]).position_tuple
            points = placer.list_tumor_positions(view, 0, x, y, tumor_range)
        elif self.family == families.TRAIN:
            points = placer.list_warp_positions(view, 0)
        else:
            points = np.array([*dict.fromkeys((item.x, item.y) for item in self._list_candidates())])
        return [Point2(point) for point in points.tolist()]

    def _list_candidates(self) -> list[Candidate]:
        return CandidateLister(self._obs, 0).list_candidates(self._option)

    def _select_units(self, selection: np.ndarray) -> Units:
        """`selection` is a mask or indices over the view's units."""
        return self._bot.all_own_units.tags_in(set(self._obs.view.units["tag"][selection].tolist()))
