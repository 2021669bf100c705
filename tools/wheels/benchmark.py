"""Times `readme --update` against a peer script, on a README and on one with ten times its rows."""

import re
import resource
import shlex
import statistics
import subprocess
import tempfile
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from ..common.command import Parser, positive_int, run
from ..common.diagnostics import ToolError
from ..common.output import print_rows
from ..common.text import read_text

_VERSION_HEADING = re.compile(r"^(#### .* |<summary>.* )(\d+)\.", re.MULTILINE)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    parser = Parser(prog="benchmark", description=__doc__)
    parser.add_argument("--readme", required=True, help="a README with Packages and History")
    parser.add_argument("--assets", required=True, type=Path, help="JSON as gh prints it")
    parser.add_argument("--ours", required=True, help="our command, with absolute paths")
    parser.add_argument("--peer", required=True, help="the peer's command, with absolute paths")
    parser.add_argument("--runs", type=positive_int, default=9, help="default: %(default)s")
    parser.add_format()
    parser.set_defaults(handler=_compare)
    run(parser, arguments)


def _compare(options: Namespace) -> None:
    readme, rows = read_text(options.readme).text, []
    for text in (readme, _tenfold(readme)):
        ours, peer = [], []
        for _ in range(options.runs):
            our_seconds, our_result = _update(options.ours, text, options.assets)
            peer_seconds, peer_result = _update(options.peer, text, options.assets)
            if sorted(our_result) != sorted(peer_result):
                raise ToolError("the two commands wrote different lines, so timing is pointless")
            ours.append(our_seconds)
            peer.append(peer_seconds)
        rows.append(
            {
                "rows": sum("[Release" in line for line in our_result),
                "our_cpu_s": round(statistics.median(ours), 2),
                "peer_cpu_s": round(statistics.median(peer), 2),
                "ratio": round(statistics.median(ours) / statistics.median(peer), 2),
            }
        )
    print_rows(rows, options.format)


def _tenfold(readme: str) -> str:
    """Repeats each platform's tables under nine more sets of version numbers."""
    packages, heading, history = readme.partition("\n## History")
    intro, *platforms = re.split(r"(?m)^(?=### )", packages)
    parts = [intro]
    for platform in platforms:
        title, _, tables = platform.partition("\n")
        copies = (_VERSION_HEADING.sub(rf"\g<1>{n or ''}\2.", tables.strip()) for n in range(10))
        parts.append("\n\n".join([title, *copies, ""]))
    return "".join([*parts, heading, history])


def _update(command: str, readme: str, assets: Path) -> tuple[float, list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "README.md")
        path.write_text(readme, encoding="utf-8")
        words = [*shlex.split(command), "--assets", str(assets.resolve()), "--update"]
        before = _children_cpu_seconds()
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode:
            raise ToolError(f"`{command}` failed:\n{done.stderr}")
        return _children_cpu_seconds() - before, path.read_text(encoding="utf-8").splitlines()


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
