"""A queue of tasks that come at random, for turns that come evenly. Times are in slots."""

import math

from mecsim.model.jit.arrays import subroutine

_LARGEST_EXPONENT = 300.0


@subroutine
def loss_and_wait(rate: float, tempo: float, patience: float) -> tuple[float, float]:
    """The share of tasks that find no turn in time, and the mean wait of the others.

    With one turn within reach the loss is exact. Each further one divides it by the factor that a
    long queue's tail has.
    """
    turns, rate = tempo * patience, min(rate, 1 - 1e-9)
    if turns <= 1:
        return 1 + math.expm1(patience * math.log1p(-rate)) * tempo / rate, (patience - 1) / 2
    load, to_next = rate / tempo, (1 / tempo - 1) / 2
    load = load if abs(load - 1) > 1e-4 else 1 - 1e-4
    lost = 1 + math.expm1(math.log1p(-rate) / tempo) / load
    if tempo * (1 + 1e-6) >= 1 or lost <= 0:
        return 0.0, to_next
    shrinking = min(-_decay(load * tempo, tempo) * (turns - 1), _LARGEST_EXPONENT)
    tail = lost / (1 - load + load * lost) * math.exp(shrinking)
    lost = (1 - load) * tail / (1 - load * tail)
    if load > 1:  # the queue is all but full
        return lost, max(patience - 1 - to_next * (1 + 1 / (load - 1)), (patience - 1) / 2)
    return lost, min(to_next / (1 - load), (patience - 1) / 2)


@subroutine
def _decay(rate: float, tempo: float) -> float:
    """The x other than 0 at which 1 − rate + rate·eˣ = e^(tempo·x), by Newton's method."""
    if rate < tempo:
        x = min(2 * math.log(tempo / rate) / (1 - tempo), _LARGEST_EXPONENT)
    else:
        x = math.log1p(-rate) / tempo
    for _ in range(30):
        grown = rate * math.expm1(x)
        step = (math.log1p(grown) - tempo * x) / ((grown + rate) / (1 + grown) - tempo)
        x -= step
        if abs(step) <= 1e-3 * abs(x):
            break
    return x
