import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from PIL import ImageColor

import hbot.envs
from hbot.encoders.crop import CROP_AREA
from hbot.game import maps
from hbot.replay.unit_styles import TERRAIN_COLORS, UNIT_COLORS
from tests.helpers import HIGH_MINERALS, format_units_table, write_map

OPTIONS, BEACON = "hbot/BuildMarines-Options-v0", "hbot/MoveToBeacon-v0"
MARINE_WAVE = '[[units]]\ntype = "Marine"\ncount = 40\nwhen = "waves"\n'
BEACON_ACTION = 9


@pytest.mark.parametrize("env_id", [env_id for env_id in gymnasium.registry if env_id.startswith("hbot/")])
def test_every_id_passes_check_env(env_id):
    check_env(gymnasium.make(env_id, render_mode="rgb_array").unwrapped)


def test_return_equals_score_of_play_with_same_seed():
    envs = gymnasium.make_vec("hbot/BuildSupply-Options-v0", 3)
    envs.reset(seed=4)
    returns, is_running = np.zeros(3), np.ones(3, bool)
    while is_running.any():
        _, rewards, terminated, _, info = envs.step(np.ones(3, int))
        returns += rewards * is_running
        if (done := terminated & is_running).any():
            assert (info["score"] == returns)[done].all()
        is_running &= ~terminated
    expected = [hbot.play(hbot.HBot("BuildSupply"), "BuildSupply", seed=seed).score for seed in (4, 5, 6)]
    assert returns.tolist() == expected


def test_build_action_uses_target_cell():
    env, (row, column) = gymnasium.make("hbot/BuildMarines-v0"), (20, 28)
    depot_order = 3  # After the no-op, Gather and TrainSCV.
    obs, info = env.reset(seed=0)
    while not info["action_mask"][0][depot_order]:
        obs, *_, info = env.step([depot_order, 0, 0])
    assert not obs["planes"][5][19:22, 27:30].any()
    env.step([depot_order, 0, row * 36 + column])
    for _ in range(30):
        obs, *_ = env.step([0, 0, 0])
    assert obs["planes"][5][19:22, 27:30].any()
    with pytest.raises(hbot.HbotError, match="must lie in"):
        env.step([0, 0, CROP_AREA])


@pytest.mark.parametrize("max_marines", [None, 100, 512])
def test_every_marine_is_observed_and_commanded(tmp_path, max_marines):
    changes = ("count = 2\n", "count = 100\n"), ("count = 20\n", "count = 80\n"), ("player = 2", "player = 0")
    path = write_map(tmp_path, 80, *changes, base="CollectMineralShards")
    env = gymnasium.make("hbot/CollectMineralShards-v0", map=path, max_marines=max_marines)
    obs, _ = env.reset(seed=0)
    assert obs["marines"][:, 0].tolist() == [1] * 100
    assert obs["targets"][:, 0].sum() == 80
    # Each marine moves horizontally toward the center, so that no order ends at the boundary.
    east, west = 1, 5
    obs, *_ = env.step(np.where(obs["marines"][:, 1] < 0, east, west))
    assert obs["marines"][:, 5].sum() == 100


@pytest.mark.parametrize(
    ("map_name", "max_marines", "expected_row_count"),
    [
        ("DefeatRoaches", None, 9 + 30 * 5),
        ("DefeatZerglingsAndBanelings", None, 9 + 30 * 4),
        ("DefeatRoaches", 64, 64),
        ("DefeatRoaches", 10_000, 2048),
        ("FindAndDefeatZerglings", None, 3),
    ],
)
def test_marine_row_count_is_derived_from_map(map_name, max_marines, expected_row_count):
    env = gymnasium.make(f"hbot/{map_name}-v0", max_marines=max_marines)
    assert env.observation_space["marines"].shape[0] == len(env.action_space.nvec) == expected_row_count


def collect_two_beacons(env):
    score = 0
    while score < 2:
        obs, reward, *_ = env.step(np.full(env.action_space.shape, BEACON_ACTION))
        score += reward
    return obs, score


def test_reinforcements_fit_the_spaces(tmp_path):
    env = gymnasium.make(BEACON, map=write_map(tmp_path, 800, extra=MARINE_WAVE, base="MoveToBeacon"))
    env.reset(seed=0)
    obs, score = collect_two_beacons(env)
    assert obs["marines"][:, 0].sum() == 1 + 40 * score


def test_exceeding_max_marines_raises_until_reset(tmp_path):
    path = write_map(tmp_path, 800, extra=MARINE_WAVE, base="MoveToBeacon")
    env = gymnasium.make(BEACON, map=path, max_marines=41)
    env.reset(seed=0)
    for _ in range(2):
        with pytest.raises(hbot.HbotError, match="has 81 marines, more than max_marines=41"):
            collect_two_beacons(env)
    assert env.reset(seed=0)[0]["marines"][:, 0].sum() == 1
    with pytest.raises(hbot.HbotError, match="has 9 marines, more than max_marines=8"):
        gymnasium.make("hbot/DefeatRoaches-v0", max_marines=8).reset(seed=0)


@pytest.mark.parametrize("channels", ["", '\n[channels]\nproduction = ["BuildSCV", "ExpandArmy"]\n'])
@pytest.mark.parametrize("autoreset_mode", ["SameStep", "NextStep"])
def test_durations_sum_to_episode_length(tmp_path, channels, autoreset_mode):
    path = write_map(tmp_path, 8 * 51, HIGH_MINERALS, extra=channels)
    envs = gymnasium.make_vec(OPTIONS, 2, map=path, autoreset_mode=autoreset_mode)
    _, info = envs.reset(seed=0)
    envs.single_action_space.seed(0)
    total_durations, episode_counts = np.zeros(2, int), np.zeros(2, int)
    while episode_counts.min() < 2:
        actions = [envs.single_action_space.sample(mask=mask) for mask in info["action_mask"]]
        _, _, terminated, _, info = envs.step(actions)
        total_durations += info["duration"]
        assert (total_durations[terminated] == 51).all()
        total_durations[terminated] = 0
        episode_counts += terminated


def test_option_action_applies_to_first_free_channel(tmp_path):
    channels = '\n[channels]\nproduction = ["BuildSCV", "ExpandArmy"]\n'
    env = gymnasium.make(OPTIONS, map=write_map(tmp_path, 800, HIGH_MINERALS, extra=channels))
    build_scv, build_supply = 2, 3
    mask = env.reset(seed=0)[1]["action_mask"]
    assert mask[build_supply] and not mask[build_scv]
    *_, info = env.step(build_supply)
    assert info["duration"] == 0  # The second channel decides in the same game loop.
    assert np.flatnonzero(info["action_mask"]).tolist() == [0, build_scv]
    *_, info = env.step(build_scv)
    assert info["duration"] > 0


def test_render_uses_replay_unit_styles(tmp_path):
    positions = {"Marine": (24, 34), "Zergling": (42, 22), "Baneling": (42, 34)}
    header = maps.get_bundled_maps()["DefeatZerglingsAndBanelings"].read_text().split("[[units]]")[0]
    path = tmp_path / "Corners.toml"
    tables = [format_units_table(name, positions[name], owner=1 + (name != "Marine")) for name in positions]
    path.write_text(header + "".join(tables))
    env = gymnasium.make("hbot/DefeatRoaches-v0", map=path, render_mode="rgb_array")
    env.reset(seed=0)
    image, (left, top) = env.render(), (22, 36)
    assert image.shape == (16 * 8, 22 * 8, 3)
    pixels = [tuple(image[(top - y) * 8, (x - left) * 8]) for x, y in (*positions.values(), (24, 22))]
    expected = [UNIT_COLORS["army"], UNIT_COLORS["enemy"], UNIT_COLORS["enemy baneling"], TERRAIN_COLORS["."]]
    assert pixels == list(map(ImageColor.getrgb, expected))
