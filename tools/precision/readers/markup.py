"""Runs docutils on a Sphinx page, with no way for the page to reach a file or an address.

Docutils looks directives and roles up in process-wide registries. Its parser states are subclassed
here instead, so that only the directives named in this module ever run.
"""

import csv
import re
from typing import Any, ClassVar

from docutils import frontend, nodes, utils
from docutils.parsers import rst
from docutils.parsers.rst import states
from docutils.parsers.rst.directives import misc, tables
from docutils.statemachine import StringList

from ...common.diagnostics import Location, ToolError
from ...common.text import TextFile

# Docutils takes quadratic time on the inline markup of one paragraph.
_MAX_MARKED_UP_PARAGRAPH = 10_000

_DIRECTIVE = re.compile(r"\.\. +(\w+(?:[-.+:]\w+)*) ?::(?: +|$)")
_CODE = {"code", "code-block", "sourcecode", "parsed-literal"}
_ADMONITIONS = {"note", "warning", "important", "caution", "attention", "tip", "hint", "seealso"}
_NOT_PROSE = re.compile(
    r"doxygen.*|datatemplate.*|auto.*|.*include|meta|math|raw|toctree|image|figure|mermaid|graphviz"
)


class Directive(nodes.General, nodes.Element):
    """A directive that was not run, with its `name`, its `argument`, and its parsed content."""


class _CsvTable(tables.CSVTable):
    """Gives each cell its own line number, where docutils gives them all the table's."""

    def parse_csv_data_into_rows(self, csv_data: Any, dialect: Any, source: Any) -> Any:
        header = self.lineno - 1 + self.block_text.partition(":header:")[0].count("\n")
        reader = csv.reader((line + "\n" for line in csv_data), dialect=dialect)
        rows, start = [], 0
        for row in reader:
            offset = csv_data.offset(start) if isinstance(csv_data, StringList) else header
            start = reader.line_num
            cells = (cell.strip().splitlines() for cell in row)
            lines = (StringList(cell, items=[(source, offset)] * len(cell)) for cell in cells)
            rows.append([(0, 0, 0, each) for each in lines])
        return rows, max(map(len, rows), default=0)


_RUNNABLE = {
    "list-table": tables.ListTable,
    "csv-table": _CsvTable,
    "table": tables.RSTTable,
    "replace": misc.Replace,
    "unicode": misc.Unicode,
}


class _Confined:
    """Mixed into each of docutils' states."""

    nested_sm_cache: ClassVar[list[Any]] = []

    def __init__(self: Any, *arguments: Any, **options: Any):
        super().__init__(*arguments, **options)
        self.nested_sm_kwargs = {"state_classes": _STATES, "initial_state": "Body"}

    def explicit_construct(self: Any, match: re.Match[str]) -> Any:
        if directive := _DIRECTIVE.match(match.string):
            return self.directive(directive)
        return states.Body.explicit_construct(self, match)  # type: ignore[no-untyped-call]

    def directive(self: Any, match: re.Match[str], **presets: Any) -> Any:
        name = match[1].lower()
        if name in _RUNNABLE:
            return self.run_directive(_RUNNABLE[name], match, name, presets)
        _, line = self.state_machine.get_source_and_line()
        block, _, offset, blank_finish = self.state_machine.get_first_known_indented(
            match.end(), strip_top=False
        )
        # The argument and the options end at the first blank line.
        start = next((n for n, text in enumerate(block) if n and not text), len(block))
        if name in _CODE:
            code = nodes.literal_block("", "\n".join(block[start:]))
            code.line = line + start
            return [code], blank_finish
        argument = "" if name in _ADMONITIONS else block[0].strip()
        if name.startswith("datatemplate") and not argument and start > 1:
            argument = block[1].strip()
        node = Directive(name=name, argument=argument)
        node.line = line
        if not _NOT_PROSE.fullmatch(name):
            start = 0 if name in _ADMONITIONS else start
            self.nested_parse(block[start:], offset + start, node)
        return [node], blank_finish


_STATES: tuple[type, ...] = tuple(
    type(state.__name__, (_Confined, state), {}) for state in states.state_classes
)


def parse_page(source: TextFile) -> nodes.document:
    settings = frontend.get_default_settings(rst.Parser)
    settings.file_insertion_enabled = settings.raw_enabled = False
    settings.report_level = settings.halt_level = 5
    document = utils.new_document(source.name, settings)
    # `str.splitlines` would also break at form feeds, and line numbers would be off.
    lines = [line.expandtabs().replace("\xa0", " ").rstrip() for line in source.text.split("\n")]
    try:
        machine: Any = states.RSTStateMachine(_STATES, "Body")
        machine.run(lines, document, inliner=_inliner())
    except RecursionError:
        raise ToolError("the page is nested too deeply", Location(source.name)) from None
    except Exception as error:  # Docutils asserts and indexes its way out of some broken markup.
        raise ToolError(f"docutils cannot read it: {error!r}", Location(source.name)) from None
    return document


def _inliner() -> Any:
    """Patched and not subclassed: an Inliner builds its patterns from its own class's `vars`."""
    inliner: Any = states.Inliner()
    parse_markup = inliner.parse

    def parse(text: str, *context: Any) -> Any:
        if len(text) > _MAX_MARKED_UP_PARAGRAPH:
            return [nodes.Text(text)], []
        return parse_markup(text, *context)

    inliner.parse, inliner.interpreted = parse, _role
    return inliner


def _role(raw: str, text: str, role: str, _line: int) -> tuple[list[nodes.Node], list[nodes.Node]]:
    """Any role stands for its text, or for the title in `title <target>`."""
    if role in ("sup", "superscript"):
        return [], []
    if titled := re.fullmatch(r"(.*\S)\s+<[^<>]*>", text, re.DOTALL):
        text = titled[1]
    kind = nodes.inline if role in ("ref", "doc", "math") else nodes.literal
    return [kind(raw, text)], []
