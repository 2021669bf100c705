"""From a request to a choice for each distribution, in words or as JSON."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from ...common.command import note
from ...common.diagnostics import Diagnostics, ToolError, UsageError, did_you_mean, printable
from ...common.output import Format, print_rows
from ..model.assets import Asset
from ..model.environment import Environment
from ..model.facts import CPU, Needs
from ..model.rules import RULES, Candidate, Fit, Rule
from ..model.versions import dotted
from ..requests import PickRequest
from ..sources.downloads import load_files
from ..sources.load import require_assets
from .candidates import candidates
from .choice import NEAREST_WHEELS, Choice, Verdict, choose
from .environment import environment_from

_SUITING = (Fit.EXACT, Fit.NEAR)


def run(request: PickRequest, diagnostics: Diagnostics) -> int:
    assets = require_assets(request.sources, diagnostics)
    files = load_files(request.wheels, assets, diagnostics)
    tags = sorted({asset.release.tag for asset in assets})
    if (tag := request.sources.tag) is not None and tag not in tags:
        raise ToolError(f"no wheels in release '{tag}'{did_you_mean(tag, tags)}")
    found = candidates(assets, {address: file.needs for address, file in files.items()}, tag)
    if request.requirement:
        found = _matching(found, request.requirement)
    environment = environment_from(request.stated)
    diagnostics.flush()
    return _answer(choose(found, environment), environment, request)


def _matching(found: list[Candidate], text: str) -> list[Candidate]:
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        raise UsageError(f"'{text}' is not a requirement such as 'flash-attn>=2.8'") from None
    project = canonicalize_name(requirement.name)
    if not (named := [each for each in found if each.asset.wheel.project == project]):
        projects = sorted({each.asset.wheel.project for each in found})
        raise ToolError(f"no wheels of '{project}'{did_you_mean(project, projects)}")
    accepts = partial(requirement.specifier.contains, prereleases=True)
    if found := [each for each in named if accepts(each.asset.wheel.full_version)]:
        return found
    versions = sorted({each.asset.wheel.version for each in named}, reverse=True)
    raise ToolError(f"no wheel matches '{text}'; the versions are {', '.join(map(str, versions))}")


def _answer(choices: Sequence[Choice], environment: Environment, request: PickRequest) -> int:
    """Prints it, and returns the exit status. Details say in words what the JSON rows say."""
    python, as_json = request.stated.python, request.format is Format.JSON
    system = environment.platform.system if environment.platform else ""
    chosen = [choice.verdicts[0] for choice in choices if choice.fit in _SUITING]
    undecided = [choice for choice in choices if choice.fit is Fit.OPEN]
    refused = [choice for choice in choices if choice.fit is Fit.REFUSED]
    shown = chosen + [verdict for choice in undecided for verdict in choice.verdicts]
    messages = [_question(choice) for choice in undecided]
    if shown:
        messages += [
            f"note: no wheel of {c.project} suits; the nearest {_obstacles(c.verdicts[0])}"
            for c in refused
        ]
    else:
        verdicts = (verdict for choice in refused for verdict in choice.verdicts)
        shown = sorted(verdicts, key=lambda verdict: verdict.cost)[:NEAREST_WHEELS]
        messages.append("error: no wheel suits; these are the nearest")
    pip = [python, "-m", "pip", "install"] if python else ["pip", "install"]
    rows = [_row(v, _command(pip, v.asset, system) if v in chosen else None) for v in shown]
    messages += () if as_json else _details(shown, chosen)
    messages += [hint for choice in choices for hint in _hints(choice)]
    for line in (f"picking for {environment}", *messages):
        note(printable(line))
    if as_json:
        print_rows(rows, request.format)
    else:
        sys.stdout.writelines(f"{row['command']}\n" for row in rows if row["command"])
    return 0 if chosen and not undecided else 1


def _hints(choice: Choice) -> Iterator[str]:
    """Someone who got a build for their accelerator need not hear of the one for the CPU."""
    runtime = choice.verdicts[0].candidate.needs.runtime
    served = choice.fit in _SUITING and runtime not in (None, CPU)
    if (other := choice.passed_over) and not served:
        flags = " ".join(difference.flag for difference in other.differences(Fit.REFUSED))
        kind = other.candidate.needs.runtime or CPU
        yield f"note: there is a {kind} build, {_title(other)}; {flags} would take it"


def _question(choice: Choice) -> str:
    flags = {d.flag: None for verdict in choice.verdicts for d in verdict.differences(Fit.OPEN)}
    text = f"error: which wheel of {choice.project} suits depends on what was not given"
    hint = ""
    if "--cuda VERSION" in flags:
        hint = " (--torch also takes the accelerator, as in 2.9.1+cu128)"
    return f"{text}; {' or '.join(flags)} would decide{hint}"


def _details(shown: Sequence[Verdict], chosen: Sequence[Verdict]) -> Iterator[str]:
    reasons: dict[Rule, str] = {}
    for verdict in shown:
        if verdict in chosen:
            notes = verdict.differences(*_SUITING)
            yield from (f"note: {verdict.asset.wheel.name}: {each.text}" for each in notes)
        else:
            yield f"  {_title(verdict)}\n    {_obstacles(verdict)}"
            reasons |= {r: RULES[r] for r, d in verdict.findings if d.fit is Fit.REFUSED}
    yield from (f"note: {reason}" for reason in reasons.values())


def _title(verdict: Verdict) -> str:
    tag = verdict.asset.release.tag
    return f"{verdict.asset.wheel.name} in {tag}" if tag else verdict.asset.wheel.name


def _obstacles(verdict: Verdict) -> str:
    if refusals := verdict.differences(Fit.REFUSED):
        return "needs " + "; ".join(difference.text for difference in refusals)
    return "; ".join(difference.text for difference in verdict.differences(Fit.OPEN))


def _command(pip: list[str], asset: Asset, system: str) -> str:
    words = [*pip, f"{asset.address}#sha256={asset.sha256}" if asset.sha256 else asset.address]
    if system != "win":
        return shlex.join(words)
    # cmd.exe knows no single quotes, and no address or Windows path holds a double one.
    return " ".join(word if shlex.quote(word) == word else f'"{word}"' for word in words)


def _row(verdict: Verdict, command: str | None) -> dict[str, Any]:
    asset = verdict.asset
    obstacles = verdict.differences(Fit.OPEN, Fit.REFUSED)
    return {
        "name": asset.wheel.name,
        "release": asset.release.tag,
        "url": asset.address,
        "sha256": asset.sha256,
        "suits": command is not None,
        "command": command,
        "differences": [difference.text for difference in obstacles],
        "notes": [difference.text for difference in verdict.differences(*_SUITING)],
        "flags": list(dict.fromkeys(each.flag for each in obstacles if each.flag)),
        "needs": _needs(verdict.candidate.needs),
    }


def _needs(needs: Needs) -> dict[str, Any]:
    runtime = needs.runtime
    facts = (
        ("accelerator", "runtime", runtime and runtime.accelerator.value),
        ("accelerator_version", "runtime", runtime and runtime.version),
        ("gpus", "gpus", needs.gpus or None),
        ("torch", "torch", needs.torch),
        ("cxx11abi", "cxx11abi", needs.cxx11abi),
        ("variants", "variants", needs.variants or None),
        ("hosts", "hosts", needs.hosts or None),
        ("glibc", "glibc", dotted(needs.glibc) or None),
        ("requires_python", "requires_python", needs.requires_python or None),
    )
    return {
        key: {"value": value, "source": needs.source(fact).value}
        for key, fact, value in facts
        if value is not None
    }
