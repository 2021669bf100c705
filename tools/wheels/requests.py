"""What each command is asked to do, and the flags that say it."""

import argparse
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..common.command import Parser, flag, format_flag
from ..common.diagnostics import UsageError
from ..common.github_flags import GitHubSettings
from ..common.output import Format
from .model.facts import VERSIONED, Accelerator, Runtime
from .model.gpus import parse_gpu
from .model.label import accelerator_version
from .model.tags import Platform, Python, parse_platform
from .model.versions import release_number

_CHECK = "write nothing, and exit 1 if a file would change"
_ASSETS = "JSON from gh or GitHub's API; - is standard input (default: assets.json)"
_BASE_URL = "the folder in which those will be served, or a GitHub repository's page"
_NAMES = "a file name, path or address; - reads lines"
_REQUIREMENT = "such as flash-attn or 'flash-attn<2.8' (default: each one)"
_TO_COPY = "downloaded assets; those renamed after their build are copied under a name pip takes"


def _repository(text: str) -> str:
    if not re.fullmatch(r"[\w-][\w.-]*/(?!\.\.?$)[\w.-]+", text, re.ASCII):
        raise ValueError(f"expected OWNER/NAME, not '{text}'")
    return text


def _base_url(text: str) -> str:
    if not re.fullmatch(r"https?://[^/\s?#]+(/[^\s?#]*)?", text, re.IGNORECASE):
        raise ValueError("expected an http(s) address with no '?' or '#'")
    return text.rstrip("/")


def _runtime(kind: Accelerator, text: str) -> Runtime:
    if not (number := release_number(text)):
        raise UsageError(f"--{kind.value} takes a version number, not '{text}'")
    return Runtime(kind, accelerator_version(kind, number))


def _gpus(text: str) -> list[str]:
    return [parse_gpu(gpu) for gpu in re.split("[,;]", text)]


@dataclass(frozen=True)
class Sources:
    github: GitHubSettings
    assets: tuple[str, ...] = flag(_ASSETS, "FILE", nargs="+")
    repo: str | None = flag("read its releases from GitHub", "OWNER/NAME", type=_repository)
    dist: Path | None = flag("a release that is a folder of wheels", "FOLDER")
    base_url: str | None = flag(_BASE_URL, "URL", type=_base_url)
    tag: str | None = flag("the release of --dist; for pick and notes, the one to take", "TAG")

    def __post_init__(self) -> None:
        if self.base_url and not self.dist:
            raise UsageError("--base-url goes with --dist")

    def refuse_lone_tag(self) -> None:
        if self.tag is not None and not self.dist:
            raise UsageError("here, --tag names the release of --dist, and goes with it")


@dataclass(frozen=True)
class ReadmeRequest:
    sources: Sources
    readme: str | None = flag("the README (default: README.md)", "FILE")
    update: bool = flag("rewrite it instead of printing")
    # BUILD.bazel gives this to our own target alone.
    example: bool = flag(argparse.SUPPRESS)
    check: bool = flag(_CHECK)

    def __post_init__(self) -> None:
        self.sources.refuse_lone_tag()
        if self.readme == "-" and (self.update or "-" in self.sources.assets):
            raise UsageError("--readme - goes with neither --update nor --assets -")


@dataclass(frozen=True)
class ParseRequest:
    names: tuple[str, ...] = flag(_NAMES, "NAME", "names", nargs="+")
    format: Format = format_flag()


@dataclass(frozen=True)
class StatedFacts:
    runtime: Runtime | None
    variant: tuple[str, ...] = flag("the build so marked, such as avx2; or unmarked", "WORD")
    python: str | None = flag("the Python to probe (default: python3)", "PATH")
    python_version: Python | None = flag("such as 3.12 or 3.13t", "X.Y", type=Python.parse)
    platform: Platform | None = flag("such as linux_x86_64, win_amd64", "TAG", type=parse_platform)
    glibc: str | None = flag("such as 2.28", "X.Y")
    torch: str | None = flag("such as 2.9, 2.9.1+cu128 or none", "VERSION")
    gpu: tuple[str, ...] = flag("such as sm90, gfx942 or 910b", "ARCH", type=_gpus, action="extend")
    cxx11abi: str | None = flag("torch's C++ ABI", type=str.lower, choices=("true", "false"))

    @staticmethod
    def add_flags(command: Parser) -> None:
        command.epilog = (
            "A flag overrides what is probed. With --python-version, --platform and --torch,\n"
            "and no --python, nothing is probed."
        )
        add = partial(command.add_mutually_exclusive_group().add_argument, dest="runtime")
        for kind in Accelerator:
            name, version = f"--{kind.value}", partial(_runtime, kind)
            if kind in VERSIONED:
                add(name, metavar="VERSION", type=version, help=f"torch's {kind} version")
            else:
                add(name, action="store_const", const=Runtime(kind), help=f"take the {kind} build")


@dataclass(frozen=True)
class PickRequest:
    sources: Sources
    stated: StatedFacts
    requirement: str | None = flag(_REQUIREMENT, name="requirement", nargs="?")
    wheels: Path | None = flag("downloaded assets, whose metadata is read", "FOLDER")
    format: Format = format_flag()


@dataclass(frozen=True)
class IndexRequest:
    sources: Sources
    output: Path = flag("the site", "FOLDER")
    wheels: Path | None = flag(_TO_COPY, "FOLDER")
    copy_all: bool = flag("serve every wheel of --wheels or --dist from the site")
    redirects: bool = flag("offer such names through a _redirects file, and copy nothing")
    not_renamed: bool = flag("state that each name's local label is in the wheel's metadata too")
    prune: bool = flag("remove the wheels that the assets no longer list")
    force: bool = flag("replace others' files, and edits")
    check: bool = flag(_CHECK)
    format: Format = format_flag()

    def __post_init__(self) -> None:
        self.sources.refuse_lone_tag()
        if self.copy_all and (self.redirects or not (self.wheels or self.sources.dist)):
            raise UsageError("--copy-all needs --wheels, and does not go with --redirects")
        if self.redirects and self.sources.dist and not self.sources.base_url:
            raise UsageError("--redirects needs --base-url, to say where the wheels of --dist are")


@dataclass(frozen=True)
class MissingRequest:
    sources: Sources
    matrix: str = flag("the matrix, in YAML", "FILE")
    all: bool = flag("list present and excluded cells too")
    exit_zero: bool = flag("exit 0 though some are missing")
    format: Format = format_flag()

    def __post_init__(self) -> None:
        self.sources.refuse_lone_tag()
        if self.matrix == "-" and "-" in self.sources.assets:
            raise UsageError("only one file can come from standard input")


@dataclass(frozen=True)
class NotesRequest:
    sources: Sources
    history: bool = flag("print it as a History entry")
    output: str | None = flag("put that entry into the file's History", "FILE")
    force: bool = flag("though the old entry says more")
    check: bool = flag(_CHECK)

    def __post_init__(self) -> None:
        if self.output == "-" or (self.check and not self.output):
            raise UsageError("--output must name a file, and --check needs --output")
