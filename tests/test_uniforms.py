import numpy as np
import pytest

from mecsim.engine.uniforms import Uniforms


@pytest.mark.parametrize("seed", range(5))
def test_the_draws_are_numpys_through_any_shapes_and_skips(seed):
    theirs, ours = np.random.default_rng(seed), Uniforms(np.random.default_rng(seed))
    rng = np.random.default_rng(seed + 100)
    for _ in range(60):
        shape, skipped = tuple(rng.integers(1, 40, 2)), int(rng.choice([0, 0, 1, 63, 10**12]))
        theirs.bit_generator.advance(skipped)
        ours.skip(skipped)
        np.testing.assert_array_equal(ours.draw(shape), theirs.random(shape))
