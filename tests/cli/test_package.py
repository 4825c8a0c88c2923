import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from hbot.errors import HbotWarning
from tests.helpers import ROOT, assert_single_line_error, get_environment, run_python, write_map

# A ladder machine has only burnysc2, torch, numpy and their dependencies.
BLOCK_IMPORTS_SCRIPT = """
import runpy, sys
blocked = "PIL click cloudpickle gymnasium llvmlite matplotlib msgspec numba platformdirs rich tomli_w"
sys.modules.update(dict.fromkeys(blocked.split()))
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""
PROJECT_FILES = {
    "bot/main.py": """
from pathlib import Path
import hbot
from .limits import LIMIT

class MyBot(hbot.HBot):
    def __init__(self):
        super().__init__(options={"BuildSCV": "scripted"})
        self.greeting = Path("".join(["greeting", ".json"])).read_text()

    async def on_end(self, result):
        import late_helper
        print(self.greeting, LIMIT, late_helper.VALUE, Path("notes.txt").read_text(), self.opponent_id)
        print(Path(hbot.__file__).parent.parent.name)
""",
    "bot/limits.py": "LIMIT = 7",
    "late_helper.py": "VALUE = 8",
    "greeting.json": "hello",
    "notes.txt": "notes",
    "extra/table.csv": "",
    "unrelated.py": "",
    "bot/.env": "",
}
IDLE_BOT = (
    "from sc2.bot_ai import BotAI\nclass Idle(BotAI):\n    async def on_step(self, iteration):\n        {}\n"
)


def write_files(texts_by_name):
    for name, text in texts_by_name.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


def list_user_files(path):
    with zipfile.ZipFile(path) as archive:
        return {name for name in archive.namelist() if not name.startswith("hbot/")} - {"ladderbots.json"}


def test_zip_plays_with_only_plugin_dependencies(cli, tmp_path):
    write_files(PROJECT_FILES)
    assert cli("package", "bot/main.py", "--race=terran", "--out=bot.zip", "--include=extra").returncode == 0
    assert list_user_files("bot.zip") == {"run.py", *PROJECT_FILES} - {"unrelated.py", "bot/.env"}
    assert Path("bot.zip").stat().st_size < 20_000_000
    shutil.unpack_archive("bot.zip", directory := tmp_path / "unpacked")
    command = [sys.executable, ROOT / "cli.py", "serve", write_map(tmp_path, 3000), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=get_environment()) as server:
        try:
            port = re.search(r"ws://127\.0\.0\.1:(\d+)/sc2api", server.stdout.readline())[1]
            flags = f"--GamePort {port} --LadderServer 127.0.0.1 --StartPort 20000 --OpponentId x".split()
            client = run_python("-c", BLOCK_IMPORTS_SCRIPT, "run.py", *flags, cwd=directory, PYTHONPATH="")
        finally:
            server.kill()
    assert re.search(r"Victory with score [1-9]", client.stdout), client.stderr
    assert "hello 7 8 notes x\nunpacked\n" in client.stdout


def test_bot_named_run_py_is_renamed_and_unavailable_dependencies_are_reported(cli, tmp_path):
    write_files({".token": "", "run.py": IDLE_BOT.format("import rich; open('.token')")})
    with pytest.warns(HbotWarning) as warnings:
        cli("package", "run.py", "--race=Zerg", "--out=bot.zip")
    assert re.search("hidden file .*token.*may lack rich", " ".join(str(entry.message) for entry in warnings))
    assert list_user_files("bot.zip") == {"run.py", "bot_run.py"}
    with zipfile.ZipFile("bot.zip") as archive:
        assert "'bot_run.py', BotAI), Race.Zerg" in archive.read("run.py").decode()


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        ("missing.py --race Zerg --out new.zip", "missing.py is not a file"),
        ("idle.py --race Elf --out new.zip", "unknown race"),
        ("idle.py --race Zerg --out new.zip --include missing", "--include missing does not exist"),
        ("idle.py --race Zerg --out old.zip", "old.zip already exists"),
        ("marines.py --race Zerg --out new.zip", "plays only Terran"),
    ],
)
def test_invalid_argument_prints_one_line_and_writes_nothing(cli, arguments, expected_text):
    marines = "import hbot\nclass Marines(hbot.HBot): pass"
    write_files({"idle.py": IDLE_BOT.format("pass"), "old.zip": "old", "marines.py": marines})
    assert_single_line_error(cli("package", *arguments.split()), expected_text)
    assert not Path("new.zip").exists() and Path("old.zip").read_text() == "old"
