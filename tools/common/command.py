"""What every command shares: the working folder, flags, requests, and exit statuses."""

import argparse
import dataclasses
import enum
import gc
import math
import os
import sys
import typing
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from logging import ERROR, LogRecord
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from absl import flags, logging
from absl.flags import argparse_flags

from .diagnostics import (
    Diagnostic,
    Diagnostics,
    Location,
    ToolError,
    did_you_mean,
    printable,
    renew_suggestions,
)
from .interrupts import exit_on_interrupt, memory_watch
from .streams import guarded_streams

Request = TypeVar("Request")

_VERBOSITIES = ("error", "warning", "info", "debug")
FORCE = "also replace files that were edited, or that this command cannot make again"


class Parser(argparse_flags.ArgumentParser):
    """Leaves out Abseil's own flags, whose `-v` some of the replaced scripts use."""

    def __init__(self, **options: Any):
        options.setdefault("formatter_class", argparse.RawDescriptionHelpFormatter)
        options.setdefault("allow_abbrev", False)
        super().__init__(inherited_absl_flags=None, **options)  # type: ignore[no-untyped-call]
        self.commands: dict[str, Parser] = {}

    def add_command(
        self,
        name: str,
        handler: Callable[[Request], int | None],
        summary: str,
        request: type[Request] | None = None,
        **options: Any,
    ) -> "Parser":
        """Adds a subcommand. Its handler returns the exit status, or None for 0.

        The handler gets a `request`, a frozen dataclass that `make_request` fills from the flags.
        Its fields that are a `flag` are added here, and the caller adds any others.
        """
        if not self.commands:
            self._subparsers_action = self.add_subparsers(metavar="COMMAND", required=True)
        options.setdefault("description", summary)
        command: Parser = self._subparsers_action.add_parser(name, help=summary, **options)
        command.set_defaults(handler=handler, request=request)
        if request:
            _add_flags(command, request)
        command.add_argument_group("messages").add_argument(
            "--verbosity",
            choices=_VERBOSITIES,
            metavar="LEVEL",
            help="error hides warnings; info and debug also log the work (default: warning)",
        )
        self.commands[name] = command
        return command

    def add_format(self, *others: str) -> None:
        self.add_argument("--format", **format_flag(*others).metadata["options"])

    def _get_value(self, action: argparse.Action, text: str) -> Any:
        """Our types refuse a value with a ValueError, whose message argparse would drop."""
        if not callable(action.type) or action.type in (int, float):
            return super()._get_value(action, text)
        try:
            return action.type(text)
        except (ValueError, argparse.ArgumentTypeError) as error:
            raise argparse.ArgumentError(action, str(error)) from None

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        if action.choices is not None and value not in action.choices:
            hint = did_you_mean(str(value), map(str, action.choices))
            raise argparse.ArgumentError(action, f"unknown value '{value}'{hint}")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {printable(message)} (see --help)\n")


def flag(summary: str, metavar: str = "", name: str = "", **options: Any) -> Any:
    """A request's field that is also its flag. `options` are argparse's.

    A bool is a switch, a tuple a flag that may be repeated, and a value that cannot be None is
    required. The flag is spelt as the field is, unless it has a `name`, or several: "-o --output".
    Its default may be that of an environment `variable`.
    """
    options |= {"help": summary} | ({"metavar": metavar} if metavar else {})
    usual = () if options.get("default") == () else None
    return dataclasses.field(default=usual, metadata={"name": name, "options": options})


def format_flag(*others: str) -> Any:
    summary = "how to print the result (default: table)"
    return flag(summary, choices=("table", "json", *others), default="table")


def _add_flags(command: Parser, kind: type) -> None:
    """A class adds those that no field can describe in `add_flags`, and may have a `TITLE`."""
    group = command.add_argument_group(kind.TITLE) if hasattr(kind, "TITLE") else command
    hints = typing.get_type_hints(kind)
    for field in dataclasses.fields(kind):
        wanted = hints[field.name]
        if isinstance(wanted, type) and dataclasses.is_dataclass(wanted):
            _add_flags(command, wanted)
        elif "options" in field.metadata:
            name = field.metadata["name"] or "--" + field.name.replace("_", "-")
            options, parts = dict(field.metadata["options"]), (wanted, *typing.get_args(wanted))
            if value := os.environ.get(options.pop("variable", "")):
                options["default"] = value
            if Path in parts:
                options["type"] = Path
            if name.startswith("-"):
                options["dest"] = field.name
                if wanted is bool:
                    options["action"] = "store_true"
                elif typing.get_origin(wanted) is tuple:
                    options.setdefault("action", "extend" if "nargs" in options else "append")
                else:
                    options["required"] = type(None) not in parts and "default" not in options
            group.add_argument(*name.split(), **options)
    if hasattr(kind, "add_flags"):
        kind.add_flags(command)


def make_request(kind: type[Request], options: argparse.Namespace) -> Request:
    """Gives each field the flag of its name, or its default if the command has no such flag.

    A list becomes a tuple, and a word its enum. A field that is a dataclass, and has no flag of
    its own, is filled from the same flags, so that commands can share a group of them.
    """
    values = {}
    for name, wanted in typing.get_type_hints(kind).items():
        if name in options:
            values[name] = _frozen(getattr(options, name), wanted)
        elif isinstance(wanted, type) and dataclasses.is_dataclass(wanted):
            values[name] = make_request(wanted, options)
    return kind(**values)


def _frozen(value: Any, wanted: Any) -> Any:
    if isinstance(value, list):
        return tuple(_frozen(item, wanted) for item in value)
    if value is None:
        return () if typing.get_origin(wanted) is tuple else None
    for kind in (wanted, *typing.get_args(wanted)):
        if isinstance(kind, enum.EnumMeta):
            return kind(value)
    return value


def positive_int(text: str, most: float = math.inf) -> int:
    """A flag's type."""
    if not (text.isascii() and text.isdigit() and len(text) < 19 and int(text) > 0):
        raise ValueError(f"expected a whole number above 0, not '{text}'")
    if int(text) > most:
        raise ValueError(f"{text} is above the limit of {most}")
    return int(text)


def number_from(least: float, most: float) -> Callable[[str], float]:
    """Makes a flag's type."""

    def parse(text: str) -> float:
        with suppress(ValueError):
            if least <= float(text) <= most:
                return float(text)
        raise ValueError(f"expected {least:g} to {most:g}, not '{text}'")

    return parse


def note(message: str) -> None:
    """Tells the user something that is not the result."""
    print(message, file=sys.stderr)


@contextmanager
def reported() -> Iterator[Diagnostics]:
    """Prints the warnings that the work collects, even if it then fails."""
    diagnostics = Diagnostics()
    try:
        yield diagnostics
    except ToolError:
        if not diagnostics.has_errors:
            diagnostics.flush()
        raise
    diagnostics.flush()


def run(parser: Parser, arguments: Sequence[str] | None = None) -> NoReturn:
    """Parses the arguments, calls the `handler` that they select, and exits."""
    # A run makes many small objects and few cycles, so the default collects far too often.
    gc.set_threshold(500_000)
    with guarded_streams() as results, exit_on_interrupt():
        status = _dispatch(parser, sys.argv[1:] if arguments is None else arguments)
        sys.stdout.flush()
        # A reader that leaves early, such as `head`, has what it wanted. A full disk has not.
        if results.failure and not isinstance(results.failure, BrokenPipeError):
            message = f"cannot write it: {results.failure.strerror}"
            note(str(Diagnostic(message, Location("<stdout>"))))
            status = status or 1
    sys.exit(status)


def _dispatch(parser: Parser, words: Sequence[str]) -> int:
    try:
        # `bazel run` starts a program inside its runfiles. Child processes must not move again.
        if folder := os.environ.pop("BUILD_WORKING_DIRECTORY", None):
            os.chdir(folder)
        options = parser.parse_args(words)
        _start_logging(getattr(options, "verbosity", None))
        renew_suggestions()
        kind = getattr(options, "request", None)
        with memory_watch():
            return options.handler(make_request(kind, options) if kind else options) or 0
    except SystemExit as stop:
        return int(stop.code or 0)
    except ToolError as error:
        note(str(error))
        return error.exit_status
    except OSError as error:
        place = Location(str(error.filename)) if error.filename else None
        problem = Diagnostic(error.strerror or str(error), place)
    except MemoryError:
        # Printed below, once the traceback has let go of the memory.
        problem = _OUT_OF_MEMORY
    note(str(problem))
    return 1


_OUT_OF_MEMORY = Diagnostic("out of memory; give it less input, or more memory")


def _start_logging(verbosity: str | None) -> None:
    flags.FLAGS.mark_as_parsed()
    logging.use_absl_handler()
    handler: Any = logging.get_absl_handler()
    handler.python_handler.stream = sys.stderr
    handler.addFilter(_is_ours_or_an_error)
    default = "info" if os.environ.get("KERNELWORKS_VERBOSE") else "warning"
    logging.set_verbosity(verbosity or default)


def _is_ours_or_an_error(record: LogRecord) -> bool:
    """Other libraries log font searches, and addresses that may hold a signature."""
    return record.name == "absl" or record.levelno >= ERROR
