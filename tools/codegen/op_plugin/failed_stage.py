"""What a stage leaves when it fails.

op-plugin's script goes on after a failed stage. If the files of the last good run stayed, the
script and the build would succeed with stale C++. So they give way to files that stop any reader.
"""

from pathlib import Path

from ...common.writer import write_files
from ..ownership import is_generated, marked
from ..requests import Stage
from .placement import BANNER, sources_in


def spoil_outputs(stage: str, output: str, request: Stage) -> list[Path]:
    """`output` is the name of the stage's YAML file, or the stem of its sources."""
    folder, message = request.output.output_dir, f"{stage} failed; fix that and run it again"
    if output.endswith(".yaml"):
        # No YAML loader knows this tag.
        text, names = f'# {BANNER}\n!failed "{message}"\n', [output]
    else:
        text, names = f'// {BANNER}\n#error "{message}"\n', sources_in(folder, output)
    paths = [folder / name for name in names]
    paths = [path for path in paths if path.is_file() and not path.is_symlink()]
    files = {path: marked(path, text) for path in paths if is_generated(path)}
    write_files(files, inputs=filter(None, request.paths))
    return list(files)
