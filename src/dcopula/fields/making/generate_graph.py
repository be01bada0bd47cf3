"""The graph that makes a field from a power spectrum."""

import math
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.task_spec import TaskRef

from dcopula._engine import grids
from dcopula._engine.boxes import reader
from dcopula._engine.graphs import Graph, call, listed
from dcopula._engine.resources import resources
from dcopula.fields.making.kernels import synthesis

_BYTES_PER_CELL = 64
_FEWEST_CELLS = 2**19  # that are worth a thread of their own


def generated(recipe: synthesis.Recipe, margin: Any) -> da.Array:
    graph = Graph(resources(), "generate", recipe, margin)
    share = max(-(-math.prod(recipe.shape) // graph.means.threads), _FEWEST_CELLS)
    values = min(graph.means.values_per_task(_BYTES_PER_CELL), share)
    columns, planes = grids.slabs(recipe.modes, 1, values // 2), grids.slabs(recipe.shape, 0, values)
    calls = {
        i: call(partial(synthesis.first_half, recipe, *box[1])) for i, box in grids.boxes(columns).items()
    }
    modes = graph.array("modes", calls, columns, np.complex128, work=True)
    parts = {
        (j,): call(partial(synthesis.variance, recipe, *box[1]))
        for j, box in enumerate(grids.boxes(columns).values())
    }
    variance: TaskRef | float = 0.0
    if margin is not None:
        variance = graph.one("variance", call(_exact_sum, listed(list(graph.add("power", parts).values()))))  # type: ignore[arg-type]

    regrouped = (planes[0], *((n,) for n in recipe.modes[1:]))
    source = reader(graph, modes, regrouped, graph.means)
    finish = partial(synthesis.second_half, recipe=recipe, margin=margin)
    calls = {i: call(finish, source.read(box), variance) for i, box in grids.boxes(regrouped).items()}
    return graph.array("generate", calls, planes, np.float64, work=True)


def _exact_sum(parts: list[list[float]]) -> float:
    return math.fsum(term for part in parts for term in part)
