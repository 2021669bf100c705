"""Paths, and small writers of input files."""

import csv
import textwrap
from pathlib import Path

import yaml

DATA = Path(__file__).absolute().parent / "data"
FIXTURE = [
    *("--ops", DATA / "ops.yaml"),
    *("--deprecated", DATA / "deprecated.yaml"),
    *("--derivatives", DATA / "derivatives.yaml"),
]
VERSIONS = "all_version: [v1.11, v2.1, v2.7, v2.10]\n"


def write_ops(text):
    """Writes `ops.yaml`. The first line of `text` is line 2 of the file."""
    Path("ops.yaml").write_text(VERSIONS + textwrap.dedent(text).lstrip("\n"), encoding="utf-8")


def write_schemas(*schemas, symint=False, **keys):
    entries = [{"func": schema, "op_api": "all_version", **keys} for schema in schemas]
    marks = [{"func": schema, "op_api": "all_version"} for schema in schemas if symint]
    write_ops(yaml.safe_dump({"custom": entries, "symint": marks}, sort_keys=False, width=9999))


def snapshot(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def load_yaml(path):
    return yaml.load(Path(path).read_text(), yaml.CSafeLoader)


def read_table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def corpus_inputs(corpus):
    names = {"ops": "op_plugin_functions", "deprecated": "deprecated", "derivatives": "derivatives"}
    return [f"--{flag}={corpus}/codegen/{name}.yaml" for flag, name in names.items()]


def registrable_fixture():
    """Flags for the fixture without its structured entries and derivatives."""
    entries = (DATA / "ops.yaml").read_text(encoding="utf-8").split("\n\n")
    kept = (e for e in entries if "structured:" not in e and "structured_delegate:" not in e)
    Path("plain.yaml").write_text("\n\n".join(kept), encoding="utf-8")
    return ["--ops", "plain.yaml", "--deprecated", DATA / "deprecated.yaml"]
