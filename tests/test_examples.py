import re
import runpy

import hbot
from tests.fork_server import run_preloaded
from tests.helpers import ROOT, run_python


def test_overridden_option_plays_a_whole_game(tmp_path):
    result = run_python(ROOT / "examples" / "swap_option.py", cwd=tmp_path)
    assert int(result.stdout.split()[0]) > 100, result.stderr


def test_host_bot_attacks_with_the_marines(tmp_path):
    result = run_preloaded(ROOT / "examples" / "marine_rush.py", cwd=tmp_path)
    marine_count, wave_count = map(int, re.findall(r"\d+", result.stdout))
    assert marine_count > 110
    assert wave_count >= 4


def test_stable_baselines_trains_through_the_native_batch(tmp_path):
    result = run_preloaded(ROOT / "examples" / "stable_baselines.py", 50_000, cwd=tmp_path)
    assert int(result.stdout.split()[0]) > 0, result.stderr


def test_ladder_bot_is_short_and_advances_through_its_goals():
    path = ROOT / "examples" / "ladder_bot.py"
    assert len(path.read_text().splitlines()) < 100
    namespace = runpy.run_path(str(path))

    class ShortGameBot(namespace["LadderBot"]):
        async def on_step(self, iteration):
            await super().on_step(iteration)
            self.client.game_step = 16
            if self.macro.goal is not namespace["GOALS"][0]:
                await self.client.leave()

    bot = ShortGameBot()
    bot.agent = "scripted"
    result = hbot.play(bot, "Macro")
    assert bot.supply_army >= 5
    assert result.loops < 6000
    assert not result.rejected_actions
