"""A value such as −999 that no file declared gives a status, and never a number."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner

import dcopula as dc
from dcopula.cli import main
from tests.generated import climate

X, Y = climate(240, 2, 3)
UNDECLARED = 6
FITS = {
    "sweep": dc.sweep,
    "train": lambda x, y: dc.train(x, y, family="frank"),
    "pairs": lambda x, y: dc.fit(dc.pseudo_observations(x, y), family="frank"),
    "fit": lambda x, y: dc.fit(x, y, family="frank"),
}


def marked(array, mark, steps=(5,)):
    array = array.copy()
    array[list(steps), 0, 1] = mark
    return array


@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
@pytest.mark.parametrize(("mark", "steps"), [(-999, [5]), (1e20, range(100)), (-9999.9, range(240))])
def test_only_that_cell_has_no_fit(fit, mark, steps):
    clean = fit(X, Y)
    for found in (fit(marked(X, mark, steps), Y), fit(X, marked(Y, mark, steps))):
        np.testing.assert_array_equal(found.status, [[0, UNDECLARED, 0], [0, 0, 0]])
        xr.testing.assert_equal(found.theta, clean.theta.where(found.status == 0))
        assert "missing=" in found.status.attrs["comment"]


def test_a_value_among_others_like_it_is_no_mark():
    wide = 500 * (X - X.mean("time")) / X.std("time")
    wide = wide - wide.min("time") - 999
    assert (dc.sweep(wide.round(), Y).status == 0).all()


def test_a_later_step_with_a_mark_is_missing():
    model, late = dc.train(X[:200], Y[:200], family="frank"), marked(Y, -999, [220])
    for flag in (dc.apply(model, X[220], late[220]).flag, dc.sweep(X, late, baseline=(1991, 2005)).flag[220]):
        np.testing.assert_array_equal(flag.isnull(), [[0, 1, 0], [0, 0, 0]])


def test_the_option_settles_it_either_way(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    xr.merge([X, marked(Y, -999)]).to_netcdf("a.nc")
    command = "sweep a.nc --x-var air --y-var water --overwrite -o out.zarr"
    said = CliRunner().invoke(main, command).stdout
    assert "1 undeclared_missing" in said
    assert "--missing -999" in said
    for option, steps in (("-999", 239), ("none", 240)):
        CliRunner().invoke(main, f"{command} --missing {option}", catch_exceptions=False)
        assert xr.open_zarr("out.zarr", consolidated=False).n[0, 1] == steps


def test_a_table_is_refused_and_its_index_broadcasts(tmp_path):
    index = marked(X, -99.9)[:, 0, 1].to_series().rename("nino")
    index.round(3).to_csv(tmp_path / "nino.csv")
    with pytest.raises(ValueError, match=r"holds -99\.9.*missing=-99\.9"):
        dc.open(tmp_path / "nino.csv")
    found = dc.spearman(dc.open(tmp_path / "nino.csv", missing=-99.9), Y)
    xr.testing.assert_allclose(found, dc.spearman(index.round(3).where(index > 0), Y).drop_attrs())


def test_the_columns_of_a_wide_table_are_stations(tmp_path):
    pd.DataFrame(X[:, 0].values, X.indexes["time"], ["a", "b", "c"]).assign(flag="").to_csv(
        tmp_path / "a.csv"
    )
    found = dc.open(tmp_path / "a.csv", sel={"time": "1992"})
    assert list(found.station) == ["a", "b", "c"]
    np.testing.assert_allclose(found, X[12:24, 0], rtol=1e-6)
