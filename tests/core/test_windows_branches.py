"""The Windows branches that can run anywhere once the platform's name is changed."""

import os
import sys

import pytest

from _berserk_mcp.core.errors import UsageError
from _berserk_mcp.core.settings import Source, read_settings
from _berserk_mcp.core.stores import write_atomically


@pytest.mark.parametrize("name", ["bzrk.cmd", r"C:\tools\BZRK.BAT"])
def test_a_batch_file_is_never_given_a_query(monkeypatch, name):
    with monkeypatch.context() as patch, pytest.raises(UsageError, match="batch file"):
        patch.setattr(sys, "platform", "win32")
        read_settings({"BZRK_BIN": name}, Source())


def test_a_write_waits_for_a_reader_to_close_the_file(monkeypatch, tmp_path):
    refusals, replace = [PermissionError(), PermissionError()], os.replace

    def held_open(draft, path):
        if refusals:
            raise refusals.pop()
        replace(draft, path)

    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(os, "replace", held_open)
        write_atomically(str(tmp_path / "store.json"), b"[]")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("store.json", b"[]")]
