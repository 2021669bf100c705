"""The `op` command."""

import os
import platform
import re
import sys
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from ...common.diagnostics import Diagnostics, ToolError, UnavailableError, UsageError, did_you_mean
from ...common.operators.entries import load_library
from ...common.operators.model import Library, Operator
from ...common.results import Run, to_json
from ...common.writer import write_files
from ..outcome import Outcome
from ..report import provenance
from .contenders import HOST, is_present, torch_module
from .functions import find_target
from .request import OperatorRequest
from .testing import test_operator, test_outcome
from .timing import time_operator, timing_outcome
from .verify import Find


def run_operators(request: OperatorRequest, diagnostics: Diagnostics) -> Outcome:
    library = load_library(request.ops)
    sys.path += [os.getcwd(), *(str(Path(path).absolute().parent) for path in request.ops)]
    operators, find = _chosen(library, request)
    if request.device not in (None, HOST) and not is_present(str(request.device)):
        raise UnavailableError(f"--device {request.device}: there is no PyTorch that sees one")
    if request.test:
        reports = [r for each in operators for r in test_operator(library, each, find, request)]
        return test_outcome(reports, diagnostics)
    write = partial(write_files, inputs=request.ops, replaceable=_is_results, force=request.force)
    if request.json:
        write({request.json: ""}, dry_run=True)
    timed = (time_operator(each, find(each.name), request, diagnostics) for each in operators)
    results = [result for each in timed for result in each]
    if not results:
        raise ToolError("the trace has no call of these operators")
    if request.json:
        run = Run(request.json.name, _machine(request.device or HOST), results)
        write({request.json: to_json(run)})
    return timing_outcome(results)


def _chosen(library: Library, request: OperatorRequest) -> tuple[list[Operator], Find]:
    """The entries to run, and a way to the function of any entry."""
    target, known = find_target(request.target), {each.name: each for each in library.operators}
    if isinstance(target, ModuleType):
        module, own = target, {}
        names = request.operator or [name for name, each in known.items() if each.checks.reference]
    else:
        parent, _, last = request.target.rpartition(".")
        names = request.operator[:1] or ([last] if last in known or len(known) > 1 else list(known))
        module, own = find_target(parent), {names[0]: target}
    if not names:
        raise ToolError("no entry has a 'reference'; add one", library.operators[0].location)
    for name in names:
        if name not in known:
            raise UsageError(f"the list has no '{name}'{did_you_mean(name, known)}; see --operator")
        if not known[name].checks.reference:
            raise ToolError(f"{name} has no 'reference'; add one", known[name].location)

    def find(name: str) -> Any:
        if not callable(found := own.get(name) or getattr(module, name, None)):
            raise ToolError(f"{request.target} has no function {name}", known[name].location)
        return found

    return [known[name] for name in names], find


def _is_results(path: Path) -> bool:
    return b'"samples_us"' in path.read_bytes()


def _machine(device: str) -> dict[str, Any]:
    described = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    model = re.search(r"^model name\s*: (.*)", described, re.M)
    facts = {"cpu": model[1] if model else "unknown", "architecture": platform.machine()}
    versions = {n: str(m.__version__) for n in ("numpy", "torch") if (m := sys.modules.get(n))}
    if device != HOST:
        facts["gpu"] = torch_module(device).get_device_name()
    return provenance.record() | facts | {"cores": os.cpu_count()} | versions
