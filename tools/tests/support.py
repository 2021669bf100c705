import shutil
from pathlib import Path

RELEASED = Path(__file__).absolute().with_name("released")


def copy_released(folder):
    """Plain files, since Bazel gives read-only links."""
    for source in filter(Path.is_file, RELEASED.rglob("*")):
        (copy := folder / source.relative_to(RELEASED)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
    return folder
