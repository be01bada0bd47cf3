"""What a graph will take, before it runs."""

import errno
import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Sequence
from graphlib import TopologicalSorter

import dask.array as da
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph
from dask.utils import format_bytes

from dcopula._engine.graphs import WorkLayer
from dcopula._engine.piece_files import ADVICE
from dcopula._engine.resources import Resources
from dcopula._engine.scratch import remove_abandoned

# For each file, its last block and its table; and for the pieces, their headers.
_BYTES_PER_FILE, _OVERHEAD = 8192, 1.02


def planned_work(arrays: Sequence[da.Array], means: Resources) -> tuple[list[tuple[str, int]], int]:
    """The label and the number of tasks of each step, and the most scratch space that they can take."""
    graph = HighLevelGraph.merge(*(array.dask for array in arrays))
    order = TopologicalSorter(graph.dependencies).static_order()
    work = [(name, layer) for name in order if isinstance(layer := graph.layers[name], WorkLayer)]
    counts = [(name.partition("-")[0], sum(key[0] == name for key in layer)) for name, layer in work]
    needed = graph.cull(set(flatten([array.__dask_keys__() for array in arrays])))
    return counts, sum(_scratch_by_folder(needed, means).values())


def require_room(graph: HighLevelGraph, means: Resources) -> None:
    """Refuse a graph that may fill its scratch disk, before it has done hours of work."""
    for root, needed in _scratch_by_folder(graph, means).items():
        remove_abandoned(root)
        if needed > (free := shutil.disk_usage(root).free):
            raise OSError(
                errno.ENOSPC,
                f"Cannot write scratch data in {root}: {os.strerror(errno.ENOSPC)}. The run needs up to "
                f"{format_bytes(needed)}, and {format_bytes(free)} are free. {ADVICE} "
                "Or write the result in parts, as a selection stages only what it needs.",
            )


def _scratch_by_folder(graph: HighLevelGraph, means: Resources) -> dict[str, int]:
    """Of jobs of one kind, such as a statistic of each snapshot, only one for each thread is under way."""
    jobs: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for layer in graph.layers.values():
        if isinstance(layer, WorkLayer) and layer.scratch_bytes:
            root, kind, which = layer.job
            jobs[root, kind][which] += int(_OVERHEAD * layer.scratch_bytes) + _BYTES_PER_FILE * len(layer)
    totals: Counter[str] = Counter()
    for (root, _), sizes in jobs.items():
        totals[root] += sum(size for _, size in sizes.most_common(means.threads))
    return totals
