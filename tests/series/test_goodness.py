"""`goodness_test`. `benchmarks/coverage.py` has the full study of its level and its power."""

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import dcopula as dc
from dcopula.families import Frank, Gumbel
from tests.climates import Climate
from tests.generated import climate
from tests.known_laws import normal_pair, running_sums


def p_values(x, y, family, **keywords):
    pairs = dc.pseudo_observations(x, y)
    return dc.goodness_test(dc.fit(pairs, family=family), pairs, **keywords).p_value.values


@pytest.mark.parametrize(
    ("record", "family"),
    [
        (lambda: normal_pair(Frank(3), 240, 150), "frank"),
        (lambda: normal_pair(Frank(3), 240, 150, memory=0.8), "frank"),
        (lambda: running_sums(0.5, 240, 150), "gaussian"),
        (lambda: Climate(20, rain=(0.5, 0), dry=(0.4, 0.2)).generate(values=1)[:2], "frank"),
        (lambda: Climate(20, theta=2, theta_cycle=6).generate(values=1)[:2], "frank"),
    ],
    ids=["independent", "AR(0.8)", "sums", "dry months", "seasonal"],
)
def test_a_true_family_is_seldom_rejected(record, family):
    p = p_values(*record(), family, replicates=19)
    assert (p <= 0.05).sum() <= stats.binom.ppf(0.99, len(p), 0.1)
    assert 0.3 < p.mean() < 0.7  # three standard errors of 20 uniform values


def test_frank_is_rejected_for_gumbel():
    p = p_values(*normal_pair(Gumbel.from_kendall(0.35), 540, 40), "frank")
    assert (p <= 0.05).sum() >= stats.binom.ppf(0.01, len(p), 0.85)
    assert p.min() == 0.01


def test_the_distance_is_that_of_the_fit():
    pairs = dc.pseudo_observations(*climate(120, 2, 2))
    for per in (None, "season"):
        model = dc.fit(pairs, family=["gumbel", "frank"], goodness=True, per=per)
        found = dc.goodness_test(model, pairs, replicates=9)
        xr.testing.assert_allclose(found.cramer_von_mises, model.cramer_von_mises)
        assert found.p_value.dims == model.theta.dims


def test_pairs_that_do_not_suit_are_refused():
    x, y = climate()
    pairs, model = dc.pseudo_observations(x, y), dc.train(x, y, family="frank")
    for wrong, message in (
        (dc.pseudo_observations(x, y, by=None), "by='none', but the model has by='month'"),
        (pairs.isel(time=np.random.default_rng(0).permutation(360)), "in order"),
        (pairs.isel(lat=[0, 1]), "grids differ"),
    ):
        with pytest.raises(ValueError, match=message):
            dc.goodness_test(model, wrong)
