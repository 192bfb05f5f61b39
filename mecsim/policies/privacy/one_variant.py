"""What every defence does about variants, whose bits would show each device's channel."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mecsim.inputs.schema.keys import Name
from mecsim.model.jit.arrays import Records
from mecsim.model.plugins.context import Context
from mecsim.policies.named_variant import NamedVariant

_DEVICES, _DEADLINES, _GAINS = 24, 6, 16  # how many of each stand for all


@dataclass(kw_only=True)
class Defence(NamedVariant):
    """Gives all the uploads of a type, real or fake, the shape of one variant.

    Another one padded to that shape would take as much sending, so every task goes as this one.
    """

    variant: Name | None = None  # by default, that of least expected cost

    takes_graphs = False  # a graph's uploads have a pattern of their own, which no fake copies

    def fixed_variants(self, context: Context) -> Sequence[int | None]:
        named = super().fixed_variants(context) or [None] * context.type_count
        alike = context.first_alike_type()
        best = {first: _least_costly(context, first) for first in set(alike)}
        return [
            best[first] if own is None else own for first, own in zip(alike, named, strict=True)
        ]


def _least_costly(context: Context, task_type: int) -> int:
    """Over all the devices alike, so that it does not depend on who has which tasks."""
    variants = context.variants[task_type]
    if len(variants) == 1:
        return 0
    by_strength = np.argsort(context.max_power * context.mean_gain, kind="stable")
    deadlines = _spread(context.deadlines[task_type], _DEADLINES)
    totals = np.zeros((2, len(variants)))
    for device in _spread(by_strength, _DEVICES):
        gains = context.gain_at(device, (np.arange(_GAINS) + 0.5) / _GAINS)
        dropping = context.drop_cost[device, task_type]
        staying = context.price_local(device, task_type, deadlines).clip(max=dropping)[:, None]
        for number, cost in enumerate(variants):
            leaving = context.price_offload(device, task_type, deadlines, gains, variant=number)
            leaving += context.quality_weight * (1 - cost.quality)
            # The second sum decides where no variant is ever worth uploading.
            totals[:, number] += leaving.clip(max=staying).sum(), leaving.clip(max=dropping).sum()
    return int(np.lexsort(totals[::-1])[0])


def _spread(values: Records, count: int) -> Records:
    count = min(count, len(values))
    return values.take(((np.arange(count) + 0.5) / count * len(values)).astype(int))
