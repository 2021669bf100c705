"""From a request to a choice for each distribution."""

from functools import partial

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from ...common.diagnostics import Diagnostics, ToolError, UsageError, did_you_mean
from ..model.rules import Candidate
from ..requests import PickRequest
from ..sources.downloads import load_files
from ..sources.load import require_assets
from .answer import answer
from .candidates import candidates
from .choice import choose
from .environment import environment_from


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
    return answer(choose(found, environment), environment, request)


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
