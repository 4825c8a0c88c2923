"""`hbot.Encoder`, and the extractor that turns its named features into a network's input."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from hbot import plugins
from hbot.encoders.controller_observation import ControllerObservation, EncoderInput
from hbot.encoders.feature_groups import FeatureGroup, select_feature_groups
from hbot.encoders.observation_batch import ObservationBatch
from hbot.errors import HbotError
from hbot.game.maps import Map
from hbot.game.observation import CROP_SIZE, UNIT
from hbot.game.player_stats import PLAYER_STATS


class Encoder:
    """Subclass it to add features to the default ones, or to replace them."""

    feature_groups: Sequence[FeatureGroup] = ()  # The defaults, which are set for each map.

    def encode(self, obs: EncoderInput) -> dict[str, ArrayLike]:
        """Return features by name, each [B] or [B, N]. The names must be the same at every call."""
        return {
            name: column
            for group in self.feature_groups
            for name, column in zip(group.names, group.encode(obs).T, strict=True)
        }


class FeatureExtractor:
    """Produces float32 [B, len(names)] from a map's default groups, or from a user's encoder over them."""

    def __init__(
        self, game_map: Map, encoder: Encoder | None = None, names: Sequence[str] | None = None
    ) -> None:
        """`names` selects and orders the features, as stored weights expect them."""
        self.encoder, self._groups = encoder, select_feature_groups(game_map, names)
        if encoder is None:
            available_names = [name for group in self._groups for name in group.names]
        else:  # It may read any of the map's defaults, whether or not it returns them.
            default_names = [name for group in select_feature_groups(game_map, None) for name in group.names]
            self._groups = select_feature_groups(game_map, {*default_names, *(names or ())})
            available_names = list(self._call_encoder(encoder, _create_empty_observation(game_map)))
        self.names = tuple(available_names if names is None else names)
        if missing_names := [name for name in self.names if name not in available_names]:
            source = type(encoder).__name__ if encoder else f"the default encoder of {game_map.name}"
            raise HbotError(
                f"the weights need the feature {missing_names[0]!r}, which {source} does not produce; "
                "use the map and the --encoder that they were trained with"
            )
        self._available_names = available_names
        self._columns = [available_names.index(name) for name in self.names]

    def extract_features(self, obs: EncoderInput) -> np.ndarray:
        if self.encoder is None:
            features = np.concatenate([group.encode(obs) for group in self._groups], 1, dtype=np.float32)
        else:
            columns, class_name = self._call_encoder(self.encoder, obs), type(self.encoder).__name__
            if difference := sorted(columns.keys() ^ self._available_names):
                raise HbotError(
                    f"{class_name}.encode returned {difference[0]!r} in some calls and not in others"
                )
            features = np.stack([columns[name] for name in self._available_names], 1)
            if not (is_finite := np.isfinite(features).all(0)).all():
                name = self._available_names[is_finite.argmin()]
                raise HbotError(f"{class_name}.encode returned NaN or infinity for {name!r}")
        return features.take(self._columns, 1)

    def _call_encoder(self, encoder: Encoder, obs: EncoderInput) -> dict[str, np.ndarray]:
        """Return one float32 column [B] per feature. A feature of [B, N] becomes `name[0]` to `name[N-1]`."""
        encoder.feature_groups, class_name = self._groups, type(encoder).__name__
        try:
            with np.errstate(all="ignore"):  # A value that is not finite is reported by name.
                features = encoder.encode(obs)
            items = features.items() if isinstance(features, Mapping) else ()
            arrays = {str(name): np.asarray(value, np.float32) for name, value in items}
        except (Exception, SystemExit) as error:
            raise plugins.wrap_user_error(error, type(encoder), "the encoder") from error
        if not arrays:
            raise HbotError(
                f"{class_name}.encode must return a non-empty dict of arrays, not {type(features).__name__}"
            )
        columns: dict[str, np.ndarray] = {}
        for name, array in arrays.items():
            if array.ndim not in (1, 2) or len(array) != len(obs.batch):
                raise HbotError(
                    f"{class_name}.encode returned shape {array.shape} for {name!r}; "
                    f"expected [B] or [B, N], with B={len(obs.batch)} games"
                )
            columns |= (
                {name: array} if array.ndim == 1 else {f"{name}[{i}]": c for i, c in enumerate(array.T)}
            )
        return columns


class _EmptyObservation:
    """Two games with no units, from which an encoder's feature names are read."""

    player_stats = np.zeros(2, PLAYER_STATS)

    def get_units(self, env_indices: np.ndarray, army: bool = True) -> np.ndarray:
        return np.zeros((len(env_indices), 1), UNIT)

    def get_terrain_grid(self, env_indices: np.ndarray) -> np.ndarray:
        return np.zeros((len(env_indices), CROP_SIZE, CROP_SIZE), np.uint8)


def _create_empty_observation(game_map: Map) -> ControllerObservation:
    option_names, zeros = tuple(spec.name for spec in game_map.options), np.zeros(2, np.int64)
    return ControllerObservation(
        batch=ObservationBatch(_EmptyObservation(), np.arange(2)),
        loops_left=zeros + game_map.max_game_loops,
        option_names=option_names,
        channel_names=(game_map.options[0].channel,),
        channels=zeros,
        action_mask=np.ones((2, 1 + len(option_names)), bool),
        previous_actions=zeros,
        running_actions=zeros[:, None],
    )
