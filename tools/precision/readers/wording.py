"""What the words of a heading or a cell mean: a vendor, a role, or a level of support."""

import re

from ..model.claims import Level, Role
from .blocks import Context


def pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_AMD = pattern(r"\b(amd|rocm|hip|[cr]dna\d?|gfx\w+|mi\d\w+)\b")
_AMD_LIBRARY = pattern(r"\b(roc|hip)[a-z]{3,}\b|\b(miopen|migraphx|rccl)\b")
_NVIDIA = pattern(r"\b(nvidia|cuda|nvcc)\b")
_NVIDIA_LIBRARY = pattern(r"\b(cu(b|blas|dnn|fft|rand|solver|sparse|tensor)(lt)?|nccl|thrust)\b")
_TOPIC = pattern(r"types?\b|precision|support|formats?\b")
_NOT_DATA = pattern(
    r"(?<!and )\b(index(ing)?|seed|offset)[ -](data ?)?types?\b"
    r"|\b(for|as) (indices|indexing|seeds|offsets)\b|^(the )?(indices|seeds|offsets)\b"
    r"|\b(model|file) formats?\b"
)

_KIND = r"[ -](data ?)?(types?|modes?|precisions?)\b"
_ROLE_PHRASES = {
    Role.DATA: pattern(r"\binputs? ?(and|or|/|,|&) ?outputs?\b"),
    Role.COMPUTE: pattern(rf"\b(comput(e|ation)|accumulat(or|ion)|scal(e|ing)){_KIND}"),
    Role.INPUT: pattern(rf"\binput{_KIND}|^inputs?$"),
    Role.OUTPUT: pattern(rf"\boutput{_KIND}|^outputs?$"),
}
# Matrix C counts as output even where it is headed "Input C": it has the result's type.
_COLUMN_ROLES = (
    (Role.COMPUTE, re.compile(r"(?i:comput|accum|\bacc\b|scal(e|ing)|bias|alpha)|\bTc\b")),
    (Role.DATA, pattern(r"input.{0,40}output")),
    (Role.OUTPUT, re.compile(r"(?i:output|result|\b[cdy]_?type)|\bTo\b|\b[CDY]\b(?!\+)")),
    (Role.INPUT, re.compile(r"(?i:input|\b[abx]_?type)|\bTi\b|\b[ABX]\b")),
)
_MARKS = (
    (Level.INPUT_ONLY, pattern(r"(\W*)inputs?[ -]only\b")),
    (Level.OUTPUT_ONLY, pattern(r"(\W*)outputs?[ -]only\b")),
    (Level.FULL, pattern("[✅✔✓☑]|(yes|full|fully supported)\\b|supported$")),
    (Level.PARTIAL, pattern("⚠|(partial(ly)?|limited)\\b")),
    (Level.UNSUPPORTED, pattern("[❌✖✗✘❎]|no$|(no support|not supported|unsupported)\\b")),
    (Level.ABSENT, pattern(r"(n/?a|not applicable|[-\u2013\u2014]*)$")),
)
_FUTURE = pattern(
    r"\b(planned|plans? (to|for|on)|planning|roadmap|upcoming|coming soon|to be added|to ?do|tbd"
    r"|future|(later|next) (release|version)s?|(in|under) (progress|development)|work in progress"
    r"|on-?going (\w+ )?(development|work)|^add support"
    r"|(hopes?|yet|efforts?|working) to|under ?way|(is|are) (still )?(coming|pending)"
    r"|wip|(will|would|going to|expected to|aims? to|intends? to) (\w+ ){0,2}(support|add))"
)
_LEAVING = pattern(r"deprecat|\bbe (removed|replaced|dropped|renamed)")
_DENIAL = pattern(
    r"(\bnot|n['\u2019]t|\bnever|\bno longer|\bcannot) (\w+ ){0,2}(support|implement|availab)"
    r"|\b(unsupported|unimplemented|unavailable|no support|not yet|do not use|discontinued)\b"
    r"|(^\W*|\b(was|were|been|is|are) )(removed|dropped|reserved)\b"
)
# "Not supported on gfx908" and "not supported by scan" leave the rest of the library open.
NOT_EVERYWHERE = (
    r"(?! (ROCm|AMD|(roc|hip)[a-z]+\b|MIOpen|MIGraphX|RCCL|Tensile"
    r"|this (library|release|version)|the (library|current)|any|now|n?either))"
)
_LIMITED_DENIAL = pattern(
    rf"(support(ed)?|implemented|available) (with|for|in|by|when|if|as|on)\b{NOT_EVERYWHERE}"
)
_STORAGE = pattern(
    r"\bstorage[- ]only\b|\bonly ((be|used?|useful|usable|supported|meant|intended|\0) )*"
    r"((for|to|as)( an?)?( data)? )?stor(age|e|ed|ing)\b|\b(for|as|to)( an?)? stor\w+( \w+)? only\b"
    r"|\b(intended|meant|mostly|mainly|primarily)\b[^.;]{0,25}\bstorage\b"
    r"|\b(is an?|are) storage (data ?)?(type|format)s?\b|\bsupported for storage\W*$"
)
_PARTIAL = pattern(r"\b(partial(ly)?|limited(?! to)|not fully)\b")
_ABOUT_OTHERS = pattern(
    r"\b(not (listed|shown|in)|unlisted|others?|more|further|remaining|supported (and|or) (un|not))"
)


def is_future(text: str) -> bool:
    """What is to be removed later is still there."""
    return bool(_FUTURE.search(text)) and not _LEAVING.search(text)


def is_storage_only(text: str) -> bool:
    return bool(_STORAGE.search(text)) and not re.search(r"\bnot (only|just)\b", text, re.I)


def caveat(remark: str) -> Level | None:
    """What a remark beside a type takes back: all of its support, or some."""
    if is_storage_only(remark) or re.search(r"\bnot fully\b", remark, re.IGNORECASE):
        return Level.PARTIAL
    if is_future(remark) or (_DENIAL.search(remark) and not _LIMITED_DENIAL.search(remark)):
        return Level.UNSUPPORTED
    return None


def introduced_level(text: str) -> Level:
    """The level that a heading or a lead gives to the types under it."""
    text = re.sub(r"\([^()]*\)", "", text)
    # "Types not listed below are not supported" denies none of those that follow.
    if _ABOUT_OTHERS.search(text):
        return Level.LISTED
    if _PARTIAL.search(text):
        return Level.PARTIAL
    if level := caveat(text):
        return level
    if _DENIAL.search(text) or re.search(r"\b(except|lacks?|missing)\b", text, re.IGNORECASE):
        return Level.UNSUPPORTED
    return Level.FULL if re.search(r"\bfully\b|\bfull support", text, re.I) else Level.LISTED


def is_a_sample(text: str) -> bool:
    """Whether a lead admits that there are more types than those that follow."""
    return bool(re.search(r"\b(includ\w+|such as|examples?|also|addition\w*|some)\b", text, re.I))


def names_amd(text: str) -> bool:
    return bool(_AMD.search(text) or _AMD_LIBRARY.search(text)) and not names_only_nvidia(text)


def names_only_nvidia(text: str) -> bool:
    """A HIP library's name does not outweigh NVIDIA's: "hipBLAS on CUDA" is not about AMD."""
    if _AMD.search(text):
        return False
    if _NVIDIA.search(text):
        return True
    return bool(_NVIDIA_LIBRARY.search(text)) and not _AMD_LIBRARY.search(text)


def is_about_nvidia(context: Context) -> bool:
    for text in (context.caption, context.lead, *context.outer_leads, *context.headings):
        if names_only_nvidia(text) or _AMD.search(text):
            return names_only_nvidia(text)
    return False


def is_about_types(context: Context) -> bool:
    texts = [text for text in context.nearest_first if text]
    return not texts or any(map(_TOPIC.search, texts))


def is_about_other_values(*texts: str) -> bool:
    """Index and seed types say nothing of the data that a library computes on."""
    return any(map(_NOT_DATA.search, texts))


def is_about_the_past(context: Context) -> bool:
    return any(re.search(r"deprecations?\b|change ?log", text, re.I) for text in context.headings)


def stated_role(*texts: str) -> Role:
    """The role named first in the first text that names one."""
    for text in texts:
        found = {role: m.start() for role, p in _ROLE_PHRASES.items() if (m := p.search(text))}
        if found:
            both = Role.INPUT in found and Role.OUTPUT in found
            role = min(found, key=found.__getitem__)
            return Role.DATA if both and role is not Role.COMPUTE else role
    return Role.DATA


def column_role(heading: str) -> Role | None:
    return next((role for role, pattern in _COLUMN_ROLES if pattern.search(heading)), None)


def mark(text: str) -> Level | None:
    """The level that a cell shows: ABSENT for a blank or NA, None if it is not a mark."""
    halves = text.split("/")
    if len(halves) == 2 and all(pair := [mark(half.strip()) for half in halves]):
        takes, gives = (level in (Level.FULL, Level.PARTIAL) for level in pair)
        if takes != gives:
            return Level.INPUT_ONLY if takes else Level.OUTPUT_ONLY
        return pair[0] if pair[0] == pair[1] else Level.PARTIAL if takes else Level.UNSUPPORTED
    level = next((level for level, pattern in _MARKS if pattern.match(text)), None)
    if level is Level.FULL or level is Level.PARTIAL:
        # Beside a tick, a caveat that is more than a word or two may be about something else.
        taken = caveat(text)
        return None if taken is Level.UNSUPPORTED and len(text.split()) > 5 else taken or level
    return level or (caveat(text) if len(text.split()) <= 5 else None)
