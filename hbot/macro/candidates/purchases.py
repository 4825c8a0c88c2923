"""The candidates of the options that buy something."""

import math

import numpy as np

from hbot.game.player_view import slice_row
from hbot.game.tables import flags, records
from hbot.macro.candidates.base import BASE_REACH, MAX_CANDIDATES, BaseLister, Candidate, Target, to_targets
from hbot.macro.catalog import ADD_ON_STATE_COUNT, WITH_TECH_LAB
from hbot.macro.census import BUSY
from hbot.macro.initiation import QUEUE_HORIZON


class PurchaseLister(BaseLister):
    def find_actors(self, option: int) -> np.ndarray:
        census, part = self._census, self._slice
        limit = QUEUE_HORIZON if self._catalog.is_queueable[option] else 0
        is_actor = (census.unit_classes[part, None] == self._catalog.actor_classes[option]).any(1)
        return (is_actor & (census.unit_backlogs[part] <= limit)).nonzero()[0] + part.start

    def list_productions(self, option: int) -> list[Candidate]:
        census = self._census
        catalog = self._catalog
        abilities = dict(self._catalog.options[option].abilities)
        actors = self.find_actors(option)
        # A tech lab's host is reserved for the units that need it, while another producer is free.
        is_reserved = census.unit_classes[actors] % ADD_ON_STATE_COUNT == WITH_TECH_LAB
        actors = actors if is_reserved.all() else actors[~is_reserved]
        if catalog.actors[option]["flags"] & flags.LARVA:
            actors = actors[:1]
        peers = (
            self._find_units(census.unit_types == catalog.options[option].product)
            if option == catalog.booster
            else actors[:0]
        )
        candidates = []
        for actor in actors[:MAX_CANDIDATES].tolist():
            ability_id = abilities[census.unit_types[actor]]
            if catalog.ability_data["category"][ability_id] == records.WARP_IN:
                targets = to_targets(self._placer.list_warp_positions(self._obs.view, self._row)[:1])
                return [self._create_candidate(ability_id, actor, target) for target in targets]
            x, y = self._units["x"], self._units["y"]
            crowding = (
                np.count_nonzero(np.hypot(x[peers] - x[actor], y[peers] - y[actor]) < BASE_REACH)
                if len(peers)
                else 0
            )
            candidates.append(self._create_candidate(ability_id, actor, crowding=float(crowding)))
        return candidates

    def list_add_ons(self, option: int) -> list[Candidate]:
        ability_id, candidates = self._catalog.options[option].abilities[0][1], []
        ready_loops = self._memory.ready_loops[self._env_index]
        for actor in self.find_actors(option).tolist():
            x, y, tag = self._get_target(actor)[:3]
            if self._placer.is_add_on_free(self._obs.view, self._row, x, y):
                candidates.append(self._create_candidate(ability_id, actor))
            elif tag not in ready_loops:
                ready_loops[tag] = math.inf
                self._memory.blocked_host_counts[self._env_index, self._catalog.actor_options[option]] += 1
        return candidates

    def list_placements(self, option: int) -> list[Candidate]:
        catalog, needs, row = self._catalog, self._obs.needs, self._row
        product = catalog.options[option].product
        use_wall = bool(self._memory.uses_wall[self._env_index])
        positions = self._placer.list_positions(self._obs.view, row, product, use_wall)
        needs_power = catalog.type_data["flags"][product] & flags.NEEDS_POWER
        if not len(positions) and needs_power and not self._census.pending[row, catalog.supply]:
            self._memory.extra_targets[self._env_index, catalog.supply] = (
                needs.counts[row, catalog.supply] + 1
            )
        # The first position of a pylon or a defense is better for reasons that no feature shows.
        is_ranked = catalog.type_data["weapon_count"][product] or catalog.type_data["power_radius"][product]
        return self._pair_workers(option, to_targets(positions[: 1 if is_ranked else 3]))

    def list_expansions(self, option: int) -> list[Candidate]:
        return self._pair_workers(
            option, to_targets(self._placer.list_expansions(self._obs.view, self._row)[:1])
        )

    def list_gas_placements(self, option: int) -> list[Candidate]:
        census, units, geysers = self._census, self._units, self._list_resources(flags.GEYSER)
        townhalls = self._find_units(census.is_townhall & (units["build_progress"] > 0.6))
        structures = self._find_units(census.flags & flags.GAS_STRUCTURE != 0)
        builders = self._find_units(census.categories == records.BUILD)
        enemies = self._obs.view.enemies[slice_row(self._obs.view.enemies, self._row)]
        enemies = enemies[self._catalog.type_data["flags"][enemies["unit_type"]] & flags.GAS_STRUCTURE != 0]
        taken_x = np.concatenate([units["x"][structures], units["order_x"][builders], enemies["x"]])
        taken_y = np.concatenate([units["y"][structures], units["order_y"][builders], enemies["y"]])
        x, y = geysers["x"][:, None], geysers["y"][:, None]
        townhall_distances = np.hypot(x - units["x"][townhalls], y - units["y"][townhalls])
        distances = townhall_distances.min(1, initial=BUSY)
        # An unfinished townhall does not see its geysers' contents.
        is_unseen = ((townhall_distances < BASE_REACH) & ~census.is_complete[townhalls]).any(1)
        has_vespene = is_unseen | ((distances < BASE_REACH) & (geysers["resource_amount"] > 0))
        is_free = has_vespene & (np.hypot(x - taken_x, y - taken_y) > 1).all(1)
        targets = [
            Target(float(geyser["x"]), float(geyser["y"]), int(geyser["tag"]), delivery=distance - 7)
            for geyser, distance in zip(geysers[is_free], distances[is_free].tolist(), strict=True)
        ]
        return self._pair_workers(option, targets)
