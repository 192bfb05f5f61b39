"""The public functions: check the input, choose the effort and run a method."""

from numbers import Real
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from mecsim.errors import InputError, suggestion
from mecsim.grouping.anneal import anneal
from mecsim.grouping.costs import Cost, Objective, normalise, partition_cost
from mecsim.grouping.mdav import mdav
from mecsim.grouping.neighbours import blocks
from mecsim.grouping.paper import plain_anneal, random_groups
from mecsim.grouping.partition import renumbered
from mecsim.model.jit.arrays import Floats, Integers

Method = Literal["anneal", "paper", "random", "mdav"]
"""How `group` searches for its groups."""

# MDAV takes quadratic time, so larger sets are cut into blocks that it groups one by one.
MDAV_BLOCK = 100_000


def group(
    points: ArrayLike,
    k: int = 5,
    cost: Cost = "squared",
    seed: int | np.random.Generator = 0,
    *,
    method: Method = "anneal",
    steps: int | None = None,
    tolerance: float = 0.01,
    protect_above: float = 0.05,
) -> Integers:
    """Put the rows of `points` in groups of k to 2k − 1 with a low total cost.

    Returns a label for each row, numbered from 0 in order of first appearance. The points are
    used as given, so standardise columns that have different units. `steps` is the number of
    changes that annealing proposes. `tolerance` (θ) and `protect_above` (θ_p) belong to the
    cost "pcosa".
    """
    scaled, objective, _ = _problem(points, cost, tolerance, protect_above)
    count = len(scaled)
    k = _whole("k", k, least=1)
    if k > count:
        raise InputError(f"k is {k}, but there are only {count} points. Lower k.")
    _check_choice("method", method, get_args(Method))
    steps = _thorough_steps(count, k) if steps is None else _whole("steps", steps, least=0)
    if not isinstance(seed, np.random.Generator):
        seed = _whole("seed", seed, least=0)
    rng = np.random.default_rng(seed)

    if k == 1 or count < 2 * k:  # there is only one grouping
        labels = np.arange(count) % (count // k)
    elif method == "random":
        labels = random_groups(count, count // k, rng)
    elif method == "paper":
        labels = plain_anneal(scaled, k, objective, steps, rng)
    else:
        labels = _mdav_by_block(scaled, k, rng)
        if method == "anneal":
            labels = anneal(scaled, labels, k, objective, steps, rng)
    return renumbered(labels)


def total_cost(
    points: ArrayLike,
    labels: ArrayLike,
    cost: Cost = "squared",
    *,
    tolerance: float = 0.01,
    protect_above: float = 0.05,
) -> float:
    """Return what `group` minimises, for any labelling of the rows of `points`."""
    scaled, objective, exponent = _problem(points, cost, tolerance, protect_above)
    labels = np.asarray(labels)
    if labels.shape != (len(scaled),):
        raise InputError(
            f"labels must hold one label for each of the {len(scaled)} points, "
            f"but its shape is {labels.shape}."
        )
    if any(label is None or label != label for label in labels.tolist()):
        raise InputError("labels has a missing value. Give every point a label.")
    with np.errstate(over="ignore"):
        return float(np.ldexp(partition_cost(scaled, labels, objective), exponent))


def quick_steps(n: int, k: int = 5) -> int:
    """Return an effort for n points that is cheap enough to spend at the start of every run.

    A step takes time in proportion to the size of a group, so large groups get fewer.
    """
    return min(2000 * max(n, 40), 50_000_000) * 5 // max(k, 5)


def _thorough_steps(n: int, k: int) -> int:
    return min(200 * n * max(n, 150), 150_000_000) * 5 // max(k, 5)


def _mdav_by_block(points: Floats, k: int, rng: np.random.Generator) -> Integers:
    labels, used = np.empty(len(points), dtype=np.int64), 0
    for rows in blocks(points, np.arange(len(points)), max(MDAV_BLOCK, 2 * k), rng):
        labels[rows] = used + mdav(points[rows], k)
        used += len(rows) // k
    return labels


def _problem(
    points: ArrayLike, cost: Cost, tolerance: float, protect_above: float
) -> tuple[Floats, Objective, int]:
    _check_choice("cost", cost, get_args(Cost))
    for name, value in ("tolerance", tolerance), ("protect_above", protect_above):
        if not isinstance(value, Real) or not 0 <= value < np.inf:
            raise InputError(f"{name} must be a number, 0 or more, not {value!r}.")
    return normalise(_as_matrix(points), cost, tolerance, protect_above)


def _as_matrix(points: ArrayLike) -> Floats:
    try:
        given = np.asanyarray(points)
        if given.dtype.kind in "cmM":  # NumPy would convert these, and change their meaning
            raise TypeError(f"they are {given.dtype}")
        matrix: Floats = np.ascontiguousarray(np.ma.filled(given.astype(np.float64), np.nan))
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"points must be real numbers in rows of equal length ({error}). "
            "Leave out columns of names, and fill in missing values."
        ) from None
    if given.ndim not in (1, 2) or given.size == 0:
        raise InputError(
            f"points must have a row for each point and at least one column, "
            f"but its shape is {given.shape}."
        )
    matrix = matrix.reshape(len(matrix), -1)
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        raise InputError(
            f"points has {matrix[row, column]} in row {row}, column {column} (counting from 0). "
            "Fill in the value or leave out the row."
        )
    return matrix


def _whole(name: str, value: float, *, least: int) -> int:
    """Accept 1e6 as well as 1_000_000."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not least <= value < np.inf or value % 1:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    return int(value)


def _check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"Unknown {name} {value!r}. {suggestion(str(value), choices)}")
