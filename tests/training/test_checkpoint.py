from contextlib import suppress
from pathlib import Path

import pytest
import torch

from hbot import migrations
from hbot.errors import HbotError
from hbot.training import checkpoint


class FileCreator:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_state_round_trips_through_a_single_file(tmp_path):
    for steps in (1, 2):
        checkpoint.save(tmp_path, "Task", {"steps": steps, "nested": {"weights": torch.ones(2)}})
    state = checkpoint.load(tmp_path, "Task")
    assert (state["steps"], state["nested"]["weights"].tolist()) == (2, [1, 1])
    assert [path.name for path in tmp_path.iterdir()] == [checkpoint.FILE_NAME]


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (Path.unlink, "has no checkpoint.pt"),
        (lambda path: path.write_bytes(path.read_bytes()[:100]), "is damaged"),
        (lambda path: torch.save([1], path), "is damaged"),
        (lambda path: torch.save({"version": migrations.VERSION + 1}, path), "newer hbot"),
        (lambda path: checkpoint.save(path.parent, "Other", {}), "run of Other, not of Task"),
    ],
)
def test_invalid_checkpoint_raises_hbot_error(tmp_path, corrupt, message):
    checkpoint.save(tmp_path, "Task", {})
    corrupt(tmp_path / checkpoint.FILE_NAME)
    with pytest.raises(HbotError, match=message):
        checkpoint.load(tmp_path, "Task")


def test_loading_runs_no_code(tmp_path):
    checkpoint.save(tmp_path, "Task", {"payload": FileCreator(tmp_path / "ran")})
    with pytest.raises(HbotError, match="is damaged"):
        checkpoint.load(tmp_path, "Task")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("interval", "error", "expected"),
    [(0, None, 2), (1e9, None, 1), (1e9, KeyboardInterrupt, 1), (1e9, HbotError, 0)],
)
def test_saves_when_due_at_the_end_and_on_ctrl_c(interval, error, expected, monkeypatch):
    monkeypatch.setattr(checkpoint, "SAVE_INTERVAL_SECONDS", interval)
    writes = []
    with (
        suppress(KeyboardInterrupt, HbotError),
        checkpoint.save_periodically(lambda: writes.append(1)) as save_if_due,
    ):
        save_if_due()
        if error:
            raise error
    assert len(writes) == expected
