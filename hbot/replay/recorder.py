"""Records a replay from protocol messages, so that it works for any bots on either backend."""

from collections.abc import Callable
from contextvars import ContextVar

import numpy as np
from s2clientprotocol import common_pb2, raw_pb2, sc2api_pb2

from hbot.game.image_data import decode_image_data
from hbot.game.rules import PATHABLE, PLACEABLE
from hbot.game.terrain import format_height_rows, format_terrain_rows
from hbot.replay.decision_recorder import DecisionRecorder
from hbot.replay.event_detection import ShotDetector, find_morphed_ids, find_respawned_ids, infer_targets
from hbot.replay.format import Replay
from hbot.replay.frames import UnitTable
from hbot.replay.grid_tracker import GridTracker
from hbot.replay.name_registry import NameRegistry
from hbot.replay.schema import NEUTRAL, POSITION_SCALE, UNIT_COLUMNS, Frame, FrameStats
from hbot.replay.unit_tracker import UnitTracker

FRAME_INTERVAL_LOOPS = 16
GRID_INTERVAL_LOOPS = 32  # For creep and visibility.
STUB_GAME_LOOP = 2**32 - 1  # The `game_loop` of the empty observation that the real game may send last.

current_recorder: ContextVar[DecisionRecorder | None] = ContextVar("recorder", default=None)
"""The running bot's recorder. A `Hierarchy` inside a host bot has no other reference to it."""


class PlayerRecorder(DecisionRecorder):
    """Takes the responses of one player's connection. `Recorder.add_player` creates it."""

    def __init__(self, recorder: "Recorder", player_id: int) -> None:
        super().__init__(recorder.replay.players[player_id - 1])
        self.replay, self._recorder, self._player_id = recorder.replay, recorder, player_id
        self._has_game_info = False

    def record_game_data(self, data: sc2api_pb2.ResponseData) -> None:
        if not self._recorder.names.game_data.units:
            self._recorder.names.game_data = data

    def record_game_info(self, info: sc2api_pb2.ResponseGameInfo) -> None:
        if self._has_game_info:  # python-sc2 requests it at every step.
            return
        self._has_game_info, replay = True, self.replay
        for entry in info.player_info:
            if entry.race_actual and 0 < entry.player_id <= len(replay.players):
                replay.players[entry.player_id - 1].race = common_pb2.Race.Name(entry.race_actual)
        if not replay.terrain:
            start_raw, area = info.start_raw, info.start_raw.playable_area
            placeable = decode_image_data(start_raw.placement_grid)
            pathable = decode_image_data(start_raw.pathing_grid)
            replay.terrain = format_terrain_rows(placeable * PLACEABLE | (placeable | pathable) * PATHABLE)
            replay.heights = format_height_rows(decode_image_data(start_raw.terrain_height))
            replay.playable_area = [area.p0.x, area.p0.y, area.p1.x, area.p1.y]

    def record_observation(self, response: sc2api_pb2.ResponseObservation) -> None:
        """Call this with every observation, since each death is reported only once."""
        for entry in response.player_result:
            if 0 < entry.player_id <= len(self.replay.players) and entry.result != sc2api_pb2.Undecided:
                self.replay.players[entry.player_id - 1].result = sc2api_pb2.Result.Name(entry.result)
        if response.observation.game_loop != STUB_GAME_LOOP:
            self._recorder.add_observation(self._player_id, response.observation)


class Recorder:
    """Merges the latest observation of each added player into frames."""

    def __init__(self, replay: Replay, on_frame: Callable[[Replay], None] | None = None) -> None:
        self.replay, self._on_frame = replay, on_frame
        self.names = NameRegistry(replay)
        self._tracker, self._table = UnitTracker(self.names), UnitTable()
        self._grids: GridTracker | None = None
        self._observations: dict[int, sc2api_pb2.Observation] = {}  # By player id, as are the next two.
        self._shot_detectors: dict[int, ShotDetector] = {}
        self._upgrade_ids: dict[int, set[int]] = {}
        self._latest_loop = self._next_frame_loop = self._next_grid_loop = 0
        self._pending_shots: list[tuple[int, int, int]] = []  # The loop, attacker tag and target tag.
        self._pending_deaths: dict[int, int] = {}  # Loops by tag.
        self._morphed_ids: set[int] = set()

    def add_player(self, player_id: int) -> PlayerRecorder:
        """Call this before the first observation, for each player whose observations will be recorded."""
        self._shot_detectors[player_id], self._upgrade_ids[player_id] = ShotDetector(), set()
        return PlayerRecorder(self, player_id)

    def add_observation(self, player_id: int, observation: sc2api_pb2.Observation) -> None:
        """A frame that is due waits for the other player's observation of its loop, or for a later loop."""
        loop, player_count = observation.game_loop, len(self._shot_detectors)
        if loop > self._latest_loop >= self._next_frame_loop and len(self._observations) == player_count:
            self._append_frame()
        self._observations[player_id], self._latest_loop = observation, max(loop, self._latest_loop)
        for tag in observation.raw_data.event.dead_units:
            self._pending_deaths.setdefault(tag, loop)
        self._pending_shots += self._shot_detectors[player_id].detect_shots(observation, self._pending_deaths)
        if loop >= self._next_frame_loop:
            loops = [entry.game_loop for entry in self._observations.values()]
            if loops == [loop] * player_count:
                self._append_frame()

    def finish(self) -> None:
        """Append a frame for the last observations, unless there is one."""
        frames = self.replay.frames
        if self._observations and (not frames or frames[-1]["loop"] < self._latest_loop):
            self._append_frame(is_last=True)
        self._update_scores()

    def _append_frame(self, is_last: bool = False) -> None:
        # Ids follow this order, and two processes' observations may arrive in either.
        self._observations = dict(sorted(self._observations.items()))
        replay, loop = self.replay, self._latest_loop
        stats: list[list[float] | None] = [None] * len(replay.players)
        for player_id, observation in self._observations.items():
            stats[player_id - 1] = list(_read_stats(observation))
            self._record_upgrades(player_id, observation)
        frame = {"loop": loop, "stats": stats} | self._encode_units_and_events()
        if effects := self._encode_effects():
            frame["effects"] = effects
        if replay.terrain and (is_last or loop >= self._next_grid_loop):
            map_shape = len(replay.terrain), len(replay.terrain[0])
            self._grids = self._grids or GridTracker(map_shape, len(replay.players))
            frame |= self._grids.encode_changes(self._observations)
            self._next_grid_loop = loop + GRID_INTERVAL_LOOPS
        replay.frames.append(frame)
        self._next_frame_loop = loop + FRAME_INTERVAL_LOOPS
        self._update_scores()
        if self._on_frame:
            self._on_frame(replay)

    def _update_scores(self) -> None:
        self.replay.loops = self._latest_loop
        for player_id, observation in self._observations.items():
            self.replay.players[player_id - 1].score = observation.score.score

    def _record_upgrades(self, player_id: int, observation: sc2api_pb2.Observation) -> None:
        for upgrade_id in sorted(set(observation.raw_data.player.upgrade_ids) - self._upgrade_ids[player_id]):
            self._upgrade_ids[player_id].add(upgrade_id)
            upgrade = {"loop": observation.game_loop, "name": self.names.get_upgrade_name(upgrade_id)}
            self.replay.players[player_id - 1].upgrades.append(upgrade)

    def _encode_units_and_events(self) -> Frame:
        tracker, table = self._tracker, self._table
        death_loops: dict[int, int] = {}
        for tag, loop in self._pending_deaths.items():
            if (unit_id := self._find_id(tag)) and unit_id not in tracker.dead_ids:
                death_loops[unit_id] = loop
                tracker.dead_ids.add(unit_id)
        rows = tracker.merge_units(self._observations)
        ids = rows[:, 0].tolist()
        added_ids = [unit_id for unit_id in ids if unit_id not in table.present_ids]
        new_ids = [unit_id for unit_id in added_ids if not table.has_ids([unit_id])]
        for unit_id in self._find_respawned_ids(rows, death_loops):
            del death_loops[unit_id]
        inferred_shots = self._infer_enemy_shots(rows, list(death_loops))
        changes = table.encode_units(rows)
        self._morphed_ids.difference_update(added_ids)  # A canceled structure returns its drone.
        if new_ids and "removed" in changes:
            removed_units, new_units = map(table.get_unit, changes["removed"]), map(table.get_unit, new_ids)
            self._morphed_ids |= find_morphed_ids(removed_units, new_units, self.names.unit_types)
        shots = [
            [loop, attacker_id, self._find_id(target_tag)]
            for loop, attacker_tag, target_tag in self._pending_shots
            if (attacker_id := self._find_id(attacker_tag))
        ] + inferred_shots
        deaths = [
            [loop, unit_id] for unit_id, loop in death_loops.items() if unit_id not in self._morphed_ids
        ]
        self._pending_shots, self._pending_deaths = [], {}
        return changes | {
            key: sorted(events) for key, events in [("shots", shots), ("deaths", deaths)] if events
        }

    def _find_respawned_ids(self, rows: np.ndarray, death_loops: dict[int, int]) -> set[int]:
        """A respawn replaces all of the player's units. `rows` is as in `_infer_enemy_shots`."""
        if self.replay.is_duel or not death_loops:
            return set()
        own_ids = rows[rows[:, UNIT_COLUMNS["owner"]] == 1, 0].tolist()
        if not own_ids or not self._table.present_ids.keys().isdisjoint(own_ids):
            return set()
        units = {self._table.get_unit(unit_id): loop for unit_id, loop in death_loops.items()}
        own_units = {unit: loop for unit, loop in units.items() if unit.owner == 1}
        previous_stats = FrameStats(*self.replay.frames[-1]["stats"][0])
        lost_value = _read_stats(self._observations[1]).lost_value - previous_stats.lost_value
        return find_respawned_ids(own_units, lost_value, self.names.unit_types)

    def _infer_enemy_shots(self, rows: np.ndarray, dead_ids: list[int]) -> list[list[int]]:
        """An observation has no shots of the enemy's, so with one player they are inferred from damage.

        `rows` has the present units, and the unit table still has the previous frame.
        """
        if len(self._observations) > 1:
            return []
        [player_id], previous_rows = self._observations, self._table.rows
        owner, health, shields = (UNIT_COLUMNS[name] for name in ("owner", "health", "shields"))
        rows, dead_rows = rows[rows[:, 0] < len(previous_rows)], previous_rows[dead_ids]
        is_damaged = (rows < previous_rows[rows[:, 0]])[:, [health, shields]].any(axis=1)
        damaged_rows, attacker_rows = np.vstack([rows[is_damaged], dead_rows]), np.vstack([rows, dead_rows])
        damaged_rows = damaged_rows[damaged_rows[:, owner] == player_id]
        if not len(damaged_rows):
            return []
        attacker_rows = attacker_rows[attacker_rows[:, owner] == 3 - player_id]
        pairs = infer_targets(attacker_rows, damaged_rows, self.names.attack_ranges)
        return [[self._latest_loop, *pair] for pair in pairs]

    def _find_id(self, tag: int) -> int:
        """Return 0 for a unit that no frame has had."""
        unit_id = self._tracker.ids_by_tag.get(tag, 0)
        return unit_id if self._table.has_ids([unit_id]) else 0

    def _encode_effects(self) -> list[list[int]]:
        """Return a row for each position of each effect: its id, owner, x, y and radius."""
        rows: dict[tuple[int, ...], None] = {}
        for player_id, observation in self._observations.items():
            for effect in observation.raw_data.effects:
                if effect.alliance == raw_pb2.Enemy and len(self._observations) > 1:
                    continue  # Its owner observes it too.
                self.names.add_effect(effect.effect_id)
                owner = {raw_pb2.Self: player_id, raw_pb2.Enemy: 3 - player_id}.get(effect.alliance, NEUTRAL)
                for position in effect.pos:
                    geometry = (
                        round(value * POSITION_SCALE) for value in (position.x, position.y, effect.radius)
                    )
                    rows[effect.effect_id, owner, *geometry] = None
        return list(map(list, rows))


def _read_stats(observation: sc2api_pb2.Observation) -> FrameStats:
    common, details = observation.player_common, observation.score.score_details
    losses = (*details.lost_minerals.ListFields(), *details.lost_vespene.ListFields())
    return FrameStats(
        common.minerals,
        common.vespene,
        common.food_used,
        common.food_cap,
        common.food_workers,
        observation.score.score,
        round(details.collection_rate_minerals),
        round(details.collection_rate_vespene),
        round(details.used_minerals.army + details.used_vespene.army),
        round(sum(value for _, value in losses)),
    )
