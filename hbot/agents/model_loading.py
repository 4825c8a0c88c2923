"""Creating an agent's networks, describing them for the manifest, and loading them from stored weights."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from hbot import plugins
from hbot.agents import termination
from hbot.agents.controllers import LearnedController
from hbot.agents.hdqn.agent import NAME as HDQN
from hbot.agents.micro_options import LearnedMicroOption, RandomMicroOption
from hbot.agents.options import BatchedOption, LearnedOption, RandomOption
from hbot.encoders.controller_codec import ControllerCodec
from hbot.encoders.economy_features import ECONOMY_FEATURE_NAMES
from hbot.encoders.encoder import Encoder, FeatureExtractor
from hbot.errors import HbotError
from hbot.game.maps import FLAT, Map, OptionSpec
from hbot.policies.controller_policy import ControllerPolicy
from hbot.policies.conv_policy import ConvPolicy
from hbot.policies.discrete_policy import ActionSpace, ObservationSpace, Policy, create_user_policy
from hbot.policies.micro_policy import MicroPolicy
from hbot.policies.option_policy import FlatPolicy, ScoringPolicy
from hbot.policies.per_unit_adapter import PerUnitAdapter
from hbot.policies.q_networks import HDQNNetworks
from hbot.rl.weights import Weights, get_bundled_weights_directory

CONTROLLER = "controller"
Metadata = dict[str, Any]  # A network's manifest entry: tensors of the right shape may serve another purpose.
PolicySource = type[Policy] | str | Path
EncoderSource = plugins.InstanceSource[Encoder]


class UserClasses:
    """The user's policy class and encoder. A manifest only names them, and never causes an import."""

    def __init__(self, policy: PolicySource | None = None, encoder: EncoderSource | None = None) -> None:
        policy, encoder = plugins.resolve_source(policy), plugins.resolve_source(encoder)
        self.policy = None if policy is None else plugins.resolve_class(policy, Policy, "policy")
        self.encoder = None if encoder is None else plugins.resolve_instance(encoder, Encoder, "encoder")
        self._unused_roles = {role for role, name in self.get_class_names().items() if name}

    def get_class_names(self) -> Metadata:
        return {
            "policy": self.policy and self.policy.__name__,
            "encoder": self.encoder and type(self.encoder).__name__,
        }

    def select_required(self, metadata: Metadata, description: str) -> "UserClasses":
        """Return those that `metadata` names, and mark them as used."""
        for role, name in self.get_class_names().items():
            if metadata.get(role) and not name:
                raise HbotError(
                    f"{description} was trained with the {role} {str(metadata[role])!r:.60}; "
                    f"supply it with --{role} FILE[:CLASS], or {role}= in Python"
                )
        self._unused_roles -= {role for role in self.get_class_names() if metadata.get(role)}
        return UserClasses(
            self.policy if metadata.get("policy") else None, self.encoder if metadata.get("encoder") else None
        )

    def check_used(self) -> None:
        for role in sorted(self._unused_roles):
            raise HbotError(
                f"--{role} has no effect: no network of this agent was trained with one; remove it"
            )


def open_weights(game_map: Map, directory: Path | str | None, agent: str = "options") -> Weights:
    if directory is not None:
        return Weights(Path(directory).expanduser())
    if not (bundled_directory := get_bundled_weights_directory(game_map.weights, agent)).is_dir():
        raise HbotError(f"no weights are bundled for --agent {agent}; run `hbot train`, then give --weights")
    return Weights(bundled_directory)


def get_option_metadata(
    game_map: Map, spec: OptionSpec, convolutional: bool, user_classes: UserClasses
) -> Metadata:
    metadata = {
        "orders": _describe_orders(spec),
        "convolutional": convolutional,
    } | user_classes.get_class_names()
    if user_classes.encoder:
        metadata["features"] = list(FeatureExtractor(game_map, user_classes.encoder).names)
    return metadata


def create_learned_option(
    game_map: Map, spec: OptionSpec, metadata: Metadata, user_classes: UserClasses
) -> LearnedOption | LearnedMicroOption:
    if not spec.is_per_unit:
        policy_class = (
            ConvPolicy
            if metadata.get("convolutional")
            else FlatPolicy
            if spec.name == FLAT
            else ScoringPolicy
        )
        return LearnedOption(spec, policy_class(spec))
    encoder = user_classes.encoder
    extractor = FeatureExtractor(game_map, encoder, _get_names(metadata, "features")) if encoder else None
    feature_names = extractor.names if extractor else ()
    if user_classes.policy:
        return LearnedMicroOption(spec, PerUnitAdapter(user_classes.policy, spec, feature_names), extractor)
    return LearnedMicroOption(spec, MicroPolicy(spec, len(feature_names)), extractor)


def create_random_option(spec: OptionSpec) -> BatchedOption:
    return RandomMicroOption(spec) if spec.is_per_unit else RandomOption(spec)


def load_option(
    weights: Weights, game_map: Map, spec: OptionSpec, user_classes: UserClasses | None = None
) -> LearnedOption | LearnedMicroOption:
    metadata, description = weights.get_metadata(spec.name), f"the {spec.name} network in {weights.directory}"
    if metadata.get("orders") != _describe_orders(spec):
        raise HbotError(f"{description} was trained for other orders than this map's; train it on this map")
    option = create_learned_option(
        game_map, spec, metadata, (user_classes or UserClasses()).select_required(metadata, description)
    )
    weights.load(spec.name, option.policy)
    return option


def get_controller_metadata(
    feature_names: Sequence[str],
    option_names: Sequence[str],
    lstm: bool,
    termination_name: str,
    user_classes: UserClasses,
) -> Metadata:
    """A user's termination is recorded by its file's name alone."""
    names = {"features": list(feature_names), "options": list(option_names)}
    return names | {"lstm": lstm, "termination": Path(termination_name).name} | user_classes.get_class_names()


def get_controller_features(metadata: Metadata) -> tuple[str, ...]:
    """Weights of format version 1 list no features, and read the economy group."""
    return _get_names(metadata, "features") if "features" in metadata else ECONOMY_FEATURE_NAMES


def create_controller_policy(metadata: Metadata, policy_class: type[Policy] | None) -> Policy:
    spaces = (
        ObservationSpace(get_controller_features(metadata)),
        ActionSpace(("Wait", *_get_names(metadata, "options"))),
    )
    if policy_class:
        return create_user_policy(policy_class, *spaces)
    learns_termination = str(metadata.get("termination")).casefold() == termination.LEARNED
    return ControllerPolicy(*spaces, bool(metadata.get("lstm")), learns_termination)


def create_controller_codec(game_map: Map, metadata: Metadata, encoder: Encoder | None) -> ControllerCodec:
    return ControllerCodec(
        FeatureExtractor(game_map, encoder, get_controller_features(metadata)),
        _get_names(metadata, "options"),
    )


def load_controller(
    weights: Weights,
    game_map: Map,
    option_names: Collection[str] | None = None,
    user_classes: UserClasses | None = None,
) -> LearnedController:
    """`option_names` are the agent's options: by default, the map's."""
    metadata, description = weights.get_metadata(CONTROLLER), f"the controller in {weights.directory}"
    for name in _get_names(metadata, "options"):
        if name not in (option_names or [spec.name for spec in game_map.options]):
            raise HbotError(
                f"{description} was trained for other options than this map's, such as {name!r:.60}; "
                "supply that with --option NAME=FILE, or train it on this map"
            )
    user_classes = (user_classes or UserClasses()).select_required(metadata, description)
    codec = create_controller_codec(game_map, metadata, user_classes.encoder)
    policy = weights.load(CONTROLLER, create_controller_policy(metadata, user_classes.policy))
    match metadata:
        case {"settings": {"reward_scale": float(reward_scale)}} if reward_scale > 0:
            return LearnedController(policy, codec, reward_scale)
    return LearnedController(policy, codec, 1)


def load_termination(weights: Weights) -> termination.Termination:
    """Return the termination that the controller was trained with."""
    name = str(weights.get_metadata(CONTROLLER).get("termination", "order"))
    if (rule := termination.find_builtin_termination(name)) is None:
        raise HbotError(f"{weights.directory} was trained with {name}; supply it with --set termination=FILE")
    return rule


def load_hdqn(weights: Weights, game_map: Map) -> tuple[HDQNNetworks, bool]:
    """Return the networks, and whether their meta-controller was trained."""
    metrics = weights.get_metadata(HDQN).get("figures")
    if not isinstance(metrics, dict) or metrics.get("options") != [spec.name for spec in game_map.options]:
        raise HbotError(
            f"the {HDQN} network in {weights.directory} was trained for other options than this map's; "
            "train it on this map"
        )
    return weights.load(HDQN, HDQNNetworks(len(game_map.options))), bool(metrics.get("learned_meta"))


def _describe_orders(spec: OptionSpec) -> list[list[int]]:
    return [[order.ability, order.actor_type, order.target_type] for order in spec.orders]


def _get_names(metadata: Metadata, key: str) -> tuple[str, ...]:
    names = metadata.get(key)
    if not (isinstance(names, list) and names and all(isinstance(name, str) for name in names)):
        raise HbotError(f"the manifest is damaged: {key} must be a list of names, not {names!r:.60}")
    return tuple(names)
