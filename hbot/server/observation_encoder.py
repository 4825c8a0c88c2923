"""Encoding the simulator's state as one player's observation of the raw interface."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from s2clientprotocol import common_pb2, sc2api_pb2

from hbot.game.image_data import encode_image_data
from hbot.game.maps import Map
from hbot.game.rules import PATHABLE
from hbot.game.unit_types import MAX_SUPPLY
from hbot.server.score_details import ScoreTracker
from hbot.sim.kernels.player_view import PLAYER_VIEW, write_view
from hbot.sim.kernels.snapshots import draw_known_structures
from hbot.sim.map_data import CREEP
from hbot.sim.simulator import Simulator
from hbot.sim.state import RESEARCHED

SNAPSHOT_TAG_OFFSET = 1 << 32  # In a 1v1, a snapshot's tag is its unit's plus this.
VISIBLE = 2  # In the visibility grid, where 1 is explored and 0 is unexplored.


class ObservationEncoder:
    def __init__(
        self,
        simulator: Simulator,
        game_map: Map,
        snapshots: np.ndarray,
        options: sc2api_pb2.InterfaceOptions | None,
        is_multiplayer: bool,
    ) -> None:
        """`snapshots` is [1] of the player's `SNAPSHOT_TABLE`. Without `options`, nothing is hidden."""
        self._simulator, self._snapshots, self._is_multiplayer = simulator, snapshots, is_multiplayer
        self._player_id, self._state = int(snapshots["player"][0]), simulator.states[0]
        self._player = self._state["players"][self._player_id]
        self._views = np.zeros(1, PLAYER_VIEW)
        self._view = view = self._views[0]
        self._buffer = view["buffer"]
        height, width = self._shape = game_map.terrain.cells.shape
        view["player"], view["snapshot_tag_offset"] = self._player_id, is_multiplayer * SNAPSHOT_TAG_OFFSET
        view["heights"][:height, :width] = game_map.terrain.heights / 255 * 32 - 16
        view["is_omniscient"] = self.ignores_fog = options is None
        for name in ("show_cloaked", "show_burrowed_shadows", "show_placeholders"):
            view[name] = options is not None and getattr(options, name)
        self._cells = self._state["cells"][: height * width].reshape(self._shape)
        self._full_visibility = encode_image_data(np.full(self._shape, VISIBLE))
        self._known_creep = np.zeros(self._shape, bool)
        self._upgrade_ids = game_map.game_data["upgrade_api_ids"][0]
        self._warp_gate_type = game_map.tables.unit_type_by_name["WarpGate"]
        self._score_tracker = ScoreTracker(self._state, game_map, self._player_id, is_multiplayer)
        x, y = game_map.player_start_locations[self._player_id - 1] or game_map.terrain.center
        self.camera = common_pb2.Point(x=x, y=y)
        self._events = sc2api_pb2.ResponseObservation()  # What no response has carried yet.
        self._frozen_loop = -1
        self._frozen_state = sc2api_pb2.Observation()
        self._frozen_pathing_grid = common_pb2.ImageData()

    def add_chat_message(self, player_id: int, message: str) -> None:
        self._events.chat.add(player_id=player_id, message=message)

    def freeze_observation(self) -> None:
        """Until the game advances, answer with the observation and the pathing grid as they are now."""
        if self._frozen_loop != self._state["loop"]:
            self._collect_events()
            self._frozen_state, self._frozen_pathing_grid = self.encode_state(), self.encode_pathing_grid()
            self._frozen_loop = self._state["loop"]

    def write_observation(self, response: sc2api_pb2.ResponseObservation, disable_fog: bool) -> None:
        if self._is_multiplayer and not disable_fog:
            self.freeze_observation()
            response.observation.CopyFrom(self._frozen_state)
        else:
            self._collect_events()
            self._write_state(response.observation, disable_fog)
        response.MergeFrom(self._events)
        self._events = sc2api_pb2.ResponseObservation()

    def encode_state(self) -> sc2api_pb2.Observation:
        """Return the observation without its events: deaths, errors and chat."""
        observation = sc2api_pb2.Observation()
        self._write_state(observation, False)
        return observation

    def encode_pathing_grid(self) -> common_pb2.ImageData:
        if self._frozen_loop == self._state["loop"]:
            return self._frozen_pathing_grid
        with self.use_known_cells():
            return encode_image_data(self._cells & PATHABLE != 0)

    @contextmanager
    def use_known_cells(self) -> Iterator[None]:
        """Within the `with` block, the game's cells have the player's snapshots for fogged structures."""
        true_cells = self._cells.copy()
        try:
            if self._state["has_fog"] and not self.ignores_fog:
                draw_known_structures(self._simulator.states, self._simulator.data, self._snapshots)
            yield
        finally:
            self._cells[:] = true_cells

    def _collect_events(self) -> None:
        player = self._player
        if count := player["death_count"]:
            self._events.observation.raw_data.event.dead_units.extend(player["deaths"][:count].tolist())
            player["death_count"] = 0
        if count := player["error_count"]:
            for tag, ability, result in player["errors"][:count].tolist():
                self._events.action_errors.add(unit_tag=tag, ability_id=ability, result=result)
            player["error_count"] = 0

    def _write_state(self, observation: sc2api_pb2.Observation, disable_fog: bool) -> None:
        view, player, raw = self._view, self._player, observation.raw_data
        view["ignores_fog"] = ignores_fog = self.ignores_fog or disable_fog
        write_view(self._simulator.states, self._simulator.data, self._views, self._snapshots)
        raw.MergeFromString(self._buffer[: view["size"]].tobytes())
        raw.player.camera.CopyFrom(self.camera)
        raw.player.upgrade_ids.extend(self._upgrade_ids[player["upgrades"] == RESEARCHED].tolist())
        creep = self._cells & CREEP != 0
        if self._state["has_fog"] and not ignores_fog:
            is_visible = self._unpack_grid("visible_cells")
            visibility = (self._unpack_grid("explored_cells") | is_visible) + is_visible
            raw.map_state.visibility.CopyFrom(encode_image_data(visibility))
            self._known_creep ^= (self._known_creep ^ creep) & is_visible.view(bool)
            creep = self._known_creep
        else:
            raw.map_state.visibility.CopyFrom(self._full_visibility)
        raw.map_state.creep.CopyFrom(encode_image_data(creep))
        observation.game_loop = self._state["loop"]

        common = observation.player_common
        common.player_id = self._player_id
        common.minerals = player["minerals"]
        common.vespene = player["vespene"]
        # The real game rounds half a supply down, and python-sc2 corrects for that.
        common.food_used = int(player["supply_used"])
        common.food_cap = int(min(player["supply_provided"], MAX_SUPPLY))
        common.food_workers, common.food_army = int(view["worker_supply"]), int(view["army_supply"])
        common.idle_worker_count, common.army_count = view["idle_worker_count"], view["army_count"]
        common.larva_count = view["larva_count"]
        common.warp_gate_count = player["tech_counts"][self._warp_gate_type]
        self._score_tracker.write_score(observation.score, view)

    def _unpack_grid(self, name: str) -> np.ndarray:
        """Return the player's bit grid `name` of the state, as [y, x] of 0 or 1."""
        height, width = self._shape
        rows = self._state[name][self._player_id - 1, :height].view(np.uint8)
        return np.unpackbits(rows, axis=1, count=width, bitorder="little")
