import gzip
import hashlib
import json
from pathlib import Path

import pytest

from hbot.replay import analysis, data_export
from hbot.replay.format import load_replay, save_replay
from hbot.replay.frames import UnitTable

BUNDLED_DIRECTORY = Path(__file__).parents[2] / "replays"
# The start of the SHA-256 of the CSV that the last release with format version 1 exports.
CSV_DIGESTS = {
    Path(__file__).with_name("version-1.hbot"): "abf1660460c2a512",
    BUNDLED_DIRECTORY / "sample-BuildMarines.hbot": "5c504359b6bc379b",
    BUNDLED_DIRECTORY / "sample-DefeatRoaches.hbot": "d32183c3a6b81fec",
}
for_each_sample = pytest.mark.parametrize("path", CSV_DIGESTS, ids=lambda path: path.stem)


@for_each_sample
def test_version_1_loads_without_loss(path):
    document, replay = json.loads(gzip.decompress(path.read_bytes())), load_replay(path)
    [player] = replay.players
    restored = {
        key: getattr(replay, key) for key in ("map", "backend", "seed", "loops", "error", "abilities")
    }
    restored |= {key: getattr(player, key) for key in ("score", "decisions", "masks")}
    restored |= {
        "agent": player.name,
        "played_on": replay.backend_label,
        "arena": replay.playable_area,
        "ground": replay.terrain,
        "options": [
            {"name": option["name"], "hand_written": option["scripted"]} for option in player.options
        ],
        "kinds": {
            type_id: {key: value for key, value in data.items() if key != "is_structure"}
            for type_id, data in replay.unit_types.items()
        },
    }
    assert restored == {
        key: document[key] for key in document.keys() - {"format", "version", "hbot", "frames"}
    }

    table, expected_rows = UnitTable(), {}
    for old_frame, frame in zip(document["frames"], replay.frames, strict=True):
        expected_rows |= {row[0]: row for row in old_frame["units"]}
        for unit_id in old_frame["gone"]:
            del expected_rows[unit_id]
        table.apply_frame(frame)
        assert list(map(to_version_1_row, table.get_units().values())) == list(expected_rows.values())
        assert (frame["loop"], list(analysis.get_stats(frame, 1)[:6])) == (
            old_frame["loop"],
            old_frame["totals"],
        )


@for_each_sample
def test_version_1_exports_same_csv_and_saves_as_version_2(path, tmp_path):
    replay = load_replay(path)
    assert hashlib.sha256(data_export.export_csv(replay)).hexdigest().startswith(CSV_DIGESTS[path])
    assert load_replay(save_replay(replay, tmp_path)) == replay


def to_version_1_row(unit):
    alliance = {0: 3, 1: 1, 2: 4}[unit.owner]
    order = unit.order_count, unit.ability, unit.target_x, unit.target_y
    return [
        unit.id - 1,
        unit.unit_type,
        alliance,
        unit.x,
        unit.y,
        unit.build_progress,
        unit.resource_amount,
        *order,
        unit.health,
    ]
