"""Talweg among the applications of a Linux desktop."""

import configparser
import shlex
import sys

import pytest

from talweg_app.window import menu_entry


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems have an installer.")
def test_the_help_menu_adds_the_entry_and_takes_it_away(user, tmp_path, monkeypatch):
    monkeypatch.setattr(menu_entry, "_home", lambda: tmp_path)
    monkeypatch.setattr(menu_entry, "_tell_the_desktop", lambda: None)
    monkeypatch.setattr(sys, "executable", "/opt/my apps/python")
    user.pick(user.window.menus.help, "Show in the Applications Menu")
    (parser := configparser.RawConfigParser()).read(tmp_path / "applications/talweg.desktop")
    entry = parser["Desktop Entry"]
    assert shlex.split(entry["Exec"]) == ["/opt/my apps/python", "-m", "talweg_app", "%f"]
    assert entry["MimeType"][:-1] in (tmp_path / "mime/packages/talweg.xml").read_text()
    assert any(tmp_path.rglob(f"{entry['Icon']}.svg"))
    user.hover(user.at(user.window.toolbar))  # a menu ignores a pointer that has not moved
    user.pick(user.window.menus.help, "Show in the Applications Menu")
    assert not any(tmp_path.rglob("talweg.*"))
