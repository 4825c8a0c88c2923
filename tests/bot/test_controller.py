"""`hbot.Controller`, options under new names, and channels, through python-sc2."""

import pytest
from sc2.ids.unit_typeid import UnitTypeId

import hbot
from hbot.replay.format import load_replay
from tests.helpers import HIGH_MINERALS, format_units_table, write_map

MARINES = format_units_table("Marine", (40, 30), (41, 30))


class RecordingController(hbot.Controller):
    """Starts any option of `preferred_names`, and otherwise defers to the loaded agent."""

    def __init__(self, *preferred_names):
        self.preferred_names, self.calls = preferred_names, []

    def select_option(self, bot, available):
        self.calls.append(available)
        default = super().select_option(bot, available)
        return next((name for name in self.preferred_names if name in available), default)


class MoveMarines(hbot.Option):
    """Commands every marine at each of `step_count` steps."""

    def __init__(self, channel, target, step_count):
        self.channel, self.target, self.step_count, self.game_loops = channel, target, step_count, []

    def available(self, bot):
        return len(self.game_loops) < self.step_count

    async def step(self, bot):
        self.game_loops.append(bot.state.game_loop)
        for marine in bot.units(UnitTypeId.MARINE):
            marine.move(bot.start_location.offset(self.target))
        return len(self.game_loops) == self.step_count


def test_deferring_controller_plays_the_same_game_as_the_loaded_agent(tmp_path):
    path, controller = write_map(tmp_path, 2400), RecordingController()
    results = [
        hbot.play(hbot.HBot(controller=candidate), path, seed=3, replays=tmp_path)
        for candidate in (None, controller)
    ]
    expected, actual = (load_replay(result.replay).frames for result in results)
    assert actual == expected
    assert all(controller.calls)
    assert {"BuildSCV", "BuildSupply"} <= {name for names in controller.calls for name in names}


def test_shorter_list_forbids_an_option_to_the_loaded_agent(tmp_path):
    class NoWorkers(hbot.Controller):
        def select_option(self, bot, available):
            return super().select_option(bot, [name for name in available if name != "BuildSCV"])

    hbot.play(bot := hbot.HBot(controller=NoWorkers), write_map(tmp_path, 1200, HIGH_MINERALS))
    assert len(bot.workers) == 12
    assert len(bot.structures) > 1


@pytest.mark.parametrize("agent", ["options", "scripted", "hdqn"])
@pytest.mark.parametrize(("channel", "is_concurrent"), [("army", True), (None, False)])
def test_new_option_blocks_only_its_own_channel(agent, channel, is_concurrent, tmp_path):
    option, controller = MoveMarines(channel, (10, 5), 40), RecordingController("Patrol")
    bot = hbot.HBot(agent=agent, options={"Patrol": option}, controller=controller)
    hbot.play(bot, write_map(tmp_path, 320, HIGH_MINERALS, extra=MARINES))
    assert option.game_loops == list(range(0, 320, 8))
    assert (bot.supply_used > 14) == is_concurrent
    assert (["Patrol"] in controller.calls) == is_concurrent


def test_unit_belongs_to_one_option_until_it_ends(tmp_path):
    first, second = MoveMarines("first", (10, 5), 10), MoveMarines("second", (10, -5), 20)
    targets = {}

    class Host(hbot.HBot):
        async def on_step(self, iteration):
            await super().on_step(iteration)
            commands = [command for command in self.actions if command.unit.type_id == UnitTypeId.MARINE]
            targets[self.state.game_loop] = [command.target.y > self.start_location.y for command in commands]

    bot = Host(options={"First": first, "Second": second}, controller=RecordingController("First", "Second"))
    hbot.play(bot, write_map(tmp_path, 160, extra=MARINES))
    assert list(targets.values()) == [[True, True]] * 10 + [[False, False]] * 10


@pytest.mark.parametrize("controller", [None, hbot.Controller])
@pytest.mark.parametrize("map_name", ["BuildMarines", "DefeatRoaches"])
def test_option_that_no_controller_can_select_is_rejected(map_name, controller):
    with pytest.raises(hbot.HbotError, match="'Patrol', which no controller can select"):
        hbot.Hierarchy.load(map_name, options={"Patrol": MoveMarines(None, (0, 0), 1)}, controller=controller)


def test_random_controller_selects_a_new_option(tmp_path):
    option = MoveMarines(None, (10, 5), 1)
    hbot.play(
        hbot.HBot(options={"Patrol": option}, settings={"controller": "random"}), write_map(tmp_path, 400)
    )
    assert option.game_loops


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            "def select_option(self, bot, available): return 'ExpandArmy'",
            "returned 'ExpandArmy' at game loop 0",
        ),
        ("def select_option(self, bot, available): return 1 / 0", r"mine\.py:3: the controller raised Zero"),
        ("async def select_option(self, bot, available): ...", "without async"),
    ],
)
def test_invalid_controller_gets_a_single_line_error(source, message, tmp_path):
    (tmp_path / "mine.py").write_text(f"import hbot\nclass Mine(hbot.Controller):\n    {source}\n")
    with pytest.raises(hbot.HbotError, match=message):
        hbot.play(hbot.HBot(controller=tmp_path / "mine.py"), write_map(tmp_path, 80))


def test_missing_default_controller_matters_only_to_super(tmp_path):
    class FirstOption(hbot.Controller):
        def select_option(self, bot, available):
            return available[0]

    options = ('"BuildSupply", "BuildBarracks", "ExpandArmy"]', '"BuildSupply"]')
    path = write_map(tmp_path, 400, options)
    hbot.play(bot := hbot.HBot(path, controller=FirstOption), path)
    assert len(bot.workers) == 13
    with pytest.raises(hbot.HbotError, match="no default controller"):
        hbot.play(hbot.HBot(path, controller=RecordingController()), path)
