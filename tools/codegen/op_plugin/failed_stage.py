"""What a stage leaves when it fails.

op-plugin's script goes on after a failed stage. If the files of the last good run stayed, the
script and the build would succeed with stale C++. So they give way to files that stop any reader.
"""

from pathlib import Path

from ...common.writer import write_files
from ..files import is_among
from ..requests import Generate
from .placement import BANNER, sources_in


def spoil_outputs(stage: str, output: str, request: Generate) -> list[Path]:
    """`output` is the name of the stage's YAML file, or the stem of its sources."""
    folder, message = request.output.output_dir, f"{stage} failed; fix that and run it again"
    if output.endswith(".yaml"):
        # No YAML loader knows this tag. An unfiltered list, which has versions, is someone's own.
        text, path = f'# {BANNER}\n!failed "{message}"\n', folder / output
        paths = [path] if path.is_file() and not _lists_versions(path) else []
    else:
        text = f'// {BANNER}\n#error "{message}"\n'
        paths = [folder / name for name in sources_in(folder, output)]
    paths = [p for p in paths if not p.is_symlink() and not is_among(p, request.inputs.paths)]
    write_files(dict.fromkeys(paths, text))
    return paths


def _lists_versions(path: Path) -> bool:
    # Without the zeros, UTF-16 shows the word too.
    return b"all_version" in path.read_bytes().replace(b"\0", b"")
