"""Capture a map's first observation for `hbot maps import`, in the directory `capture`.

hbot play AcropolisLE --backend sc2 --opponent Zerg:Easy --bot examples/take_capture.py
"""

import lzma
from pathlib import Path

from s2clientprotocol import sc2api_pb2
from sc2.bot_ai import BotAI


class TakeCapture(BotAI):
    async def on_start(self) -> None:
        requests = {
            "data": sc2api_pb2.RequestData(unit_type_id=True, ability_id=True),
            "game_info": sc2api_pb2.RequestGameInfo(),
            "observation": sc2api_pb2.RequestObservation(),
        }
        Path("capture").mkdir()
        for name, request in requests.items():
            response = getattr(await self.client._execute(**{name: request}), name)
            Path("capture", f"{name}.pb.xz").write_bytes(lzma.compress(response.SerializeToString()))

    async def on_step(self, iteration: int) -> None:
        await self.client.leave()
