import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hbot.envs.mdp import FAR_STATE, LEFT, RIGHT, TabularPolicy
from hbot.errors import HbotError
from hbot.experiments import mdp
from hbot.experiments.mdp.agents import DEFAULTS, Networks
from hbot.rl.weights import Weights
from hbot.training import checkpoint, metrics
from hbot.training.command_args import PlayRequest, TrainRequest
from hbot.training.trained_agent import TrainedAgent
from tests.fork_server import run_preloaded
from tests.helpers import ROOT

OPTIMAL_VALUE = 0.2 + 0.8 * 0.01  # A symmetric random walk from s2 reaches s6 before s1 with probability 1/5.
OPTIMAL_POLICY = TabularPolicy([FAR_STATE] * 5 + [0], np.array([[LEFT] * 5 + [RIGHT]] * 6))
policies = st.builds(
    TabularPolicy,
    arrays(int, 6, elements=st.integers(0, 5)),
    arrays(int, (6, 6), elements=st.sampled_from([1, 1, 0])),
)


def run_training(output_directory, *overrides, report=lambda progress: None, **flags):
    mdp.train(TrainRequest(output_directory, "hbot train", overrides=overrides, **flags), report)


def compute_exact_value(agent=None, directory=None):
    trained = TrainedAgent(mdp.NAME, DEFAULTS, agent, directory)
    return trained.load(Networks(trained.settings)).tabulate_policy().compute_expected_score()


@pytest.fixture
def run_directory(tmp_path):
    run_training(tmp_path, "total_timesteps=1280", "dqn.learning_rate=0.01", seed=3)
    return tmp_path


def test_policy_values_match_analytic_values():
    assert OPTIMAL_POLICY.compute_expected_score() == pytest.approx(OPTIMAL_VALUE)
    assert TabularPolicy([0] * 6, np.full((6, 6), LEFT)).compute_expected_score() == pytest.approx(0.01)


@settings(derandomize=True, deadline=None)
@given(policies)
def test_no_policy_exceeds_optimal_value(policy):
    assert 0.01 - 1e-9 <= policy.compute_expected_score() <= OPTIMAL_VALUE + 1e-9


def test_mean_score_matches_exact_value():
    rng = np.random.default_rng(0)
    assert np.mean([OPTIMAL_POLICY.play_episode(rng) for _ in range(3000)]) == pytest.approx(
        OPTIMAL_VALUE, abs=0.02
    )


def test_hdqn_learns_optimal_policy(tmp_path):
    run_training(tmp_path, "total_timesteps=60000", "epsilon_steps=20000")
    assert compute_exact_value(directory=tmp_path) == pytest.approx(OPTIMAL_VALUE)
    assert (tmp_path / "visits.png").read_bytes().startswith(b"\x89PNG")


def test_bundled_agents_have_expected_values_and_seeded_scores():
    assert (compute_exact_value("hdqn"), compute_exact_value("dqn")) == pytest.approx((OPTIMAL_VALUE, 0.01))
    results = list(mdp.play(PlayRequest(games=50, seed=7)))
    assert {result.score for result in results} == {0.01, 1}
    assert list(mdp.play(PlayRequest(games=49, seed=8))) == results[1:]


def test_resume_keeps_seed_and_settings(run_directory):
    updates = checkpoint.load(run_directory, mdp.NAME)["controller"]["updates"]
    run_training(run_directory, "total_timesteps=2560", resume=True)
    metadata = Weights(run_directory).get_metadata("hdqn")
    assert (metadata["steps"], metadata["seed"], metadata["settings"]["dqn"]["learning_rate"]) == (
        2560,
        3,
        0.01,
    )
    assert checkpoint.load(run_directory, mdp.NAME)["controller"]["updates"] == 2 * updates > 0


def test_resume_rejects_change_to_finished_epsilon_schedule(tmp_path):
    run_training(tmp_path, "total_timesteps=128", "epsilon_steps=100")
    with pytest.raises(HbotError, match="epsilon_steps cannot take effect"):
        run_training(tmp_path, "total_timesteps=256", "epsilon_steps=50", resume=True)


def test_keyboard_interrupt_saves_weights(tmp_path):
    def raise_interrupt(progress):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_training(tmp_path, agent="dqn", report=raise_interrupt)
    assert Weights(tmp_path).get_metadata("dqn")["steps"] >= 10_000
    assert next(mdp.play(PlayRequest(weights=tmp_path))).agent == "dqn"


def test_run_initializes_from_other_weights(run_directory, tmp_path_factory):
    run_training(
        output_directory := tmp_path_factory.mktemp("second"), "total_timesteps=0", weights=run_directory
    )
    assert (
        Weights(output_directory).get_metadata("hdqn")["sha256"]
        == Weights(run_directory).get_metadata("hdqn")["sha256"]
    )


def test_invalid_requests_raise_hbot_error(run_directory):
    for invalid_call, message in [
        (lambda: run_training(run_directory, agent="dqn", resume=True), "holds a run of hdqn"),
        (lambda: run_training(run_directory, agent="a3c"), "unknown agent 'a3c'; choose from hdqn, dqn"),
        (lambda: run_training(run_directory, "meta.batch_size=0"), "batch_size must be from 1"),
        (lambda: run_training(run_directory, fsm="mine.py"), "has no state machine"),
        (lambda: next(mdp.play(PlayRequest(agent="dqn", weights=run_directory))), "no weights for dqn"),
        (lambda: next(mdp.play(PlayRequest(overrides=("total_timesteps=1",)))), "has no settings"),
        (lambda: TrainedAgent("Other", DEFAULTS, None, run_directory), "holds no weights for Other"),
    ]:
        with pytest.raises(HbotError, match=message):
            invalid_call()


def test_resumed_run_is_reported_and_its_settings_load_as_config(cli, run_directory, tmp_path_factory):
    run_training(run_directory, "total_timesteps=2560", resume=True)
    assert [record.decisions for record in metrics.load(run_directory)] == [1280, 2560]
    assert "hdqn" in cli("report", run_directory).stdout
    run_training(
        second_directory := tmp_path_factory.mktemp("again"), config=str(run_directory / "settings.toml")
    )
    assert (
        Weights(second_directory).get_metadata("hdqn")["settings"]
        == Weights(run_directory).get_metadata("hdqn")["settings"]
    )


def test_progress_is_last_line_of_stderr(tmp_path):
    process = run_preloaded(ROOT / "cli.py", "train", mdp.NAME, "--set", "total_timesteps=64", cwd=tmp_path)
    assert "exact greedy value" in process.stderr.splitlines()[-1]
