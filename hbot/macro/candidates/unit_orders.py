"""The candidates of the options that assign workers, use energy or toggle depots."""

import math

import numpy as np

from hbot.game.tables import flags, records
from hbot.macro import catalog as families
from hbot.macro.candidates.base import BASE_REACH, BaseLister, Candidate, Target, to_targets
from hbot.macro.initiation import CAST_ABILITIES

_QUEEN_TUMOR_DISTANCE, _TUMOR_DISTANCE = 14.0, 10.0


class UnitOrderLister(BaseLister):
    def _list_mineral_targets(
        self, townhalls: np.ndarray, near: Target | None, for_mule: bool = False
    ) -> list[Target]:
        """Return each townhall's least used mineral field, or for a MULE its fullest."""
        units, fields, targets = self._units, self._list_resources(flags.MINERAL_FIELD), []
        order_targets = units["order_target"][self._slice]
        for townhall in self._find_nearest(townhalls, near, 4) if near else townhalls.tolist():
            distances = np.hypot(fields["x"] - units["x"][townhall], fields["y"] - units["y"][townhall])
            if not len(nearby := (distances < BASE_REACH).nonzero()[0]):
                continue
            worker_counts = (fields["tag"][nearby, None] == order_targets).sum(1)
            best = nearby[
                (
                    -fields["resource_amount"][nearby] if for_mule else 4 * worker_counts + distances[nearby]
                ).argmin()
            ]
            crowding = units["harvesters"][townhall] / max(units["ideal_harvesters"][townhall], 1)
            field = fields[best]
            targets.append(
                Target(
                    float(field["x"]),
                    float(field["y"]),
                    int(field["tag"]),
                    crowding,
                    field["resource_amount"] / 1800,
                    distances[best] - 7,
                )
            )
        return targets

    def _list_mineral_assignments(self, workers: np.ndarray) -> list[Candidate]:
        if not len(workers):
            return []
        forecast, origin = self._obs.forecast, self._get_target(workers[0])
        townhalls = self._find_units(forecast.is_mining_base & (forecast.unit_vacancies > 0))
        targets = self._list_mineral_targets(
            townhalls if len(townhalls) else self._find_units(forecast.is_mining_base), origin
        )
        if not targets and len(fields := self._list_resources(flags.MINERAL_FIELD)):
            field = fields[np.hypot(fields["x"] - origin.x, fields["y"] - origin.y).argmin()]
            targets = [Target(float(field["x"]), float(field["y"]), int(field["tag"]))]
        return self._pair_actors(
            int(self._catalog.type_data["gather_ability"][self._census.unit_types[workers[0]]]),
            workers,
            targets,
        )

    def list_mineral_assignments(self, option: int) -> list[Candidate]:
        census, units = self._census, self._units
        if len(workers := self._find_units(census.is_idle_worker)):
            return self._list_mineral_assignments(workers[:1])
        townhalls = self._find_units(census.is_townhall)
        source = townhalls[self._obs.forecast.unit_vacancies[townhalls].argmin()]
        workers = self._find_units(census.is_free_worker)
        distances = np.hypot(
            units["order_x"][workers] - units["x"][source], units["order_y"][workers] - units["y"][source]
        )
        return self._list_mineral_assignments(workers[distances < BASE_REACH])

    def list_gas_departures(self, option: int) -> list[Candidate]:
        return self._list_mineral_assignments(
            self._find_units(self._census.is_gas_worker & (self._units["cargo"] == 0))
        )

    def list_gas_assignments(self, option: int) -> list[Candidate]:
        workers = self._find_units(self._census.is_free_worker)
        structures = self._find_units(self._obs.initiation.targets[families.ASSIGN_GAS])
        targets = [
            self._get_target(unit, crowding=self._units["harvesters"][unit] / 3) for unit in structures
        ]
        return self._pair_actors(
            int(self._catalog.type_data["gather_ability"][self._census.unit_types[workers[0]]]),
            workers,
            targets,
        )

    def list_resumptions(self, option: int) -> list[Candidate]:
        targets = [*map(self._get_target, self._find_units(self._obs.initiation.targets[families.RESUME]))]
        return self._pair_actors(records.NONE, self._find_units(self._census.is_free_worker), targets)

    def list_depot_toggles(self, option: int) -> list[Candidate]:
        family = self._catalog.options[option].family
        name = "MORPH_SUPPLYDEPOT_LOWER" if family == families.LOWER_DEPOT else "MORPH_SUPPLYDEPOT_RAISE"
        depot = self._find_units(self._obs.initiation.actors[family])[0]
        return [self._create_candidate(self._catalog.tables.ability_by_name[name], depot)]

    def list_casts(self, option: int) -> list[Candidate]:
        catalog, census, family = self._catalog, self._census, self._catalog.options[option].family
        ability_id = catalog.tables.ability_by_name[CAST_ABILITIES[family][1]]
        casters = self._find_units(self._obs.initiation.actors[family])
        units = self._find_units(self._obs.initiation.targets[family])
        if family == families.INJECT:
            return [
                self._create_candidate(ability_id, queen, self._get_target(hatchery))
                for queen in casters.tolist()
                for hatchery in self._find_nearest(units, self._get_target(queen), 2)
            ]
        if family == families.CALL_MULE:
            targets = self._list_mineral_targets(units, None, for_mule=True)
        else:
            abilities = catalog.ability_data[census.first_abilities[units]]
            rates = (abilities["minerals"] + abilities["vespene"]) / abilities["duration"]
            works = np.minimum(census.unit_backlogs[units], 2000) / 1000
            targets = [
                self._get_target(unit, benefit=work, delivery=5 * rate)
                for unit, work, rate in zip(units, works, rates, strict=True)
            ]
        caster = casters[self._units["energy"][casters].argmax()]
        return [self._create_candidate(ability_id, caster, target) for target in targets]

    def list_tumor_placements(self, option: int) -> list[Candidate]:
        for actor in self._find_units(self._obs.initiation.actors[families.SPREAD_CREEP]).tolist():
            is_tumor, (x, y, tag) = self._census.is_structure[actor], self._get_target(actor)[:3]
            distance = _TUMOR_DISTANCE if is_tumor else _QUEEN_TUMOR_DISTANCE
            targets = to_targets(
                self._placer.list_tumor_positions(self._obs.view, self._row, x, y, distance)[:1]
            )
            if targets:
                name = "BUILD_CREEPTUMOR_TUMOR" if is_tumor else "BUILD_CREEPTUMOR_QUEEN"
                return [self._create_candidate(self._catalog.tables.ability_by_name[name], actor, targets[0])]
            if is_tumor:
                self._memory.ready_loops[self._env_index][tag] = math.inf
        return []
