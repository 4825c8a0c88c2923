"""Protocol clients with no python-sc2 between them and the server, and a small map for two of them."""

import asyncio
from pathlib import Path

from s2clientprotocol import common_pb2, error_pb2, raw_pb2, sc2api_pb2

from hbot.game import maps
from hbot.server.lobby import Lobby
from hbot.server.protocol_server import ProtocolServer

OPTIONS = {"raw": True, "show_cloaked": True, "show_burrowed_shadows": True, "show_placeholders": True}
TWO_PARTICIPANTS = [{"type": sc2api_pb2.Participant}] * 2
BASES = {1: (10.5, 10.5), 2: (53.5, 53.5)}
DISTANT_FIELD = (10, 50.5)


def build_arena(max_game_loops=20_000, **keys):
    """Each player has a command center in a corner, out of the other's sight."""
    units = [
        {"type": "CommandCenter", "owner": owner, "positions": [[*base]]} for owner, base in BASES.items()
    ]
    units.append({"type": "MineralField", "positions": [[*DISTANT_FIELD]]})
    document = {"version": 2, "max_game_loops": max_game_loops, "fog": True, "victory": "structures"}
    return maps.build_map(document | {"minerals": 5000, "units": units} | keys, Path("Arena.toml"))


ARENA = build_arena()


def to_point(position):
    return {"x": position[0], "y": position[1]}


def build_command(ability, units, target=None, queue=False):
    command = {"ability_id": ability.value, "unit_tags": [unit.tag for unit in units], "queue_command": queue}
    if isinstance(target, raw_pb2.Unit):
        command["target_unit_tag"] = target.tag
    elif target:
        command["target_world_space_pos"] = to_point(target)
    return {"action_raw": {"unit_command": command}}


class Client:
    def __init__(self, lobby, game_map=ARENA, **arguments):
        self.server = ProtocolServer(lambda _: game_map, lobby=lobby, **arguments)

    async def send(self, **request):
        message = sc2api_pb2.Request(**request).SerializeToString()
        return sc2api_pb2.Response.FromString(await self.server.handle_message(message))

    async def request(self, **request):
        response = await self.send(**request)
        assert not response.error
        return getattr(response, *request)

    async def join(self, race="Terran", port=1, options=OPTIONS):
        request = {
            "race": common_pb2.Race.Value(race),
            "options": options,
            "server_ports": {"game_port": port},
        }
        self.player_id = (await self.request(join_game=request)).player_id

    async def step(self, count=8):
        return (await self.request(step={"count": count})).simulation_loop

    async def observe(self):
        return await self.request(observation={})

    async def get_raw_data(self):
        return (await self.observe()).observation.raw_data

    async def get_units(self, unit_type, owner=None):
        units = (await self.get_raw_data()).units
        return [unit for unit in units if unit.unit_type == unit_type.value and owner in (None, unit.owner)]

    async def get_results(self):
        results = (await self.observe()).player_result
        return {result.player_id: sc2api_pb2.Result.Name(result.result) for result in results}

    async def act(self, *actions):
        return [*map(error_pb2.ActionResult.Name, (await self.request(action={"actions": actions})).result)]

    async def command(self, ability, units, target=None, queue=False):
        [result] = await self.act(build_command(ability, units, target, queue))
        return result

    async def debug(self, **command):
        await self.request(debug={"debug": [command]})

    async def create(self, unit_type, position, count=1, owner=None):
        unit = {"unit_type": unit_type.value, "pos": to_point(position), "quantity": count}
        await self.debug(create_unit=unit | {"owner": owner or self.player_id})

    async def kill(self, units):
        await self.debug(kill_unit={"tag": [unit.tag for unit in units]})

    async def set_value(self, unit, name, value):
        await self.debug(unit_value={"unit_tag": unit.tag, "unit_value": name, "value": value})


async def start_duel(game_map=ARENA, races=("Terran", "Terran"), options=OPTIONS, **arguments):
    lobby = Lobby(auto_create=True)
    clients = [Client(lobby, game_map, **arguments) for _ in races]
    await asyncio.gather(
        *(client.join(race, 1, options) for client, race in zip(clients, races, strict=True))
    )
    return clients


async def step_both(clients, count=16):
    await asyncio.gather(*(client.step(count) for client in clients))
