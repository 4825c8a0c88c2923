"""The plug-in inside a host bot."""

import pytest
from sc2.bot_ai import BotAI
from sc2.ids.ability_id import AbilityId
from sc2.ids.unit_typeid import UnitTypeId

import hbot
from benchmarks.common import BUILD_MARINES
from benchmarks.fault_injection import LatencyBackend
from hbot.agents.channel_rules import MAX_STEPS
from hbot.game import maps
from hbot.replay import format as replay_file
from tests.helpers import (
    ALL_UNIT_TYPES,
    HIGH_MINERALS,
    ResponseMutatingBackend,
    format_units_table,
    run_script,
    write_map,
)

DEPOT = UnitTypeId.SUPPLYDEPOT
LOOPS = 7200
ALL_SCRIPTED = dict.fromkeys(BUILD_MARINES.option_names, "scripted")


class Host(BotAI):
    """Calls `before_step(bot)` and then the hierarchy, whose arguments are what that returns."""

    def __init__(self, before_step=None, game_step=8, **load_arguments):
        super().__init__()
        self.macro, self.before_step, self.game_step = (
            hbot.Hierarchy.load(**load_arguments),
            before_step,
            game_step,
        )
        self.issued_commands = []

    async def on_start(self):
        self.client.game_step = self.game_step

    async def on_step(self, iteration):
        limits, first_action = (
            (await self.before_step(self) if self.before_step else None) or {},
            len(self.actions),
        )
        await self.macro.step(self, **limits)
        self.issued_commands += self.actions[first_action:]
        assert self.minerals >= limits.get("reserve", 0) or len(self.actions) == first_action


@pytest.fixture(scope="module")
def short_map(tmp_path_factory):
    return write_map(tmp_path_factory.mktemp("maps"), LOOPS)


@pytest.fixture(scope="module")
def baseline_score(short_map):
    return hbot.play(Host(), short_map).score


@pytest.mark.parametrize("game_step", [2, 16])
def test_score_holds_at_other_game_steps(game_step, short_map, baseline_score):
    assert hbot.play(Host(game_step=game_step), short_map).score >= 0.9 * baseline_score > 25


def test_score_holds_with_delayed_and_dropped_actions(short_map, baseline_score):
    assert hbot.play(Host(), LatencyBackend(maps.load_map(short_map))).score >= 0.85 * baseline_score


def test_scripted_options_run_under_the_learned_controller(short_map, baseline_score):
    assert hbot.play(Host(options=ALL_SCRIPTED), short_map).score >= 0.9 * baseline_score


@pytest.mark.parametrize("options", [{}, ALL_SCRIPTED], ids=["learned", "scripted"])
def test_latency_does_not_duplicate_a_depot(options, tmp_path):
    host = Host(options=options, settings={"controller": "scripted"})
    hbot.play(
        host, LatencyBackend(maps.load_map(write_map(tmp_path, 400, HIGH_MINERALS)), drop_probability=0)
    )
    assert [action.ability.name for action in host.issued_commands].count("TERRANBUILD_SUPPLYDEPOT") == 1


class IgnoreLimits(hbot.Option):
    """Ignores every limit."""

    async def step(self, bot):
        assert len(bot.workers) < len(bot.units(UnitTypeId.SCV))
        for worker in bot.units(UnitTypeId.SCV):
            worker.build(DEPOT, await bot.find_placement(DEPOT, bot.game_info.map_center))
        return True


@pytest.mark.parametrize(
    "options",
    [{}, ALL_SCRIPTED, {"BuildSupply": IgnoreLimits}],
    ids=["learned", "scripted", "ignoring-limits"],
)
def test_reserved_units_and_minerals_are_never_used(options, tmp_path):
    reserved_tags = set()

    async def reserve_three_workers(bot):
        reserved_tags.update(sorted(bot.workers.tags)[: 3 - len(reserved_tags)])
        for worker in bot.workers.tags_in(reserved_tags).collecting:
            worker.stop()
        return {"units": bot.workers.tags_not_in(reserved_tags), "reserve": 150}

    hbot.play(host := Host(reserve_three_workers, options=options), write_map(tmp_path, 3000))
    assert host.structures(DEPOT)
    assert not reserved_tags & {action.unit.tag for action in host.issued_commands}
    assert host.minerals >= 150


@pytest.mark.parametrize("options", [{}, ALL_SCRIPTED], ids=["learned", "scripted"])
def test_score_holds_when_builders_die(options, short_map, baseline_score):
    abandoned_tags = []

    async def kill_builders(bot):
        if len(abandoned_tags) < 2 and (
            unfinished_tags := bot.structures.not_ready.tags - set(abandoned_tags)
        ):
            abandoned_tags.append(min(unfinished_tags))
            await bot.client.debug_kill_unit(bot.workers.filter(lambda worker: worker.is_constructing_scv))

    assert hbot.play(Host(kill_builders, options=options), short_map).score >= 0.5 * baseline_score
    assert len(abandoned_tags) == 2


def test_score_holds_with_seven_mineral_fields_and_idle_workers(tmp_path, baseline_score):
    idle_workers = ("mirror_x = 29.8\ngather_at = [23, 26.5]", "")
    assert (
        hbot.play(Host(), write_map(tmp_path, LOOPS, ("[23, 28.5], ", ""), idle_workers)).score
        >= 0.8 * baseline_score
    )


def test_game_continues_when_every_mineral_field_is_depleted(tmp_path):
    depleted_map = write_map(tmp_path, LOOPS, ('"MineralField"', '"MineralField"\nresource_amount = 300'))
    assert hbot.play(host := Host(), depleted_map).score > 5
    assert not host.mineral_field


def test_lowered_depots_and_orbitals_count_and_unknown_ids_are_tolerated(tmp_path, baseline_score):
    def add_unknown_ids(response):
        if response.HasField("data"):
            response.data.units.add(unit_id=UnitTypeId.ORBITALCOMMAND.value, available=True, attributes=[8])
        if (observation := response.observation.observation).game_loop:
            for unit in observation.raw_data.units:
                unit.unit_type = {18: UnitTypeId.ORBITALCOMMAND.value}.get(unit.unit_type, unit.unit_type)
            for tag, unit_type, alliance in (1, 9000, 1), (2, 9001, 4), (3, UnitTypeId.SCV.value, 1):
                unknown_unit = observation.raw_data.units.add(tag=tag, unit_type=unit_type, alliance=alliance)
                unknown_unit.pos.x, unknown_unit.pos.y, unknown_unit.build_progress = 44, 36, 1
                unknown_unit.orders.add(ability_id=9999)

    async def lower_depots(bot):
        for depot in bot.structures(DEPOT).ready:
            depot(AbilityId.MORPH_SUPPLYDEPOT_LOWER)

    host = Host(lower_depots, options={"AssignSCV": "scripted", "BuildBarracks": "scripted"})
    assert (
        hbot.play(
            host, ResponseMutatingBackend(write_map(tmp_path, LOOPS, ALL_UNIT_TYPES), add_unknown_ids)
        ).score
        >= 0.85 * baseline_score
    )
    assert host.structures(UnitTypeId.SUPPLYDEPOTLOWERED)


def test_removed_target_is_replaced(tmp_path):
    async def script(bot):
        macro = hbot.Hierarchy.load("AssignSCV")
        await macro.step(bot)
        [order] = bot.actions
        bot.actions.clear()
        await bot.client.debug_kill_unit(order.target)
        yield
        await macro.step(bot)
        assert bot.actions[0].target.tag in bot.mineral_field.tags - {order.target.tag}

    run_script(script, write_map(tmp_path, 100, extra=format_units_table("SCV", (40, 28))))


def test_option_that_never_finishes_times_out_and_starves_no_other(tmp_path):
    class NeverDone(hbot.Option):
        step_counts = []

        def start(self, bot):
            self.step_counts.append(0)

        async def step(self, bot):
            self.step_counts[-1] += 1
            return False

    hbot.play(host := Host(options={"buildscv": NeverDone()}), write_map(tmp_path, 4000))
    assert NeverDone.step_counts[:2] == [MAX_STEPS] * 2
    assert host.structures(DEPOT)


def test_option_exception_names_its_line_and_the_replay_is_saved(tmp_path):
    source = tmp_path / "mine.py"
    source.write_text(
        "import hbot\nclass Mine(hbot.Option):\n    async def step(self, bot):\n        1 / 0\n"
    )
    with pytest.raises(hbot.HbotError, match=r"mine.py:4: option BuildSupply raised ZeroDivisionError"):
        hbot.play(Host(options={"BuildSupply": source}), replays=tmp_path / "out")
    [replay_path] = (tmp_path / "out").iterdir()
    assert "ZeroDivisionError" in replay_file.load_replay(replay_path).error


def test_hierarchy_acts_in_real_time(tmp_path):
    result = hbot.play(host := Host(), write_map(tmp_path, 60, HIGH_MINERALS), realtime=True)
    assert (result.loops, host.realtime) == (60, True)
    assert host.issued_commands
    assert host.minerals < 5000
