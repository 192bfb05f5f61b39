"""A workload of your own: ResNet-50 with channel attention, split between device and edge.

It models what the network costs to run, from the shapes of its layers, and not what it predicts.
The network grades 256 × 256 patches of kidney-tumour slides, with an sECANet block in each
bottleneck: two convolutions of length 3 over the pooled channels.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from pydantic import PositiveFloat, PositiveInt

from mecsim import CostRecord, Measurement, Workload

Cut = Literal["stem", "layer1", "layer2", "layer3", "layer4", "head"]
LAYERS = {"layer1": (64, 3), "layer2": (128, 4), "layer3": (256, 6), "layer4": (512, 3)}


class Stage(NamedTuple):
    name: str
    inputs: int  # the values that it reads, which a cut before it uploads
    multiply_adds: int


def halved(side: int) -> int:
    return (side + 1) // 2


def stages(side: int, classes: int, attention: bool) -> list[Stage]:
    result = [Stage("stem", 3 * side**2, 7 * 7 * 3 * 64 * halved(side) ** 2)]
    side, channels = halved(halved(side)), 64
    for name, (width, blocks) in LAYERS.items():
        inputs, work = channels * side**2, 0
        for block in range(blocks):
            work += channels * width * side**2  # the 1 × 1 convolution comes before the stride
            if block == 0:
                side = side if name == "layer1" else halved(side)
                work += channels * 4 * width * side**2  # the shortcut
            channels = 4 * width
            work += (3 * 3 * width + channels) * width * side**2
            if attention:  # pool once, convolve twice, and scale
                work += channels * (2 * side**2 + 2 * 3)
        result.append(Stage(name, inputs, work))
    return [*result, Stage("head", channels * side**2, channels * (side**2 + classes))]


@dataclass
class SplitInference(Workload):
    """The device runs the stages before `cut` and uploads their output. The edge runs the rest.

    With `cut: every`, each cut is a variant, and each task takes the one that suits its channel.
    """

    cut: Literal[Cut, "every"] = "stem"
    side: PositiveInt = 256
    classes: PositiveInt = 4
    attention: bool = True
    bits_per_value: PositiveInt = 8
    multiply_adds_per_cycle: PositiveFloat = 16  # one 128-bit vector of bytes

    def measure(self, rng):
        network = stages(self.side, self.classes, self.attention)
        cycles = [stage.multiply_adds / self.multiply_adds_per_cycle for stage in network]
        cuts = {
            stage.name: CostRecord(
                name=stage.name,
                local_cycles=sum(cycles),
                prepare_cycles=sum(cycles[:position]),
                upload_bits=stage.inputs * self.bits_per_value,
                edge_cycles=sum(cycles[position:]),
                download_bits=32 * self.classes,
            )
            for position, stage in enumerate(network)
        }
        if self.cut == "every":
            return Measurement(list(cuts.values()))
        return Measurement(cuts[self.cut], {"upload_bits": cuts[self.cut].upload_bits})
