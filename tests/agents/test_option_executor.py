"""The cooldown of an option that terminates without an order."""

import numpy as np
import pytest

from hbot.agents.channel_rules import COOLDOWN_STEPS
from hbot.agents.option_executor import OptionExecutor
from hbot.agents.options import OptionBase
from hbot.game import maps
from hbot.game.observation import GAME_STEP
from hbot.game.player_stats import PLAYER_STATS


@pytest.mark.parametrize(("name", "cooldown_steps"), [("BuildSCV", COOLDOWN_STEPS), ("DefeatRoaches", 0)])
def test_only_an_economy_option_has_a_cooldown(name, cooldown_steps):
    options = [OptionBase(maps.load_map(map_name).option) for map_name in (name, "MoveToBeacon")]
    executor, zero = OptionExecutor(options, [0], np.random.default_rng(0)), np.zeros(1, np.int64)
    executor.start_options(zero, zero, 1, zero)
    executor.record_step(zero, 0, zero, has_ordered=False, is_terminated=True)
    stats = np.zeros(1, PLAYER_STATS)
    stats[["minerals", "halls_free", "halls_open", "marines", "supply_cap"]] = 50, 1, 1, 1, 15
    for step in range(1, COOLDOWN_STEPS + 1):
        stats["loop"] = step * GAME_STEP
        assert executor.get_action_mask(zero, zero, stats)[0, 1] == (step >= cooldown_steps)
