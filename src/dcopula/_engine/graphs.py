"""Builds Dask graphs task by task, and turns their ends into arrays."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.task_spec import DataNode, List, Task, TaskRef
from numpy.typing import DTypeLike

from dcopula._engine import resources
from dcopula._engine.grids import Chunks, Index
from dcopula._engine.scratch import watch

Array = np.ndarray | da.Array

_FAN_IN = 8


def is_lazy(array: object) -> bool:
    return isinstance(array, da.Array)


def call(function: Callable[..., Any], *arguments: Any) -> Task:
    """A call for a task to make. Arguments that are calls or references are resolved first."""
    return Task(None, function, *arguments)


def keyed(key: Any, task: Task) -> Task:
    """The call as a task of its own."""
    return Task(key, task.func, *task.args)


def listed(nodes: Sequence[Any]) -> List:
    """The list of what each of the calls or references gives."""
    return List(*nodes)


class OwnLayer(MaterializedLayer):
    """Tasks that all run the same code of ours."""


class SharedLayer(OwnLayer):
    """One value that many tasks need, and that would be sent with each if they held it."""


class AwaitedLayer(OwnLayer):
    """One task whose small result needs all of a large input, and that other work may have to wait for."""

    #: Of that result.
    size = 0


class WorkLayer(OwnLayer):
    """Tasks that each take a fair share of the time, so that counting them measures progress."""

    #: What they write to scratch.
    scratch_bytes = 0.0
    #: The folder that they write in, the kind of graph that they are in, and which one.
    job: tuple[str, str, str] = ("", "", "")
    #: It keeps a graph's `Watch` for as long as the graph lives.
    watch: object = None

    def cull(self, keys: set[Any], all_hlg_keys: Any) -> tuple[Any, Any]:
        kept, dependencies = super().cull(keys, all_hlg_keys)
        return self.like(dict(kept), len(kept) / max(len(self), 1)), dependencies

    def like(self, tasks: dict[Any, Any], share: float) -> "WorkLayer":
        """Other tasks for the same job, which write that `share` of its scratch data."""
        other = WorkLayer(tasks, self.annotations)
        other.scratch_bytes, other.job = share * self.scratch_bytes, self.job
        return other


class Graph:
    """A growing graph, for results that `identity` determines, computed with `means`.

    Arrays are named after `identity` alone, so a run can be resumed on other means.
    """

    def __init__(self, means: resources.Resources, *identity: object) -> None:
        self.means = means
        self._identity = tokenize(*identity)
        self._plan = tokenize(self._identity, means)
        self._kind = identity[0] if isinstance(identity[0], str) else self._identity
        self._homes: dict[str, str] = {}
        self._labels: Counter[str] = Counter()
        self._layers: dict[str, Any] = {}
        self._dependencies: dict[str, set[str]] = {}

    def uses(self, array: da.Array) -> Callable[[Index], TaskRef]:
        """Take in an array's graph, and return the means to refer to its blocks."""
        self._layers.update(array.dask.layers)
        self._dependencies.update(array.dask.dependencies)
        return lambda index: TaskRef((array.name, *index))

    def name(self, label: str) -> str:
        """A name that no other step has."""
        return f"{label}-{tokenize(self._plan, len(self._layers))}"

    def add(self, label: str, calls: Mapping[Index, Task], work: bool = False) -> dict[Index, TaskRef]:
        """Make each call a task, and return references to their results."""
        return self._add(self.name(label), calls, work)

    def _add(self, name: str, calls: Mapping[Index, Task], work: bool) -> dict[Index, TaskRef]:
        tasks = {(name, *index): keyed((name, *index), task) for index, task in calls.items()}
        self.include(name, (WorkLayer if work else OwnLayer)(tasks))
        return {index: TaskRef((name, *index)) for index in calls}

    def include(self, name: str, layer: OwnLayer) -> None:
        """Add a layer, whose keys start with its name or with that and a suffix."""
        used = {key[0] for task in layer.values() for key in task.dependencies}
        own = {key[0] for key in layer}
        self._layers[name], self._dependencies[name] = (
            layer,
            {self._homes.get(each, each) for each in used - own},
        )
        self._homes |= dict.fromkeys(own, name)

    def writes_scratch(self, name: str, nbytes: float) -> None:
        """Note what a layer of work writes."""
        layer = self._layers[name]
        layer.scratch_bytes, layer.job = nbytes, (self.means.scratch, self._kind, self._identity)
        layer.watch = watch()

    def shared(self, label: str, value: Any) -> TaskRef:
        """A value that is sent to each worker once, and not with each task."""
        name = self.name(label)
        self.include(name, SharedLayer({(name, 0): DataNode((name, 0), value)}))
        return TaskRef((name, 0))

    def awaited(self, label: str, task: Task, size: int) -> TaskRef:
        """The result of an `AwaitedLayer`."""
        name = self.name(label)
        self.include(name, layer := AwaitedLayer({(name, 0): keyed((name, 0), task)}))
        layer.size = size
        return TaskRef((name, 0))

    def one(self, label: str, task: Task, work: bool = False) -> TaskRef:
        return self.add(label, {(0,): task}, work)[0,]

    def fold(
        self, label: str, function: Callable[[Any, Any], Any], parts: Sequence[TaskRef], fan_in: int = _FAN_IN
    ) -> TaskRef:
        """Combine results in a fixed tree, so that rounding never depends on which came first."""
        while len(parts) > 1:
            groups = range(0, len(parts), fan_in)
            calls = {(k,): call(partial(reduce, function), listed(parts[k : k + fan_in])) for k in groups}
            parts = list(self.add(label, calls).values())  # type: ignore[arg-type]
        return parts[0]

    def array(
        self, label: str, calls: Mapping[Index, Task], chunks: Chunks, dtype: DTypeLike, work: bool = False
    ) -> da.Array:
        """The array whose blocks these calls give."""
        self._labels[label] += 1
        name = f"{label}-{tokenize(self._identity, chunks, self._labels[label])}"
        self._add(name, calls, work)
        return da.Array(
            self.high_level().cull_layers([name]), name, chunks, meta=np.empty((0,) * len(chunks), dtype)
        )

    def high_level(self) -> HighLevelGraph:
        return HighLevelGraph(dict(self._layers), dict(self._dependencies))


def like_inputs(build: Callable[..., Mapping[str, da.Array]], arrays: Sequence[Array]) -> Mapping[str, Array]:
    """Build lazy results from lazy arrays, and for arrays in memory run the same graph at once."""
    if any(map(is_lazy, arrays)):
        return build(*map(da.asarray, arrays))
    with resources.in_memory():
        results = build(*map(_as_one_chunk, arrays))
    # `compute` would take milliseconds to prepare a graph that needs nothing done to it.
    graph = HighLevelGraph.merge(*(array.dask for array in results.values()))
    blocks = dask.get(graph, [array.__dask_keys__() for array in results.values()])  # type: ignore[misc]
    finishes = (array.__dask_postcompute__() for array in results.values())
    return {
        name: finish(own, *more) for name, own, (finish, more) in zip(results, blocks, finishes, strict=True)
    }


def _as_one_chunk(array: Array) -> da.Array:
    """Unlike `from_array`, this neither copies nor hashes the data."""
    key = (f"array-{id(array)}", *(0,) * array.ndim)
    return da.Array({key: DataNode(key, array)}, key[0], tuple((size,) for size in array.shape), array.dtype)


def checked(array: Array, check: Callable[..., None], *evidence: Array) -> Array:
    """`array`, once `check(*evidence)` has passed: at once if it can, or else when `array` is computed."""
    if not (isinstance(array, da.Array) and any(map(is_lazy, evidence))):
        check(*map(np.asarray, evidence))
        return array
    verdict = dask.delayed(check, pure=True)(*evidence)
    return array.map_blocks(_first, verdict, meta=np.empty((0,) * array.ndim, array.dtype))


def _first(block: np.ndarray, verdict: None) -> np.ndarray:
    return block
