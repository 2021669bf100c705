"""What the name of a unit says: a time, a rate, and how large a rate."""

import re

MICROSECONDS = {"ns": 1e-3, "us": 1.0, "ms": 1e3, "s": 1e6}
ARITHMETIC, MEMORY = "arithmetic", "memory"

_TIME_WORDS = {
    **{unit: unit for unit in MICROSECONDS},
    **dict.fromkeys(("nsec", "nanoseconds"), "ns"),
    **dict.fromkeys(("\N{GREEK SMALL LETTER MU}s", "usec", "microseconds"), "us"),
    **dict.fromkeys(("msec", "milliseconds"), "ms"),
    **dict.fromkeys(("sec", "seconds"), "s"),
}
_RATE = re.compile(
    r"\b[kmgtp]?(fl)?ops\b|\b[kmgt]i?bps\b|/ ?(s|sec|second|ms|us)\b|\bper sec"
    r"|throughput|bandwidth|speed-?up"
)
_COST = re.compile(r"time\b|latency|cycles")
_SIZED = re.compile(r"\b([kmgtp])(?:(?:fl)?op(?:s|/s)|(i?)b(?:ps|/s(?:ec)?))\b")


def meaning(unit: str) -> tuple[float | None, bool | None]:
    """Microseconds in one unit, if it is a time, and whether more is better."""
    text = unit.casefold().replace("_", " ")
    if _RATE.search(text):
        return None, True
    for word in re.findall(r"[^\W\d]+", text):
        if word in _TIME_WORDS:
            return MICROSECONDS[_TIME_WORDS[word]], False
    return None, False if _COST.search(text) else None


def rate_of(unit: str) -> tuple[str, float] | None:
    """What a unit such as TFLOPS or GB/s measures, and its operations or bytes a microsecond."""
    if not (found := _SIZED.search(unit.casefold())):
        return None
    size = (1024 if found[2] else 1000) ** ("kmgtp".index(found[1]) + 1)
    return ARITHMETIC if found[2] is None else MEMORY, size / 1e6
