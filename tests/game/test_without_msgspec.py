"""AI Arena does not install msgspec, so the plug-in must load maps and settings without it."""

import dataclasses
import pickle

import numpy as np

from hbot.game import maps
from tests.helpers import run_python, write_map

SCRIPT = """
import pickle, sys
sys.modules.update(dict.fromkeys(["msgspec", "numba", "tomli_w", "click", "gymnasium"]))
import hbot
from hbot.game import maps

def get_error(*arguments, **keywords):
    try:
        hbot.Hierarchy.load(*arguments, **keywords)
    except hbot.HbotError as error:
        return str(error)

hierarchy = hbot.Hierarchy.load("Custom.toml", settings={"Controller": "Scripted", "plan.workers": 20})
errors = [get_error("UnknownKey.toml"), get_error("WrongType.toml")]
errors.append(get_error(settings={"plan.workers": "x"}))
with open("result.pickle", "wb") as file:
    pickle.dump(([hierarchy.map, *map(maps.load_map, maps.get_bundled_maps())], errors), file)
"""


def test_plug_in_loads_same_maps_and_settings_without_msgspec(tmp_path):
    channels = ("[score]", 'Channels = { Army = ["expandarmy"] }\n[SCORE]')
    path = write_map(tmp_path, 100, channels, ("[[30.5, 27.5]]", "[30.5, 27.5]"), name="Custom")
    write_map(tmp_path, 100, ("minerals = 50", "mineral = 50"), name="UnknownKey")
    write_map(tmp_path, 100, ("size = [64, 64]", "size = 64"), name="WrongType")
    result = run_python("-c", SCRIPT, cwd=tmp_path)
    assert result.returncode == 0, result.stderr

    actual_maps, errors = pickle.loads((tmp_path / "result.pickle").read_bytes())
    for actual, name in zip(actual_maps, [path, *maps.get_bundled_maps()], strict=True):
        expected = maps.load_map(name)
        assert actual.options == expected.options
        np.testing.assert_equal(
            dataclasses.asdict(actual) | {"path": expected.path}, dataclasses.asdict(expected)
        )
    assert "UnknownKey.toml: mineral is not a key" in errors[0]
    assert "WrongType.toml has an invalid value" in errors[1]
    assert "plan.workers takes a number, not 'x'" in errors[2]
