import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from ..diagnostics import ToolError
from ..seal import is_sealed, sealed
from ..text import read_text
from ..writer import write_back, write_file, write_files
from .plugin import run_python


def test_only_differences_are_touched(tmp_path):
    same, edited, stale = (tmp_path / "out" / name for name in "abc")
    write_files({same: "1", edited: "2", stale: "3"})
    edited.chmod(0o550)
    inode = same.stat().st_ino
    changes = write_files({same: "1", edited: "4"}, stale=[same, stale, tmp_path / "absent"])
    assert (changes.written, changes.removed, changes.unchanged) == ((edited,), (stale,), (same,))
    assert same.stat().st_ino == inode
    assert edited.read_text() == "4"
    assert edited.stat().st_mode & 0o700 == 0o600
    assert sorted(path.name for path in same.parent.iterdir()) == ["a", "b"]


def test_a_users_mode_survives(tmp_path):
    write_file(tmp_path / "f", "1")
    (tmp_path / "f").chmod(0o640)
    write_file(tmp_path / "f", "2")
    assert (tmp_path / "f").stat().st_mode & 0o777 == 0o640


def test_check_writes_nothing_and_names_the_files(tmp_path):
    with pytest.raises(ToolError, match="f: error: missing"):
        write_file(tmp_path / "new" / "f", "1", dry_run=True).raise_if_any()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("target", ["link", "linked/f", "folder", "folder/f/below"])
def test_one_bad_target_stops_every_write(tmp_path, target):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/f").write_text("mine")
    (tmp_path / "link").symlink_to("folder/f")
    (tmp_path / "linked").symlink_to("folder")
    with pytest.raises(ToolError):
        write_files({tmp_path / "good": "1", tmp_path / target: "2"}, root=tmp_path)
    assert not (tmp_path / "good").exists()
    assert (tmp_path / "folder/f").read_text() == "mine"


@pytest.mark.parametrize("name", ["data", "sub/../data", "soft", "hard"])
def test_an_input_is_kept_under_any_name_even_by_force(tmp_path, name):
    (data := tmp_path / "data").write_text("measured")
    (tmp_path / "sub").mkdir()
    (tmp_path / "soft").symlink_to("data")
    os.link(data, tmp_path / "hard")
    for files, stale in (({data: "new"}, []), ({}, [data])):
        with pytest.raises(ToolError, match="data: error: is an input"):
            write_files(files, stale=stale, inputs=[tmp_path / name], force=True)
    assert data.read_text() == "measured"


def test_only_unedited_output_is_replaced_or_removed(tmp_path):
    (path := tmp_path / "f").touch()
    write_file(path, sealed("a: 1\n", "# {}"), replaceable=is_sealed)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    write_file(path, sealed("a: 2\n", "# {}"), replaceable=is_sealed)
    ours = path.read_text()
    for edited in (ours.replace("a: 2", "a: 3"), ours + "b: 1\n", ours[:-1] + " mine\n", "a: 2\n"):
        path.write_text(edited)
        for files, stale in (({path: "new"}, []), ({}, [path])):
            with pytest.raises(ToolError, match=r"f: error: holds work .* --force"):
                write_files(files, stale=stale, replaceable=is_sealed)
        assert path.read_text() == edited
    assert not write_file(path, "a: 2\n", replaceable=is_sealed)
    assert write_file(path, "new", replaceable=is_sealed, force=True).written == (path,)


def test_an_edit_never_replaces_another_runs_change(tmp_path):
    (path := tmp_path / "f").write_bytes("a\r\n".encode("utf-16"))
    first, second = read_text(path), read_text(path)
    write_back(first, first.raw + "b\r\n")
    with pytest.raises(ToolError, match="changed while this command ran"):
        write_back(second, second.raw + "c\r\n")
    assert path.read_bytes() == "a\r\nb\r\n".encode("utf-16")


def test_runs_that_hold_the_lock_take_turns(tmp_path):
    (tmp_path / "f").write_text("")
    script = """
import sys, time, pathlib
from tools.common import locks, text, writer
with locks.locked(pathlib.Path()):
    source = text.read_text("f")
    time.sleep(0.3)
    writer.write_back(source, source.raw + sys.argv[1])
"""
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda word: run_python("-c", script, word, cwd=tmp_path), "abc"))
    assert [run.err for run in runs] == [""] * 3
    assert sorted((tmp_path / "f").read_text()) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("event", "number", "status", "contents"),
    [
        ("os.chmod", signal.SIGTERM, 143, "000"),
        ("os.rename", signal.SIGTERM, 143, "111"),
        ("os.rename", signal.SIGINT, 130, "111"),
        ("os.rename", signal.SIGKILL, -9, "100"),
    ],
)
def test_a_signal_leaves_whole_files(tmp_path, event, number, status, contents):
    paths = [tmp_path / name for name in "abc"]
    write_files(dict.fromkeys(paths, "0"))
    script = f"""
import itertools, pathlib, signal, sys
from tools.common import interrupts, writer
signal.signal(signal.SIGINT, signal.SIG_DFL)
calls = itertools.count(1)
sys.addaudithook(lambda e, _: e == {event!r} and next(calls) == 2 and signal.raise_signal({number}))
with interrupts.exit_on_interrupt():
    writer.write_files({{pathlib.Path(name): "1" for name in "abc"}})
"""
    assert run_python("-c", script, cwd=tmp_path).status == status
    assert "".join(path.read_text() for path in paths) == contents
    if number == signal.SIGKILL:
        assert len(os.listdir(tmp_path)) == 5
        write_files(dict.fromkeys(paths, "1"))
    assert sorted(os.listdir(tmp_path)) == ["a", "b", "c"]


def test_a_path_that_is_not_utf8_keeps_its_bytes(tmp_path):
    write_file(tmp_path / "list", "caf\udce9")
    assert (tmp_path / "list").read_bytes() == b"caf\xe9"
