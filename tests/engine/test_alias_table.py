"""Drawing types from profiles."""

import numpy as np

from mecsim.engine.traffic.alias_table import AliasTable


def test_a_column_is_divided_at_its_exact_place():
    """With two types, the rarer one has just the draws below its chance."""
    chances = np.append(np.random.default_rng(0).uniform(0, 0.5, 200), [1e-9, 0.25, 0.5 - 1e-9])
    table = AliasTable(np.column_stack([chances, 1 - chances]))
    devices = np.arange(len(chances), dtype=np.int32)
    assert (table.types(np.nextafter(chances, 0), devices) == 0).all()
    assert (table.types(chances, devices) == 1).all()


def test_even_draws_give_each_type_its_share():
    profiles = np.random.default_rng(1).dirichlet([0.3] * 7, 5)
    table, draws = AliasTable(profiles), (np.arange(200_000) + 0.5) / 200_000
    for device, profile in enumerate(profiles):
        types = table.types(draws, np.full(len(draws), device, np.int32))
        assert abs(np.bincount(types, minlength=7) / len(draws) - profile).max() < 1e-4
