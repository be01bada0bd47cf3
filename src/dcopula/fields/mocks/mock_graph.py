"""The graph of a mock: a Gaussian field, whose cells then get the field's values by rank."""

import logging
from collections.abc import Iterator
from functools import partial
from operator import getitem

import dask.array as da
import numpy as np

from dcopula._engine import grids
from dcopula._engine.assembling import DirectReader
from dcopula._engine.boxes import reader
from dcopula._engine.exchange import Exchange, from_each
from dcopula._engine.graphs import call
from dcopula._engine.grids import Box
from dcopula._engine.ranking import rank_whole, untied_whole
from dcopula.fields.field_graph import Arrays
from dcopula.fields.kernels import fourier
from dcopula.fields.kernels.fourier import Waves
from dcopula.fields.mocks.kernels import rearranging
from dcopula.fields.mocks.kernels.spectrum_matching import matched
from dcopula.fields.surrogates import null_fitting
from dcopula.fields.surrogates.kernels import bands
from dcopula.fields.surrogates.surrogate_graph import WorkspaceGraph
from dcopula.fields.surrogates.workspace import Workspace

_BYTES_TO_REARRANGE, _BYTES_TO_MATCH = 96, 100  # for each cell
_CLOSE_MATCH = 0.03


def mocked(field: da.Array, *, spacing: np.ndarray, seed: int, match: bool) -> Arrays:
    graph = WorkspaceGraph("mock", field, spacing, seed, match)
    if match:
        graph.means.require(_BYTES_TO_MATCH * field.size, "match=True", "leave match out")
    gaussian = _gaussian(graph, field.dtype, seed, with_every_shell=match)
    if not match:
        ranks, _ = rank_whole(graph, untied_whole(graph, gaussian, seed), rearranging.whole_ranks, np.int64)
        return {"mock": _rearranged(graph, field, ranks)}

    whole = tuple((0, n) for n in field.shape)
    reads = (DirectReader(graph, each).read(whole) for each in (field, gaussian))
    found = graph.one("match", call(partial(_matched, waves=graph.space.waves), *reads), work=True)
    mock, ratio = (call(getitem, found, name) for name in ("mock", "power_ratio"))
    return {
        "mock": graph.array(
            "mock", {(0,) * field.ndim: mock}, grids.regular(field.shape, field.shape), field.dtype
        ),
        "power_ratio": graph.array("power_ratio", {(): ratio}, (), np.float64),
    }


def _matched(field: np.ndarray, gaussian: np.ndarray, *, waves: Waves) -> dict[str, np.ndarray]:
    found = matched(field, gaussian, waves=waves)
    if abs(found["power_ratio"] - 1) > _CLOSE_MATCH:
        logging.getLogger("dcopula").warning(
            "match=True missed: in the worst shell, the mock has %.3g times the field's power. "
            "Compare the two with power_spectrum to see which scales agree.",
            found["power_ratio"],
        )
    return found


def _gaussian(graph: WorkspaceGraph, dtype: np.dtype, seed: int, with_every_shell: bool) -> da.Array:
    layout, waves = graph.space.layout, graph.space.waves
    fitted = graph.of_field(
        "null", partial(_fit, dtype=dtype, space=graph.space, with_every_shell=with_every_shell)
    )
    calls = {
        index: call(partial(_columns, waves=waves, box=box, seed=seed), fitted)
        for index, box in grids.boxes(layout.column_chunks).items()
    }
    modes = graph.array("modes", calls, layout.column_chunks, np.complex64, work=True)
    source = reader(graph, modes, layout.mode_chunks, graph.means)
    calls = {
        index: call(partial(fourier.back_across_planes, shape=waves.shape), source.read(box))
        for index, box in zip(grids.boxes(layout.plane_chunks), layout.mode_planes, strict=True)
    }
    return graph.array("gaussian", calls, layout.plane_chunks, np.float32, work=True)


def _fit(
    slabs: Iterator[np.ndarray], *, dtype: np.dtype, space: Workspace, with_every_shell: bool
) -> null_fitting.Gaussian:
    """A shell without power could not be scaled up, so for matching each gets a little."""
    fitted = null_fitting.gaussian_for_values(null_fitting.loaded(slabs, dtype, space), space)
    return fitted._replace(variances=fitted.variances + with_every_shell * 1e-3 / space.cells)


def _columns(fitted: null_fitting.Gaussian, *, waves: Waves, box: Box, seed: int) -> np.ndarray:
    rng = np.random.default_rng([seed, fitted.fingerprint, box[1][0]])
    return fourier.back_along_columns(bands.random_modes(bands.amplitudes(fitted.variances, waves, box), rng))


def _rearranged(graph: WorkspaceGraph, field: da.Array, ranks: da.Array) -> da.Array:
    """The field's values, each in the cell that has its rank."""
    means = graph.means
    size = field.size if means.in_memory else means.values_per_task(_BYTES_TO_REARRANGE)
    chunks = grids.regular(field.shape, grids.shrunk(field.shape, size, range(field.ndim)))
    boxes, cuts = grids.boxes(chunks), grids.edges(grids.regular([field.size], [size])[0])
    wanting = reader(graph, ranks, chunks, means, any_box=True)
    if len(boxes) == 1:
        ((index, box),) = boxes.items()
        rising = call(partial(np.sort, axis=None), DirectReader(graph, field).read(box))
        return graph.array(
            "mock", {index: call(np.take, rising, wanting.read(box))}, chunks, field.dtype, work=True
        )

    records, _ = rank_whole(graph, field, rearranging.ranked_values, rearranging.ranked_type(field.dtype))
    having = reader(graph, records, chunks, means)
    exchange = partial(Exchange, graph, scratch=means.scratch if means.can_stage() else None)
    offer, ask = (partial(each, cuts=cuts) for each in (rearranging.values_by_run, rearranging.ranks_by_run))
    offers = exchange(
        "offer", [call(offer, having.read(box)) for box in boxes.values()], ranks.nbytes + field.nbytes
    )
    wishes = exchange("ask", [call(ask, wanting.read(box)) for box in boxes.values()], ranks.nbytes)
    routes = (partial(from_each, range(len(boxes)), run) for run in range(len(cuts) - 1))
    replies = [call(rearranging.values_of_ranks, offers.take(route), wishes.take(route)) for route in routes]
    answers = exchange("answer", replies, field.nbytes)
    calls = {
        index: call(
            rearranging.in_places, wanting.read(box), answers.take(partial(from_each, range(len(replies)), k))
        )
        for k, (index, box) in enumerate(boxes.items())
    }
    return graph.array("mock", calls, chunks, field.dtype, work=True)
