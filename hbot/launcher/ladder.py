"""Joining a game as AI Arena starts a bot. It needs only python-sc2."""

import argparse
import asyncio

from sc2.bot_ai import BotAI
from sc2.data import Race
from sc2.main import play_from_websocket
from sc2.player import Bot
from sc2.portconfig import Portconfig


def play_ladder_game(bot: BotAI, race: Race) -> None:
    """Read the ladder's command line, play the game, and print its result."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--LadderServer", default="127.0.0.1")
    parser.add_argument("--GamePort", type=int, required=True)
    parser.add_argument("--StartPort", type=int, required=True)
    parser.add_argument("--OpponentId")
    parser.add_argument("--RealTime", action="store_true")
    arguments, _ = parser.parse_known_args()

    bot.opponent_id, start_port = arguments.OpponentId, arguments.StartPort
    port_config = Portconfig(
        server_ports=[start_port + 2, start_port + 3], player_ports=[[start_port + 4, start_port + 5]]
    )
    url = f"ws://{arguments.LadderServer}:{arguments.GamePort}/sc2api"
    result = asyncio.run(play_from_websocket(url, Bot(race, bot), arguments.RealTime, port_config))
    print(f"{result} with score {bot.state.score.score}" if hasattr(bot, "state") else result)
