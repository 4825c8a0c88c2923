import gc
import multiprocessing
import random

import pytest
from s2clientprotocol import sc2api_pb2
from sc2.bot_ai import BotAI
from sc2.game_data import GameData

import hbot
from hbot.replay import format as replay_format
from hbot.replay.recorder import STUB_GAME_LOOP
from tests.helpers import ResponseMutatingBackend, format_units_table, write_map


class IdleBot(BotAI):
    end_count = 0

    async def on_step(self, iteration):
        pass

    async def on_end(self, result):
        self.end_count += 1


@pytest.fixture
def mining_map(tmp_path):
    return write_map(tmp_path, 400, ("created = { Marine = 1 }", "collected_minerals = 1"))


def test_bundled_agent_beats_best_published_score(tmp_path):
    result = hbot.play(hbot.HBot(), "buildmarines", seed=3, replays=tmp_path)
    assert (result.score > 125, result.loops, result.backend) == (True, 14_400, "sim")
    replay = replay_format.load_replay(result.replay)
    [player] = replay.players
    assert (player.score, replay.backend_label) == (result.score, "simulator")
    assert replay.frames[-1]["loop"] == 14_400
    assert {decision["choice"] for decision in player.decisions} == set(range(6))
    assert result.replay.stat().st_size < 300_000


def test_repeated_games_are_reproducible_and_leak_no_state():
    bot, random_state = hbot.HBot("AssignSCV", agent="random"), random.getstate()
    results = [hbot.play(bot, "AssignSCV", seed=seed % 10) for seed in range(20)]
    assert results[:10] == results[10:]
    assert {result.loops for result in results} == {720}
    assert len({result.score for result in results}) > 5
    gc.collect()
    initial_count = sum(type(instance) is GameData for instance in gc.get_objects())
    for seed in range(5):
        hbot.play(hbot.HBot("BuildSCV", agent="scripted"), "BuildSCV", seed=seed)
    gc.collect()
    assert sum(type(instance) is GameData for instance in gc.get_objects()) <= initial_count + 1
    assert not multiprocessing.active_children()
    assert random.getstate() == random_state


def test_score_comes_from_final_observation(mining_map):
    class LongStepBot(IdleBot):
        async def on_start(self):
            self.client.game_step = 200

    result = hbot.play(bot := LongStepBot(), mining_map)
    assert result.score == hbot.play(IdleBot(), mining_map).score > bot.state.score.score


def test_final_stub_observation_preserves_score(mining_map):
    def replace_with_stub(response):
        if response.observation.player_result:
            response.observation.observation.Clear()
            response.observation.observation.game_loop = STUB_GAME_LOOP

    result = hbot.play(IdleBot(), ResponseMutatingBackend(mining_map, replace_with_stub))
    assert (result.loops, result.score > 100) == (396, True)


def test_game_ending_during_step_keeps_score(mining_map):
    def end_during_step(response):
        if response.HasField("step") and response.status == sc2api_pb2.ended:
            response.Clear()
            response.status = sc2api_pb2.in_game
            response.error.append("Game has already ended")

    assert (
        hbot.play(bot := IdleBot(), ResponseMutatingBackend(mining_map, end_during_step)).score
        == hbot.play(IdleBot(), mining_map).score
    )
    assert bot.end_count == 1


def test_game_past_time_limit_ends_in_tie(mining_map):
    def scale_game_loop(response):
        if response.HasField("observation"):
            response.observation.observation.game_loop *= 100

    assert hbot.play(IdleBot(), ResponseMutatingBackend(mining_map, scale_game_loop)).outcome == "Tie"


def test_join_error_includes_reason(mining_map):
    def reject_join(response):
        response.join_game.error, response.join_game.error_details = (
            response.join_game.GameFull,
            "no free slot",
        )

    with pytest.raises(hbot.HbotError, match="could not join the game: no free slot"):
        hbot.play(IdleBot(), ResponseMutatingBackend(mining_map, reject_join))


def test_exception_in_on_start_propagates(mining_map):
    class FailingBot(IdleBot):
        async def on_start(self):
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        hbot.play(FailingBot(), mining_map)


def test_bot_plays_when_no_townhall_placement_fits(tmp_path):
    cramped_map = write_map(
        tmp_path,
        100,
        ("[20, 19, 46, 37]", "[1, 1, 46, 37]"),
        extra=format_units_table("MineralField", (3, 2.5)),
    )
    assert hbot.play(IdleBot(), cramped_map).loops == 100


def test_replay_is_never_overwritten(mining_map, tmp_path):
    paths = {hbot.play(IdleBot(), mining_map, replays=tmp_path / "out").replay for _ in range(2)}
    assert paths == set((tmp_path / "out").iterdir())
    assert len(paths) == 2
    assert hbot.play(IdleBot(), mining_map).replay is None


@pytest.mark.parametrize(("race", "townhall"), [("Zerg", "HATCHERY"), ("Protoss", "NEXUS")])
def test_one_player_game_on_ladder_terrain_starts_as_the_requested_race(race, townhall, tmp_path):
    hbot.play(bot := IdleBot(), write_map(tmp_path, 300, base="Melee"), race=race)
    assert (bot.race.name, bot.workers.amount) == (race, 12)
    assert [structure.type_id.name for structure in bot.structures] == [townhall]
    assert bot.minerals > 50
    assert len(bot.enemy_start_locations) == 1
