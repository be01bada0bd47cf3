"""The correlation of ranks and of values in shells of separation, from every pair, by FFT."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from dcopula.fields.kernels import copula_table
from dcopula.fields.kernels import gaussian_reference as reference
from dcopula.fields.kernels.cell_records import TIE_BINS
from dcopula.fields.kernels.offsets import Span


class ShellSums(NamedTuple):
    products: np.ndarray  # of the ranks and of the values, by shell
    offsets: np.ndarray  # by shell, times the tile's cells
    cells: np.ndarray  # by code
    squares: float
    values: float


def spans_within(shells: int, spacing: np.ndarray, width: int) -> list[Span]:
    """Blocks of offsets of at most `width` that cover all the shells, on one side of the origin."""
    limit = (shells + 0.5) * spacing.max()
    reach = (limit / spacing).astype(int)
    first = np.append(0, -reach[1:])
    corners = np.stack(
        np.meshgrid(*(np.arange(a, b + 1, width) for a, b in zip(first, reach, strict=True))), -1
    )
    spans = [(low, np.minimum(low + width - 1, reach)) for low in corners.reshape(-1, len(reach))]
    return [(low, high) for low, high in spans if np.linalg.norm(np.clip(0, low, high) * spacing) < limit]


def sum_shells(
    boxes: Iterable[np.ndarray], *, spans: Sequence[Span], spacing: np.ndarray, shells: int, whole: bool
) -> ShellSums:
    """`boxes` gives a tile, then its partners for each span; or only the `whole` box, which wraps."""
    from scipy import fft  # slow to import

    boxes = iter(boxes)
    tile, products, offsets = next(boxes), np.zeros((2, shells + 2)), np.zeros(shells + 2)
    for low, high in spans:
        box = tile if whole else next(boxes)
        shape = box.shape if whole else [fft.next_fast_len(n, real=True) for n in box.shape]
        lags = np.ix_(*(np.arange(a, b + 1) for a, b in zip(low, high, strict=True)))
        length = np.sqrt(sum((lag * step) ** 2 for lag, step in zip(lags, spacing, strict=True)))
        shell = np.minimum(length / spacing.max() + 0.5, shells + 1).astype(int).ravel()
        # An offset on one side stands for its opposite too.
        times = np.broadcast_to(1.0 + (lags[0] > 0), length.shape).ravel()
        picks = tuple(lag % n if whole else lag - a for lag, a, n in zip(lags, low, shape, strict=True))
        offsets += np.bincount(shell, times * tile.size, shells + 2)
        for kind, name in enumerate(("rank", "value")):
            spectrum = fft.rfftn(tile[name].astype(np.float64), shape)
            if whole:
                spectrum *= spectrum.conj()
            else:
                spectrum = spectrum.conj() * fft.rfftn(box[name].astype(np.float64), shape)
            # One axis at a time, so that only the lags that are wanted go through the next.
            for axis, (lag, n) in enumerate(zip(picks, shape, strict=True)):
                inverse = fft.irfft if axis == box.ndim - 1 else fft.ifft
                spectrum = inverse(spectrum, n, axis, overwrite_x=True).take(lag.ravel(), axis)
            products[kind] += np.bincount(shell, spectrum.ravel() * times, shells + 2)
    cells = np.bincount(tile["code"].ravel(), minlength=2 * TIE_BINS)
    squares = np.square(tile["rank"], dtype=float).sum()
    return ShellSums(products[:, 1:-1], offsets[1:-1], cells, squares, tile["value"].sum(dtype=float))


def tabulate(parts: dict[int, ShellSums]) -> dict[str, np.ndarray]:
    (sums,) = parts.values()
    (ties,), cells = copula_table.filling_ties(sums.cells, TIE_BINS), sums.cells.sum()
    rho = sums.products[0] / sums.offsets / (sums.squares / cells or np.nan)
    return {
        "spearman": rho,
        "gaussian_r": np.array([reference.correlation(each, ties, ties) for each in rho]),
        "xi": sums.products[1] / sums.offsets - (sums.values / cells) ** 2,
        "pairs": sums.offsets,
    }
