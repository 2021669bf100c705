"""The environment that `pick` is asked about: what is probed, overridden by flags."""

import re
from argparse import Namespace
from dataclasses import replace

from ..common.diagnostics import Diagnostics, UsageError
from .environment import Environment, probe, release_number
from .label import ACCELERATORS, accelerator_version, is_container_release, read_label
from .tags import Platform, Python, parse_platform, read_platform
from .versions import agree


def environment_from(options: Namespace) -> Environment:
    try:
        python = Python.parse(options.python_version) if options.python_version else None
        platform = parse_platform(options.platform) if options.platform else None
    except ValueError as error:
        raise UsageError(str(error)) from None
    if python and platform and options.torch and not options.python:
        environment = Environment(python, platform)
    else:
        diagnostics = Diagnostics()
        probed = probe(options.python or "python3", diagnostics)
        diagnostics.flush()
        environment = replace(
            probed, python=python or probed.python, platform=platform or probed.platform
        )
    if options.glibc:
        environment = replace(
            environment, platform=_with_glibc(environment.platform, options.glibc)
        )
    if options.torch:
        environment = _with_torch(environment, options.torch)
    for kind in ACCELERATORS:
        if text := getattr(options, kind):
            version = accelerator_version(kind, _number(kind, text))
            environment = replace(environment, accelerator=kind, accelerator_version=version)
    if options.cxx11abi:
        environment = replace(environment, cxx11abi=options.cxx11abi == "true")
    return environment


def _with_glibc(platform: Platform, text: str) -> Platform:
    if platform.system != "linux" or not re.fullmatch(r"[0-9]\.[0-9]{1,3}", text):
        raise UsageError("--glibc takes a version such as 2.28, and goes with Linux only")
    return read_platform(f"manylinux_{text.replace('.', '_')}_{platform.machine}")


def _with_torch(environment: Environment, text: str) -> Environment:
    """Takes `torch.__version__` as it prints. The probed ABI holds for the probed torch only."""
    torch = None if text.lower() == "none" else _number("torch", text)
    if torch and "." not in torch:
        raise UsageError(f"--torch needs a minor version too, as in 2.9, not '{text}'")
    if not (torch and environment.torch and agree(torch, environment.torch, 2)):
        environment = replace(environment, cxx11abi=None, container=None)
    if torch and is_container_release(torch):
        return replace(environment, torch=None, container=torch)
    local = text.partition("+")[2]
    if (label := read_label(local)).accelerator or local == "cpu":
        environment = replace(
            environment,
            accelerator=label.accelerator,
            accelerator_version=label.accelerator_version,
        )
    return replace(environment, torch=torch)


def _number(flag: str, text: str) -> str:
    if not (number := release_number(text)):
        raise UsageError(f"--{flag} takes a version number, not '{text}'")
    return number
