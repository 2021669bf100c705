"""The instances that the generator made of the kernel, and the choice among them."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

_SHIPPED = Path(__file__).with_name("triton910b.json")
# In the values of sabi, which choosing does not read, or of the same cost to every instance.
_UNDECIDING = {"frame", "sparsity", "pattern", "align", "window"}


class Instance(NamedTuple):
    """`head_size` is the largest that it takes. `buffers` is 2 if L1 is double-buffered."""

    name: str
    dtype: str
    head_size: int
    tile: Sequence[int]
    buffers: int
    options: Sequence[str] = ()

    @property
    def queries(self) -> int:
        return self.tile[0]

    @property
    def keys(self) -> int:
        return self.tile[1]

    @property
    def constants(self) -> dict[str, int]:
        return {"TILE_Q": self.queries, "TILE_K": self.keys, "HEAD": self.head_size}

    def refusal(self, case: Mapping[str, Any], options: Collection[str] = ()) -> str | None:
        if others := set(options) - set(self.options):
            return f"{min(others)}: it does not take this option"
        if case["dtype"] != self.dtype:
            return f"it takes {self.dtype}, not {case['dtype']}"
        if (size := max(case["d"], case.get("d_v", 0))) > self.head_size:
            return f"it takes head sizes up to {self.head_size}, not {size}"
        return None

    def cost(self, case: Mapping[str, Any]) -> tuple[int, ...]:
        """Padded work first, and then the number of steps that a block takes."""
        down = -(-min(case.get("block_q", case["s_q"]), case["s_q"]) // self.queries)
        across = -(-min(case.get("block_kv", case["s_kv"]), case["s_kv"]) // self.keys)
        work = down * self.queries * across * self.keys if "block_q" in case else 0
        return self.head_size, work, -self.buffers, down * across


@dataclass(frozen=True)
class Library:
    """`selected` has the rows of selection files: a case's fields as text, and a kernel's name."""

    instances: tuple[Instance, ...]
    selected: tuple[tuple[Mapping[str, str], str], ...]

    @staticmethod
    def read(path: Path = _SHIPPED) -> "Library":
        listed = json.loads(path.read_text(encoding="utf-8"))
        return Library(
            tuple(Instance(**fields) for fields in listed["kernels"]),
            tuple((row["case"], row["kernel"]) for row in listed["selected"]),
        )

    def choose(
        self, case: Mapping[str, Any], name: str | None = None, options: Collection[str] = ()
    ) -> Instance:
        """The named instance, else the selected one, else the cheapest.

        `case` has the fields of a benchmark's. Without sabi, it has no block shape.
        """
        by_name = {instance.name: instance for instance in self.instances}
        if name is not None:
            if name not in by_name:
                raise ValueError(f"kernel_name: no '{name}' among {', '.join(by_name)}")
            if reason := by_name[name].refusal(case, options):
                raise NotImplementedError(f"{name}: {reason}")
            return by_name[name]
        ignored = _UNDECIDING | ({"block_q", "block_kv"} - case.keys())
        call = {key: str(value).lower() for key, value in case.items() if key not in ignored}
        for row, kernel in self.selected:
            matches = call == {key: text for key, text in row.items() if key not in ignored}
            if matches and not by_name[kernel].refusal(case, options):
                return by_name[kernel]
        if willing := [
            instance for instance in self.instances if not instance.refusal(case, options)
        ]:
            return min(willing, key=lambda instance: instance.cost(case))
        nearest = max(self.instances, key=lambda i: (i.dtype == case["dtype"], i.head_size))
        reason = nearest.refusal(case, options)
        raise NotImplementedError(
            f"no NPU kernel takes these arguments; of {nearest.name}, {reason}"
        )
