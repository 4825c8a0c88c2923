"""Every relative link in the docs resolves, and the reference tables match the code."""

import re
from configparser import ConfigParser

import pytest

from hbot import migrations
from hbot.cli import cli
from hbot.game.player_stats import PLAYER_STATS
from tests.helpers import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FLAG_PAGES = {"match": "matches", "package": "ai-arena", "tournament": "tournaments", "train": "training"}


def read_prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def list_anchors(page):
    """Return the headings' anchors, as GitHub derives them."""
    headings = re.findall(r"^#+ (.+)$", read_prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", read_prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in list_anchors(target), link


def test_readme_links_to_every_page():
    linked_names = set(re.findall(r"\(docs/([\w-]+\.md)", read_prose(ROOT / "README.md")))
    assert linked_names == {page.name for page in ROOT.glob("docs/*.md")}


def test_architecture_lists_every_layer_and_statistic():
    config, text = ConfigParser(), read_prose(ROOT / "docs" / "architecture.md")
    config.read(ROOT / "setup.cfg")
    layers = re.findall(r"\w+", config["importlinter:contract:layers"]["layers"])
    assert [name for name in (*layers, *PLAYER_STATS.names) if f"`{name}`" not in text] == []


@pytest.mark.parametrize("name", cli.commands)
def test_every_flag_of_a_command_is_documented(name):
    text = read_prose(ROOT / "docs" / f"{FLAG_PAGES.get(name, 'commands')}.md")
    if name not in FLAG_PAGES:
        text = text.partition(f"\n## hbot {name}\n")[2].partition("\n## ")[0]
    commands = getattr(cli.commands[name], "commands", {name: cli.commands[name]}).values()
    flags = {flag for command in commands for parameter in command.params for flag in parameter.opts}
    assert {flag for flag in flags if flag.startswith("--")} - set(re.findall(r"--[\w-]+", text)) == set()


def test_changelog_lists_every_renamed_setting_key():
    text = read_prose(ROOT / "CHANGELOG.md")
    assert migrations._SETTING_NAMES.items() <= set(re.findall(r"`(\w+)` \| `(\w+)`", text))
