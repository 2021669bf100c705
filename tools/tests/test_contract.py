"""What every subcommand of every tool promises. A new one fails here until it has an example."""

import dataclasses
import functools
import importlib
import json
import os
import pkgutil
import re
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from unittest import mock

import pytest

from ..cli import PACKAGES
from ..common.command import Parser
from .forked import run_forked
from .support import copy_released

OPS = "--ops @ops.yaml"
ASSETS = "--assets @assets.json"
CLONES = "--version 7.0.0 --libs tilelib --checkouts @clones --config @config.yaml"
SPACE = "--space @spaces.yaml"
STAGE = "--torch-version 2.7 --unsharded -o @out"

# The arguments of one run, with `@` before each path, and its exit status. Each run writes a file
# or reaches a verdict if its command can.
EXAMPLES = {
    "bench sweep": ("--gemm 8x8x8 --repetitions 1 -o @out", 0),
    "bench op": ("numpy.negative --ops @negate.yaml --repetitions 1 --json @out.json", 0),
    "codegen new": ("@out --checkout @checkout", 0),
    "bench plot": ("@results.json --operation attention -o @out.svg", 0),
    "bench speedups": ("@results.json", 0),
    "bench compare": ("@results.json @slower.json", 1),
    "bench report": ("@attention.log -o @out.html", 0),
    "catlass generate": (f"{SPACE} --shards 2 --workspace-dir @out", 0),
    "catlass list": (f"{SPACE} --kernels gelu", 0),
    "catlass count": (f"{SPACE} --kernels gelu", 0),
    "catlass explain": (f"{SPACE} cpu_gemm_dot_portable_32x4224x1024_3x4", 0),
    "catlass rank": (f"{SPACE} --m 8 --n 8 --k 8", 0),
    "catlass select": ("@tuner.csv -o @out.yaml", 0),
    "catlass convert": ("@script.py -o @out.yaml", 0),
    "catlass check": (f"{SPACE} --kernels _48x --compiler true --jobs 1", 0),
    "codegen generate": (f"{OPS} --torch-version 2.7 --output-dir @out --outputs-list @list", 0),
    "codegen lint": (f"{OPS} --deprecated @ops.yaml", 1),
    "codegen explain": (f"{OPS} halve", 0),
    "codegen list": (OPS, 0),
    "codegen diff": (f"{OPS} --from 2.7 --to 2.8", 0),
    "codegen dlpack": ("--ops @dlpack_ops.yaml --name kept --output-dir @out", 0),
    "codegen include-dir": ("", 3),
    "codegen gen_op_plugin_functions": ("-v 2.7 -s @ops.yaml -o @out", 0),
    "codegen gen_derivatives": ("-v 2.7 -s @backward.yaml -o @out", 0),
    "codegen gen_op_backend": (f"-s @filtered.yaml {STAGE}", 0),
    "codegen gen_struct_opapi": (f"-n @filtered.yaml --struct_yaml @ops.yaml {STAGE}", 0),
    "precision fetch": (f"{CLONES} --output-dir @out", 0),
    "precision check": ("@record --config @config.yaml", 1),
    "precision audit": (f"{CLONES} --output-dir @out", 1),
    "precision matrix": ("@record/table.yaml --config @config.yaml", 0),
    "tune": ("@calls.json -o @out.yaml", 0),
    "wheels readme": (f"{ASSETS} --readme @README.md --update", 0),
    "wheels parse": ("tile_attn-1.0-cp312-cp312-linux_x86_64.whl", 0),
    "wheels pick": (
        f"{ASSETS} --python-version 3.10 --platform linux_x86_64 --torch 2.9 --rocm 7.0",
        0,
    ),
    "wheels index": (f"{ASSETS} --not-renamed --output @out", 0),
    "wheels missing": (f"{ASSETS} --matrix @matrix.yaml", 1),
    "wheels notes": (f"{ASSETS} --tag v1 --output @README.md", 0),
}

# These print a document, a path or one line, and so need no `--format json`.
WITHOUT_A_TABLE = {
    *("bench plot", "bench report", "catlass generate", "catlass convert", "catlass check"),
    *("codegen generate", "codegen dlpack", "codegen include-dir", "precision fetch"),
    *("codegen new", "wheels readme", "wheels notes"),
    *(name for name in EXAMPLES if name.startswith("codegen gen_")),
}

# It writes and prints through the same code as `bench sweep`.
NEEDS_PYTORCH = {"bench model"}

WRITERS = [
    name for name, (arguments, _) in EXAMPLES.items() if re.search("@out|@README", arguments)
]
each_writer = pytest.mark.parametrize("example", WRITERS, indirect=True)

SCHEMA = "halve(Tensor self) -> Tensor"
INPUTS = {
    "calls.json": """{"format_version": 1, "calls": [
{"count": 1, "ns": 9, "operation": "pack_weight", "backend": "cpu", "machine": "", "kernel": "",
 "case": {"n": 512, "k": 512, "dtype": "fp32", "threads": 1}, "open": "", "form": {}}]}""",
    "README.md": "## Packages\n\n## History\n",
    "ops.yaml": f"""
all_version: [v2.7, v2.8]
custom:
  - func: {SCHEMA}
    op_api: v2.7, v2.8
    acl_op: v2.8
    gen_opapi: {{out: {{size: self, dtype: self}}, exec: aclnnHalve}}
""",
    "negate.yaml": """
format_version: 1
namespace: mine
operators:
  - func: negative(Tensor x) -> Tensor out
    tensors: {x: {shape: (n), dtype: float32}, out: {shape: (n), dtype: x}}
    reference: operator.neg
    cases: [{n: 4}]
""",
    "checkout/.bazelversion": "7.6.1\n",
    "checkout/kernels/module.bzl": "",
    "filtered.yaml": f"custom:\n  - func: {SCHEMA}\n    impl_ns: op_api\n",
    "backward.yaml": f"all_version: [v2.7]\nbackward:\n  - name: {SCHEMA}\n    version: v2.7\n",
    "attention.log": """
block_shape H B s_q s_kv D frame(L,R,T,B) sparsity Outputs_equal Ref_Latency_[usec] Our_Latency_[usec]
128x128 1 1 256 256 64 - 0.00 yes 100.00 90.00
""",  # noqa: E501
    "script.py": """
@OperationRegistry.register_high_priority("00_basic_matmul")
def register(manifest):
    half, rows = DataType.fp16, LayoutType.RowMajor
    register_custom_kernel(SearchSpaceConfiguration(
        "00_basic_matmul", half, half, half, rows, rows, rows, (32, 32), (128, 128), (128, 128),
        "GemmIdentityBlockSwizzle<3, 0>"), manifest)
""",
}


def subcommands():
    """Each tool's parser is caught on its way to the arguments."""
    found = {}
    for tool, package in PACKAGES.items():
        cli = importlib.import_module(f"..{package}.cli", __package__)
        parse = mock.patch.object(Parser, "parse_args", autospec=True, side_effect=SystemExit)
        with parse as caught, suppress(SystemExit):
            cli.main(["--help"])
        commands = caught.call_args.args[0].commands
        found |= {
            name if name == tool else f"{tool} {name}": command
            for name, command in commands.items()
        }
    return found


COMMANDS = subcommands()


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = copy_released(tmp_path_factory.mktemp("template"))
    for name, text in INPUTS.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    slower = (folder / "results.json").read_text().replace("[100.0, 101.0, 102.0]", "[900.0]")
    (folder / "slower.json").write_text(slower)
    (clone := folder / "clones/docs").mkdir(parents=True)
    shutil.copy(folder / "record/table.yaml", clone)
    shutil.copy(folder / "record/precision_tilelib_source.txt", clone / "tilelib.rst")
    git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in ("init --template=", "add .", "commit -m docs", "tag rocm-7.0.0"):
        subprocess.run([*git, *step.split()], check=True, capture_output=True)
    # Imported once here, and not in each of the children.
    for module in ("docutils.core", "jinja2", "markdown_it", "matplotlib.figure"):
        importlib.import_module(module)
    for backend in ("agg", "svg"):
        importlib.import_module(f"matplotlib.backends.backend_{backend}")
    for tool in PACKAGES.values():
        package = importlib.import_module(f"..{tool}", __package__)
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not re.search(
                r"\.(tests|__main__|worker|torch_\w+|model\.(measure|loading|llama))\b", found.name
            ):
                importlib.import_module(found.name)
    return folder


@pytest.fixture(autouse=True)
def without_machine_limits(monkeypatch):
    """Measuring the machine's peak takes seconds in every sweep, and is no part of the contract."""
    start = subprocess.Popen.__init__

    def quickly(process, words, *more, **options):
        start(process, [word for word in words if word != "--limits"], *more, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", quickly)


class Example:
    """One command, run on a fresh copy of the inputs each time unless told otherwise."""

    def __init__(self, name, template, folder):
        self.name, self._template, self.folder = name, template, folder
        self.arguments, self.status = EXAMPLES[name]
        self.inputs = files_in(template)

    def run(self, prepare=lambda: None, *flags, fresh=True):
        if fresh:
            shutil.rmtree(self.folder, ignore_errors=True)
            shutil.copytree(self._template, self.folder)
        words = [word.replace("@", f"{self.folder}/") for word in self.arguments.split()]
        result = run_forked([*self.name.split(), *words, *flags], prepare)
        assert "Traceback" not in result.err, result.err
        return result

    def written(self):
        """The files that differ from the inputs. A benchmark's are timings, of its last run."""
        found = files_in(self.folder).items() - self.inputs.items()
        if self.name in ("bench sweep", "bench op", "tune"):
            return {name: "timings" for name, _ in found if "/earlier/" not in name}
        return dict(found)

    @functools.cached_property
    def undisturbed(self):
        result = self.run()
        assert result.status == self.status, result.err
        assert bool(self.written()) == (self.name in WRITERS)
        return result, self.written()


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def examples(template, tmp_path_factory):
    return functools.cache(lambda name: Example(name, template, tmp_path_factory.mktemp("run")))


@pytest.fixture(params=EXAMPLES)
def example(request, examples):
    return examples(request.param)


def test_every_subcommand_has_an_example():
    assert COMMANDS.keys() - NEEDS_PYTORCH == EXAMPLES.keys()


@pytest.mark.parametrize("name", COMMANDS)
def test_help_and_a_frozen_request(name):
    result = run_forked([*name.split(), "--help"])
    assert (result.status, result.err) == (0, "")
    assert result.out.startswith(f"usage: kernelworks {name} ")
    assert "--verbosity" in result.out
    request = COMMANDS[name].get_default("request")
    assert dataclasses.is_dataclass(request)
    assert request.__dataclass_params__.frozen


def test_a_table_comes_as_json_too(example):
    if example.name in WITHOUT_A_TABLE:
        assert "--format" not in COMMANDS[example.name].format_usage()
        return
    result = example.run(lambda: None, "--format", "json", "--verbosity", "debug")
    assert result.status == example.status
    assert json.loads(result.out)


def close_the_pipes():
    reader, writer = os.pipe()
    os.close(reader)
    os.dup2(writer, 1)
    os.dup2(writer, 2)


@pytest.mark.parametrize("prepare", [close_the_pipes, lambda: os.closerange(0, 3)])
def test_no_reader_changes_the_verdict_or_skips_a_write(example, prepare):
    _, written = example.undisturbed
    assert (example.run(prepare).status, example.written()) == (example.status, written)


def test_without_stderr_no_message_reaches_stdout(example):
    usual, _ = example.undisturbed
    result = example.run(lambda: os.close(2))
    assert len(result.out.splitlines()) == len(usual.out.splitlines())


def test_a_result_lost_to_a_full_disk_is_an_error(example):
    usual, written = example.undisturbed
    result = example.run(lambda: os.dup2(os.open("/dev/full", os.O_WRONLY), 1))
    assert result.status == (example.status or int(bool(usual.out)))
    assert ("No space left on device" in result.err) == bool(usual.out)
    assert example.written() == written


@each_writer
def test_a_full_disk_changes_no_file(example):
    result = example.run(lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))
    assert (result.status, example.written()) == (1, {})
    assert "error: " in result.err


@each_writer
@pytest.mark.parametrize(
    ("event", "number", "status"),
    [("open", signal.SIGTERM, 143), ("os.rename", signal.SIGTERM, 143), ("os.rename", 9, -9)],
)
def test_a_signal_during_a_write_leaves_whole_files(example, event, number, status):
    _, written = example.undisturbed

    def strike(name, arguments):
        if name == event and str(arguments[0]).startswith(str(example.folder)):
            path = Path(arguments[0])
            if path.suffix == ".tmp" and not struck:
                struck.append(path)
                signal.raise_signal(number)

    struck = []
    assert example.run(lambda: sys.addaudithook(strike)).status == status
    leftovers = {name for name in example.written() if name.endswith(".tmp")}
    assert bool(leftovers) == (number == signal.SIGKILL)
    for name in example.written().keys() - leftovers:
        assert example.written()[name] == written[name]
    assert (example.run(fresh=False).status, example.written()) == (example.status, written)


def test_a_path_need_not_be_utf8(example, template, tmp_path):
    elsewhere = Example(example.name, template, tmp_path / "caf\udce9")
    assert elsewhere.run().status == example.status
    assert elsewhere.written().keys() == example.undisturbed[1].keys()
