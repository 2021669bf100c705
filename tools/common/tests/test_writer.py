import pytest

from ..diagnostics import ToolError
from ..writer import write_file, write_files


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
