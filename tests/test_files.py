"""Atomic output files, and standard streams on which printing cannot raise."""

import errno
import subprocess
import sys

import pytest
from faulty_plays import MAIN

from arc_explorer import GameError
from arc_explorer.files import prepare_file, replace_atomically, write_file


def test_replace_atomically_keeps_the_old_file_on_a_full_disk(tmp_path):
    path = tmp_path / "page.html"
    path.write_text("old")
    with pytest.raises(OSError, match=r"page\.html"), replace_atomically(path) as temporary_path:
        temporary_path.write_text("partial")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [(item.name, item.read_text()) for item in tmp_path.iterdir()] == [("page.html", "old")]


def test_write_file_follows_a_link_and_keeps_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    write_file(link, "é")
    assert link.is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == ("é".encode(), 0o600)


@pytest.mark.parametrize("create_link", ["symlink_to", "hardlink_to"])
def test_prepare_file_refuses_a_link_to_an_input(tmp_path, create_link):
    input_path, link = tmp_path / "input", tmp_path / "link"
    input_path.touch()
    getattr(link, create_link)(input_path)
    with pytest.raises(GameError, match="is the input file"):
        prepare_file(link, [tmp_path / "missing", input_path])


@pytest.mark.parametrize("command", [["play"], ["bench", "--seeds=1"]])
def test_command_writes_its_results_although_stdout_is_closed(tmp_path, command):
    arguments = [sys.executable, MAIN, *command, "-arandom", "--max-actions=5", "--json=out.json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(arguments, cwd=tmp_path, **pipes) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0
    assert '"actions": 5' in (tmp_path / "out.json").read_text()


def test_command_escapes_what_stdout_cannot_encode(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    monkeypatch.setenv("RECORDINGS_DIR", "é")
    arguments = [sys.executable, MAIN, "-arandom", "--max-actions=5"]
    assert b"Recorded in \\xe9" in subprocess.check_output(arguments, cwd=tmp_path)
