"""Builds the pages, tables and manifests that the tests read."""

import re
from pathlib import Path

TABLE_PATH = "docs/data/reference/precision-support/precision-support.yaml"
META_PATH = TABLE_PATH.replace(".yaml", "-meta.yaml")
YES, PART, NO = "✅", "⚠️", "❌"
FINDINGS = ("missing_in_yaml", "level_mismatch", "contradiction", "yaml_only")


def entries(types, indent=""):
    return "".join(
        f'{indent}- type: "{name}"\n{indent}  support: "{level}"\n' for name, level in types.items()
    )


def central(libraries):
    text = 'library_groups:\n  - group: "All"\n    tag: "all"\n    libraries:\n'
    for tag, types in libraries.items():
        text += f'      - name: "{tag}"\n        tag: "{tag}"\n        data_types:\n'
        text += entries(types, " " * 10)
    return text


def own_yaml(tag, types):
    return f'name: "{tag}"\ntag: "{tag}"\ndata_types:\n{entries(types, "  ")}'


def meta(libraries):
    """Each library is the repository and the path of its own YAML file."""
    text = "library_groups:\n- group: All\n  libraries:\n"
    for tag, (repository, path) in libraries.items():
        text += f"  - tag: {tag}\n    doc_link: {tag}:reference/types\n    source:\n"
        text += f"      repo: {repository}\n      path: {path}\n"
        text += "      default_branch: develop\n      tag_prefix: docs/\n"
    return text


def list_table(*rows, caption=""):
    body = "".join("   * - " + "\n     - ".join(row) + "\n" for row in rows)
    return f".. list-table:: {caption}\n   :header-rows: 1\n\n{body}\n"


def csv_table(head, *rows):
    lines = [", ".join(f'"{cell}"' for cell in row) for row in (head, *rows)]
    return ".. csv-table::\n   :header: {}\n\n   {}\n\n".format(lines[0], "\n   ".join(lines[1:]))


def simple_table(head, *rows):
    rule = " ".join(["=" * 30] * len(head))
    lines = [" ".join(_pad(cell) for cell in row).rstrip() for row in (head, *rows)]
    return "\n".join([rule, lines[0], rule, *lines[1:], rule]) + "\n\n"


def grid_table(head, *rows):
    rule = "+" + "+".join(["-" * 30] * len(head)) + "+\n"
    lines = ["|" + "|".join(_pad(cell) for cell in row) + "|\n" for row in (head, *rows)]
    return rule + lines[0] + rule.replace("-", "=") + rule.join(lines[1:]) + rule + "\n"


def _pad(cell):
    return cell.ljust(30 - cell.count(YES) - cell.count(NO))


def page(types):
    return list_table(("Type", "Support"), *types.items())


def manifest(version, *projects):
    """A project is a name, or a name and its own revision."""
    lines = [
        f'<project name="{p}"/>'
        if isinstance(p, str)
        else f'<project name="{p[0]}" revision="{p[1]}"/>'
        for p in projects
    ]
    default = f'<default revision="refs/tags/rocm-{version}"/>'
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<manifest>{default}{"".join(lines)}</manifest>'


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content.encode() if isinstance(content, str) else content)
    return str(path)


def findings(rows):
    return {row["type"]: row["verdict"] for row in rows if row["verdict"] in FINDINGS}


def apply_patch(diff):
    """Applies a unified diff strictly, as `patch -p1` would."""
    for part in re.split(r"(?m)^(?=--- a/)", diff)[1:]:
        _patch_file(part)


def _patch_file(diff):
    marker = "\n\\ No newline at end of file\n"
    lines = re.findall(r"[^\n]*\n", diff.replace(marker, "\0\n"))
    path = Path(lines[0].removeprefix("--- a/").rstrip())
    old = re.findall(r"[^\n]*\n|[^\n]+", path.read_bytes().decode())
    new, at = [], 0
    for line in lines[2:]:
        sign, text = line[0], line[1:].replace("\0\n", "")
        if sign == "@":
            start = int(re.match(r"@@ -(\d+)", line)[1]) - 1
            new, at = new + old[at:start], start
            continue
        if sign != "+":
            assert old[at] == text
            at += 1
        if sign != "-":
            new.append(text)
    write(path, "".join(new + old[at:]))
