"""The functions of series, from bottleneck, pyvinecopulib, SciPy and NumPy. Steps run along the last axis."""

import bottleneck
import numpy as np
import pyvinecopulib as pv
import xarray as xr
from scipy import fft, ndimage, sparse, special, stats

QUANTILES = (0.05, 0.5, 0.95)


def applied(function, arrays, outputs, **keywords):
    """`function` under `apply_ufunc`. `outputs` gives each result's own dimensions, with their sizes."""
    arrays = [array.chunk(time=-1) if array.chunks and "time" in array.dims else array for array in arrays]
    sizes = {dim: size for dims in outputs.values() for dim, size in dims.items() if size}
    found = xr.apply_ufunc(
        function,
        *arrays,
        kwargs=keywords,
        input_core_dims=[["time"] * ("time" in array.dims) for array in arrays],
        output_core_dims=list(map(list, outputs.values())),
        dask="parallelized",
        output_dtypes=[float] * len(outputs),
        dask_gufunc_kwargs={"output_sizes": sizes},
    )
    return xr.Dataset(dict(zip(outputs, found if len(outputs) > 1 else [found], strict=True)))


def each_cell(function, *shapes):
    """Loops `function` over the cells that have data. Its results have these shapes; None is the steps'."""

    def looped(*arrays, **keywords):
        *grid, steps = arrays[0].shape
        results = [np.full((*grid, *(n or steps for n in shape)), np.nan) for shape in shapes]
        present = np.isfinite(arrays[0] + arrays[1])
        for cell in zip(*np.nonzero(present.any(axis=-1)), strict=True):
            kept = slice(None) if present[cell].all() else present[cell]
            points = np.array([arrays[0][cell][kept], arrays[1][cell][kept]], float).T
            found = function(points, *(array[cell] for array in arrays[2:]), **keywords)
            for result, shape, part in zip(results, shapes, found, strict=True):
                result[(*cell, kept) if shape[:1] == (None,) else cell] = part
        return tuple(results) if len(shapes) > 1 else results[0]

    return looped


def seasons(time):
    """Each step's slot, and the matrix that pools slots into seasons: months, or 31-day windows."""
    index = time.to_index()
    step = (index[1] - index[0]).days
    if step > 1:
        return index.month.values - 1, np.eye(12)
    day = index.day_of_year.values - 1
    day = day - (index.is_leap_year & (day > 58))
    near = np.abs((np.arange(365)[:, None] - np.arange(365) + 182) % 365 - 182) <= 15
    return index.hour.values * 365 + day, sparse.block_diag(
        [sparse.csr_array(near * 1.0)] * (1 if step else 24)
    )


def standardized(values, slot, pool, detrend=False):
    """Sums by season as sparse products."""
    flat = np.array(values.reshape(-1, len(slot)).T, float, order="C")
    member = sparse.csr_array((np.ones(len(slot)), (slot, np.arange(len(slot)))), (pool.shape[0], len(slot)))
    valid = np.isfinite(flat)
    complete = valid.all()

    def mean(terms):
        return (pool @ (member @ (terms if complete else np.where(valid, terms, 0.0)))) / count

    with np.errstate(all="ignore"):
        count = pool @ (member @ (np.ones((len(slot), 1)) if complete else valid * 1.0))
        centre = mean(flat)
        flat = (flat - centre[slot]) / np.sqrt(mean(flat * flat) - centre**2)[slot]
        if detrend:
            time = np.linspace(-1, 1, len(slot))[:, None]
            middle, centre = mean(time), mean(flat)
            slope = (mean(time * flat) - middle * centre) / (mean(time * time) - middle**2)
            flat -= centre[slot] + slope[slot] * (time - middle[slot])
            flat /= np.sqrt(mean(flat * flat))[slot]
    return flat.T.reshape(values.shape)


def ranks(values):
    return bottleneck.nanrankdata(values, axis=-1)


def uniform(values):
    return ranks(values) / (np.isfinite(values).sum(axis=-1, keepdims=True) + 1)


def paired(x, y):
    missing = np.isnan(x + y)
    return (np.where(missing, np.nan, x), np.where(missing, np.nan, y)) if missing.any() else (x, y)


def pseudo_observations(x, y, **seasons):
    return tuple(map(uniform, paired(standardized(x, **seasons), standardized(y, **seasons))))


def centred(values):
    return np.nan_to_num(values - 0.5, copy=False)


@np.errstate(all="ignore")
def correlation(a, b):
    return np.vecdot(a, b) / np.sqrt(np.vecdot(a, a) * np.vecdot(b, b))


def spearman(x, y):
    return correlation(*(centred(uniform(each)) for each in paired(x, y)))


scipy_kendall = each_cell(lambda points: [stats.kendalltau(*points.T).statistic], ())
wdm_kendall = each_cell(lambda points: [pv.utils.wdm(*points.T, "kendall")], ())


def _selected(points, members, controls):
    copula = pv.Bicop(family=members[0])
    # With one family that has no rotations there is nothing to select, and fitting is faster.
    alone = members in ([pv.families.gaussian], [pv.families.student], [pv.families.frank])
    (copula.fit if alone else copula.select)(points, controls)
    return [copula.aic()]


def fit(u, v, names, method="mle"):
    """The AIC of pyvinecopulib's choice of family and rotation, with its default shortcuts."""
    members = [getattr(pv.families, name.replace("independence", "indep")) for name in names]
    controls = pv.FitControlsBicop(family_set=members, selection_criterion="aic", parametric_method=method)
    return each_cell(_selected, ())(u, v, members=members, controls=controls)


def flags(u, p):
    return ((p > 0.95) & (u < 0.5)) - 1.0 * ((p < 0.05) & (u > 0.5)) + 0.0 * p


def _fitted(points, copula):
    copula.fit(points)
    return pv.utils.wdm(points[:, 0], points[:, 1], "kendall"), copula.parameters[0, 0], copula.hfunc1(points)


def sweep(x, y, **seasons):
    """NumPy's standardising, bottleneck's ranks, then pyvinecopulib's τ, fit and h in each cell."""
    u, v = pseudo_observations(x, y, **seasons)
    tau, theta, p = each_cell(_fitted, (), (), (None,))(u, v, copula=pv.Bicop(family=pv.families.frank))
    return tau, theta, flags(u, p)


def _fitted_to_intervals(points, slot, copula):
    (u, rain), low, high = points.T, np.empty(len(slot)), np.empty(len(slot))
    for season in (np.flatnonzero(slot == month) for month in range(12)):
        ordered = np.sort(rain[season])
        low[season] = ordered.searchsorted(rain[season]) / len(season)
        high[season] = ordered.searchsorted(rain[season], "right") / len(season)
    intervals = np.array([u, high, u, low]).T
    copula.fit(intervals)
    copula.hfunc1(intervals)
    return [copula.parameters[0, 0] + 0.0 * pv.utils.wdm(u, high, "kendall")]


def _discrete_fit(points, low):
    copula = pv.Bicop(family=pv.families.frank, var_types=["c", "d"])
    copula.fit(np.column_stack([points, points[:, 0], low]))
    return [copula.parameters[0, 0]]


#: Of u, and the upper and the lower end of each v.
fit_to_intervals = each_cell(_discrete_fit, ())


def dry_sweep(x, y, **seasons):
    """As `sweep`, with y ranked within months and fitted as pyvinecopulib fits a discrete variable."""
    copula, u = pv.Bicop(family=pv.families.frank, var_types=["c", "d"]), uniform(standardized(x, **seasons))
    month = np.minimum(seasons["slot"] * 12 // 365, 11)
    return each_cell(_fitted_to_intervals, ())(u, y, slot=month, copula=copula)


def _frank(theta):
    # Its θ ends at 35.
    return pv.Bicop(family=pv.families.frank, parameters=np.array([[min(max(theta, -35.0), 35.0)]]))


def flag(u, v, theta):
    return flags(u, each_cell(lambda points, t: [_frank(t).hfunc1(points)], (None,))(u, v, theta))


def conditional_quantile(u, theta, q):
    """Frank's formula in NumPy, as pyvinecopulib inverts its h numerically."""
    t = theta[..., None]
    power = np.exp(-t * u) * (1 - q)
    return -np.log((power + q * np.exp(-t)) / (power + q)) / t


def _kendall_function(level, theta):
    """Frank's, from its generator."""
    return level - np.log(np.expm1(-theta * level) / np.expm1(-theta)) * np.expm1(theta * level) / theta


def joint_index(u, v, theta):
    level = each_cell(lambda points, t: [_frank(t).cdf(points)], (None,))(u, v, theta)
    with np.errstate(all="ignore"):
        return special.ndtri(_kendall_function(level, theta[..., None]))


def compound(theta, u, v):
    point = np.array([[u, v]])
    level = np.reshape([_frank(t).cdf(point)[0] if t == t else np.nan for t in theta.flat], theta.shape)
    return 1 - u - v + level, 1 / (1 - level), 1 / (1 - _kendall_function(level, theta))


def _regressed(points, copula):
    uniforms = uniform(points.T).T
    copula.fit(uniforms)
    ordered, places = np.sort(points[:, 1]), np.arange(1, len(points) + 1) / (len(points) + 1)
    given = (np.array([uniforms[:, 0], np.full(len(points), q)]).T for q in QUANTILES)
    return [np.array([np.interp(copula.hinv1(each), places, ordered) for each in given]).T, copula.loglik()]


def quantile_regression(x, y):
    return each_cell(_regressed, (None, 3), ())(x, y, copula=pv.Bicop(family=pv.families.gaussian))


@np.errstate(all="ignore")
def significance(x, y, **seasons):
    """ρ of the detrended anomalies, and a t test with Bartlett's sum of autocorrelations, by FFT."""
    u, v = pseudo_observations(x, y, detrend=True, **seasons)
    n, a, b = np.isfinite(u).sum(axis=-1), centred(u), centred(v)
    size, lags = fft.next_fast_len(4 * a.shape[-1] // 3, real=True), min(a.shape[-1] // 3, 2000)
    products = np.prod([fft.irfft(np.abs(fft.rfft(each, size)) ** 2)[..., :lags] for each in (a, b)], axis=0)
    factor = 2 * (products * np.logical_and.accumulate(products > 0, -1)).sum(axis=-1) / products[..., 0] - 1
    rho = correlation(a, b)
    return rho, special.betainc(0.5 * (n / factor - 2), 0.5, 1 - rho**2)


def empirical_copula(u, v, bins):
    """Ranks, as the pairs may have any margins, then one bincount for all cells."""
    valid, cells = np.isfinite(u), np.arange(u[..., 0].size).reshape(*u.shape[:-1], 1)
    n = valid.sum(axis=-1, keepdims=True)
    with np.errstate(all="ignore"):
        i, j = (((ranks(each) - 0.5) * bins / n).astype(int) for each in (u, v))
        counts = np.bincount(((cells * bins + i) * bins + j)[valid], minlength=cells.size * bins**2)
        density = counts.reshape(*u.shape[:-1], bins, bins) * (bins**2 / n[..., None])
    return density, density.cumsum(axis=-1).cumsum(axis=-2) / bins**2


def flagged_area(flag):
    """xarray's weighted means."""
    weights = np.cos(np.radians(flag.lat)).broadcast_like(flag.lon)
    low, high, valid = (xr.dot(cells, weights) for cells in (flag == -1, flag == 1, flag.notnull()))
    return xr.Dataset({"low": low / valid, "high": high / valid})


def events(flag):
    """SciPy's labels, then each event's sign, span, peak area and centre."""
    values, tables = flag.transpose("time", "lat", "lon").values, []
    north, east = np.radians(flag.lat.values), np.radians(flag.lon.values)
    for sign in (-1, 1):
        labels, _ = ndimage.label(values == sign)
        step, row, column = np.nonzero(labels)
        event, area = labels[step, row, column] - 1, np.cos(north)[row]
        slices, where = np.unique(event.astype(np.int64) * len(values) + step, return_inverse=True)
        starts = np.flatnonzero(np.diff(slices // len(values), prepend=-1))
        span = (reduce.reduceat(slices % len(values), starts) for reduce in (np.minimum, np.maximum))
        peak = np.maximum.reduceat(np.bincount(where, area), starts)
        directions = (area * np.cos(east)[column], area * np.sin(east)[column], np.sin(north)[row])
        x, y, z = (np.bincount(event, area * each) for each in directions)
        tables.append(
            [np.full(len(peak), sign), *span, peak, np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]
        )
    table = np.concatenate(tables, axis=1)
    return table[:, np.argsort(-table[3], kind="stable")]


def sweep_files(x, y, out):
    """`sweep` under `apply_ufunc`, from two files to a Zarr store."""
    x, y = (xr.open_dataarray(path, chunks={}) for path in (x, y))
    x, y = (each.chunk(time=-1, lat=-(-each.sizes["lat"] // 8)) for each in (x, y))
    slot, pool = seasons(x.time)
    result = applied(
        sweep, [x, y], {"kendall": {}, "theta": {}, "flag": {"time": None}}, slot=slot, pool=pool
    )
    result.to_zarr(
        out, mode="w", consolidated=False, encoding={"flag": {"dtype": "int8", "_FillValue": -128}}
    )
    return out
