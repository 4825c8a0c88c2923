"""Handling one player's requests that need a game in progress."""

import asyncio
from functools import lru_cache
from itertools import compress

from s2clientprotocol import query_pb2, sc2api_pb2

from hbot.server.action_handler import ActionHandler
from hbot.server.debug_handler import apply_debug_command
from hbot.server.game import Game
from hbot.server.game_data_response import build_response_data
from hbot.server.game_info import build_game_info
from hbot.server.query_handler import QueryHandler
from hbot.sim import action_results
from hbot.sim.state import TIE

_get_response_data = lru_cache(maxsize=8)(build_response_data)


class RequestHandler:
    """Has a handler method for each in-game request type."""

    def __init__(self, game: Game, player_id: int, allow_unsupported: bool = False) -> None:
        self.game, self.player_id, self.simulator = game, player_id, game.simulator
        self._encoder, self._game_info = game.encoders[player_id], build_game_info(game, player_id)
        self._action_handler = ActionHandler(game, player_id, allow_unsupported)
        self._query_handler = QueryHandler(game, player_id)
        self._knows_result = False

    @property
    def is_terminated(self) -> bool:
        """A surrender takes effect at the player's next step or observation, as python-sc2 expects."""
        return self._knows_result or self.game.is_terminated

    def sync_with_game(self, min_game_loop: int = 0) -> None:
        """Advance a real-time game to the present, and raise the error that stopped the game, if any."""
        self.game.sync_with_wall_clock(min_game_loop)
        if self.game.error:
            raise self.game.error

    def handle_data(self, request: sc2api_pb2.RequestData, response: sc2api_pb2.ResponseData) -> None:
        response.CopyFrom(_get_response_data(self.game.map.tables))

    def handle_game_info(
        self, request: sc2api_pb2.RequestGameInfo, response: sc2api_pb2.ResponseGameInfo
    ) -> None:
        response.CopyFrom(self._game_info)
        response.start_raw.pathing_grid.CopyFrom(self._encoder.encode_pathing_grid())

    async def handle_observation(
        self, request: sc2api_pb2.RequestObservation, response: sc2api_pb2.ResponseObservation
    ) -> None:
        if delay := self.game.get_seconds_until(request.game_loop):
            await asyncio.sleep(delay)
        elif self.game.setup.realtime and self.game.is_multiplayer:
            await asyncio.sleep(0)  # A bot that is always late must not starve an opponent in its event loop.
        self.sync_with_game(request.game_loop)
        self._encoder.write_observation(response, request.disable_fog)
        if winner := self.game.winner:
            self._knows_result = True
            for player in self._game_info.player_info:
                result = sc2api_pb2.Victory if min(player.player_id, 2) == winner else sc2api_pb2.Defeat
                response.player_result.add(
                    player_id=player.player_id, result=sc2api_pb2.Tie if winner == TIE else result
                )

    async def handle_step(self, request: sc2api_pb2.RequestStep, response: sc2api_pb2.ResponseStep) -> None:
        await self.game.step(self.player_id, request.count or 1)
        self.sync_with_game()
        response.simulation_loop, self._knows_result = self.game.loop, bool(self.game.winner)

    def handle_action(self, request: sc2api_pb2.RequestAction, response: sc2api_pb2.ResponseAction) -> None:
        self.game.begin_commands(self.player_id)
        is_command = [action.action_raw.HasField("unit_command") for action in request.actions]
        commands = [action.action_raw.unit_command for action in compress(request.actions, is_command)]
        results = self._action_handler.apply_commands(commands)
        for index, action in enumerate(request.actions if len(commands) < len(is_command) else ()):
            if not is_command[index]:
                results.insert(index, self._apply_other_action(action))
        response.result.extend(results)

    def handle_query(self, request: query_pb2.RequestQuery, response: query_pb2.ResponseQuery) -> None:
        self._query_handler.answer_queries(request, response)

    def handle_debug(self, request: sc2api_pb2.RequestDebug, response: sc2api_pb2.ResponseDebug) -> None:
        for command in request.debug:
            apply_debug_command(self.game, self.player_id, command)

    def _apply_other_action(self, action: sc2api_pb2.Action) -> int:
        if action.action_raw.HasField("toggle_autocast"):
            return self._action_handler.toggle_autocast(action.action_raw.toggle_autocast)
        if action.action_raw.HasField("camera_move"):
            self._encoder.camera.CopyFrom(action.action_raw.camera_move.center_world_space)
        elif action.HasField("action_chat"):
            for player_id, encoder in self.game.encoders.items():
                if (
                    player_id == self.player_id
                    or action.action_chat.channel == sc2api_pb2.ActionChat.Broadcast
                ):
                    encoder.add_chat_message(self.player_id, action.action_chat.message)
        else:
            return action_results.NOT_SUPPORTED
        return action_results.SUCCESS
