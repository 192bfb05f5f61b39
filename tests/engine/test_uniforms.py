import numpy as np
import pytest

from mecsim.engine.uniforms import Uniforms
from mecsim.model.cells import Cells


def numpys(seed, slots, devices):
    generator = np.random.default_rng(seed)
    generator.bit_generator.advance(slots.start * devices)
    return generator.random((len(slots), devices))


@pytest.mark.parametrize("seed", range(12))
def test_each_cell_has_numpys_number_however_it_is_asked_for(seed):
    rng = np.random.default_rng(seed + 100)
    devices, start = int(rng.choice([1, 7, 256, 700])), int(rng.choice([0, 1, 63, 10**9]))
    slots = range(start, start + int(rng.integers(1, 400)))
    ours, theirs = Uniforms(np.random.default_rng(seed), devices), numpys(seed, slots, devices)
    np.testing.assert_array_equal(ours.at(Cells.every(slots, devices)), theirs.ravel())
    rows, columns = rng.integers(len(slots), size=50), rng.integers(devices, size=50)
    anywhere = Cells.asked(slots, devices, start + rows, columns)
    np.testing.assert_array_equal(ours.at(anywhere), theirs[rows, columns])


@pytest.mark.parametrize("seed", range(12))
def test_arrivals_are_the_cells_below_their_chances_in_whole_slots(seed):
    rng = np.random.default_rng(seed + 100)
    devices, most = int(rng.choice([1, 7, 300])), int(rng.choice([1, 40, 10**5]))
    chances, slots = rng.random(devices) ** rng.choice([0.01, 30]), range(5, 500)
    cells = Uniforms(np.random.default_rng(seed), devices).below(slots, chances, most)
    rows, columns = np.nonzero(numpys(seed, cells.slots, devices) < chances)
    assert (cells.slot.tolist(), cells.device.tolist()) == ((5 + rows).tolist(), columns.tolist())
    assert cells.slots == slots or most <= len(cells) <= most + devices + 256
