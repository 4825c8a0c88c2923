import numpy as np
import pytest

from hbot.envs import ScenarioBatch
from hbot.errors import HbotError
from hbot.game import maps, scenario
from tests.envs import smac_reference

MMM_TYPES = ("Marauder", "Marine", "Medivac")
EAST = 4


def sample_actions(masks, rng):
    """Targets are preferred, so that both teams lose units."""
    weights = np.where(np.arange(masks.shape[-1]) >= scenario.FIRST_TARGET, 8, 1)
    return ((rng.random(masks.shape) * weights + 1) * masks).argmax(-1)


def write_scenario(directory, name, *replacements):
    text = maps.get_bundled_scenarios()[name].read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    (path := directory / "Fight.toml").write_text(text)
    return path


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("3m", (3, 30, 48, 9)),
        ("3s5z", (8, 128, 216, 14)),
        ("27m_vs_30m", (27, 285, 1170, 36)),
        ("MMM2", (10, 176, 322, 18)),
        ("corridor", (6, 156, 282, 30)),
        ("2c_vs_64zg", (2, 332, 342, 70)),
        ("bane_vs_bane", (24, 336, 984, 30)),
        ("2s_vs_1sc", (2, 17, 27, 7)),
    ],
)
def test_sizes_match_smac(name, sizes):
    layout = scenario.build_layout(maps.load_map(name))
    actual = layout.allies.size, sum(layout.observation_sizes), sum(layout.state_sizes), layout.action_count
    assert actual == sizes


@pytest.mark.parametrize(
    ("name", "ally_types", "enemy_types"),
    [("3m", (), ()), ("2s3z", ("Stalker", "Zealot"), ("Zealot", "Stalker")), ("MMM2", MMM_TYPES, MMM_TYPES)],
)
def test_kernel_matches_reference_loops(name, ally_types, enemy_types):
    batch, rng = ScenarioBatch(name, 2, autoreset=False), np.random.default_rng(0)
    step, actions = batch.reset(0), np.full(batch.last_actions.shape, -1)
    allies, enemies = smac_reference.read_units(batch, 1)
    assert allies == sorted(allies, key=lambda unit: (unit.name, unit.x, unit.y))
    initial_value = previous_value = sum(enemy.value for enemy in enemies)
    while True:
        allies, enemies = smac_reference.read_units(batch, 1)
        for index, unit in enumerate(allies):
            mask = smac_reference.compute_mask(unit, allies, enemies, batch.map.terrain.cells)
            assert step.action_masks[1, index].tolist() == mask
            expected = unit and smac_reference.compute_observation(
                index, allies, enemies, mask, ally_types, enemy_types
            )
            np.testing.assert_allclose(step.observations[1, index], expected or 0, atol=1e-6)
        expected = smac_reference.compute_state(
            allies, enemies, actions[1], ally_types, enemy_types, name == "2s3z"
        )
        np.testing.assert_allclose(step.states[1], expected, atol=1e-6)
        value = sum(enemy.value for enemy in enemies if enemy)
        reward = abs(previous_value - value) + 200 * step.won[1]
        assert step.rewards[1] == pytest.approx(reward * 20 / (initial_value + 200))
        if step.terminated[1] or step.truncated[1]:
            break
        previous_value, actions = value, sample_actions(step.action_masks, rng)
        step = batch.step(actions)
    assert None in allies
    assert value < initial_value


def test_stopped_agents_never_fire_and_lose():
    batch = ScenarioBatch("3m")
    step = batch.reset(0)
    while not (step.terminated | step.truncated)[0]:
        step = batch.step(step.action_masks.argmax(-1))
        assert step.rewards[0] == 0
    assert (step.terminated[0], step.won[0]) == (True, False)
    assert not step.final_observations.any()
    assert step.observations.any()


def test_victory_returns_20(tmp_path):
    batch, total = ScenarioBatch(write_scenario(tmp_path, "3m", ("owner = 2\ncount = 3", "owner = 2"))), 0
    step = batch.reset(0)
    while not step.terminated[0]:
        step = batch.step(np.where(step.action_masks[..., 6], 6, step.action_masks.argmax(-1)))
        total += step.rewards[0]
    assert step.won[0]
    assert total == pytest.approx(20)


@pytest.mark.parametrize(("action", "direction"), list(enumerate([(0, 1), (0, -1), (1, 0), (-1, 0)], 2)))
def test_move_direction(action, direction):
    batch = ScenarioBatch("2m_vs_1z")
    start = batch.reset(0).states[0, 2:4].copy()
    offset = (batch.step([[action, scenario.STOP]]).states[0, 2:4] - start) * 28
    np.testing.assert_allclose(offset, np.multiply(direction, 2.25 / 2), atol=1e-4)


def test_time_limit_truncates_and_spine_crawler_has_creep(tmp_path):
    batch = ScenarioBatch(write_scenario(tmp_path, "2s_vs_1sc", ("loops = 2400", "loops = 80")))
    batch.reset(0)
    steps = [batch.step([[scenario.STOP] * 2]) for _ in range(batch.max_steps)]
    assert [step.truncated[0] for step in steps] == [False] * 9 + [True]
    assert not any(step.terminated[0] or step.rewards[0] for step in steps)


def test_zerglings_climb_the_ramps_to_their_target():
    batch = ScenarioBatch("2c_vs_64zg")
    step, loss = batch.reset(0), 0
    for _ in range(60):
        step = batch.step(step.action_masks.argmax(-1))
        loss += step.ally_losses[0]
    assert loss > 0


def test_game_depends_only_on_its_seed():
    states = []
    for num_envs, seed in (3, 5), (1, 7), (1, 8):
        batch = ScenarioBatch("3m", num_envs)
        step = batch.reset(seed)
        for _ in range(12):
            step = batch.step((step.action_masks * np.arange(1, 10)).argmax(-1))
        states.append(step.states[-1].tolist())
    assert states[0] == states[1] != states[2]


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([[1, 1, 1], [1, 6, 1]], "action 6 of marine_1 in game 1 is not in its action_mask"),
        ([[1, 1, 9], [1, 1, 1]], "action 9 of marine_2 in game 0 is not from 0 to 8"),
        ([[1, 1, -1], [1, 1, 1]], "is not from 0 to 8"),
        ([[1.0] * 3] * 2, "must be integers of shape"),
        ([[1, 1, 1], [1]], "must be integers of shape"),
    ],
)
def test_invalid_actions_change_no_game(actions, message):
    batch = ScenarioBatch("3m", 2)
    batch.reset(0)
    with pytest.raises(HbotError, match=message):
        batch.step(actions)
    assert batch.simulator.game_loops.tolist() == [0, 0]


def test_illegal_actions_can_become_stop():
    batch = ScenarioBatch("3m", illegal_actions="stop")
    batch.reset(0)
    batch.step([[0, 6, EAST]])
    assert batch.last_actions.tolist() == [[scenario.STOP, scenario.STOP, EAST]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("count = 3", "count = [2, 3]", r"units\[1\] must spawn the same units"),
        ("minerals = 0", "fog = true", "remove fog"),
        ('victory = "units"', "", "is not a scenario"),
        ("attack_move_to = [9, 16]", "attack_move_to = [31, 16]", r"units\[2\].attack_move_to must be"),
        ("owner = 2", "owner = 2\nattack_nearest = true", "exclude each other"),
        ("owner = 2", 'owner = 2\nwhen = "waves"', "only for mobile units that spawn at the start"),
    ],
)
def test_invalid_scenario(tmp_path, old, new, message):
    with pytest.raises(HbotError, match=message):
        ScenarioBatch(write_scenario(tmp_path, "3m", (old, new)))
