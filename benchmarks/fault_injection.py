"""A simulator backend with latency and dropped actions, as in a real-time or ladder game."""

import random
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from s2clientprotocol import sc2api_pb2
from sc2.player import Bot

from hbot.game.maps import Map
from hbot.launcher.backends import SimulatorBackend
from hbot.launcher.connection_proxy import Connection


class LatencyBackend(SimulatorBackend):
    """Delays every action by one step, and drops each with `drop_probability`."""

    def __init__(self, game_map: Map, drop_probability: float = 0.05) -> None:
        super().__init__(game_map)
        self._drop_probability = drop_probability

    @asynccontextmanager
    async def connect(self, player: Bot, seed: int, realtime: bool) -> AsyncIterator[Connection]:
        async with super().connect(player, seed, realtime) as connection:
            yield _DelayedConnection(connection, self._drop_probability, random.Random(seed))


class _DelayedConnection:
    def __init__(self, connection: Connection, drop_probability: float, rng: random.Random) -> None:
        self._connection, self._drop_probability, self._rng = connection, drop_probability, rng
        self._due_actions: list[sc2api_pb2.Action] = []
        self._new_actions: list[sc2api_pb2.Action] = []

    async def send_bytes(self, message: bytes) -> None:
        request = sc2api_pb2.Request.FromString(message)
        if request.HasField("action"):
            self._new_actions += [
                action for action in request.action.actions if self._rng.random() >= self._drop_probability
            ]
            message = _serialize_actions([])
        elif request.HasField("step"):
            await self._connection.send_bytes(_serialize_actions(self._due_actions))
            await self._connection.receive_bytes()
            self._due_actions, self._new_actions = self._new_actions, []
        await self._connection.send_bytes(message)

    async def receive_bytes(self) -> bytes:
        return await self._connection.receive_bytes()


def _serialize_actions(actions: list[sc2api_pb2.Action]) -> bytes:
    return sc2api_pb2.Request(action=sc2api_pb2.RequestAction(actions=actions)).SerializeToString()
