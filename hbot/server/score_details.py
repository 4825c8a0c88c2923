"""Deriving one player's `Score` from the simulator's state at each observation."""

from collections import deque

import numpy as np
from s2clientprotocol import score_pb2

from hbot.game.maps import Map
from hbot.game.spawns import MAX_UNITS
from hbot.game.tables import flags, records
from hbot.game.unit_types import LOOPS_PER_SECOND
from hbot.sim.primitives import get_opponent
from hbot.sim.state import RESEARCHED, GameState, Record

LOOPS_PER_MINUTE = 1344  # At the "faster" game speed, which collection rates use.
RATE_WINDOW_LOOPS = 240

CATEGORIES = ("army", "economy", "technology", "upgrade")
ARMY, ECONOMY, TECHNOLOGY, UPGRADE = range(len(CATEGORIES))
RESOURCES = ("minerals", "vespene")
VITAL_TOTALS = ("total_damage_dealt", "total_damage_taken", "total_healed")


class ScoreTracker:
    """Every unit that the opponent loses counts as killed."""

    def __init__(self, state: GameState, game_map: Map, player_id: int, is_melee: bool) -> None:
        self._state, self._player_id, self._is_melee = state, player_id, is_melee
        self._player, self._opponent = state["players"][player_id], state["players"][get_opponent(player_id)]
        types, abilities = game_map.game_data["unit_types"][0], game_map.game_data["abilities"][0]
        costs = np.stack([types[name] * (types["lifetime"] == 0) for name in RESOURCES], axis=1)
        self._values, self._is_structure = costs.sum(axis=1), types["flags"] & flags.STRUCTURE != 0
        is_economy = types["flags"] & (flags.WORKER | flags.TOWNHALL | flags.GAS_STRUCTURE) != 0
        is_economy |= types["stats"][:, records.FOOD_PROVIDED] > 0
        categories = np.select([is_economy, self._is_structure], [ECONOMY, TECHNOLOGY], ARMY)
        # [category, resource, unit type], so that a product with counts by type sums their costs.
        self._costs = (categories == np.arange(len(CATEGORIES))[:, None, None]) * costs.T.astype(float)
        self._upgrade_costs = np.zeros((len(RESOURCES), records.MAX_UPGRADES))
        research = abilities[abilities["category"] == records.RESEARCH]
        self._upgrade_costs[:, research["upgrade"]] = [research[name] for name in RESOURCES]

        self._income_samples = deque([(0, 0, 0)])  # Game loop, collected minerals, collected vespene.
        self._idle_worker_loops = self._idle_production_loops = 0
        # Everything below changes only with `_unit_cache_key`.
        self._unit_cache_key: tuple[object, ...] = ()
        self._unit_details = score_pb2.ScoreDetails()
        self._used_value = 0
        self._total_used = np.zeros((len(CATEGORIES), len(RESOURCES)))
        # By slot: the last completed unit that was counted, and the value that it has added.
        self._counted_tags, self._counted_values = np.zeros((2, MAX_UNITS), np.int64)

    def write_score(self, score: score_pb2.Score, view: Record) -> None:
        """`view` is the player's `PLAYER_VIEW` of this game loop."""
        state, player, details = self._state, self._player, score.score_details
        key = (
            state["spawn_count"],
            state["unit_types"][: state["slot_limit"]].tobytes(),
            player["tech_counts"].tobytes(),
            player["upgrades"].tobytes(),
        )
        if key != self._unit_cache_key:
            self._unit_cache_key = key
            self._sum_unit_values()
        details.CopyFrom(self._unit_details)
        details.spent_minerals, details.spent_vespene = player["spent_minerals"], player["spent_vespene"]
        details.food_used.economy = worker_supply = view["worker_supply"] + view["reserved_worker_supply"]
        details.food_used.army = player["supply_used"] - worker_supply
        for name in VITAL_TOTALS:
            totals = getattr(details, name)
            totals.life, totals.shields, totals.energy = player[name].tolist()
        self._write_rates(details, view)
        if self._is_melee:
            score.score_type = score_pb2.Score.Melee
            score.score = self._used_value + view["order_value"] + player["minerals"] + player["vespene"]
        else:
            score.score_type, score.score = score_pb2.Score.Curriculum, state["score"]

    def _write_rates(self, details: score_pb2.ScoreDetails, view: Record) -> None:
        game_loop, samples = int(self._state["loop"]), self._income_samples
        minerals, vespene = int(self._player["collected_minerals"]), int(self._player["collected_vespene"])
        details.collected_minerals, details.collected_vespene = minerals, vespene
        if elapsed_loops := game_loop - samples[-1][0]:
            samples.append((game_loop, minerals, vespene))
            # A unit that is idle now counts as idle since the previous observation.
            self._idle_worker_loops += int(view["idle_worker_count"]) * elapsed_loops
            self._idle_production_loops += int(view["idle_producer_count"]) * elapsed_loops
        details.idle_worker_time = self._idle_worker_loops / LOOPS_PER_SECOND
        details.idle_production_time = self._idle_production_loops / LOOPS_PER_SECOND

        while len(samples) > 1 and samples[1][0] <= game_loop - RATE_WINDOW_LOOPS:
            samples.popleft()
        start_loop, start_minerals, start_vespene = samples[0]
        minutes = max(game_loop - start_loop, RATE_WINDOW_LOOPS) / LOOPS_PER_MINUTE
        details.collection_rate_minerals = round((minerals - start_minerals) / minutes)
        details.collection_rate_vespene = round((vespene - start_vespene) / minutes)

    def _sum_unit_values(self) -> None:
        state, details = self._state, self._unit_details
        units = state["units"][: state["slot_limit"]]
        types = state["unit_types"][: len(units)] * (units["owner"] == self._player_id)

        used = self._costs @ np.bincount(types, minlength=records.MAX_UNIT_TYPES)
        used[UPGRADE] = self._upgrade_costs @ (self._player["upgrades"] == RESEARCHED)
        lost, killed = self._costs @ self._player["lost"], self._costs @ self._opponent["lost"]
        self._used_value, self._total_used = int(used.sum()), np.maximum(self._total_used, used + lost)
        sums_by_prefix = {"used": used, "total_used": self._total_used, "lost": lost, "killed": killed}
        for prefix, sums in sums_by_prefix.items():
            for resource, amounts in zip(RESOURCES, sums.T.tolist(), strict=True):
                message = getattr(details, f"{prefix}_{resource}")
                message.army, message.economy, message.technology, message.upgrade = amounts
        details.killed_value_structures = (self._opponent["lost"] * self._values) @ self._is_structure
        details.killed_value_units = killed.sum() - details.killed_value_structures

        # A morph keeps its tag, and adds the difference in value.
        tags, values = units["tag"], self._values[types] * (units["build_progress"] >= 1)
        counted_values = self._counted_values[: len(units)]
        counted_values[self._counted_tags[: len(units)] != tags] = 0
        new_values = np.maximum(values - counted_values, 0)
        counted_values += new_values
        self._counted_tags[: len(units)] = tags
        details.total_value_structures += int(new_values @ self._is_structure[types])
        details.total_value_units += int(new_values @ ~self._is_structure[types])
