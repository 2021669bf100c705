"""What every command shares: the working folder, streams, flags, and exit statuses."""

import argparse
import io
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from absl import app, flags, logging
from absl.flags import argparse_flags

from .diagnostics import Diagnostic, Location, ToolError, did_you_mean

Handler = Callable[[argparse.Namespace], int | None]


class Parser(argparse_flags.ArgumentParser):
    """Leaves out Abseil's own flags, whose `-v` some of the replaced scripts use."""

    def __init__(self, **options: Any):
        options.setdefault("formatter_class", argparse.RawDescriptionHelpFormatter)
        options.setdefault("allow_abbrev", False)
        super().__init__(inherited_absl_flags=None, **options)  # type: ignore[no-untyped-call]

    def add_command(self, name: str, handler: Handler, summary: str, **options: Any) -> "Parser":
        """Adds a subcommand. Its handler returns the exit status, or None for 0."""
        if not hasattr(self, "_commands"):
            self._commands = self.add_subparsers(metavar="COMMAND", required=True)
        options.setdefault("description", summary)
        command: Parser = self._commands.add_parser(name, help=summary, **options)
        command.set_defaults(handler=handler)
        return command

    def add_format(self, *others: str) -> None:
        self.add_argument(
            "--format",
            choices=("table", "json", *others),
            default="table",
            help="how to print the result (default: table)",
        )

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        if action.choices is not None and value not in action.choices:
            hint = did_you_mean(str(value), map(str, action.choices))
            raise argparse.ArgumentError(action, f"unknown value '{value}'{hint}")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


def positive_int(text: str) -> int:
    """An argparse type."""
    if not (text.isascii() and text.isdigit() and len(text) < 19 and int(text) > 0):
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not '{text}'")
    return int(text)


def note(message: str) -> None:
    """Tells the user something that is not the result."""
    print(message, file=sys.stderr)


def run(parser: Parser, arguments: Sequence[str] | None = None) -> NoReturn:
    """Parses the arguments, calls the `handler` that they select, and exits."""
    # `bazel run` starts a program inside its runfiles. Child processes must not move again.
    if folder := os.environ.pop("BUILD_WORKING_DIRECTORY", None):
        os.chdir(folder)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")

    def parse(argv: list[str]) -> argparse.Namespace:
        flags.FLAGS.mark_as_parsed()
        return parser.parse_args(argv[1:])

    words = sys.argv[1:] if arguments is None else arguments
    app.run(_dispatch, [parser.prog, *words], flags_parser=parse)
    raise AssertionError("app.run always exits")


def _dispatch(options: argparse.Namespace) -> int:
    logging.set_verbosity(logging.INFO if os.environ.get("KERNELWORKS_VERBOSE") else logging.ERROR)
    try:
        status: int = options.handler(options) or 0
        sys.stdout.flush()
    except ToolError as error:
        note(str(error))
        return error.exit_status
    except BrokenPipeError:
        # The reader, such as `head`, has what it wanted.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        place = Location(str(error.filename)) if error.filename else None
        note(str(Diagnostic(error.strerror or str(error), place)))
        return 1
    except KeyboardInterrupt:
        note("interrupted")
        return 130
    return status
