"""Many integrals at once, by Gauss and Kronrod's rule on panels that are halved until it is exact."""

from collections.abc import Callable

import numpy as np

# The positive half of Kronrod's 15 nodes and their weights, and the weights of Gauss's 7 among them.
_HALF = np.array(
    [
        [0.991455371120812639, 0.022935322010529225, 0.0],
        [0.949107912342758525, 0.063092092629978553, 0.129484966168869693],
        [0.864864423359769073, 0.104790010322250184, 0.0],
        [0.741531185599394440, 0.140653259715525919, 0.279705391489276668],
        [0.586087235467691130, 0.169004726639267903, 0.0],
        [0.405845151377397167, 0.190350578064785410, 0.381830050505118945],
        [0.207784955007898468, 0.204432940075298892, 0.0],
        [0.0, 0.209482141084727828, 0.417959183673469388],
    ]
)
_NODES, _KRONROD, _GAUSS = np.vstack([_HALF[:-1] * [-1, 1, 1], _HALF[::-1]]).T
# The two rules differ by about the error of Gauss's. Kronrod's is then a thousand times smaller or more.
_TOLERANCE = 2e-5
_NEGLIGIBLE = 1e-13
_MOST_HALVINGS = 12


def integrate(
    function: Callable[[np.ndarray, np.ndarray], np.ndarray],
    edges: np.ndarray,
    weight: np.ndarray,
    group: np.ndarray,
    panels_at_once: int,
) -> np.ndarray:
    """An integral for each row of `edges`, which are the rising ends of its first panels.

    `function` gets the numbers of some integrals, and a row of nodes for each. The integrals of one `group`
    will be added up with their `weight`, so it is that sum which has to be exact.
    """
    which, panel = np.nonzero(edges[:, 1:] > edges[:, :-1])
    low, high = edges[which, panel], edges[which, panel + 1]
    found = np.zeros(len(edges))
    for halvings in range(_MOST_HALVINGS + 1):
        if not len(which):
            break
        middle, half = 0.5 * (high + low), 0.5 * (high - low)
        sums, errors = np.empty((2, len(which)))
        for start in range(0, len(which), panels_at_once):
            some = slice(start, start + panels_at_once)
            values = function(which[some], middle[some, None] + half[some, None] * _NODES)
            sums[some] = half[some] * (values * _KRONROD).sum(axis=1)
            errors[some] = half[some] * np.abs((values * (_KRONROD - _GAUSS)).sum(axis=1))
        totals = np.bincount(group, weight * np.nan_to_num(found + np.bincount(which, sums, len(found))))
        allowed = _TOLERANCE * totals[group[which]] + _NEGLIGIBLE
        rough = (weight[which] * errors > allowed) & (halvings < _MOST_HALVINGS)
        found += np.bincount(which[~rough], sums[~rough], len(found))
        which, middle = np.tile(which[rough], 2), middle[rough]
        low, high = np.append(low[rough], middle), np.append(middle, high[rough])
    return found
