"""What a source states about types, and what a comparison makes of it."""

from dataclasses import dataclass
from enum import Enum, IntEnum, auto

from ...common.diagnostics import Diagnostic, Location
from ...common.enums import TextEnum


class Level(TextEnum):
    FULL = "full"
    PARTIAL = "partial"
    UNSUPPORTED = "unsupported"
    LISTED = "listed"
    INPUT_ONLY = "input_only"
    OUTPUT_ONLY = "output_only"
    COMPUTE_ONLY = "compute_only"
    ABSENT = "absent"
    NO_EVIDENCE = "no_evidence"


class Role(Enum):
    """What a type is used as. DATA is both input and output."""

    DATA = auto()
    INPUT = auto()
    OUTPUT = auto()
    COMPUTE = auto()


class Basis(IntEnum):
    """The form of a claim, strongest first. A type's strongest claims decide its level.

    Only a level that one of the first two states is ever written by a patch.
    """

    LIBRARY_YAML = auto()
    SUPPORT_TABLE = auto()
    BUILT_COPY = auto()
    STATED_LEVEL = auto()
    TYPE_TABLE = auto()
    ENUM = auto()
    MACRO = auto()
    COMBINATION = auto()
    LIST = auto()
    PROSE = auto()
    TYPEDEF = auto()
    CONDITION = auto()  # It lists no type, and only limits what other claims say.


@dataclass(frozen=True)
class Mention:
    """A type named in a source. A name that could not be mapped is its own `type`."""

    type: str
    name: str
    location: Location
    mapped: bool = True


@dataclass(frozen=True)
class Claim:
    """`context` is the row or sentence around the name, for a person to read.

    `is_exhaustive` tells that its table or list is meant to name every supported type.
    """

    mention: Mention
    level: Level
    basis: Basis
    role: Role = Role.DATA
    context: str = ""
    is_exhaustive: bool = False


@dataclass(frozen=True)
class Reading:
    """`gaps` are the parts of a source that could not be read, and may hold more claims."""

    claims: tuple[Claim, ...] = ()
    gaps: tuple[Diagnostic, ...] = ()

    def __add__(self, other: "Reading") -> "Reading":
        return Reading(self.claims + other.claims, self.gaps + other.gaps)


class Verdict(TextEnum):
    MATCH = "match"
    MISSING_IN_YAML = "missing_in_yaml"
    LEVEL_MISMATCH = "level_mismatch"
    CONTRADICTION = "contradiction"
    YAML_ONLY = "yaml_only"
    UNTRACKED_TYPE = "untracked_type"
    COMPUTE_ONLY = "compute_only"
    UNCONFIRMED = "unconfirmed"
    NO_EVIDENCE = "no_evidence"
    UNMAPPED = "unmapped"
    NOT_CHECKED = "not_checked"


class Action(TextEnum):
    NONE = "none"
    ADD = "add"
    REVIEW = "review"
    ACCEPTED = "accepted"


FINDINGS = frozenset(
    {Verdict.MISSING_IN_YAML, Verdict.LEVEL_MISMATCH, Verdict.CONTRADICTION, Verdict.YAML_ONLY}
)
UNDECIDED = frozenset({Verdict.NO_EVIDENCE, Verdict.UNMAPPED, Verdict.NOT_CHECKED})


@dataclass(frozen=True)
class Outcome:
    """The verdict on one type, or without a `type`, on a part of the library's source.

    `unread_file` is the name, without its folder, of the file in which that part lies.
    `entry` is what the YAML says of the type.
    """

    library: str
    type: str | None
    verdict: Verdict
    source_says: Level = Level.NO_EVIDENCE
    evidence: Claim | None = None
    entry: Claim | None = None
    action: Action = Action.NONE
    reason: str = ""
    unread_file: str = ""

    @property
    def is_finding(self) -> bool:
        return self.verdict in FINDINGS and self.action is not Action.ACCEPTED

    @property
    def is_undecided(self) -> bool:
        return self.verdict in UNDECIDED and self.action is not Action.ACCEPTED
