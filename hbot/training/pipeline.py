"""The stages of an actor-critic run, and the networks that they start from."""

import dataclasses
import logging
import statistics
from collections.abc import Sequence
from functools import partial

import numpy as np
from torch import nn

from hbot.agents import model_loading, termination
from hbot.agents.controllers import BatchedController, LearnedController, SingleOptionController
from hbot.agents.micro_options import LearnedMicroOption
from hbot.agents.model_loading import CONTROLLER, Metadata, UserClasses
from hbot.agents.options import BatchedOption, LearnedOption
from hbot.agents.termination import Termination
from hbot.bot.agent_factory import match_option_names
from hbot.bot.mini_game_hierarchy import MiniGameHierarchy
from hbot.bot.option import create_option
from hbot.bot.standalone_bot import HBot
from hbot.encoders.encoder import FeatureExtractor
from hbot.envs import bot_env, rewards
from hbot.envs.option_vector_env import VALIDATION_SEEDS, play_episodes
from hbot.envs.training_envs import ControllerEnv, MicroEnv, OptionEnv
from hbot.errors import HbotError, match_choice
from hbot.game.maps import FLAT, Map, OptionSpec
from hbot.launcher import game_runner
from hbot.policies.controller_policy import ControllerPolicy
from hbot.policies.discrete_policy import Policy
from hbot.rl.a3c import EnvFactory
from hbot.rl.weights import Weights
from hbot.training.command_args import TrainRequest
from hbot.training.map_settings import VALIDATION_KEYS, MapSettings, get_option_keys
from hbot.training.stage_trainer import Stage
from hbot.training.warm_start import Names, copy_weights_by_name

TUNING = "tuning"
MAX_TUNING_EVAL_EPISODES = 4  # Each is played through python-sc2.
_CONTROLLER_KEYS = ("lstm", "termination", "random_options", *VALIDATION_KEYS)


class TrainingPipeline:
    """A network that `request.only` leaves out comes from the request's weights, or from the bundled ones."""

    def __init__(
        self,
        game_map: Map,
        request: TrainRequest,
        run_settings: MapSettings,
        user_classes: UserClasses,
        feature_names: Sequence[str] | None = None,
    ) -> None:
        """`user_classes` and `feature_names` are those of the controller, or of the map's only option.

        Only a resumed run has `feature_names`. A new one reads every feature of the encoder.
        """
        self._run_settings, self._settings = run_settings, run_settings.get()
        self._map, self._request, self._user_classes = game_map, request, user_classes
        self._termination = termination.create_termination(self._settings.termination)
        self._option_overrides = match_option_names(
            [spec.name for spec in game_map.options], request.option_overrides
        )
        self.feature_names = feature_names
        self.stages: list[Stage] = []
        self.inherited_networks: list[tuple[str, nn.Module, Metadata]] = []  # Those that no stage trains.

        titles = self._get_stage_titles()
        self._trained_titles = self._select_trained_titles(titles)
        self._initial_weights = self._open_initial_weights(titles)
        if request.weights and not request.resume and not any(map(self._has_warm_start, titles)):
            raise HbotError("--weights has no effect with from_scratch=true and no --only; remove one")

        if request.agent == FLAT:
            self._add_option(game_map, game_map.flat_option, is_top_level=True)
            return
        options = [
            model_loading.create_random_option(spec)
            if self._settings.random_options
            else self._add_option(option_map, spec, is_top_level=CONTROLLER not in titles)
            for option_map, spec in zip(game_map.option_maps, game_map.options, strict=True)
        ]
        if CONTROLLER in titles:
            self._add_controller(options)

    def _get_stage_titles(self) -> list[str]:
        names = [spec.name for spec in self._map.options]
        has_tuning = bool(self._option_overrides) or self._request.backend == "sc2"
        if self._request.agent == FLAT:
            return [FLAT]
        if len(names) == 1 and (has_tuning or self._settings.random_options):
            raise HbotError(
                f"{self._map.name} has one option, and so no controller to train; "
                "remove --option, --backend and random_options"
            )
        if len(names) == 1:
            return names
        return [*([] if self._settings.random_options else names), CONTROLLER, *[TUNING] * has_tuning]

    def _select_trained_titles(self, titles: list[str]) -> list[str]:
        request = self._request
        if request.backend == "sc2":
            return [match_choice(request.only or TUNING, [TUNING], "stage to run on the real game")]
        selected_titles = [match_choice(request.only, titles, "stage")] if request.only else titles
        if self._option_overrides and TUNING not in selected_titles and not request.resume:
            raise HbotError(
                f"--option applies only to the {TUNING} stage, not to --only {request.only}; remove one"
            )
        return selected_titles

    def _open_initial_weights(self, titles: list[str]) -> Weights | None:
        if not self._request.weights and self._trained_titles == titles:
            return None
        weights = model_loading.open_weights(self._map, self._request.weights, str(self._request.agent))
        if not any(title in weights for title in titles):
            raise HbotError(f"{weights.directory} has none of this map's networks; give another --weights")
        return weights

    def _has_warm_start(self, name: str) -> bool:
        if self._initial_weights is None:
            return False
        return name not in self._trained_titles or (
            name in self._initial_weights and not self._run_settings.get(name).from_scratch
        )

    def _get_stored_metadata(self, name: str) -> Metadata:
        """Return the manifest entry that the network starts from, or an empty one."""
        weights = self._initial_weights
        return weights.get_metadata(name) if weights and self._has_warm_start(name) else {}

    def _add_stage(self, stage: Stage, new_metadata: Metadata | None = None) -> None:
        if stage.title in self._trained_titles:
            self.stages.append(stage)
        elif self._initial_weights:
            metadata = self._initial_weights.get_metadata(stage.name) | (new_metadata or {}) | {"stage": None}
            self.inherited_networks.append((stage.name, stage.network, metadata))

    def _add_option(self, option_map: Map, spec: OptionSpec, is_top_level: bool) -> BatchedOption:
        settings, warm_start = self._run_settings.get(spec.name), self._has_warm_start(spec.name)
        user_classes = self._user_classes if is_top_level else UserClasses()
        if not spec.is_per_unit and any(user_classes.get_class_names().values()):
            raise HbotError(
                f"--policy and --encoder apply to a controller or to a map's only option for marines, "
                f"and {spec.name} on {self._map.name} is neither; remove them"
            )
        stored_metadata = self._get_stored_metadata(spec.name)
        convolutional = bool(stored_metadata.get("convolutional")) if warm_start else settings.convolutional
        metadata = model_loading.get_option_metadata(option_map, spec, convolutional, user_classes)
        if "features" in metadata:
            self.feature_names = metadata["features"] = list(self.feature_names or metadata["features"])
        option = self._create_option(option_map, spec, metadata, stored_metadata, user_classes)

        shaping_rewards = rewards.get_option_rewards(spec)
        env_factory: EnvFactory
        if isinstance(option, LearnedMicroOption):
            env_factory = partial(MicroEnv, option_map, option, shaping_rewards)
            hyperparameters = settings.micro
        else:
            shaping_rewards += [partial(rewards.compute_order_reward, option_map)] * settings.reward_on_order
            env_factory = partial(OptionEnv, option_map, option, shaping_rewards)
            hyperparameters = settings.flat if spec.name == FLAT else settings.options
        episode_count = settings.num_eval_episodes * (1 if spec.name == FLAT or settings.convolutional else 4)
        unused_settings = {}
        if metadata["convolutional"] != settings.convolutional:
            unused_settings["convolutional"] = (
                f"{spec.name} starts from weights of the other network type; set from_scratch=true"
            )
        stage = Stage(
            title=spec.name,
            name=spec.name,
            network=option.policy,
            env_factory=env_factory,
            settings=dataclasses.replace(
                hyperparameters,
                total_timesteps=round(hyperparameters.total_timesteps * spec.budget_multiplier),
            ),
            evaluate=partial(
                _evaluate_agent,
                [option_map],
                episode_count,
                SingleOptionController(spec.name),
                [option],
                None,
            ),
            num_evals=settings.num_evals if spec.is_per_unit else max(settings.num_evals // 2, 1),
            metadata=metadata,
            warm_start=warm_start,
            setting_keys=get_option_keys(spec),
            unused_settings=unused_settings,
        )
        self._add_stage(stage)
        return option

    def _create_option(
        self,
        option_map: Map,
        spec: OptionSpec,
        metadata: Metadata,
        stored_metadata: Metadata,
        user_classes: UserClasses,
    ) -> LearnedOption | LearnedMicroOption:
        """Start from the initial weights if there is `stored_metadata`."""
        if not (stored_metadata and self._initial_weights):
            return model_loading.create_learned_option(option_map, spec, metadata, user_classes)
        stored_option = model_loading.load_option(self._initial_weights, option_map, spec, user_classes)
        if metadata["policy"] and not stored_metadata.get("policy"):
            raise HbotError(
                f"the {spec.name} network in {self._initial_weights.directory} has the default policy, so "
                "it is no warm start for --policy; set from_scratch=true, or remove --weights and --only"
            )
        feature_names, stored_names = metadata.get("features", []), stored_metadata.get("features", [])
        if feature_names == stored_names:
            return stored_option

        def create_option(names: Names) -> LearnedOption | LearnedMicroOption:
            new_metadata = metadata | {"features": list(names)}
            return model_loading.create_learned_option(option_map, spec, new_metadata, user_classes)

        option = create_option(feature_names)
        copy_weights_by_name(
            option.policy,
            stored_option.policy,
            lambda names, _: create_option(names).policy,
            (feature_names, ()),
            (stored_names, ()),
            allow_leading_inputs=True,
        )
        return option

    def _add_controller(self, options: Sequence[BatchedOption]) -> None:
        settings, game_map, user_classes = self._settings, self._map, self._user_classes
        learns_termination = settings.termination.casefold() == termination.LEARNED
        if user_classes.policy and (settings.lstm or learns_termination):
            raise HbotError(
                "lstm and termination=learned are parts of the default policy; remove them or --policy"
            )
        stored_metadata = self._get_stored_metadata(CONTROLLER)
        is_trained = not {CONTROLLER, TUNING}.isdisjoint(self._trained_titles)
        if stored_metadata:
            user_classes.select_required(
                stored_metadata, "the controller"
            )  # Raises if one of its classes is missing.
            if not is_trained:
                user_classes.check_used()
                self.feature_names = model_loading.get_controller_features(stored_metadata)
        self.feature_names = FeatureExtractor(game_map, user_classes.encoder, self.feature_names).names
        option_names = list(
            dict.fromkeys([*(spec.name for spec in game_map.options), *self._option_overrides])
        )
        metadata = model_loading.get_controller_metadata(
            self.feature_names, option_names, settings.lstm, settings.termination, user_classes
        )
        policy = model_loading.create_controller_policy(metadata, user_classes.policy)
        codec = model_loading.create_controller_codec(game_map, metadata, user_classes.encoder)
        warm_start = bool(stored_metadata) and self._copy_controller_weights(
            policy, metadata, stored_metadata
        )

        maps = [game_map, *game_map.variants] if settings.variants else [game_map]
        shaping_rewards: list[rewards.Reward] = [
            *[partial(rewards.compute_order_reward, game_map)] * settings.reward_on_order,
            *[partial(rewards.compute_deliberation_cost, settings.deliberation_cost)] * learns_termination,
        ]
        unused_settings = {} if learns_termination else {"deliberation_cost": "it needs termination=learned"}
        controller = LearnedController(policy, codec)
        stage = Stage(
            title=CONTROLLER,
            name=CONTROLLER,
            network=policy,
            env_factory=partial(
                ControllerEnv, maps, options, codec, termination=self._termination, rewards=shaping_rewards
            ),
            settings=settings.controller,
            evaluate=partial(
                _evaluate_agent, maps, settings.num_eval_episodes, controller, options, self._termination
            ),
            num_evals=settings.num_evals,
            metadata=metadata | {"random_options": settings.random_options},
            warm_start=warm_start,
            setting_keys=(
                CONTROLLER,
                "deliberation_cost",
                "reward_on_order",
                "variants",
                "from_scratch",
                *_CONTROLLER_KEYS,
            ),
            unused_settings=unused_settings,
        )
        self._add_stage(stage, {key: metadata[key] for key in ("features", "options", "policy", "encoder")})
        if TUNING in self._trained_titles:
            self._add_tuning(stage, controller)

    def _copy_controller_weights(self, policy: Policy, metadata: Metadata, stored_metadata: Metadata) -> bool:
        """Return False if the stored controller has another architecture, and so is no warm start."""
        assert self._initial_weights is not None
        policy_class, directory = self._user_classes.policy, self._initial_weights.directory
        if bool(stored_metadata.get("policy")) == bool(policy_class):
            stored_policy = model_loading.create_controller_policy(stored_metadata, policy_class)
            if stored_policy.state_dict().keys() == policy.state_dict().keys():
                self._initial_weights.load(CONTROLLER, stored_policy)
                if isinstance(policy, ControllerPolicy) and isinstance(stored_policy, ControllerPolicy):
                    policy.copy_weights_by_name(stored_policy)
                    return True

                def create_policy(features: Names, actions: Names) -> Policy:
                    names = {"features": list(features), "options": list(actions[1:])}
                    return model_loading.create_controller_policy(metadata | names, policy_class)

                names, stored_names = (
                    (entry["features"], ["Wait", *entry["options"]]) for entry in (metadata, stored_metadata)
                )
                copy_weights_by_name(policy, stored_policy, create_policy, names, stored_names)
                return True
        if CONTROLLER not in self._trained_titles:
            raise HbotError(
                f"the controller in {directory} has another architecture; add its --config, or train it too"
            )
        if self._request.weights and not self._request.resume:
            logging.getLogger(__name__).warning(
                "The controller in %s has another architecture, so this one starts from scratch.", directory
            )
        return False

    def _add_tuning(self, controller_stage: Stage, controller: LearnedController) -> None:
        request, settings = self._request, self._settings
        config = bot_env.BotEnvConfig(
            self._map.path,
            request.backend or "sim",
            request.output_directory,
            self._option_overrides,
            settings.termination,
        )
        # An invalid backend or option is reported now, and not after the other stages.
        config.find_backend()
        for name, source in self._option_overrides.items():
            create_option(name, source)

        def play_game(seed: int) -> int:
            hierarchy = config.load_hierarchy(MiniGameHierarchy)
            hierarchy.components = hierarchy.components._replace(controller=controller)
            return game_runner.play(
                HBot(hierarchy), config.find_backend(), seed=bot_env.VALIDATION_SEEDS + seed
            ).score

        is_real_game = request.backend == "sc2"
        episode_count = min(MAX_TUNING_EVAL_EPISODES, settings.num_eval_episodes)
        self.stages.append(
            controller_stage._replace(
                title=TUNING,
                env_factory=partial(bot_env.BotEnv, config, controller.codec),
                settings=dataclasses.replace(settings.fine_tuning, num_envs=1)
                if is_real_game
                else settings.fine_tuning,
                evaluate=lambda: statistics.fmean(map(play_game, range(episode_count))),
                num_evals=max(settings.num_evals // 2, 1),
                warm_start=True,
                setting_keys=("fine_tuning", *_CONTROLLER_KEYS),
                unused_settings={"fine_tuning.num_envs": "the real game runs one game per worker"}
                if is_real_game
                else {},
            )
        )


def _evaluate_agent(
    maps: list[Map],
    episodes_per_map: int,
    controller: BatchedController,
    options: Sequence[BatchedOption],
    termination_rule: Termination | None,
) -> float:
    seeds = VALIDATION_SEEDS + np.arange(episodes_per_map * len(maps))
    return float(play_episodes(maps, seeds, controller, options, termination_rule).mean())
