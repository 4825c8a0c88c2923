"""The two names of an install's maps directory."""

import sys
from pathlib import Path

from hbot.errors import HbotError

PACKAGED_NAME = "Maps"  # As in Blizzard's packages.
LOOKUP_NAME = "maps" if sys.platform == "linux" else PACKAGED_NAME  # The base of a relative map path.


def link_maps_directory(root: Path) -> None:
    """Create the maps directory of the install at `root`, under both names."""
    lookup_directory = root / LOOKUP_NAME
    if lookup_directory.is_dir():
        return
    try:
        (root / PACKAGED_NAME).mkdir(exist_ok=True)
        if not lookup_directory.is_dir():
            lookup_directory.symlink_to(PACKAGED_NAME, target_is_directory=True)
    except OSError as error:
        raise HbotError(f"cannot link {lookup_directory} to {PACKAGED_NAME}: {error.strerror}") from None
