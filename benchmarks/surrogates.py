"""How often the tests against surrogates reject generated fields, for which the truth is known.

python -m benchmarks.surrogates [KIND ...] [--cells 32] [--fields 200] [--surrogates 39] [--test pairs]
python -m benchmarks.surrogates --cells 512 --memory 4GB  # the peak memory of one test of a stored box

`races` times a surrogate and a power spectrum for `python -m benchmarks`.
"""

import argparse
import resource
import tempfile
import time
from functools import partial

import numpy as np
from scipy import fft, special

import dcopula as dc
from benchmarks import inputs
from benchmarks.timing import Race
from dcopula.fields.kernels.offsets import offsets_around

try:
    import Pk_library  # Pylians, which has to be compiled, so it is in no extra
except ImportError:
    Pk_library = None

SEPARATIONS = [1, 2, 4]


def waves(shape):
    return np.ix_(*(2 * np.pi * fft.fftfreq(n) for n in shape[:-1]), 2 * np.pi * fft.rfftfreq(shape[-1]))


def gaussian(rng, shape, stretch=1.0, radius=1.0):
    """With P(k) ∝ exp(−(radius k)²) / k and an expected variance of 1, made without dcopula."""
    *across, along = waves(shape)
    k = np.sqrt(sum(each**2 for each in across) + (stretch * along) ** 2)
    amplitude = np.exp(-0.5 * (radius * k) ** 2) / np.sqrt(np.where(k > 0, k, np.inf))
    amplitude /= np.sqrt(fft.irfftn(amplitude**2, shape).flat[0])
    return fft.irfftn(fft.rfftn(rng.standard_normal(shape)) * amplitude, shape)


def lognormal(rng, shape, **options):
    return np.exp(gaussian(rng, shape, **options) - 0.5)


def gamma(rng, shape):
    """With a shape of 1, which is the exponential distribution."""
    return -special.log_ndtr(gaussian(rng, shape))


def zeldovich(rng, shape):
    """Eight particles a cell, moved by a linear density contrast with a deviation of 1."""
    modes, k = fft.rfftn(gaussian(rng, shape)), waves(shape)
    square = sum(each**2 for each in k)
    shifts = np.array([fft.irfftn(1j * each * modes / np.where(square > 0, square, 1), shape) for each in k])
    for axis in range(1, len(shape) + 1):
        shifts = np.stack([shifts, 0.5 * (shifts + np.roll(shifts, -1, axis))], axis + 1)
        shifts = shifts.reshape(*shifts.shape[:axis], -1, *shifts.shape[axis + 2 :])
    positions = (0.5 * np.indices(shifts.shape[1:]) + 0.25 + shifts).reshape(len(shape), -1).T
    return dc.fields.deposit(positions, shape, shape).values


def sampled(intensity, mean, **options):
    return lambda rng, shape: rng.poisson(mean * intensity(rng, shape, **options)) / mean - 1


#: By name: what makes a field, and the radius to smooth it with.
NULLS = {
    "lognormal": (lognormal, None),
    "tied": (lambda rng, shape: np.maximum(gaussian(rng, shape), special.ndtri(0.7)), None),
    **{
        f"{intensity.__name__}-{mean}{'-smoothed' * bool(radius)}": (sampled(intensity, mean), radius)
        for radius in (None, 2)
        for intensity in (lognormal, gamma)
        for mean in (1, 20)
    },
    "lognormal-smoothed": (lognormal, 2),
    "wide": (lambda rng, shape: lognormal(rng, shape, radius=2.5), None),
    "anisotropic": (lambda rng, shape: lognormal(rng, shape, stretch=2), None),
    "anisotropic-20": (sampled(lognormal, 20, stretch=2), None),
    "sparse": (sampled(lognormal, 0.05), None),
}
ALTERNATIVES = {
    "chi-squared": (lambda rng, shape: gaussian(rng, shape) ** 2, None),
    "zeldovich": (zeldovich, None),
    "chi-squared-1": (sampled(lambda rng, shape: gaussian(rng, shape) ** 2, 1), None),
}


def pairs(field, **options):
    found = dc.fields.gaussianity(field, SEPARATIONS, **options)
    return [*found.p_value.values, found.p_overall]


def triplets(field, **options):
    return [dc.fields.triplet_copula(field, (2, 2, 2), bins=5, orientations=12, **options).p_value]


def topology(field, **options):
    found = dc.fields.minkowski(field, [0.05, 0.15, 0.3, 0.5, 0.7, 0.9], **options)
    return [*found.p_value.values, found.p_overall]


def numpy_surrogate(amplitude, scores, offsets):
    """A draw, two FFTs, a sort and the co-moments, in single precision and with nothing to fit."""
    noise = np.random.default_rng(0).standard_normal(scores.shape, "float32")
    order, z = (
        fft.irfftn(fft.rfftn(noise) * amplitude, scores.shape).argsort(axis=None),
        np.empty_like(scores),
    )
    z.reshape(-1)[order] = scores.ravel()
    powers = np.stack([z, z * z - 1, z * (z * z - 3)])
    return sum(powers.reshape(3, -1) @ np.roll(powers, -d, (1, 2, 3)).reshape(3, -1).T for d in offsets)


def same_power(ours, theirs):
    """Pylians' shells lie half a mode higher, so only the sums over many can agree."""
    kept = slice(ours.k.size // 2)
    expected = np.interp(ours.mean_k, theirs.k3D, theirs.Pk[:, 0])
    np.testing.assert_allclose(
        (ours.power * ours.modes)[kept].sum(), (expected * ours.modes)[kept].sum(), 0.02
    )


def races(wanted):
    for box in (inputs.Box((n,) * 3) for n in (64, 128, 256)):
        values = int(np.prod(box.shape))
        if Pk_library and wanted(*(names := ("power_spectrum", "NumPy", str(box)))):
            field = inputs.density(box)
            theirs = {"Pylians": partial(Pk_library.Pk, field, box.shape[0], 0, "None", 1, False)}
            yield Race(*names, values, partial(dc.fields.power_spectrum, field), theirs, same_power, 1.5)
        if values < 256**3 and wanted(*(names := ("gaussianity, 19 surrogates", "NumPy", str(box)))):
            scores = special.ndtri((np.arange(values) + 0.5) / values).astype("float32").reshape(box.shape)
            amplitude = np.exp(-0.5 * sum(each**2 for each in waves(box.shape))).astype("float32")
            theirs = {"NumPy": partial(numpy_surrogate, amplitude, scores, offsets_around(4, np.ones(3), 48))}
            ours = partial(dc.fields.gaussianity, inputs.density(box), 4, 19)
            # The peer draws one surrogate, and random draws cannot be compared.
            yield Race(*names, 19 * values, ours, theirs, lambda *_: None, 1, share=1 / 19)


def peak_memory(shape, surrogates, memory):
    with tempfile.TemporaryDirectory() as folder, dc.options(memory=memory, scratch=folder):
        with dc.options(memory="600MB"):
            field = dc.fields.generate(shape, shape, lambda k: 10 * np.exp(-(k**2)), margin="lognormal")
            dc.write(field.astype("float32"), f"{folder}/box.zarr")
        before, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
        p = float(dc.fields.gaussianity(dc.open(f"{folder}/box.zarr"), 4, surrogates).p_overall)
    peak, seconds = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time() - started
    print(f"{peak * 1024e-9:.2f} GB ({before * 1024e-9:.2f} beforehand), {seconds:.0f} s of CPU, p = {p:.2g}")


def main():
    tests, kinds = {test.__name__: test for test in (pairs, triplets, topology)}, NULLS | ALTERNATIVES
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", help=f"by default all of: {', '.join(kinds)}")
    parser.add_argument("--cells", type=int, default=32, help="along each axis")
    parser.add_argument("--axes", type=int, default=3)
    parser.add_argument("--fields", type=int, default=200)
    parser.add_argument("--surrogates", type=int, default=39)
    parser.add_argument("--test", choices=tests, default="pairs")
    parser.add_argument("--memory", help="only measure the peak memory of one test within this bound")
    options = parser.parse_args()
    if options.memory:
        peak_memory((options.cells,) * options.axes, options.surrogates, options.memory)
        return

    print("Percent rejected at the 5% level in each row and overall; then the median and the least overall p")
    for name in options.kinds or kinds:
        (make, radius), started = kinds[name], time.process_time()
        rng, shape = np.random.default_rng(list(name.encode())), (options.cells,) * options.axes
        test = tests[options.test]
        p = np.array(
            [
                test(make(rng, shape), surrogates=options.surrogates, smooth=radius)
                for _ in range(options.fields)
            ]
        )
        rejected = " ".join(f"{share:5.1f}" for share in 100 * (p < 0.05).mean(axis=0))
        seconds = time.process_time() - started
        print(
            f"{name:22}{rejected}  {np.median(p[:, -1]):8.2g} {p[:, -1].min():8.2g}  {seconds:.0f} s",
            flush=True,
        )


if __name__ == "__main__":
    main()
