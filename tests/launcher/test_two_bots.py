"""`hbot.play` with a bot as the opponent, in the simulator."""

import asyncio
import os
import random
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from sc2.bot_ai import BotAI
from sc2.data import AIBuild, Difficulty, Race, Result
from sc2.ids.ability_id import AbilityId
from sc2.player import Bot, Computer

import hbot
from hbot.replay.format import load_replay


class StepBot(BotAI):
    """Awaits `step(self)` at every step, and resigns at `resign_loop`."""

    def __init__(self, step=None, resign_loop=None, game_step=4):
        self.step, self.resign_loop, self.game_step = step, resign_loop, game_step
        self.loops, self.values, self.results = [], [], []

    async def on_start(self):
        self.client.game_step = self.game_step

    async def on_step(self, iteration):
        self.loops.append(self.state.game_loop)
        if self.step:
            self.values.append(await self.step(self))
        if self.resign_loop is not None and self.state.game_loop >= self.resign_loop:
            await self.client.leave()

    async def on_end(self, result):
        self.results.append(result)


def play_duel(bot, opponent, opponent_race=Race.Zerg, **arguments):
    return hbot.play(bot, "Melee", opponent=Bot(opponent_race, opponent), **arguments)


async def destroy_own_structures(bot):
    if bot.state.game_loop == 20:
        await bot.client.debug_kill_unit(bot.structures)


async def sample_generators(bot):
    async def sample_in_task():
        await asyncio.sleep(0)
        return random.random()

    return await asyncio.create_task(sample_in_task()), np.random.rand(), torch.rand(1).item()


@pytest.mark.parametrize("loser_index", [0, 1])
def test_player_without_structures_loses(loser_index, tmp_path):
    bots = [StepBot(), StepBot()]
    bots[loser_index].step = destroy_own_structures
    expected = ["Victory", "Victory"]
    expected[loser_index] = "Defeat"
    result = play_duel(*bots, race="protoss", replays=tmp_path)
    assert (result.outcome, result.backend) == (expected[0], "sim")
    assert [bot.results for bot in bots] == [[Result[name]] for name in expected]
    assert [(bot.player_id, bot.race, bot.enemy_race) for bot in bots] == [
        (1, Race.Protoss, Race.Zerg),
        (2, Race.Zerg, Race.Protoss),
    ]
    assert bots[0].enemy_start_locations == [bots[1].start_location]
    replay = load_replay(result.replay)
    assert [(player.race, player.result) for player in replay.players] == [
        ("Protoss", expected[0]),
        ("Zerg", expected[1]),
    ]
    assert replay.loops == result.loops


@pytest.mark.parametrize("resigning_index", [0, 1])
def test_bots_keep_their_step_sizes_and_resigning_is_a_defeat(resigning_index, tmp_path):
    bots = [StepBot(game_step=3), StepBot(game_step=8)]
    bots[resigning_index].resign_loop = 48
    result = play_duel(*bots, replays=tmp_path)
    expected = ["Defeat", "Victory"][:: 1 - 2 * resigning_index]
    assert result.outcome == expected[0]
    assert [player.result for player in load_replay(result.replay).players] == expected
    assert (bots[0].loops[:16], bots[1].loops[:6]) == (list(range(0, 48, 3)), list(range(0, 48, 8)))


def test_seed_repeats_game_and_resolves_random_race(tmp_path):
    async def move_randomly(bot):
        bot.workers.random.move(bot.start_location.random_on_distance(6))

    def play_seed(seed):
        bots = StepBot(move_randomly, 40), StepBot(move_randomly)
        result = play_duel(*bots, Race.Random, race="RANDOM", seed=seed, replays=tmp_path)
        return result.replay.read_bytes(), tuple(bot.race for bot in bots)

    games = [play_seed(seed) for seed in (0, 1, 2, 0)]
    assert games[0] == games[3] != games[1]
    races = {race for _, pair in games for race in pair}
    assert len(races) > 1 and Race.Random not in races


def test_each_bot_has_its_own_generators_and_working_directory(tmp_path, monkeypatch):
    async def sample_and_change_directory(bot):
        os.chdir(tmp_path / "data")
        return await sample_generators(bot)

    async def sample_in_original_directory(bot):
        assert Path.cwd() == tmp_path
        return await sample_generators(bot)

    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    play_duel(undisturbed := StepBot(sample_generators, 20), StepBot())
    bots = StepBot(sample_in_original_directory, 20), StepBot(sample_and_change_directory)
    play_duel(*bots)
    assert bots[0].values == undisturbed.values
    assert set(bots[0].values[0]).isdisjoint(bots[1].values[0])
    assert Path.cwd() == tmp_path


@pytest.mark.parametrize("player_id", [1, 2])
@pytest.mark.parametrize("hook", ["on_start", "on_step", "on_end"])
def test_exception_names_its_player_and_saves_replay(player_id, hook, tmp_path):
    async def raise_error(*args):
        raise ZeroDivisionError

    bots = [StepBot(resign_loop=20), StepBot()]
    setattr(bots[player_id - 1], hook, raise_error)
    with pytest.raises(ZeroDivisionError) as error_info:
        play_duel(*bots, replays=tmp_path)
    [path] = tmp_path.iterdir()
    expected_note = f"caused by player {player_id}, StepBot ({('Terran', 'Zerg')[player_id - 1]})"
    assert error_info.value.__notes__ == [expected_note, f"the replay so far is {path}"]
    assert expected_note in load_replay(path).error


def test_unsupported_action_names_its_player_unless_allowed():
    async def spray(bot):
        bot.workers.first(AbilityId.EFFECT_SPRAY_ZERG, bot.start_location)

    with pytest.raises(hbot.HbotError, match="cannot carry out EFFECT_SPRAY_ZERG") as error_info:
        play_duel(StepBot(), StepBot(spray))
    assert error_info.value.__notes__ == ["caused by player 2, StepBot (Zerg)"]
    assert play_duel(StepBot(), StepBot(spray, 8), allow_unsupported=True).outcome == "Victory"


def test_rejected_actions_are_those_of_player_1():
    async def send_invalid_action(bot):
        if bot.state.game_loop == 0:
            bot.workers.first(AbilityId.EFFECT_STIM if bot.player_id == 1 else AbilityId.SIEGEMODE_SIEGEMODE)

    result = play_duel(StepBot(send_invalid_action, 8), StepBot(send_invalid_action))
    assert result.rejected_actions == {"EFFECT_STIM": 1}


def test_opponent_file_does_not_share_modules_with_imported_bot(tmp_path, monkeypatch):
    source = """from sc2.bot_ai import BotAI
import duel_counter

class CountingBot(BotAI):
    async def on_step(self, iteration):
        import duel_counter as late_import
        late_import.steps += 1
        assert duel_counter.steps == iteration + 1 and duel_counter.OWNER == self.player_id
        if iteration == 5 and self.player_id == 2:
            await self.client.leave()
"""
    for player_id in (1, 2):
        (tmp_path / str(player_id)).mkdir()
        (tmp_path / str(player_id) / "duel_bot.py").write_text(source)
        (tmp_path / str(player_id) / "duel_counter.py").write_text(f"steps, OWNER = 0, {player_id}")
    monkeypatch.syspath_prepend(tmp_path / "1")
    import duel_bot

    search_path = list(sys.path)
    try:
        result = hbot.play(duel_bot.CountingBot(), "Melee", opponent=f"zerg:{tmp_path / '2' / 'duel_bot.py'}")
        assert result.outcome == "Victory"
        assert sys.modules["duel_counter"].OWNER == 1 and sys.path == search_path
    finally:
        del sys.modules["duel_bot"], sys.modules["duel_counter"]


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_sigint_stops_both_bots():
    async def interrupt(bot):
        os.kill(os.getpid(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            play_duel(bot := StepBot(), StepBot(interrupt))
    finally:
        signal.signal(signal.SIGINT, previous)
    assert len(bot.loops) <= 2


def test_duel_plays_inside_running_event_loop():
    async def run_cell():
        return play_duel(StepBot(), StepBot(resign_loop=8))

    assert asyncio.run(run_cell()).outcome == "Victory"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"opponent": StepBot()}, "as in Bot"),
        ({"opponent": Computer(Race.Zerg, Difficulty.Easy, AIBuild.Air)}, "needs the real game"),
        ({"opponent": Bot(Race.NoRace, StepBot())}, "unknown race 'NoRace'"),
        ({"opponent": Bot(Race.Zerg, StepBot()), "race": 2}, "race must be one of"),
    ],
)
def test_invalid_argument_raises_hbot_error(arguments, expected):
    with pytest.raises(hbot.HbotError, match=expected):
        hbot.play(StepBot(), "Melee", **arguments)


def test_one_instance_cannot_be_both_players():
    with pytest.raises(hbot.HbotError, match="same instance"):
        play_duel(bot := StepBot(), bot)
