"""The flags of `sweep`: its own, and those that each operation's sweep.py declares."""

import argparse
import re
from collections.abc import Callable, Sequence
from typing import Any

from ...common.command import Parser, positive_int
from ...common.diagnostics import did_you_mean
from ...common.native import abi_limit, devices
from .plan import FLOATS, Part, Shape, operation_folders


class Flags:
    """What `declare` of a sweep.py is given. A function that reads a flag raises ValueError."""

    abi_limit = staticmethod(abi_limit)

    def __init__(self, command: Parser):
        self.sets: dict[str, list[Shape]] = {}  # Any flag with as many sides takes these names.
        self.parts: dict[str, Part] = {}
        self.defaults: dict[str, Any] = {}
        self._command = command

    def shapes(
        self,
        name: str,
        form: str,
        summary: str,
        usual: Sequence[Shape],
        *,
        on_device: Sequence[Shape] = (),
        example: str = "",
        check: Callable[[Shape], None] = lambda _: None,
        more_dtypes: Sequence[str] = (),
        by_default: bool = False,
        on_host: bool = False,
        in_triton: bool = False,
    ) -> None:
        """A flag that asks for shapes, or alone for the `usual` ones. `summary` shows them at {}.

        It runs `by_default` if no such flag is given. `on_host` makes the CPU the default back end.
        `in_triton` says that Triton has kernels for it.
        """
        on_device, dtypes = on_device or usual, (*FLOATS, *more_dtypes)
        self.parts[name] = Part(usual, on_device, dtypes, by_default, on_host, in_triton)
        between, sides = "," if "," in form else "x", len(usual[0])
        shown = [[between.join(map(str, shape)) for shape in each] for each in (usual, on_device)]

        def read(text: str) -> list[Shape]:
            sets = {key: each for key, each in self.sets.items() if len(each[0]) == sides}
            is_one = between == "," or re.fullmatch(",".join(["[0-9]+"] * sides), text)
            shapes = []
            for word in [text] if is_one else text.lower().split(","):
                if sets and word not in sets and not word[:1].isdigit():
                    raise ValueError(f"unknown set '{word}'{did_you_mean(word, sets)}")
                shapes += sets.get(word) or [self.shape(word, form, example or shown[0][0])]
            for shape in shapes:
                check(shape)
            return shapes

        self._add(name, form, summary.format(*map(" ".join, shown)), type=read, nargs="*")

    def option(
        self,
        name: str,
        form: str,
        summary: str,
        default: str,
        read: Callable[[str], object],
        choices: Sequence[str] | None = None,
    ) -> None:
        self.defaults[name] = read(default)
        self._add(name, form, f"{summary} (default: {default})", type=read, choices=choices)

    @staticmethod
    def shape(text: str, form: str, example: str) -> Shape:
        sides = re.split("[x,]", text.lower())
        if len(sides) != len(re.split("[x,]", form)):
            raise ValueError(f"expected {form}, like {example}, not '{text}'")
        return tuple(positive_int(side.strip()) for side in sides)

    def _add(self, name: str, form: str, summary: str, **options: Any) -> None:
        options |= {"metavar": form, "help": summary, "default": argparse.SUPPRESS}
        self._command.add_argument(f"--{name}", action=_Ask, **options)


class _Ask(argparse.Action):
    def __call__(self, _parser: Any, options: Any, value: Any, _flag: Any = None) -> None:
        if self.nargs:
            value = [*options.asked.get(self.dest, ()), *(each for read in value for each in read)]
        options.asked = {**options.asked, self.dest: value}


def add_flags(command: Parser) -> None:
    flags = Flags(command)
    for functions in operation_folders().values():
        functions["declare"](flags)
    command.set_defaults(parts=flags.parts, asked=flags.defaults)
    add = command.add_argument
    usual = ", ".join(f"{device.usual_dtype} on {name}" for name, device in devices().items())
    dtypes = dict.fromkeys(name for part in flags.parts.values() for name in part.dtypes)
    add("--dtype", choices=list(dtypes), help=f"the inputs' type (default: {usual})")
    add("--threads", type=thread_counts, metavar="N,...", help="thread counts (default: 1)")


def thread_counts(text: str) -> Shape:
    counts = sorted({positive_int(word.strip()) for word in text.split(",")})
    if counts[-1] > (most := abi_limit("MAX_THREADS")):
        raise ValueError(f"at most {most} threads, not {counts[-1]}")
    return tuple(counts)
