"""The size and cost of a replay under a synthetic load: two armies that never stop moving and fighting.

Both players are agents that decide on three channels in every step, among 80 options.

Usage: python benchmarks/replays.py [--minutes 20] [--units 400] [--out DIRECTORY]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from s2clientprotocol import raw_pb2, sc2api_pb2

from hbot.game.image_data import encode_image_data
from hbot.game.tables.definitions import read_definitions
from hbot.replay.decision_recorder import DecisionRecorder
from hbot.replay.format import LADDER_LOOPS_PER_SECOND, Player, Replay, load_replay, save_replay
from hbot.replay.html_export import export_html
from hbot.replay.recorder import Recorder

MAP_SIZE, STEP_LOOPS, SIGHT_RANGE, GROUP_SIZE, MINERAL_FIELD_COUNT = 160, 16, 9, 20, 160
SPEED = 3 * STEP_LOOPS / LADDER_LOOPS_PER_SECOND  # Cells per step.
FIRING_PROBABILITY = 0.1  # For each unit in each step.
TYPE_NAMES = {1: ("SCV", "Marine", "SiegeTank", "Medivac"), 2: ("Drone", "Zergling", "Roach", "Mutalisk")}

CHANNEL_NAMES, OPTION_COUNT, GOAL_INTERVAL_LOOPS = ("economy", "production", "army"), 80, 4096


class SyntheticGame:
    """Every unit moves in every step, in groups that travel between random points."""

    def __init__(self, unit_count: int) -> None:
        self._rng, self._unit_count = np.random.default_rng(0), unit_count
        self._groups = np.arange(unit_count) // GROUP_SIZE
        self._owners = 1 + self._groups % 2
        self._targets = self._sample_points(self._groups[-1] + 1)
        self._offsets = self._rng.normal(0, 2, (unit_count, 2))
        self._positions = self._targets[self._groups] + self._offsets
        self._mineral_positions = self._sample_points(MINERAL_FIELD_COUNT).round().tolist()
        self._tags, self._health = 1000 + np.arange(unit_count), np.full(unit_count, 45)

    def step(self, loop: int) -> list[sc2api_pb2.ResponseObservation]:
        """Return both players' observations."""
        directions = self._targets[self._groups] + self._offsets - self._positions
        distances = np.linalg.norm(directions, axis=1, keepdims=True)
        self._positions += SPEED * directions / np.maximum(distances, SPEED)
        self._positions += self._rng.normal(0, 0.15, self._positions.shape)
        has_arrived = distances[::GROUP_SIZE, 0] < SPEED
        self._targets[has_arrived] = self._sample_points(has_arrived.sum())
        is_firing = self._rng.random(self._unit_count) < FIRING_PROBABILITY
        victims = (np.arange(self._unit_count) + GROUP_SIZE) % self._unit_count
        self._health[victims[is_firing]] -= 3
        target_tags, is_dead = self._tags[victims] * is_firing, self._health <= 0
        dead_tags = self._tags[is_dead].tolist()
        self._tags[is_dead] += self._unit_count
        self._health[is_dead] = 45
        return [self._observe(player_id, loop, target_tags, dead_tags) for player_id in (1, 2)]

    def _observe(
        self, player_id: int, loop: int, target_tags: np.ndarray, dead_tags: list[int]
    ) -> sc2api_pb2.ResponseObservation:
        response, definitions = sc2api_pb2.ResponseObservation(), read_definitions().units
        response.observation.game_loop, raw_data = loop, response.observation.raw_data
        raw_data.event.dead_units.extend(dead_tags)
        cells = self._positions.clip(SIGHT_RANGE, MAP_SIZE - SIGHT_RANGE - 1).astype(int)
        visibility, offsets = (
            np.zeros((MAP_SIZE, MAP_SIZE), np.uint8),
            np.arange(-SIGHT_RANGE, SIGHT_RANGE + 1),
        )
        disk = np.uint8(2) * (np.hypot(offsets, offsets[:, None]) <= SIGHT_RANGE)
        for x, y in (cells[self._owners == player_id] - SIGHT_RANGE).tolist():
            visibility[y : y + len(disk), x : x + len(disk)] |= disk
        raw_data.map_state.visibility.CopyFrom(encode_image_data(visibility))
        for index in np.flatnonzero(visibility[cells[:, 1], cells[:, 0]]).tolist():
            owner, group, (x, y) = self._owners[index], self._groups[index], self._positions[index]
            definition = definitions[TYPE_NAMES[owner][group // 2 % 4]]
            unit = raw_data.units.add(
                tag=self._tags[index], unit_type=definition["api_id"], alliance=raw_pb2.Enemy
            )
            unit.pos.x, unit.pos.y, unit.health, unit.health_max = x, y, self._health[index], 45
            unit.build_progress, unit.is_flying = 1, "FLYING" in definition["flags"]
            if owner == player_id:
                unit.alliance, unit.engaged_target_tag = raw_pb2.Self, target_tags[index]
                unit.weapon_cooldown = 10 * bool(target_tags[index])
                target = unit.orders.add(ability_id=23).target_world_space_pos
                target.x, target.y = self._targets[group]
        for tag, (x, y) in enumerate(self._mineral_positions, 1):
            unit = raw_data.units.add(
                tag=tag, unit_type=definitions["MineralField"]["api_id"], build_progress=1
            )
            unit.pos.x, unit.pos.y, unit.alliance = x, y, raw_pb2.Neutral
        return response

    def _sample_points(self, count: int) -> np.ndarray:
        return self._rng.uniform(2 * SIGHT_RANGE, MAP_SIZE - 2 * SIGHT_RANGE, (count, 2))


def record_decisions(recorder: DecisionRecorder, loop: int, rng: np.random.Generator) -> None:
    """A channel waits half of the time, and otherwise selects from its own third of the options."""
    if loop == 0:
        names = [name for name, unit in read_definitions().units.items() if unit["minerals"]]
        recorder.record_options([(f"Train{name}", False) for name in names[:OPTION_COUNT]], CHANNEL_NAMES)
    recorder.record_goal(loop, f"{1 + loop // GOAL_INTERVAL_LOOPS} bases, 70% Marine, 30% SiegeTank")
    for channel in range(len(CHANNEL_NAMES)):
        probabilities = np.zeros(1 + OPTION_COUNT)
        options = probabilities[1 + channel :: len(CHANNEL_NAMES)]
        options[:] = rng.dirichlet(np.full(len(options), 0.2))
        probabilities *= rng.random()
        probabilities[0] = 1 - probabilities.sum()
        action, value = (
            int(rng.choice(len(probabilities), p=probabilities)),
            np.sin(loop / 3000) / 2 + rng.normal(0, 0.05),
        )
        recorder.record_decision(
            loop, action, channel, probabilities=probabilities, value=value, win_probability=(1 + value) / 2
        )


def record_game(minutes: float, unit_count: int) -> tuple[Replay, float]:
    """Return the replay, and the CPU seconds spent in the recorder."""
    replay = Replay("Synthetic", "sim", 0, [Player("first", "Terran"), Player("second", "Zerg")])
    replay.terrain, replay.playable_area = ["." * MAP_SIZE] * MAP_SIZE, [0, 0, MAP_SIZE, MAP_SIZE]
    recorder, game, seconds = Recorder(replay), SyntheticGame(unit_count), 0.0
    player_recorders = [recorder.add_player(player_id) for player_id in (1, 2)]
    rng = np.random.default_rng(1)
    for loop in range(0, round(60 * minutes * LADDER_LOOPS_PER_SECOND) + 1, STEP_LOOPS):
        responses, start = game.step(loop), time.process_time()
        for player_recorder, response in zip(player_recorders, responses, strict=True):
            player_recorder.record_observation(response)
        seconds += time.process_time() - start
        for player_recorder in player_recorders:
            record_decisions(player_recorder, loop, rng)
    return replay, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--units", type=int, default=400, help="The number of mobile units.")
    parser.add_argument("--out", type=Path, help="A directory in which to keep the replay.")
    args = parser.parse_args()
    replay, recording_seconds = record_game(args.minutes, args.units)
    with tempfile.TemporaryDirectory() as directory:
        path, start = save_replay(replay, args.out or Path(directory)), time.process_time()
        loaded = load_replay(path)
        loading_seconds, file_size = time.process_time() - start, path.stat().st_size
    print(f"Frames: {len(loaded.frames)} saved of {len(replay.frames)}")
    print(f"File: {file_size / 1e6:.2f} MB, page: {len(export_html(loaded)) / 1e6:.2f} MB")
    print(f"CPU time: {1000 * recording_seconds / len(replay.frames):.2f} ms to record a frame")
    print(f"CPU time: {loading_seconds:.2f} s to load")


if __name__ == "__main__":
    main()
