"""A wheel's file name, split by the standard and then read for what it was built against."""

from dataclasses import dataclass, replace

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from .label import Label, read_label
from .tags import Platform, python_labels, read_platform

MAX_NAME_LENGTH = 255


@dataclass(frozen=True, slots=True)
class Wheel:
    """`project` is the normalized `distribution`; `local` is spelled as in the file name."""

    name: str
    distribution: str
    project: str
    version: Version
    local: str | None
    build: int
    python_tag: str
    abi_tag: str
    platform_tags: tuple[str, ...]
    label: Label

    @property
    def title(self) -> str:
        """The name that headings use."""
        third = self.project == "flash-attn-3" and self.version.major == 3
        return "Flash-Attention" if third or self.project == "flash-attn" else self.distribution

    @property
    def needs(self) -> Label:
        """The label, with what the rest of the name implies."""
        if self.project == "torch-npu" and self.label.torch is None:
            return replace(self.label, torch=".".join(map(str, self.version.release[:3])))
        return self.label

    @property
    def python_labels(self) -> tuple[str, ...]:
        return python_labels(self.python_tag, self.abi_tag)

    @property
    def platforms(self) -> list[Platform]:
        return [read_platform(tag) for tag in self.platform_tags]

    @property
    def platform_headings(self) -> list[str]:
        """One for each kind of machine; of the tags for one kind, the first speaks for all."""
        headings: dict[tuple[str, str], str] = {}
        for platform in self.platforms:
            headings.setdefault((platform.family, platform.machine), platform.heading)
        return list(headings.values())


def parse_name(name: str) -> Wheel:
    """Raises ValueError, with the reason, for a name that installers refuse."""
    if len(name) > MAX_NAME_LENGTH:
        raise ValueError(f"longer than {MAX_NAME_LENGTH} characters")
    if not name.isprintable() or "/" in name or "\\" in name:
        raise ValueError("a file name cannot hold a slash or a control character")
    parts = name.removesuffix(".whl").split("-")
    try:
        project, version, build, _ = parse_wheel_filename(name)
    except InvalidWheelFilename as error:
        raise ValueError(_reason(error, parts)) from None
    local = parts[1].partition("+")[2]
    return Wheel(
        name=name,
        distribution=parts[0],
        project=project,
        version=Version(version.public),
        local=local or None,
        build=build[0] if build else -1,
        python_tag=parts[-3].lower(),
        abi_tag=parts[-2].lower(),
        platform_tags=tuple(parts[-1].lower().split(".")),
        label=read_label(local.strip()),
    )


def _reason(error: InvalidWheelFilename, parts: list[str]) -> str:
    if len(parts) > 5 and not parts[1][:1].isdigit():
        return "the distribution's name holds a '-', which a wheel must spell '_'"
    reason = str(error).partition(": ")[0].removeprefix("Invalid wheel filename ").strip("()")
    return f"{reason.lower()}; expected NAME-VERSION[+LOCAL][-BUILD]-PYTHON-ABI-PLATFORM.whl"
