"""Chooses a place for each of several labels, so that they keep out of each other's way."""

from dataclasses import dataclass
from itertools import combinations, islice
from typing import Any, NamedTuple

import numpy as np

from mecsim.model.jit.arrays import Floats
from mecsim.report.figures.geometry import crossings, entered, gaps, overlaps

_NEIGHBOURS = 20  # points this near are read together
_ROUNDS = 4
CROWD = 25  # more points or labels than are worth weighing with care
_MAX_PAIRS, _PAIRED_TRIES = 3, 12  # in a round, and the places tried for each

# A cost of 1 is as bad as one more point of distance.
UNREADABLE = 10_000  # on other text, or outside the axes
_LEFT_OUT = 250
LEADER_ON_TEXT = 250
_SWAPPED = 170  # with a near neighbour, whose label it would seem to be
_LEADERS_CROSS = 80


class Label(NamedTuple):
    x: float
    y: float
    text: str
    colour: Any
    in_full: str = ""  # if the text leaves out the policy, which another of its labels names


@dataclass(eq=False)
class Block:
    """The labels of one place, one above the other, with all the places that they might take."""

    forms: list[tuple[list[Label], Floats]]  # ways to write it: the lines, and their sizes
    anchor: Floats
    boxes: Floats  # for one form after another
    leaders: Floats  # points along the line to each box
    has_leader: Any
    costs: Floats  # other than those of meeting other labels
    choice: int | None = None

    @property
    def is_needed(self) -> bool:
        return names_a_policy(self.forms[0][0])


def names_a_policy(lines: list[Label]) -> bool:
    return not all(line.in_full for line in lines)


def arrange(blocks: list[Block]) -> None:
    """Move each label in turn to its best place, which may free a better one for another."""
    tried: set[tuple[Block, Block]] = set()
    for _ in range(_ROUNDS if len(blocks) <= CROWD else 1):
        before = [block.choice for block in blocks]
        for block in blocks:
            _move(block, blocks)
        # Each pair gets one try, and a hopeless crowd is not worth the time of many.
        tangled = (pair for pair in combinations(blocks, 2) if _are_tangled(*pair))
        for one, other in islice((pair for pair in tangled if pair not in tried), _MAX_PAIRS):
            _move_both(one, other, blocks)
            tried.add((one, other))
        if before == [block.choice for block in blocks]:
            return


def _move(block: Block, blocks: list[Block]) -> float:
    """Put a label in its best place, or leave it out. Return what that costs."""
    costs = _costs_among(block, blocks)
    is_kept = block.is_needed or costs.min() < _LEFT_OUT
    block.choice = int(costs.argmin()) if is_kept else None
    return float(costs.min()) if is_kept else _LEFT_OUT


def _are_tangled(one: Block, other: Block) -> bool:
    """Whether one shuts the other out, their leaders cross, or they are in the wrong order."""
    if one.choice is None or other.choice is None:
        return any(
            a.choice is not None and gaps(a.boxes[[a.choice]], b.anchor[None]) < _NEIGHBOURS
            for a, b in ((one, other), (other, one))
        )
    cross = crossings(one.leaders[[one.choice]], other.leaders[[other.choice]])
    return bool(cross[0] or _swapped(one, [(other, other.choice)])[one.choice])


def _swapped(block: Block, placed: list[tuple[Block, int]]) -> Any:
    """For each place, the near neighbours with which it would be in the opposite order."""
    middles, count = (block.boxes[:, :2] + block.boxes[:, 2:]) / 2, np.zeros(len(block.boxes))
    for other, n in placed:
        if np.hypot(*(way := other.anchor - block.anchor)) < _NEIGHBOURS:
            middle = (other.boxes[n, :2] + other.boxes[n, 2:]) / 2
            is_same_side = (middles - block.anchor) @ (middle - other.anchor) > 0
            count += is_same_side & ((middle - middles) @ way < 0)
    return count


def _move_both(one: Block, other: Block, blocks: list[Block]) -> None:
    """Two labels in each other's places cannot change them one at a time."""
    if other.choice is None:
        one, other = other, one
    tries: list[tuple[float, int | None, int | None]] = []
    one.choice = None
    if not one.is_needed:
        tries.append((_LEFT_OUT + _move(other, blocks), one.choice, other.choice))
    other.choice = None
    costs = _costs_among(one, blocks)
    for place in costs.argsort(kind="stable")[:_PAIRED_TRIES]:
        one.choice = int(place)
        if one.is_needed or costs[place] < _LEFT_OUT:
            tries.append((costs[place] + _move(other, blocks), one.choice, other.choice))
    _, one.choice, other.choice = min(tries, key=lambda each: each[0])


def _costs_among(block: Block, blocks: list[Block]) -> Floats:
    placed = [(b, b.choice) for b in blocks if b is not block and b.choice is not None]
    boxes = np.reshape([other.boxes[n] for other, n in placed], (-1, 4))
    costs: Floats = block.costs + UNREADABLE * overlaps(block.boxes, boxes)
    costs += LEADER_ON_TEXT * block.has_leader * entered(boxes, block.leaders).sum(axis=0)
    costs += _SWAPPED * _swapped(block, placed)
    if drawn := [other.leaders[n] for other, n in placed if other.has_leader[n]]:
        leaders = np.array(drawn)
        costs += LEADER_ON_TEXT * entered(block.boxes, leaders).sum(axis=1)
        costs += _LEADERS_CROSS * block.has_leader * crossings(block.leaders, leaders)
    return costs
