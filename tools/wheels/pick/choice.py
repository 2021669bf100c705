"""Weighs wheels against an environment, and chooses one where the facts decide."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf
from shlex import quote

from ...common.grouping import grouped
from ..model import rules
from ..model.assets import Asset
from ..model.environment import Environment
from ..model.facts import CPU
from ..model.gpus import is_built_for
from ..model.rules import RULES, Candidate, Difference, Fit, Rule
from ..model.tags import python_rank
from ..model.versions import numbers

NEAREST_WHEELS = 5


@dataclass(frozen=True)
class Verdict:
    candidate: Candidate
    findings: tuple[tuple[Rule, Difference], ...]

    @property
    def asset(self) -> Asset:
        return self.candidate.asset

    @property
    def fit(self) -> Fit:
        return max((difference.fit for _, difference in self.findings), default=Fit.EXACT)

    def differences(self, *fits: Fit) -> list[Difference]:
        return [difference for _, difference in self.findings if difference.fit in fits]

    @property
    def cost(self) -> float:
        return sum(difference.distance for difference in self.differences(Fit.REFUSED))

    def noting(self, fit: Fit, text: str, flag: str = "") -> "Verdict":
        finding = rules.check_variant, Difference(fit, text, flag=flag)
        return replace(self, findings=(*self.findings, finding))


@dataclass(frozen=True)
class Choice:
    """For one distribution: the wheel that suits, the candidates, or those refused, nearest first.

    `passed_over` is the best wheel that was refused, but that one flag would take.
    """

    project: str
    verdicts: list[Verdict]
    passed_over: Verdict | None

    @property
    def fit(self) -> Fit:
        return self.verdicts[0].fit


def choose(candidates: Sequence[Candidate], environment: Environment) -> list[Choice]:
    ordered = sorted(candidates, key=lambda each: (each.asset.wheel.name, each.asset.address))
    projects = grouped(ordered, lambda candidate: candidate.asset.wheel.project)
    choices = []
    for project, wheels in sorted(projects.items()):
        # Most wheels are for another Python or torch, and matter only if none suits.
        likely = [wheel for wheel in wheels if not _is_refused(wheel, environment)]
        verdicts = _ranked(likely, environment)
        if not verdicts or verdicts[0].fit is Fit.REFUSED:
            verdicts = _ranked(wheels, environment)
        usable = [verdict for verdict in verdicts if verdict.fit is not Fit.REFUSED]
        a_flag_away = (
            verdict
            for verdict in verdicts[len(usable) :]
            if all(difference.flag for difference in verdict.differences(Fit.REFUSED))
        )
        shortlist = _shortlist(usable) if usable else _best_by(verdicts, lambda v: v.asset.build)
        choices.append(Choice(project, shortlist, next(a_flag_away, None)))
    return choices


def _is_refused(candidate: Candidate, environment: Environment) -> bool:
    checks = rules.check_python, rules.check_torch
    return any(d.fit is Fit.REFUSED for check in checks for d in check(candidate, environment))


def _ranked(candidates: Sequence[Candidate], environment: Environment) -> list[Verdict]:
    verdicts = [
        Verdict(each, tuple((rule, d) for rule in RULES for d in rule(each, environment)))
        for each in candidates
    ]
    verdicts.sort(key=lambda verdict: verdict.cost)
    # Those that are far from suiting are never shown, and need no finer order.
    cutoff = verdicts[NEAREST_WHEELS * 10].cost if len(verdicts) > NEAREST_WHEELS * 10 else inf
    near = [verdict for verdict in verdicts if verdict.cost <= cutoff]
    near.sort(key=lambda verdict: _preference(verdict, environment), reverse=True)
    return near + verdicts[len(near) :]


def _preference(verdict: Verdict, environment: Environment) -> tuple[object, ...]:
    asset, needs = verdict.asset, verdict.candidate.needs
    wheel, python, host = asset.wheel, environment.python, environment.platform
    near = verdict.differences(Fit.NEAR)
    levels = [p.level or () for p in wheel.platforms if host and p.runs_on(host)]
    oldest_first = tuple(-number for number in min(levels, default=()))
    return (
        -verdict.cost,
        verdict.fit is not Fit.OPEN,
        not _is_prerelease(asset),
        # A name that promises to fit beats one that says nothing, even of a newer version.
        (needs.torch is not None) + (needs.runtime is not None),
        wheel.version,
        needs.runtime != CPU,
        -len(near),
        any(is_built_for(target, gpu) for target in needs.gpus for gpu in environment.gpus),
        needs.torch is not None and not needs.torch.startswith(">="),
        numbers(needs.torch or "")[:2],
        -sum(difference.distance for difference in near),
        len(numbers((needs.runtime and needs.runtime.version) or "")),
        numbers(needs.torch or ""),
        max(map(numbers, needs.gpus), default=()),
        asset.needs.cxx11abi is not None,
        -((python and python_rank(wheel.python_tag, wheel.abi_tag, python)) or 0),
        # The newest C library that the host has; or if that is not known, the oldest.
        max(levels, default=()) if host and host.level else oldest_first,
        wheel.build,
        asset.recency,
        # Of two rebuilds, such as `.post2` and `.post4`, the later.
        numbers(wheel.local or ""),
        -len(wheel.name),
    )


def _shortlist(usable: list[Verdict]) -> list[Verdict]:
    """The best wheel with its notes; or, if the facts do not decide, the best of each kind."""
    best = usable[0]
    if best.fit is Fit.OPEN:
        return _best_by(usable, lambda v: (replace(v.asset.needs, torch=None), *v.candidate.doubts))
    uploads = [v for v in usable if v.fit is best.fit and v.asset.build == best.asset.build]
    others = [each.asset for each in uploads if not each.asset.is_same_file(best.asset)]
    if any(other.recency == best.asset.recency for other in others):
        text = "the list does not tell which of the files with this name is the newest"
        tags = {verdict.asset.release.tag: verdict for verdict in uploads}
        if len(tags) > 1:
            return [each.noting(Fit.OPEN, text, f"--tag {quote(t)}") for t, each in tags.items()]
    for text in _notes(best, usable, others):
        best = best.noting(Fit.EXACT, text)
    return [best]


def _notes(best: Verdict, usable: list[Verdict], uploads: list[Asset]) -> Iterator[str]:
    asset = best.asset
    if _is_prerelease(asset):
        yield "this is a prerelease; nothing else suits as well"
    if differing := [other.release.tag for other in uploads if other.is_same_file(asset) is False]:
        yield f"an older, different file has this name in {', '.join(differing)}; --tag takes it"
    newer = (each for each in usable if each.asset.wheel.version >= asset.wheel.version)
    if flags := {d.flag: None for each in newer for d in each.differences(Fit.OPEN)}:
        yield f"an undecided build may suit too; {' or '.join(flags)} would decide"


def _is_prerelease(asset: Asset) -> bool:
    return asset.release.prerelease or asset.wheel.version.is_prerelease


def _best_by(ranked: list[Verdict], kind: Callable[[Verdict], object]) -> list[Verdict]:
    return [best for best, *_ in grouped(ranked, kind).values()]
