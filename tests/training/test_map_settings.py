"""The controller's defaults depend on the type of the map's options."""

from hbot.game import maps
from hbot.training.command_args import TrainRequest
from hbot.training.map_settings import MapSettings
from hbot.training.training_settings import TrainingSettings
from tests.helpers import write_map

ECONOMY_OPTIONS = '["AssignSCV", "BuildSCV", "BuildSupply", "BuildBarracks", "ExpandArmy"]'


def get_controller_settings(directory, options, *overrides):
    path = write_map(directory, 400, (ECONOMY_OPTIONS, options), ('variants = ["VariedBases"]', ""))
    request = TrainRequest(command="", output_directory=directory / "run", overrides=overrides)
    return MapSettings(maps.load_map(path), request).get().controller


def test_controller_over_per_unit_options_has_smaller_defaults(tmp_path):
    micro_options, economy_defaults = '["DefeatRoaches", "MoveToBeacon"]', TrainingSettings().controller
    defaults = get_controller_settings(tmp_path, micro_options)
    assert defaults.total_timesteps < economy_defaults.total_timesteps / 10
    overridden = get_controller_settings(tmp_path, micro_options, "controller.total_timesteps=7")
    assert (overridden.total_timesteps, overridden.num_steps) == (7, defaults.num_steps)
    assert get_controller_settings(tmp_path, '["DefeatRoaches", "BuildSCV"]') == economy_defaults
