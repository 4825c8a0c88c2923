"""A tournament's directory: its settings and one record for each finished game, from which it resumes."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from hbot import file_io
from hbot.errors import HbotError
from hbot.evaluation.html_elements import PAGE_NAME
from hbot.evaluation.tournaments.records import GameRecord
from hbot.evaluation.tournaments.schedule import Pairing
from hbot.version import __version__

DIRECTORY_NAME = "tournament"
SETTINGS_NAME, RECORD_NAME, LOCK_NAME = "tournament.json", "result.json", ".lock"
VERSION = 1

type Records = dict[Pairing, GameRecord]


def encode_settings(schedule: Sequence[Pairing], flags: dict[str, object]) -> bytes:
    """Return all that determines the games. Only a tournament with the same bytes is resumed."""
    players = dict.fromkeys(player for pairing in schedule for player in pairing.players)
    maps = dict.fromkeys(pairing.backend.map for pairing in schedule)
    document = {
        "version": VERSION,
        "hbot": __version__,
        "players": [
            [player.argument, player.spec.path and file_io.compute_digest(player.spec.path)]
            for player in players
        ],
        "maps": [[game_map.name, file_io.compute_digest(game_map.path)] for game_map in maps if game_map],
    }
    return _encode_json(document | flags)


@contextmanager
def claim_directory(
    parent: Path, settings: bytes, schedule: Sequence[Pairing], may_resume: bool
) -> Iterator[tuple[Path, Records]]:
    """Lock a tournament that can resume, or else a new directory, and yield it with its records."""
    paths = file_io.ensure_writable_directory(parent).glob(f"{DIRECTORY_NAME}*/{SETTINGS_NAME}")
    for path in sorted(paths, key=lambda path: -path.stat().st_mtime) if may_resume else ():
        with ExitStack() as stack:
            try:
                if (path.parent / PAGE_NAME).exists() or file_io.read_bytes(path, len(settings)) != settings:
                    continue
                stack.enter_context(FileLock(path.with_name(LOCK_NAME), timeout=0))
            except (Timeout, HbotError, OSError):
                continue
            if not _has_changed_sources(records := _load_records(path.parent, schedule)):
                yield path.parent, records
                return
    directory = file_io.create_numbered_directory(parent / DIRECTORY_NAME)
    with FileLock(directory / LOCK_NAME):
        file_io.write_atomically(directory / SETTINGS_NAME, settings)
        yield directory, {}


def save_record(directory: Path, pairing: Pairing, record: GameRecord) -> None:
    file_io.write_atomically(
        directory / pairing.directory / RECORD_NAME, _encode_json(msgspec.to_builtins(record))
    )


def _encode_json(document: object) -> bytes:
    """Unlike msgspec, `json` can escape the surrogates of an undecodable file name."""
    return json.dumps(document, indent=1).encode()


def _load_records(directory: Path, schedule: Sequence[Pairing]) -> Records:
    """A game whose record is missing or corrupt is played again."""
    records = {}
    for pairing in schedule:
        with suppress(HbotError, ValueError, RecursionError):
            text = file_io.read_text(directory / pairing.directory / RECORD_NAME)
            records[pairing] = msgspec.convert(json.loads(text), GameRecord)
    return records


def _has_changed_sources(records: Records) -> bool:
    sources = {
        source
        for record in records.values()
        for player in record.players
        for source in player.source_digests.items()
    }
    return any(file_io.compute_digest(Path(path)) != digest for path, digest in sources)
