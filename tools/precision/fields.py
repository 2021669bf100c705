"""Takes values of the expected kind out of a YAML tree, and reports the others."""

from ..common.diagnostics import Diagnostics, ToolError
from ..common.yaml_input import Mapping, Node, Scalar, Sequence, is_null


class Fields:
    """Each method returns an empty value after an error, so that one run reports them all."""

    def __init__(self, diagnostics: Diagnostics):
        self.diagnostics = diagnostics

    def mapping(self, node: Node | None, what: str) -> dict[str, Node]:
        if isinstance(node, Mapping):
            return node.values
        if node is not None and not is_null(node):
            self.diagnostics.error(f"{what} must be a mapping", node.location)
        return {}

    def items(self, node: Node | None, what: str) -> list[Node]:
        if isinstance(node, Sequence):
            return node.items
        if node is not None and not is_null(node):
            self.diagnostics.error(f"{what} must be a list", node.location)
        return []

    def records(self, node: Node | None, what: str) -> list[Mapping]:
        items = self.items(node, what)
        for item in items:
            if not isinstance(item, Mapping):
                self.diagnostics.error(f"each item of {what} must be a mapping", item.location)
        return [item for item in items if isinstance(item, Mapping)]

    def text(self, node: Node, what: str) -> str:
        if isinstance(node, Scalar) and not is_null(node) and node.text.strip():
            return node.text.strip()
        self.diagnostics.error(f"{what} must be a text that is not empty", node.location)
        return ""

    def texts(self, node: Node | None, what: str) -> list[str]:
        return [text for item in self.items(node, what) if (text := self.text(item, what))]

    def required(self, record: Mapping, key: str) -> Node | None:
        if key not in record.values:
            self.diagnostics.error(f"'{key}' is missing", record.location)
        return record.values.get(key)

    def required_text(self, record: Mapping, key: str) -> str:
        node = self.required(record, key)
        return self.text(node, f"'{key}'") if node else ""

    def versioned(self, root: Node, keys: tuple[str, ...]) -> Mapping:
        """The top of a file in one of this tool's own formats."""
        if not isinstance(root, Mapping):
            raise ToolError(
                f"expected a mapping with format_version and {', '.join(keys)}", root.location
            )
        version = root.values.get("format_version")
        if version is not None and not (isinstance(version, Scalar) and version.text == "1"):
            raise ToolError("this release reads format_version 1 only", version.location)
        root.reject_unknown_keys(("format_version", *keys), self.diagnostics)
        return root
