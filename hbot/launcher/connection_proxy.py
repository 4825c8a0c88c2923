"""A proxy connection that records what python-sc2 drops: errors and the final score."""

from collections.abc import Callable
from typing import Protocol

from s2clientprotocol import error_pb2, sc2api_pb2
from sc2.ids.ability_id import AbilityId

from hbot.errors import HbotError
from hbot.replay.recorder import STUB_GAME_LOOP, PlayerRecorder
from hbot.server.errors import FATAL_PREFIX

_ABILITY_NAMES = {ability.value: ability.name for ability in AbilityId}


class Connection(Protocol):
    async def send_bytes(self, data: bytes, /) -> object: ...

    async def receive_bytes(self) -> bytes: ...


class ConnectionProxy:
    """Forwards every message, and ends a game that reaches `max_game_loops` with a tie."""

    def __init__(self, connection: Connection, max_game_loops: int, recorder: PlayerRecorder | None) -> None:
        self._connection, self._max_game_loops, self._recorder = connection, max_game_loops, recorder
        self._player_id = 0
        self.observation = sc2api_pb2.Observation()  # The latest one that is not a stub.
        self.rejected_actions: dict[str, int] = {}  # Counts by AbilityId name.
        self.is_timed_out = self.is_request_pending = False
        self._last_request, self._has_game_info = b"", False
        self.get_goal_score: Callable[[], int | None] | None = None  # Replaces the game's score and result.

    @property
    def has_joined(self) -> bool:
        return self._player_id != 0

    async def send_bytes(self, message: bytes) -> None:
        self._last_request, self.is_request_pending = message, True
        await self._connection.send_bytes(message)

    async def receive_bytes(self) -> bytes:
        message = await self._connection.receive_bytes()
        response, self.is_request_pending = sc2api_pb2.Response.FromString(message), False
        response_type, recorder = response.WhichOneof("response"), self._recorder
        if response.error and response.error[0].startswith(FATAL_PREFIX):
            # python-sc2 would discard the ProtocolError of an action.
            raise HbotError(response.error[0].removeprefix(FATAL_PREFIX))
        if not self.has_joined:
            self._handle_join(response)
        elif response_type == "action":
            self._count_action_results(response.action)
        elif response_type == "observation" and self._handle_observation(response.observation):
            return response.SerializeToString()
        elif response_type == "data" and recorder:
            recorder.record_game_data(response.data)
        elif response_type == "game_info" and recorder and not self._has_game_info:
            self._has_game_info = True
            recorder.record_game_info(response.game_info)
        return message

    def _handle_join(self, response: sc2api_pb2.Response) -> None:
        join_response = response.join_game
        if response.error or join_response.HasField("error"):
            reason = (
                "; ".join(response.error)
                or join_response.error_details
                or join_response.Error.Name(join_response.error)
            )
            raise HbotError(f"could not join the game: {reason}")
        self._player_id = join_response.player_id

    def _count_action_results(self, response: sc2api_pb2.ResponseAction) -> None:
        if all(result == error_pb2.Success for result in response.result):
            return
        actions = sc2api_pb2.Request.FromString(self._last_request).action.actions
        for action, result in zip(actions, response.result, strict=False):
            if result != error_pb2.Success:
                raw_action = action.action_raw
                self._count_rejection(
                    raw_action.unit_command.ability_id or raw_action.toggle_autocast.ability_id
                )

    def _count_rejection(self, ability_id: int) -> None:
        """An id that is missing from `AbilityId` is counted under its decimal value."""
        name = _ABILITY_NAMES.get(ability_id, str(ability_id))
        self.rejected_actions[name] = self.rejected_actions.get(name, 0) + 1

    def _handle_observation(self, response: sc2api_pb2.ResponseObservation) -> bool:
        """Record `response`, and return whether it was modified."""
        for error in response.action_errors:
            self._count_rejection(error.ability_id)
        if response.observation.game_loop == STUB_GAME_LOOP:
            return False
        self.observation = response.observation
        is_timed_out = self.observation.game_loop >= self._max_game_loops and not response.player_result
        if is_timed_out:
            response.player_result.add(player_id=self._player_id, result=sc2api_pb2.Tie)
            self.is_timed_out = True
        if self.get_goal_score:
            self._apply_goal_score(response, self.get_goal_score())
        if self._recorder:
            self._recorder.record_observation(response)
        return is_timed_out or self.get_goal_score is not None

    def _apply_goal_score(self, response: sc2api_pb2.ResponseObservation, score: int | None) -> None:
        """A goal that is met is a victory, and any other end of the game is a defeat."""
        response.observation.score.score = score or 0
        if score is not None or response.player_result:
            del response.player_result[:]
            result = sc2api_pb2.Defeat if score is None else sc2api_pb2.Victory
            response.player_result.add(player_id=self._player_id, result=result)
