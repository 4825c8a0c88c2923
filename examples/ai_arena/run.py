"""The entry point of an AI Arena bot, for a zip that you assemble yourself. `hbot package` writes its own."""

from sc2.data import Race

import hbot
from hbot.launcher.ladder import play_ladder_game

if __name__ == "__main__":
    play_ladder_game(hbot.HBot(), Race.Terran)  # Or your own bot, with a hierarchy inside.
