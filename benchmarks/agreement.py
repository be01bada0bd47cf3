"""Checks that two answers for series agree. Every value must, but for those excused by a stated reason."""

import numpy as np

import dcopula as dc
from benchmarks.peers import cells as peers

#: pyvinecopulib's search for θ stops within this.
THETA = 1e-3
SWEEP = {"kendall": 1e-6, "theta": THETA, "flag": 0}
_PEERS_STRONGEST_THETA = 35


def compare(tolerance, ours, theirs, given=None):
    """`given` is what both sides got, with the `theta` and the `p` of its plain sweep."""
    limits = tolerance if isinstance(tolerance, dict) else dict.fromkeys(theirs, tolerance)
    for name, limit in limits.items():
        a, b = ours[name].variable, theirs[name].variable
        differs = (abs(a - b) > limit) | (a.isnull() != b.isnull())
        if given is not None and name in ("theta", "flag", "joint_index"):
            beyond = abs(given.theta.variable) > _PEERS_STRONGEST_THETA
            if "theta" in theirs:  # then the peer's own fit must have ended on its bound
                beyond &= theirs.theta.variable * np.sign(given.theta.variable) > _PEERS_STRONGEST_THETA - 0.1
            differs &= ~beyond
        if given is not None and name == "flag":
            # Frank's p changes by less than θ does.
            differs &= ~(abs(abs(given.p.variable - 0.5) - 0.45) < THETA)
        assert not differs.any(), (
            f"{int(differs.sum())} of {name} differ, by up to {float(abs(a - b).max()):g}"
        )


def no_worse(ours, theirs, given):
    """pyvinecopulib's bounds are narrower, and its shortcuts can miss the best family."""
    assert not (ours.aic > theirs.aic + 2e-6 + 1e-8 * abs(theirs.aic)).any()
    assert ours.aic.count() == theirs.aic.count()


def same_where_uncorrected(ours, theirs, given):
    """The peers make no corrections, and do not mirror their flags where the dependence is negative."""
    steady = (
        ours.tau_waves[..., 1:].fillna(0) == 0
        if "tau_waves" in ours
        else ours.theta.expand_dims("wave") < np.inf
    )
    plain = (ours.x_corrections == 0) & (ours.y_corrections == 0) & steady.all("wave")
    plain &= ours.spearman == given.spearman  # the spread of a steep season is not among the corrections
    assert plain.sum() > 0.85 * ours.theta.count()
    ours, theirs = (each[list(SWEEP)].where(plain) for each in (ours, theirs))
    positive = ours.theta > 0
    compare(SWEEP, *(each.assign(flag=each.flag.where(positive)) for each in (ours, theirs)), given)


def where_untied(check):
    """For a peer that gives equal values different ranks. In float32 a few cells have some."""

    def checked(ours, theirs, given):
        ordered = (np.sort(given[name].transpose(..., "time"), axis=-1) for name in "uv")
        untied = given.theta.copy(data=np.all([np.diff(each).all(axis=-1) for each in ordered], axis=0))
        assert untied.any()
        check(ours, theirs.where(untied, ours[list(theirs)]), given)

    return checked


def same_fit_to_intervals(ours, theirs, given):
    """The peer ranks rain within months, so for this check its fit gets our intervals."""
    pairs = dc.pseudo_observations(given.x, given.y)
    ends = [pairs.u, pairs.v + pairs.v_width / 2, (pairs.v - pairs.v_width / 2).clip(0)]
    compare({"theta": THETA}, ours, peers.applied(peers.fit_to_intervals, ends, {"theta": {}}))


def same_curves(ours, theirs, given):
    """pyvinecopulib seeks θ only near that of the sample's τ, which in a short series may miss the best."""
    reached = dc.fit(given.x, given.y, family="gaussian").loglik < theirs.loglik + 1e-6 * abs(
        theirs.loglik
    ).clip(1)
    assert reached.sum() > 0.98 * theirs.loglik.count()
    wanted = reached & theirs.y_quantile.notnull()
    compare({"y_quantile": 1e-3}, ours.where(wanted), theirs.where(wanted))


def same_test(ours, theirs, given):
    """Ours takes out the days' own means where they move ρ by three standard errors, as chance may.

    It also allows for the means and slopes that it removes, and sums other lags, which moves p.
    """
    moved = abs(ours.spearman - theirs.spearman) > 2 * np.sqrt(365) / given.sizes["time"]
    assert moved.mean() < 0.02
    compare({"spearman": 2e-3, "p_value": 0.2}, ours.where(~moved), theirs.where(~moved))


def same_events(ours, theirs, given):
    sign, start, end, peak = theirs[:4]
    found = len(ours), ours.sign.sum(), (ours.start < ours.end).sum()
    assert found == (len(sign), sign.sum(), (start < end).sum())
    np.testing.assert_allclose(ours.peak_area / ours.peak_area[0], peak / peak[0], rtol=1e-4)
