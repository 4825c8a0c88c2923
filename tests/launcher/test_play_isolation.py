"""`hbot.play` with threads, event loops and other versions of python-sc2."""

import asyncio
import os
import pickle
import random
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import torch
from sc2.bot_ai import BotAI
from sc2.ids.ability_id import AbilityId

import hbot
from hbot.launcher import process_state
from tests.helpers import run_python, write_map


class CallbackBot(BotAI):
    def __init__(self, callback=lambda: None):
        self.callback, self.values = callback, []

    async def on_step(self, iteration):
        self.values.append(self.callback())


@pytest.fixture
def short_map(tmp_path):
    return write_map(tmp_path, 24)


def sample_generators():
    time.sleep(0.002)  # Lets another thread run.
    return random.random(), np.random.rand(), torch.rand(1).item()


def play_and_sample(game_map, seed):
    hbot.play(bot := CallbackBot(sample_generators), game_map, seed=seed)
    return bot.values


def test_play_restores_generators_and_working_directory(short_map, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    with process_state.isolate_game(9):
        expected = sample_generators()
    with process_state.isolate_game(9):
        result = hbot.play(CallbackBot(lambda: os.chdir(tmp_path / "data")), short_map, replays="out")
        assert Path.cwd() == tmp_path and result.replay.is_file()
        assert sample_generators() == expected


def test_concurrent_games_equal_sequential_games(short_map):
    expected = [play_and_sample(short_map, seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(play_and_sample, [short_map] * 4, range(4))) == expected
    assert expected[0] != expected[1]


def test_nested_game_changes_neither_game(short_map):
    hbot.play(outer := CallbackBot(lambda: (play_and_sample(short_map, 1), sample_generators())), short_map)
    assert all(inner == play_and_sample(short_map, 1) for inner, _ in outer.values)
    assert [samples for _, samples in outer.values] == play_and_sample(short_map, 0)


def test_game_that_running_bot_waits_for_times_out(short_map, monkeypatch):
    monkeypatch.setattr(process_state, "STALL_TIMEOUT_SECONDS", 0.2)
    with ThreadPoolExecutor(1) as executor, pytest.raises(hbot.HbotError, match="one game at a time"):
        hbot.play(CallbackBot(lambda: executor.submit(play_and_sample, short_map, 0).result(30)), short_map)


def test_game_inside_event_loop_equals_game_outside(short_map):
    async def run_cell():
        return play_and_sample(short_map, 3)

    assert asyncio.run(run_cell()) == play_and_sample(short_map, 3)


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_sigint_stops_game_inside_event_loop(tmp_path):
    def interrupt_once():
        if not bot.values:
            os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.02)

    async def run_cell():
        handler = signal.getsignal(signal.SIGINT)
        with pytest.raises(KeyboardInterrupt):
            hbot.play(bot, write_map(tmp_path, 4000))
        assert signal.getsignal(signal.SIGINT) == handler

    bot, previous = CallbackBot(interrupt_once), signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        asyncio.run(run_cell())
    finally:
        signal.signal(signal.SIGINT, previous)
    assert 0 < len(bot.values) < 200


def test_system_exit_is_wrapped_in_hbot_error(short_map):
    with pytest.raises(hbot.HbotError, match="SystemExit"):
        hbot.play(CallbackBot(sys.exit), short_map)


def test_bot_cannot_suppress_unsupported_action_error(tmp_path):
    class CatchingBot(CallbackBot):
        async def on_start(self):
            self.workers.first(AbilityId.EFFECT_SPRAY_TERRAN, self.start_location)
            with suppress(Exception):
                await self.client.actions([self.actions.pop()])

    game_map = write_map(tmp_path, 24)
    with pytest.raises(hbot.HbotError, match="EFFECT_SPRAY"):
        hbot.play(CatchingBot(), game_map)
    result = hbot.play(CatchingBot(), game_map, allow_unsupported=True)
    score, loops, replay, backend, outcome = result
    assert (score, loops, replay, backend, outcome) == (0, 24, None, "sim", result.outcome)
    for copied in result, pickle.loads(pickle.dumps(result)), result._replace(score=1):
        assert copied.rejected_actions == {"EFFECT_SPRAY_TERRAN": 1}


def test_play_works_with_ares_fork_exception_names(short_map, tmp_path):
    script = f"""
import sc2.main, sc2.protocol, sc2.sc2process
sc2.protocol.ConnectionAlreadyClosed = vars(sc2.protocol).pop("ConnectionAlreadyClosedError")
import hbot
class IdleBot(sc2.bot_ai.BotAI):
    async def on_step(self, iteration): pass
print(hbot.play(IdleBot(), {str(short_map)!r}).loops)
"""
    result = run_python("-c", script, cwd=tmp_path)
    assert result.stdout == "24\n", result.stderr
