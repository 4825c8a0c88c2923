"""A placement stays blocked after its order fails, but not after hbot replaces the order."""

import pytest
from sc2.ids.unit_typeid import UnitTypeId

import hbot
from hbot.bot.action_tracker import ActionTracker
from tests.helpers import HIGH_MINERALS, run_script, write_map


@pytest.mark.parametrize(
    ("next_command", "is_blocked"),
    [("replacing", False), ("queued", True), ("for another worker", True), ("after a failure", True)],
)
def test_only_a_replacing_command_unblocks_a_placement(next_command, is_blocked, tmp_path):
    async def script(bot):
        tracker, builder = ActionTracker(), bot.workers.first
        position = await bot.find_placement(UnitTypeId.SUPPLYDEPOT, bot.start_location.offset((10, 0)))
        builder.build(UnitTypeId.SUPPLYDEPOT, position)
        tracker.track_actions(bot.actions, bot.state.game_loop)
        yield
        if next_command == "after a failure":
            bot.workers.by_tag(builder.tag).stop()  # Untracked, like an order that the game drops.
            yield
        tag = bot.workers[1].tag if next_command == "for another worker" else builder.tag
        bot.workers.by_tag(tag).move(bot.start_location.offset((0, 5)), queue=next_command == "queued")
        tracker.track_actions(bot.actions, bot.state.game_loop)
        assert tracker.get_blocked_placements(bot.state.game_loop) == [(*position, 2)] * is_blocked

    run_script(script, write_map(tmp_path, 100, HIGH_MINERALS))


def test_both_routes_score_alike_when_build_orders_are_abandoned():
    [batched_score] = hbot.evaluate("BuildMarines", agent="random", games=1, seed=7, workers=1).scores
    assert hbot.play(hbot.HBot("BuildMarines", agent="random"), seed=7).score == batched_score > 0
