"""Answering one player's placement, pathing and ability queries."""

from collections.abc import Sequence

import numpy as np
from s2clientprotocol import query_pb2
from sc2.ids.ability_id import AbilityId

from hbot.game.tables import records
from hbot.server.game import Game
from hbot.server.unsupported import SPRAY_BY_UNIT_TYPE
from hbot.sim.kernels import queries
from hbot.sim.state import NO_UNIT

_TUMOR_IDS = {AbilityId.BUILD_CREEPTUMOR_QUEEN.value, AbilityId.BUILD_CREEPTUMOR_TUMOR.value}


class QueryHandler:
    def __init__(self, game: Game, player_id: int) -> None:
        self._game, self._player_id = game, player_id
        self._states, self._map_data = game.simulator.states, game.simulator.data
        abilities, types = game.data["abilities"], game.data["unit_types"]
        self._api_ids = abilities["api_id"].tolist()
        self._requires_point = (abilities["target"] == records.POINT).tolist()
        spawned_types = game.data["effects"]["unit_type"][abilities["effect"]]
        has_footprint = (types["width"][abilities["product"]] > 0) | (types["width"][spawned_types] > 0)
        is_placed = np.isin(abilities["target"], (records.POINT, records.UNIT, records.POINT_OR_NONE))
        is_placed &= has_footprint | (abilities["category"] == records.WARP_IN)
        allowed_ids = np.unique(types["abilities"])  # The map's `makes` removes abilities from the types.
        self._placement_abilities = {
            int(abilities[field][ability]): int(ability)
            for ability in allowed_ids[is_placed[allowed_ids]]
            for field in ("api_id", "generic_id")
            if abilities[field][ability]
        }

    def answer_queries(self, request: query_pb2.RequestQuery, response: query_pb2.ResponseQuery) -> None:
        check_cost = not request.ignore_resource_requirements
        if request.placements or request.pathing:
            with self._game.encoders[self._player_id].use_known_cells():
                for result in self._check_placements(request.placements, check_cost):
                    response.placements.add(result=result)
                for query in request.pathing:
                    response.pathing.add(distance=self._measure_path(query))
        if request.abilities:
            self._list_abilities([query.unit_tag for query in request.abilities], check_cost, response)

    def _check_placements(
        self, placements: Sequence[query_pb2.RequestQueryBuildingPlacement], check_cost: bool
    ) -> list[int]:
        rows = [
            (
                self._placement_abilities.get(query.ability_id, records.NONE),
                0,
                query.target_pos.x,
                query.target_pos.y,
            )
            for query in placements
        ]
        table = np.array(rows, queries.PLACEMENT_QUERY)
        queries.check_placements(self._states, self._map_data, self._player_id, check_cost, table)
        return list(table["result"].tolist())

    def _measure_path(self, query: query_pb2.RequestQueryPathing) -> float:
        """A path from a unit needs one of the player's, since it would reveal another's position."""
        start, end, slot = query.start_pos, query.end_pos, NO_UNIT
        if query.HasField("unit_tag"):
            slot = self._game.find_owned_slot(query.unit_tag, self._player_id)
        has_start = slot != NO_UNIT if query.HasField("unit_tag") else self._game.is_on_map(start)
        if not (has_start and self._game.is_on_map(end)):
            return 0
        return queries.measure_path(self._states, self._map_data, slot, start.x, start.y, end.x, end.y)

    def _list_abilities(self, tags: list[int], check_cost: bool, response: query_pb2.ResponseQuery) -> None:
        """List unsupported abilities too, or a bot that asks first would skip them with no error."""
        game = self._game
        slots = {tag: slot for tag in tags if (slot := game.find_owned_slot(tag, self._player_id)) != NO_UNIT}
        table = np.zeros((len(slots), records.MAX_TYPE_ABILITIES), np.int64)
        queries.list_abilities(
            self._states, self._map_data, np.array([*slots.values()], np.int64), check_cost, table
        )
        rows = dict(zip(slots, table.tolist(), strict=True))
        for tag in tags:
            entry = response.abilities.add(unit_tag=tag)
            if tag not in slots:
                continue
            entry.unit_type_id = game.data["unit_types"]["api_id"][game.state["unit_types"][slots[tag]]]
            available = {
                self._api_ids[ability]: self._requires_point[ability] for ability in rows[tag] if ability
            }
            available[SPRAY_BY_UNIT_TYPE.get(entry.unit_type_id, 0)] = True
            if not _TUMOR_IDS.isdisjoint(available):  # The one generic id that the real game lists.
                available[AbilityId.BUILD_CREEPTUMOR.value] = True
            for api_id, requires_point in available.items():
                if api_id:
                    entry.abilities.add(ability_id=api_id, requires_point=requires_point)
