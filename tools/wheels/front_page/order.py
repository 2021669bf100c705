"""Finds which way a page sorts, and puts new things among the old ones, which never move."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any, TypeVar

from ..model.versions import newest_first, numbers

Item = TypeVar("Item")

# For each column, how many more of its steps go up than down.
Votes = Counter[str]


def count_steps(rows: Iterable[Sequence[str]], columns: Sequence[str]) -> Votes:
    """Of two neighbours, the first column in which their numbers differ gets a vote."""
    votes: Votes = Counter()
    for above, below in pairwise(rows):
        for column, first, second in zip(columns, above, below, strict=True):
            if first == second:
                continue
            if (a := numbers(first)) and (b := numbers(second)):
                shared = min(len(a), len(b))
                votes[column] += (a[:shared] < b[:shared]) - (a[:shared] > b[:shared])
            break
    return votes


def number_order(text: str, ascending: bool) -> tuple[int, ...]:
    return numbers(text) if ascending else newest_first(text)


def inserted(
    existing: Sequence[Item], added: Iterable[Item], key: Callable[[Item], Any]
) -> list[Item]:
    """Each added item goes before the first one that sorts after it. A key of None is not ours."""
    waiting = deque(sorted(added, key=key))
    if not waiting:
        return list(existing)
    keys = list(map(key, existing))
    end = max((n + 1 for n, each in enumerate(keys) if each is not None), default=len(keys))
    merged = []
    for item, its_key in zip(existing[:end], keys, strict=False):
        while waiting and its_key is not None and key(waiting[0]) < its_key:
            merged.append(waiting.popleft())
        merged.append(item)
    return [*merged, *waiting, *existing[end:]]
