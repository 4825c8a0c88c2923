"""Files of earlier versions open, and a corrupt file gives a one-line error. Never regenerate a sample."""

import io
import json
import shutil
import zipfile
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import hbot
from hbot.config import apply_overrides
from hbot.rl import serialization, weights
from hbot.training import checkpoint
from hbot.training.training_settings import TrainingSettings

SAMPLES = Path(__file__).with_name("samples")
RUN = SAMPLES / "run-version-1"


def test_version_1_weights_play_a_version_1_map(cli):
    result = cli("play", SAMPLES / "BuildSCV.toml", "--weights", RUN, "--games", 3, "--json")
    assert min(json.loads(result.stdout)["scores"]) >= 3


def test_version_1_checkpoint_resumes(cli, tmp_path):
    shutil.copytree(RUN, tmp_path / "run")
    result = cli("train", SAMPLES / "BuildSCV.toml", "--out", "run", "--resume")
    assert result.returncode == 0, result.stderr
    assert checkpoint.load(tmp_path / "run", "BuildSCV")["finished"] == ["BuildSCV"]


def test_settings_with_crlf_and_byte_order_mark_are_equal(tmp_path):
    original = RUN / "settings.toml"
    (tmp_path / "windows.toml").write_text(original.read_text(), encoding="utf-8-sig", newline="\r\n")
    settings = [
        apply_overrides(TrainingSettings(), config=str(path))
        for path in (original, tmp_path / "windows.toml")
    ]
    assert settings[0] == settings[1] != TrainingSettings()


READERS = {
    "settings.toml": lambda run: apply_overrides(TrainingSettings(), config=str(run / "settings.toml")),
    "checkpoint.pt": lambda run: checkpoint.load(run, "BuildSCV"),
    "manifest.json": lambda run: hbot.Hierarchy.load("BuildSCV", weights=run),
}


@pytest.mark.parametrize("name", READERS)
@given(
    st.floats(0, 1),
    st.integers(0, 12) | st.just(10**6),
    st.binary(max_size=4) | st.sampled_from([b"[]", b"1e999", b"null", b'""']),
)
def test_corrupt_file_opens_or_raises_single_line_error(
    tmp_path_factory, name, position, deleted_length, inserted_bytes
):
    run = shutil.copytree(RUN, tmp_path_factory.mktemp("corrupt") / "run")
    content = (run / name).read_bytes()
    start = int(position * min(len(content), 4000))
    (run / name).write_bytes(content[:start] + inserted_bytes + content[start + deleted_length :])
    with pytest.raises((hbot.HbotError, StopIteration)) as error_info:
        READERS[name](run)
        raise StopIteration
    assert "\n" not in str(error_info.value)


class LargeAllocation:
    def __reduce__(self):
        return bytearray, (1 << 28,)


def test_small_file_cannot_allocate_much_memory():
    compressed = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(serialization.serialize(torch.zeros(1 << 20)))) as uncompressed,
        zipfile.ZipFile(compressed, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for name in uncompressed.namelist():
            archive.writestr(name, uncompressed.read(name))
    for content in compressed.getvalue(), serialization.serialize(LargeAllocation()):
        with pytest.raises(serialization.DeserializationError):
            serialization.deserialize(content)


def test_non_finite_weights_are_rejected(tmp_path):
    network = torch.nn.Linear(1, 1)
    network.bias.data[0] = torch.nan
    weights.save_weights(tmp_path, "net", network, {})
    with pytest.raises(hbot.HbotError, match="not finite"):
        weights.Weights(tmp_path).load("net", network)


def test_float_setting_with_integer_default_accepts_a_fraction():
    assert apply_overrides(TrainingSettings(), ["fine_tuning.ent_coef=0.5"]).fine_tuning.ent_coef == 0.5
