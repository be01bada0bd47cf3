"""Replicates, and the intervals from them. `benchmarks/coverage.py` has the full study."""

import tracemalloc

import dask
import numpy as np
import pytest
import xarray as xr
from scipy import special, stats

import dcopula as dc
from dcopula.families import Frank
from dcopula.series.kernels.memory import Memory
from dcopula.series.probabilities.kernels.answering import _percentiles
from tests.climates import remembering
from tests.generated import climate
from tests.known_laws import HOT_AND_DRY, both_high, normal_pair

EVENT = {"x": dc.above(280), "y": dc.below(20)}


@pytest.mark.parametrize("record", [{"steps": 60, "freq": "YS"}, {"steps": 240, "memory": 0.6}])
def test_intervals_cover_the_truth(record):
    """83 to 96%, widened by two standard errors of 100 cells."""
    first, second = (
        dc.train(
            *normal_pair(Frank(3), cells=100, seed=seed, shift=shift, **record), family="frank", replicates=39
        )
        for seed, shift in ((1, 0.0), (2, 0.5))
    )
    (event, before), (_, after) = both_high(Frank(3), 0.15), both_high(Frank(3), 0.15, shift=0.5)
    alone, both = dc.probability(first, event, interval=0.9), dc.compare(first, second, event, interval=0.9)
    for result, name, truth in ((alone, "probability", before), (both, "ratio", after / before)):
        assert 0.77 <= ((result[f"{name}_low"] <= truth) & (truth <= result[f"{name}_high"])).mean() < 1
    per_year = 1 if "freq" in record else 12
    np.testing.assert_allclose(alone.return_period_high, 1 / (per_year * alone.probability_low))


def test_a_model_is_independent_of_itself():
    model = dc.train(*climate(), family="frank", replicates=20)
    found = dc.compare(model, model, EVENT, interval=0.9)
    assert ((found.ratio_low < 1) & (found.ratio_high > 1)).all()


def test_replicates_change_nothing_else_and_follow_their_seed(tmp_path):
    x, y = climate(lats=1, lons=2)
    plain, first, other = (dc.train(x, y, **k) for k in ({}, {"replicates": 9}, {"replicates": 9, "seed": 1}))
    xr.testing.assert_equal(first[list(plain)], plain)
    assert (first.replicate_margin_mean != other.replicate_margin_mean).all()
    assert len(np.unique(first.replicate_family)) > 1
    xr.testing.assert_equal(dc.train(x, y, replicates=4).replicate_theta, first.replicate_theta[..., :4])

    def refuse(block):
        raise AssertionError("a replicate was read")

    dc.write(first, tmp_path / "model.nc")
    xr.testing.assert_equal(
        *(dc.probability(each, EVENT, interval=0.8) for each in (first, tmp_path / "model.nc"))
    )
    for name in [name for name in first if name.startswith("replicate_")]:
        first[name].data = first[name].chunk().data.map_blocks(refuse, meta=first[name].data)
    dc.apply(first, x, y).compute(), dc.probability(first, EVENT).compute()


@pytest.mark.parametrize(
    "keywords",
    [{}, {"per": "season"}, {"baseline": ("1951", "1980")}, {"detrend": True}, {"margins": ("gev", "auto")}],
    ids=str,
)
def test_replicates_lie_around_their_model(keywords):
    """With dry months, a trend and gaps. The estimate is then no end of its interval, in most cells."""
    x, y, _ = HOT_AND_DRY["a dry season"].generate(values=1)
    x = (x + 0.004 * np.arange(len(x))[:, None]).where(np.random.default_rng(0).random(x.shape) > 0.1)
    model = dc.train(x[:, :6], y[:, :6], family="frank", replicates=19, **keywords)
    found = dc.probability(model, {"x": dc.above(283), "y": dc.below(0)}, interval=0.9)
    assert (
        (found.probability_low < found.probability) & (found.probability < found.probability_high)
    ).sum() >= 5


def test_a_season_with_one_value_has_intervals_too():
    x, y = climate(lats=1, lons=2)
    model = dc.train(x.where(x.time.dt.month != 7, 270), y, family="frank", replicates=5)
    assert (dc.probability(model, {"x": dc.below(270)}, months=7).probability == 1).all()
    assert dc.probability(model, EVENT, interval=0.5).probability_low.notnull().all()


@pytest.mark.parametrize("dry", [0.0, 0.5])
def test_simulated_series_have_the_memory_of_the_hidden_ones(dry):
    p = special.ndtr(remembering(np.random.default_rng(0), (4000, 8), 0.6)).T.copy()
    memory = Memory.of([(np.where(p < dry, 0, p), np.maximum(p, dry))])
    streams = [np.random.default_rng(row) for row in range(8)]
    z = special.ndtri(memory.simulate(np.arange(8), 50, streams)[0])
    # Eight series of 4,000 steps tell a correlation to about 0.01.
    assert (z[:, 1:] * z[:, :-1]).mean() == pytest.approx(0.6, abs=0.04)
    assert z[:, 0].std() == pytest.approx(1, abs=4.5 / np.sqrt(2 * len(z)))


@pytest.mark.parametrize("count", [5, 200])
def test_few_replicates_still_reach_the_level(count):
    values = np.exp(stats.norm.ppf(np.arange(1, count + 1) / (count + 1)))[None]
    np.testing.assert_allclose(
        np.log(_percentiles(values, 0.9, True)).ravel(), stats.norm.ppf([0.05, 0.95]), rtol=1e-3
    )


def test_steps_out_of_order_are_refused():
    x, y = (each[np.random.default_rng(0).permutation(360)] for each in climate())
    with pytest.raises(ValueError, match="must be in order for replicates"):
        dc.train(x, y, replicates=9)


def test_memory_stays_within_the_option(tmp_path):
    x, y = (each.chunk(time=12) for each in climate(36, 10, 24))
    dc.probability(
        dc.train(x[:, 0, 0], y[:, 0, 0], family="frank", replicates=2), EVENT, interval=0.5
    ).compute()
    tracemalloc.start()
    with dask.config.set(scheduler="synchronous", num_workers=1), dc.options(memory="60MB"):
        model = dc.train(x, y, family="frank", replicates=200)
        dc.write(model, tmp_path / "model.zarr")
        dc.probability(tmp_path / "model.zarr", EVENT, months=7, interval=0.9).compute()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6 < model.nbytes
