import pytest

import hbot
from hbot.bot.option_checker import OptionChecker
from hbot.bot.scripted_options import SCRIPTED_OPTION_FILES
from tests.helpers import assert_single_line_error


def test_list_names_every_option_and_its_file(cli):
    stdout = cli("options", "list").stdout
    assert all(name in stdout and file in stdout for name, file in SCRIPTED_OPTION_FILES.items())


@pytest.mark.parametrize("name", SCRIPTED_OPTION_FILES)
def test_new_option_satisfies_the_contract(name, cli):
    assert cli("options", "new", name.lower(), "--out", "custom.py").returncode == 0
    result = cli("options", "check", f"{name}=custom.py:My{name}", "--map", name, "--games", 1)
    assert result.returncode == 0, result.stderr
    assert "bundled, learned" in result.stdout
    assert_single_line_error(cli("options", "new", name, "--out", "custom.py"), "already exists")


@pytest.mark.parametrize(
    ("body", "expected_text"),
    [
        ("def step(self, bot): return True", "async def"),
        ("async def step(self, bot): pass", "returned None"),
        ("async def step(self, bot): return True", "never issued a command"),
        ("async def step(self, bot): return bot.nothing", "custom.py:3"),
        ("pass", "abstract"),
        ("async def step(self, bot) return", "SyntaxError"),
    ],
)
def test_check_reports_the_violation(body, expected_text, cli, tmp_path):
    (tmp_path / "custom.py").write_text(f"import hbot\nclass Custom(hbot.Option):\n    {body}\n")
    assert_single_line_error(
        cli("options", "check", "BuildSCV=custom.py", "--map", "BuildSCV", "--games", 1), expected_text
    )


def test_checker_keeps_the_channel_of_its_option():
    class Scout(hbot.Option):
        channel = "scouting"

        async def step(self, bot):
            return True

    hierarchy = hbot.Hierarchy.load("BuildSCV", options={"BuildSCV": OptionChecker(Scout())})
    assert hierarchy.components.options[0].spec.channel == "scouting"
