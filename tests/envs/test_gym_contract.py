"""Gymnasium's API contract, with `SyncVectorEnv` as the reference for the native batch."""

import functools

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as vector_wrappers
from hypothesis import given, settings
from hypothesis import strategies as st

import hbot.envs
from hbot.agents import model_loading
from hbot.game import maps
from tests.helpers import HIGH_MINERALS, format_units_table, write_map

NUM_ENVS = 3
BEACON, COMMANDS, OPTIONS = "hbot/MoveToBeacon-v0", "hbot/BuildMarines-v0", "hbot/BuildMarines-Options-v0"
MARINES = "hbot/DefeatRoaches-v0"


@pytest.fixture(scope="module")
def short_maps(tmp_path_factory):
    directory = tmp_path_factory.mktemp("maps")
    economy = write_map(directory, 40, HIGH_MINERALS, name="Economy")
    # One marine near the roaches dies at a time that depends on the seed, so episodes differ in length.
    header = maps.get_bundled_maps()["DefeatRoaches"].read_text().split("[[units]]")[0]
    combat = directory / "Combat.toml"
    combat.write_text(
        header.replace("loops = 1920", "loops = 40")
        + format_units_table("Marine", (30, 28))
        + '[[units]]\ntype = "Roach"\nowner = 2\ncount = [2, 6]\narea = [31, 25, 36, 31]\n'
    )
    return {COMMANDS: economy, OPTIONS: economy, MARINES: combat}


@functools.cache
def make_env_pair(env_id, map_path, mode, max_episode_steps):
    arguments = {"map": map_path, "max_episode_steps": max_episode_steps}
    return (
        gymnasium.make_vec(env_id, NUM_ENVS, autoreset_mode=mode, **arguments),
        gymnasium.make_vec(env_id, NUM_ENVS, "sync", {"autoreset_mode": mode}, **arguments),
    )


def assert_info_contains(actual, expected):
    for key in (key for key in expected if not key.startswith("_")):
        assert np.array_equal(actual[f"_{key}"], expected[f"_{key}"]), key
        if key == "final_info":
            assert actual[key].keys() == expected[key].keys()
            assert_info_contains(actual[key], expected[key])
            continue
        for index in np.flatnonzero(expected[f"_{key}"]):
            value = expected[key][index]
            value = np.concatenate(value) if isinstance(value, tuple) else value
            assert data_equivalence(actual[key][index], value, exact=True), key


def assert_same_results(actual, expected):
    assert data_equivalence(actual[:-1], expected[:-1], exact=True)
    info, final_info = dict(expected[-1]), expected[-1].get("final_info", {})
    if "duration" in final_info:  # On a same-step reset, `SyncVectorEnv` has these only in `final_info`.
        keys = [prefix + key for key in ("duration", "discounted_reward", "discount") for prefix in ("", "_")]
        info |= {key: final_info[key] + info.get(key, False) for key in keys}
    assert_info_contains(actual[-1], info)


SEEDS = st.integers(0, 2**40)
RESET_SEEDS = st.none() | SEEDS | st.lists(st.none() | SEEDS, min_size=NUM_ENVS, max_size=NUM_ENVS)
RESET_MASKS = st.lists(st.booleans(), min_size=NUM_ENVS, max_size=NUM_ENVS).filter(any).map(np.array)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("env_id", [COMMANDS, OPTIONS, MARINES])
@settings(max_examples=6, deadline=None, derandomize=True)
@given(
    seed=SEEDS,
    resets=st.dictionaries(st.integers(0, 8), st.tuples(RESET_SEEDS, RESET_MASKS), min_size=1, max_size=3),
    max_episode_steps=st.sampled_from([None, 3]),
)
def test_native_batch_matches_sync_vector_env(short_maps, env_id, mode, seed, resets, max_episode_steps):
    native, reference = make_env_pair(env_id, short_maps[env_id], mode, max_episode_steps)

    def reset_both(seed, mask):
        assert_same_results(
            *(envs.reset(seed=seed, options={"reset_mask": mask}) for envs in (native, reference))
        )

    reset_both(seed, np.ones(NUM_ENVS, bool))
    native.action_space.seed(seed)
    episode_counts = np.zeros(NUM_ENVS, int)
    for step in range(16):
        if step in resets:
            reset_both(*resets[step])
        actions = native.action_space.sample()
        result = native.step(actions)
        assert_same_results(result, reference.step(actions))
        assert np.array_equal(native.action_masks(), reference.call("action_masks"))
        episode_counts += (done := result[2] | result[3])
        if mode == AutoresetMode.DISABLED and done.any():
            reset_both(None, done)
    assert episode_counts.all()


def test_stochastic_options_do_not_depend_on_the_batch(short_maps, monkeypatch):
    load_option = model_loading.load_option

    def load_stochastic_option(*args):
        option = load_option(*args)
        option.policy.is_stochastic = True
        return option

    monkeypatch.setattr(model_loading, "load_option", load_stochastic_option)
    pair = make_env_pair.__wrapped__(OPTIONS, short_maps[OPTIONS], AutoresetMode.NEXT_STEP, None)
    for envs in pair:
        envs.reset(seed=1)
    for step in range(12):
        assert_same_results(*(envs.step(np.full(NUM_ENVS, 1 + step % 3)) for envs in pair))


@pytest.mark.parametrize("env_id", [COMMANDS, OPTIONS, BEACON, "hbot/FindAndDefeatZerglings-Options-v0"])
def test_seeded_episode_is_independent_of_the_previous_one(env_id):
    new_env, reused_env = (gymnasium.make(env_id, render_mode="rgb_array") for _ in range(2))
    action = np.ones_like(reused_env.action_space.sample())
    reused_env.reset(seed=1)
    for _ in range(50):
        reused_env.step(action)
    assert data_equivalence(new_env.reset(seed=2), reused_env.reset(seed=2), exact=True)
    for step in range(90):
        assert data_equivalence(
            *(env.step(action * (step > 26)) for env in (new_env, reused_env)), exact=True
        )
    assert np.array_equal(new_env.render(), reused_env.render())


@pytest.mark.parametrize("env_id", [COMMANDS, OPTIONS, MARINES])
def test_masks_are_accepted_by_sample_on_every_step(short_maps, env_id):
    env = gymnasium.make(env_id, map=short_maps[env_id])
    infos, terminated = [env.reset(seed=0)[1]], False
    while not terminated:
        _, _, terminated, _, info = env.step(env.action_space.sample(mask=infos[-1]["action_mask"]))
        infos.append(info)
    assert env.action_space.sample(mask=info["action_mask"]) in env.action_space
    assert np.array_equal(np.hstack(info["action_mask"]), env.unwrapped.action_masks())
    assert env.unwrapped.action_masks().dtype == bool
    with pytest.raises(hbot.HbotError, match="call reset"):
        env.step(env.action_space.sample())


@pytest.mark.parametrize("env_id", ["hbot/BuildMarines-v0", OPTIONS])
def test_rows_of_batch_masks_sample_legal_actions(env_id):
    envs = gymnasium.make_vec(env_id, 2)
    mask = envs.reset(seed=0)[1]["action_mask"][1]
    assert not mask.all()
    assert all(mask[np.ravel(envs.single_action_space.sample(mask=mask))[0]] for _ in range(30))


def test_last_frame_shows_the_terminated_game(tmp_path):
    env = gymnasium.make(BEACON, map=write_map(tmp_path, 8, base="MoveToBeacon"), render_mode="rgb_array")
    env.reset(seed=0)
    first_frame = env.render()
    assert env.step([0])[2]
    assert np.array_equal(env.render(), first_frame)


def test_async_matches_native_across_an_episode_end(short_maps):
    reference = gymnasium.make_vec(
        MARINES, 1, "async", {"autoreset_mode": "SameStep"}, map=short_maps[MARINES]
    )
    native = gymnasium.make_vec(MARINES, 1, map=short_maps[MARINES])
    try:
        assert_same_results(native.reset(seed=[7]), reference.reset(seed=[7]))
        for _ in range(8):
            assert_same_results(native.step([[0]]), reference.step([[0]]))
    finally:
        reference.close()


def test_default_batch_resets_in_the_step_that_ends_an_episode(short_maps):
    envs = gymnasium.make_vec(COMMANDS, 2, map=short_maps[COMMANDS])
    assert envs.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP
    first_observations, _ = envs.reset(seed=0)
    results = [envs.step(np.zeros((2, 3), int)) for _ in range(10)]
    assert [terminated.all() for _, _, terminated, _, _ in results] == [False, False, False, False, True] * 2
    observations, *_, info = results[4]
    assert np.array_equal(observations["totals"], first_observations["totals"])
    assert not np.array_equal(info["final_obs"][0]["totals"], first_observations["totals"][0])


@pytest.mark.parametrize(
    "wrapper", [vector_wrappers.NormalizeObservation, vector_wrappers.FlattenObservation]
)
@pytest.mark.parametrize("arguments", [{"autoreset_mode": "NextStep"}, {"vectorization_mode": "sync"}])
def test_observation_wrappers_need_next_step_autoreset(short_maps, wrapper, arguments):
    with pytest.raises((AssertionError, ValueError)):
        wrapper(gymnasium.make_vec(OPTIONS, 2, map=short_maps[OPTIONS]))
    envs = wrapper(gymnasium.make_vec(OPTIONS, 2, map=short_maps[OPTIONS], **arguments))
    envs.reset(seed=0)
    results = [envs.step([0, 0]) for _ in range(5)]
    assert all(observations in envs.observation_space for observations, *_ in results)
    assert any(terminated.all() for _, _, terminated, _, _ in results)


@pytest.mark.parametrize("wrapper", [vector_wrappers.NormalizeObservation, lambda envs: envs])
def test_next_step_batch_reports_final_observations_scores_and_statistics(short_maps, wrapper):
    envs = gymnasium.make_vec(MARINES, 2, map=short_maps[MARINES], autoreset_mode="NextStep")
    envs = vector_wrappers.FlattenObservation(envs)
    envs = vector_wrappers.RecordEpisodeStatistics(wrapper(envs))
    envs.reset(seed=0)
    scores = []
    for _ in range(14):
        observations, _, terminated, _, info = envs.step([[0], [0]])
        assert observations in envs.observation_space
        for index in np.flatnonzero(terminated):
            assert info["final_obs"][index]["clock"] > 0
            assert info["score"][index] == info["episode"]["r"][index]
            scores.append(info["score"][index])
    assert len(scores) >= 4
    assert any(scores)


@pytest.mark.parametrize(
    ("env_id", "arguments", "message"),
    [
        (BEACON, {"weights": "runs/beacon"}, "weights applies only"),
        (BEACON, {"render_mode": "ansi"}, "unknown render_mode"),
        (BEACON, {"autoreset_mode": "Later"}, "unknown autoreset_mode"),
        (BEACON, {"autoreset_mode": "SameStep", "vectorization_mode": "sync"}, "vector_kwargs"),
        (BEACON, {"num_envs": 0}, "num_envs must be"),
        (BEACON, {"max_episode_steps": 0}, "max_episode_steps must be"),
        (BEACON, {"max_marines": 0}, "max_marines must be"),
        (OPTIONS, {"max_marines": 8}, "max_marines applies only"),
    ],
)
def test_invalid_constructor_arguments_are_rejected(env_id, arguments, message):
    with pytest.raises(hbot.HbotError, match=message):
        gymnasium.make_vec(env_id, **arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"options": {"difficulty": 1}}, "unknown reset options"),
        ({"options": {"reset_mask": np.array([0, 1])}}, "reset_mask must be"),
        ({"options": {"reset_mask": np.array([True])}}, "reset_mask must be"),
        ({"options": {"reset_mask": np.zeros(2, bool)}}, "reset_mask must be"),
        ({"seed": [1, 2, 3]}, "length num_envs=2"),
        ({"seed": 1.5}, "length num_envs=2"),
        ({"seed": [1, -1]}, "not -1"),
        ({"seed": 2**63 - 1}, f"not {2**63}"),
    ],
)
def test_invalid_reset_leaves_the_games_running(arguments, message):
    envs = gymnasium.make_vec(BEACON, 2)
    envs.reset(seed=0)
    time_fraction = envs.step([[0], [0]])[0]["clock"]
    with pytest.raises(hbot.HbotError, match=message):
        envs.reset(**arguments)
    assert (envs.step([[0], [0]])[0]["clock"] > time_fraction).all()


def test_calls_before_the_first_reset_and_single_env_options_are_rejected():
    envs = gymnasium.make_vec(BEACON, 2)
    with pytest.raises(hbot.HbotError, match="before step"):
        envs.step([[0], [0]])
    with pytest.raises(hbot.HbotError, match="before a partial reset"):
        envs.reset(options={"reset_mask": np.array([True, False])})
    with pytest.raises(hbot.HbotError, match="unknown reset options"):
        gymnasium.make(BEACON).reset(options={"reset_mask": np.array([True])})
