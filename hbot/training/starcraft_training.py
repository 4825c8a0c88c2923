"""`hbot train` on a StarCraft map: each option on its own map, then the controller over them."""

from contextlib import nullcontext

from hbot.agents.hdqn.agent import NAME as HDQN
from hbot.agents.model_loading import UserClasses, get_controller_features
from hbot.config import reject_arguments
from hbot.errors import HbotError, match_choice
from hbot.game.maps import FLAT, Map
from hbot.rl import ray_backend, weights
from hbot.sim import precompile
from hbot.training import hdqn_training, override_checks, stage_trainer
from hbot.training.command_args import ProgressCallback, TrainRequest
from hbot.training.map_settings import MapSettings
from hbot.training.pipeline import TrainingPipeline
from hbot.training.run_manager import DEFAULT_WORKER_COUNT, Run

AGENTS = ("options", HDQN, FLAT)


def train(game_map: Map, request: TrainRequest, on_progress: ProgressCallback) -> None:
    if not game_map.options:
        raise HbotError(
            f"{game_map.path} has no options to train; add an `options` list or an [option] table"
        )
    match_choice(request.agent or AGENTS[0], AGENTS, "agent to train")
    run = Run(game_map.name, AGENTS, request, on_progress)
    _reject_inapplicable_flags(run.agent, request)
    if run.agent == HDQN:
        hdqn_training.train(game_map, run)
    else:
        _train_actor_critic(game_map, run)


def _train_actor_critic(game_map: Map, run: Run) -> None:
    request, record = run.request, run.state["record"]
    settings = run.settings = MapSettings(game_map, request)
    user_classes, feature_names = UserClasses(request.policy, request.encoder), None
    if run.is_resumed:
        if "random_options" in settings.get_changed_keys():
            raise HbotError("setting random_options cannot change on --resume; start a new run")
        user_classes.select_required(record, f"the run in {run.directory}")
        user_classes.check_used()
        if record.get("features") or ("features" not in record and len(game_map.options) > 1):
            feature_names = get_controller_features(record)
    pipeline = TrainingPipeline(game_map, request, settings, user_classes, feature_names)
    record |= user_classes.get_class_names() | {"features": list(pipeline.feature_names or ())}
    with run.wrap_restore_errors():
        statuses = stage_trainer.prepare_stages(run, pipeline.stages)
        exempt_keys = () if run.is_resumed or settings.get().variants else ("variants",)  # True of any stage.
        override_checks.check_overrides(settings, statuses, run.is_resumed, exempt_keys)
        stage_trainer.check_stored_state(run, pipeline.stages)
    for name, keys in settings.unused_keys_by_map.items():
        override_checks.warn_unused_settings(f"the map {name}", keys)
    precompile.warm_up_cache()  # Otherwise each worker would compile the simulator.
    with (
        ray_backend.connect_ray(request.ray)
        if request.ray
        else nullcontext(DEFAULT_WORKER_COUNT) as core_count
    ):
        for name, network, metadata in () if run.is_resumed else pipeline.inherited_networks:
            weights.save_weights(run.directory, name, network, metadata)
        stage_trainer.train_stages(run, pipeline.stages, request.workers or core_count)


def _reject_inapplicable_flags(agent: str, request: TrainRequest) -> None:
    is_inapplicable = {
        "--policy": request.policy is not None and agent == HDQN,
        "--encoder": request.encoder is not None and agent == HDQN,
        "--fsm": request.fsm and agent != HDQN,
        "--ray": request.ray and agent == HDQN,
        "--option": request.option_overrides and agent != "options",
        "--only": request.only and agent != "options",
        "--backend sc2": request.backend == "sc2" and agent != "options",
    }
    reject_arguments(is_inapplicable, f"the {agent} agent")
