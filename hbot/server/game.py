"""One simulated game of one or two clients: its clock, in lock-step or real time, and its end."""

import asyncio
import math
import random
import time
from collections.abc import Callable, Sequence

import numpy as np
from s2clientprotocol import common_pb2, sc2api_pb2

from hbot.errors import HbotError
from hbot.game.maps import Map
from hbot.game.spawns import MAX_UNITS
from hbot.replay.format import LADDER_LOOPS_PER_SECOND
from hbot.server.errors import RequestError
from hbot.server.game_setup import resolve_game
from hbot.server.observation_encoder import ObservationEncoder
from hbot.sim.kernels.snapshots import SNAPSHOT_TABLE, update_snapshots
from hbot.sim.primitives import get_opponent
from hbot.sim.simulator import Simulator
from hbot.sim.state import NO_UNIT, TIE, UPDATE_PERIOD


class Game:
    def __init__(
        self,
        game_map: Map,
        seed: int,
        setup: sc2api_pb2.RequestCreateGame,
        joins: Sequence[sc2api_pb2.RequestJoinGame],
    ) -> None:
        """`joins` has one request for each participant, starting with player 1."""
        self.map, self.races = resolve_game(game_map, seed, joins)
        self.setup, self.joins, self.player_ids = setup, joins, range(1, len(joins) + 1)
        self.is_multiplayer = len(joins) > 1
        self.simulator = Simulator([self.map], [seed])
        self.state = self.simulator.states[0]
        self.data = self.simulator.data[self.state["data_index"]]
        self.on_step: Callable[[], None] | None = None  # Called after each advance.
        self.error: HbotError | None = None  # What stopped the simulator.
        if setup.disable_fog:
            self.state["has_fog"] = 0
        self._has_fog = bool(self.state["has_fog"])
        self.snapshots = np.zeros(len(joins), SNAPSHOT_TABLE)
        self.snapshots["player"], self.snapshots["includes_neutral"] = self.player_ids, self.is_multiplayer
        self._update_snapshots(is_start=True)
        self.encoders = {
            player_id: self._create_encoder(player_id, join.options)
            for player_id, join in zip(self.player_ids, joins, strict=True)
        }
        self._observers: dict[int, ObservationEncoder] = {}
        self._target_loops = dict.fromkeys(self.player_ids, 0)
        self._wake_events = {player_id: asyncio.Event() for player_id in self.player_ids}
        self._acting_players: set[int] = set()
        self._first_new_effect = 0
        self._tie_breaker = random.Random(seed)
        self._winner_by_surrender = 0
        self._start_time = math.inf

    @property
    def loop(self) -> int:
        return int(self.state["loop"])

    @property
    def is_terminated(self) -> bool:
        """Whether the game has ended by its rules, and not by a surrender."""
        return bool(self.state["loop"] >= self.state["last_loop"])

    @property
    def winner(self) -> int:
        """1, 2 or `TIE`, or 0 before the end. Without a victory condition, reaching the time limit wins."""
        if self._winner_by_surrender or not self.is_terminated:
            return self._winner_by_surrender
        if self.map.victory == "none":
            return 1 if self.loop == self.map.max_game_loops else 2
        return int(self.state["winner"]) or TIE

    @property
    def end_reason(self) -> str:
        if self._winner_by_surrender or not self.is_terminated:
            return "surrender" if self._winner_by_surrender else ""
        counts = self.state["players"][
            "structure_count" if self.map.victory == "structures" else "unit_count"
        ]
        if self.map.victory != "none" and (self.winner != TIE or not counts[1:].all()):
            return "elimination"
        if self.loop == self.map.max_game_loops:
            return "time limit"
        return "elimination" if self.map.victory == "none" else "stalemate"

    def is_on_map(self, point: common_pb2.Point2D) -> bool:
        return bool(0 <= point.x < self.state["width"] and 0 <= point.y < self.state["height"])

    def find_slot(self, tag: int) -> int:
        """Return the slot of the living unit with `tag`, or `NO_UNIT`."""
        slot, state = tag % MAX_UNITS, self.state
        is_alive = (
            slot < state["slot_limit"] and state["flags"][slot] and state["units"]["tag"][slot].item() == tag
        )
        return slot if is_alive else NO_UNIT

    def find_owned_slot(self, tag: int, player_id: int) -> int:
        slot = self.find_slot(tag)
        return slot if slot != NO_UNIT and self.state["units"]["owner"][slot] == player_id else NO_UNIT

    def surrender(self, player_id: int) -> None:
        if not self.winner:
            self._winner_by_surrender = get_opponent(player_id)
            self._wake_players()

    def begin_commands(self, player_id: int) -> None:
        """Call it before a player changes the state, so that the opponent sees that only after a step."""
        if self.is_multiplayer:
            self._acting_players.add(player_id)
            opponent = get_opponent(player_id)
            if self._target_loops[opponent] <= self.loop:
                self.encoders[opponent].freeze_observation()

    async def step(self, player_id: int, loop_count: int) -> None:
        """Return when the game is `loop_count` loops further, which needs a step of the opponent too."""
        if self.setup.realtime:
            raise RequestError("step is not supported in a real-time game")
        target_loop = self._target_loops[player_id] = min(self.loop + loop_count, self.map.max_game_loops)
        self._advance_to(min(self._target_loops.values()))
        while self.loop < target_loop and not (self.winner or self.error):
            self._wake_events[player_id].clear()
            await self._wake_events[player_id].wait()

    def get_seconds_until(self, game_loop: int) -> float:
        if not (self.setup.realtime and game_loop) or self.winner:
            return 0
        # Game time starts when a bot first waits for a loop, so that it excludes compilation.
        self._start_time = min(self._start_time, time.monotonic())
        seconds = min(game_loop, self.map.max_game_loops) / LADDER_LOOPS_PER_SECOND
        return max(self._start_time + seconds - time.monotonic(), 0)

    def sync_with_wall_clock(self, min_game_loop: int = 0) -> None:
        if self._start_time < math.inf:
            elapsed_loops = int((time.monotonic() - self._start_time) * LADDER_LOOPS_PER_SECOND)
            self._advance_to(min(max(elapsed_loops, min_game_loop), self.map.max_game_loops))

    def observe_all(self) -> sc2api_pb2.Observation:
        """Return every unit with its private fields, from player 1's side, and consume no events."""
        return self._get_observer(1).encode_state()

    def _get_observer(self, player_id: int) -> ObservationEncoder:
        if player_id not in self._observers:
            self._observers[player_id] = self._create_encoder(player_id, None)
        return self._observers[player_id]

    def _create_encoder(
        self, player_id: int, options: sc2api_pb2.InterfaceOptions | None
    ) -> ObservationEncoder:
        snapshots = self.snapshots[player_id - 1 : player_id]
        return ObservationEncoder(self.simulator, self.map, snapshots, options, self.is_multiplayer)

    def _advance_to(self, target_loop: int) -> None:
        if target_loop <= self.loop or self.winner or self.error:
            return
        if len(self._acting_players) > 1:
            self._order_simultaneous_commands()
        self._acting_players.clear()
        try:
            while (loop_count := target_loop - self.loop) > 0 and not self.is_terminated:
                # A structure that a player sees only in the middle of a long step leaves a snapshot too.
                loop_count = min(loop_count, UPDATE_PERIOD) if self._has_fog else loop_count
                self.simulator.advance(self.simulator.all_env_indices, loop_count)
                self._update_snapshots(is_start=False)
        except HbotError as error:
            self.error = error
        self._first_new_effect = int(self.state["effect_count"])
        self._wake_players()
        if self.on_step:
            self.on_step()

    def _order_simultaneous_commands(self) -> None:
        """Run this loop's commands in a random order of players, not in their order of arrival."""
        state, sign = self.state, self._tie_breaker.choice((-1, 1))
        event_count = state["event_count"]
        due_count = np.count_nonzero(state["event_times"][:event_count] == state["now"])
        slots = state["event_slots"][event_count - due_count : event_count]
        slots[:] = slots[np.argsort(sign * state["units"]["owner"][slots], kind="stable")]
        effects = state["effects"][self._first_new_effect : state["effect_count"]]
        if len(effects) > 1:
            effects[:] = effects[np.argsort(-sign * effects["owner"], kind="stable")]

    def _update_snapshots(self, is_start: bool) -> None:
        if self._has_fog and self.state["has_fog"]:
            update_snapshots(self.simulator.states, self.simulator.data, self.snapshots, is_start)

    def _wake_players(self) -> None:
        for player_id, event in self._wake_events.items():
            if self._target_loops[player_id] <= self.loop or self.winner or self.error:
                event.set()
