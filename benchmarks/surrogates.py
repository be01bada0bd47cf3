"""How often the tests against surrogates reject generated fields, for which the truth is known.

python -m benchmarks.surrogates [--cells 32] [--fields 200] [--surrogates 39] [--test pairs] [KIND ...]
"""

import argparse
import time

import numpy as np
from scipy import fft, special

import dcopula as dc

SEPARATIONS = [1, 2, 4]


def waves(shape):
    return np.ix_(*(2 * np.pi * fft.fftfreq(n) for n in shape[:-1]), 2 * np.pi * fft.rfftfreq(shape[-1]))


def gaussian(rng, shape, stretch=1.0):
    """With P(k) ∝ exp(−k²) / k and an expected variance of 1, made without dcopula."""
    *across, along = waves(shape)
    k = np.sqrt(sum(each**2 for each in across) + (stretch * along) ** 2)
    amplitude = np.exp(-0.5 * k**2) / np.sqrt(np.where(k > 0, k, np.inf))
    amplitude /= np.sqrt(fft.irfftn(amplitude**2, shape).flat[0])
    return fft.irfftn(fft.rfftn(rng.standard_normal(shape)) * amplitude, shape)


def lognormal(rng, shape, stretch=1.0):
    return np.exp(gaussian(rng, shape, stretch) - 0.5)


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


def main():
    tests, kinds = {test.__name__: test for test in (pairs, triplets, topology)}, NULLS | ALTERNATIVES
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", help=f"by default all of: {', '.join(kinds)}")
    parser.add_argument("--cells", type=int, default=32, help="along each axis")
    parser.add_argument("--axes", type=int, default=3)
    parser.add_argument("--fields", type=int, default=200)
    parser.add_argument("--surrogates", type=int, default=39)
    parser.add_argument("--test", choices=tests, default="pairs")
    options = parser.parse_args()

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
