"""Flattens a page into tables, lists, paragraphs and code, each with what introduces it."""

import re
from collections.abc import Iterator
from dataclasses import replace

from docutils import nodes

from ...common.diagnostics import Diagnostic, Location
from ...common.text import TextFile
from .blocks import Cell, Context, Items, Page, Paragraph, Table
from .markup import Directive, parse_page

_TABS = ("tab", "tab-item", "group-tab", "dropdown")
_SILENT = (
    nodes.comment,
    nodes.footnote_reference,
    nodes.citation_reference,
    nodes.substitution_definition,
    nodes.system_message,
    nodes.label,
)


class Flattener:
    def __init__(self, source: TextFile):
        document = parse_page(source)
        self._name = source.name
        self._substitutions = document.substitution_defs
        self.page = Page()
        self._visit(document, Context())

    def _visit(self, parent: nodes.Element, context: Context) -> None:
        for node in parent.children:
            if not isinstance(node, nodes.Element):
                continue
            if isinstance(node, nodes.title):
                context = Context((self._text(node), *context.headings))
            elif isinstance(node, nodes.paragraph | nodes.term):
                text = "".join(self._pieces(node, "`"))
                self.page.paragraphs.append(Paragraph(text, self._place(node), context))
                context = replace(context, lead=_lead(self._text(node)))
            elif isinstance(node, Directive) and node["name"] == "rubric":
                context = replace(context, lead=node["argument"])
            elif self._block(node, context):
                context = replace(context, lead="")

    def _block(self, node: nodes.Element, context: Context) -> bool:
        """Returns whether the block is what the sentence before it introduced."""
        tables = len(self.page.tables)
        if isinstance(node, nodes.table):
            self.page.tables.append(self._table(node, context))
        elif isinstance(node, nodes.literal_block):
            self.page.code.append(Cell(node.astext(), self._place(node)))
            return True
        elif isinstance(node, nodes.system_message):
            self._message(node)
        elif isinstance(node, Directive):
            self._directive(node, context)
        elif isinstance(node, nodes.bullet_list | nodes.enumerated_list | nodes.definition_list):
            firsts = [item[0] for item in _children(node, nodes.Element) if len(item)]
            self.page.lists.append(Items(tuple(map(self._cell, firsts)), context))
            outer_leads = (context.lead, *context.outer_leads)
            self._visit(node, replace(context, lead="", outer_leads=outer_leads))
            return True
        elif not isinstance(node, _SILENT):
            self._visit(node, context)
        return len(self.page.tables) > tables

    def _directive(self, node: Directive, context: Context) -> None:
        name, argument = node["name"], node["argument"]
        if name == "datatemplate:yaml":
            self.page.templates.append(Cell(argument, self._place(node)))
        elif name == "include" or name.startswith("datatemplate"):
            self._gap(f"'{name}' of '{argument}' is not followed", self._place(node))
        elif name in _TABS:
            context = replace(context, headings=(argument, *context.headings))
        elif name.endswith("table"):
            self._gap(f"'{name}' is not a kind of table that can be read", self._place(node))
            return
        self._visit(node, context)

    def _message(self, node: nodes.system_message) -> None:
        message = " ".join(node[0].astext().split())
        if node["level"] >= 2 and re.search(r"\btable\b", message, re.IGNORECASE):
            place = Location(self._name, node.get("line") or 0)
            self._gap(f"a table cannot be read: {message}", place)

    def _gap(self, message: str, place: Location) -> None:
        self.page.gaps.append(Diagnostic(message, place))

    def _table(self, table: nodes.table, context: Context) -> Table:
        caption = " ".join(map(self._text, _children(table, nodes.title)))
        (group,) = _children(table, nodes.tgroup)
        head, body = (
            tuple(row for part in _children(group, kind) for row in self._rows(part, group["cols"]))
            for kind in (nodes.thead, nodes.tbody)
        )
        return Table(head, body, replace(context, caption=caption))

    def _rows(self, part: nodes.Element, width: int) -> Iterator[tuple[Cell, ...]]:
        covered: dict[tuple[int, int], Cell] = {}
        blank = Cell("", Location(self._name))
        for index, row in enumerate(_children(part, nodes.row)):
            column = 0
            for entry in _children(row, nodes.entry):
                while (index, column) in covered:
                    column += 1
                cell = self._cell(entry)
                for down in range(entry.get("morerows", 0) + 1):
                    for across in range(entry.get("morecols", 0) + 1):
                        covered[index + down, column + across] = cell
            yield tuple(covered.pop((index, column), blank) for column in range(width))

    def _cell(self, node: nodes.Node) -> Cell:
        kinds = (nodes.paragraph, nodes.line, nodes.term)
        parts = [
            part
            for part in node.findall(lambda each: isinstance(each, kinds))
            if not isinstance(part.parent, nodes.system_message)
        ]
        return Cell(", ".join(map(self._text, parts)), self._place(parts[0] if parts else node))

    def _place(self, node: nodes.Node) -> Location:
        return Location(self._name, node.line or 0)

    def _text(self, node: nodes.Node) -> str:
        return " ".join("".join(self._pieces(node)).split())

    def _pieces(self, node: nodes.Node, quote: str = "") -> Iterator[str]:
        if isinstance(node, nodes.Text):
            yield node.astext()
        elif isinstance(node, nodes.literal):
            yield f"{quote}{node.astext()}{quote}"
        elif isinstance(node, nodes.substitution_reference):
            yield self._substitutions.get(node["refname"], node).astext()
        elif not isinstance(node, _SILENT):
            for child in node.children:
                yield from self._pieces(child, quote)


def _children(parent: nodes.Element, kind: type[nodes.Element]) -> list[nodes.Element]:
    return [child for child in parent.children if isinstance(child, kind)]


def _lead(paragraph: str) -> str:
    """The last sentence, if it announces what comes next."""
    sentence = re.split(r"(?<=[.!?]) ", paragraph)[-1]
    announces = re.search(r":$|\b(following|below|here)\b|^(list of )?supported", sentence, re.I)
    return sentence if announces or not sentence.endswith(".") else ""
