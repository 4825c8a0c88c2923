"""Named features: the defaults of a map, a user's encoder, and loading weights by name."""

import numpy as np
import pytest
import torch

import hbot
from hbot.agents import model_loading
from hbot.agents.controllers import RandomController
from hbot.encoders.economy_features import ECONOMY_FEATURE_NAMES
from hbot.encoders.encoder import FeatureExtractor
from hbot.envs.option_vector_env import OptionVectorEnv
from hbot.game import maps
from hbot.policies.controller_policy import ControllerPolicy
from hbot.policies.discrete_policy import ActionSpace, ObservationSpace
from tests.helpers import write_map

BUILD_MARINES, ROACHES = maps.load_map("BuildMarines"), maps.load_map("DefeatRoaches")


def iter_observations(game_map, step_count):
    options = [model_loading.create_random_option(spec) for spec in game_map.options]
    env = OptionVectorEnv([game_map], range(4), options, np.random.default_rng(0))
    for _ in range(step_count):
        yield (obs := env.get_controller_observation())
        env.run_options(env.executor.query_controller(RandomController(), obs).actions)


def create_encoder(compute_features):
    return type("Custom", (hbot.Encoder,), {"encode": lambda self, obs: compute_features(obs)})()


def test_economy_map_has_only_the_economy_features():
    assert FeatureExtractor(BUILD_MARINES).names == ECONOMY_FEATURE_NAMES


def test_features_of_a_fight_describe_its_unit_types_and_vary():
    extractor = FeatureExtractor(ROACHES)
    assert {name.partition(".")[0] for name in extractor.names} == {"time_fraction_left", "Marine", "Roach"}
    features = np.concatenate([extractor.extract_features(obs) for obs in iter_observations(ROACHES, 80)])
    first_row = dict(zip(extractor.names, features[0], strict=True))
    assert np.expm1([first_row["Marine.count"], first_row["Roach.count"]]) == pytest.approx([9, 4])
    assert first_row["Marine.min_distance"] == first_row["Roach.min_distance"]
    assert {
        name for name, column in zip(extractor.names, features.T, strict=True) if np.ptp(column) == 0
    } <= {
        "Roach.is_present",
        "Roach.count",
    }


def test_channel_features_name_the_deciding_channel(tmp_path):
    game_map = maps.load_map(
        write_map(tmp_path, 80, ("[score]", 'channels = { army = ["ExpandArmy"] }\n[score]'))
    )
    extractor = FeatureExtractor(game_map, names=["channel.main", "channel.army"])
    features = [extractor.extract_features(obs)[0].tolist() for obs in iter_observations(game_map, 2)]
    assert features == [[1, 0], [0, 1]]


def test_user_features_are_selected_by_name():
    encoder = create_encoder(
        lambda obs: {"pair": np.outer(obs.loops_left, [1, 2]), "workers": obs.player_stats["workers"]}
    )
    assert FeatureExtractor(BUILD_MARINES, encoder).names == ("pair[0]", "pair[1]", "workers")
    extractor = FeatureExtractor(BUILD_MARINES, encoder, ["workers", "pair[1]"])
    assert (
        extractor.extract_features(next(iter_observations(BUILD_MARINES, 1))).tolist() == [[12, 28_800]] * 4
    )


@pytest.mark.parametrize(
    ("compute_features", "message"),
    [
        (lambda obs: obs.loops_left, "must return a non-empty dict"),
        (lambda obs: {"constant": 1}, r"shape \(\) for 'constant'"),
        (lambda obs: {"ratio": obs.loops_left / obs.player_stats["marines"]}, "infinity for 'ratio'"),
        (lambda obs: {"x": obs.get_units("SCV")["x"]}, "in some calls and not in others"),
        (lambda obs: {"x": obs.get_units("Ghost")["x"]}, "unknown unit type 'Ghost'"),
    ],
)
def test_invalid_encoder_gets_a_single_line_error(compute_features, message):
    with pytest.raises(hbot.HbotError, match=message):
        extractor = FeatureExtractor(BUILD_MARINES, create_encoder(compute_features))
        extractor.extract_features(next(iter_observations(BUILD_MARINES, 1)))


@pytest.mark.parametrize("lstm", [False, True])
def test_copy_by_name_preserves_outputs_under_new_and_reordered_names(lstm):
    source = ControllerPolicy(ObservationSpace(("a", "b")), ActionSpace(("Wait", "X", "Y")), lstm)
    target = ControllerPolicy(
        ObservationSpace(("new", "b", "a")), ActionSpace(("Wait", "Y", "New", "X")), lstm
    )
    target.copy_weights_by_name(source)
    features, state = torch.randn(5, 3), source.get_initial_state(5)
    source_obs = {"features": features[:, [2, 1]], "action_mask": torch.ones(5, 3, dtype=torch.bool)} | state
    target_obs = {"features": features, "action_mask": torch.ones(5, 4, dtype=torch.bool)} | state
    torch.testing.assert_close(
        target.compute_logits(target_obs)[:, [0, 3, 1]], source.compute_logits(source_obs)
    )
    torch.testing.assert_close(target.predict_values(target_obs), source.predict_values(source_obs))


def test_bundled_controller_plays_a_map_that_lists_its_options_in_another_order(tmp_path):
    worker_counts = []
    for changes in [], [('"AssignSCV", "BuildSCV"', '"BuildSCV", "AssignSCV"')]:
        path = write_map(tmp_path, 3200, *changes)
        hbot.play(bot := hbot.HBot(path), path)
        worker_counts.append(len(bot.workers))
    assert worker_counts[0] == worker_counts[1] > 12
