"""What a field's labels say of its making and its lengths is kept, and compared."""

import numpy as np
import pytest
import xarray as xr
from scipy import ndimage

import dcopula as dc
from tests.generated import field

POINTS = np.random.default_rng(0).random((3000, 3))


def in_units(units):
    box = field((8, 8, 8), spacing=1)
    return box.assign_coords({dim: box[dim].assign_attrs(units=units) for dim in box.dims})


def test_the_line_of_sight_is_kept():
    real = dc.fields.deposit(POINTS, 8, 1)
    shifted = dc.fields.deposit(POINTS, 8, 1, velocities=0.1 * POINTS[::-1, 0], axis="x")
    options = {"separations": [0.3], "mu_bins": 2, "bins": 2}
    for given in (dc.fields.mock(shifted), dc.gaussianize(shifted, ...)):
        assert dc.fields.pair_copula(given, **options).los == "x"
    assert dc.fields.pair_copula(real, other=shifted, **options).los == "x"
    with pytest.raises(ValueError, match="different lines of sight"):
        dc.fields.pair_copula(real.assign_attrs(line_of_sight="y"), other=shifted, **options)


def test_lengths_in_different_units_are_refused(tmp_path):
    first, second = in_units("Mpc/h"), in_units("Mpc")
    dc.fields.power_spectrum(first, in_units("h^-1 Mpc"))
    dc.fields.power_spectrum(in_units("km"), in_units("kilometres"))
    with pytest.raises(ValueError, match="field has Mpc/h and other has Mpc"):
        dc.fields.power_spectrum(first, second)
    for k, box in enumerate([first, second]):
        box.rename("delta").to_netcdf(tmp_path / f"{k}.nc")
    with pytest.raises(ValueError, match="units of x differ"):
        dc.open(f"{tmp_path}/?.nc")


@pytest.mark.parametrize("box", [10, 1 / 0.7, 0.5, 0.25])
def test_a_catalogue_of_another_box_is_refused(box):
    with pytest.raises(ValueError, match="units of the positions"):
        dc.fields.deposit(POINTS, 4, box)


def test_zoom_regions_and_unwrapped_positions_pass():
    for positions in (0.45 + 0.1 * POINTS, 0.1 * POINTS - 0.05, 1.6 * POINTS - 0.3, POINTS * [1, 1, 0.1]):
        dc.fields.deposit(positions, 4, 1)


def test_a_curvilinear_map_has_no_distances():
    lat, lon = np.meshgrid(np.linspace(0, 80, 8), np.arange(8) * 45.0, indexing="ij")
    places = {"lat": (("y", "x"), lat), "lon": (("y", "x"), lon)}
    values = xr.DataArray(POINTS[:64, 0].reshape(8, 8), places, ("y", "x"))
    for given in (values, values.assign_coords(y=range(8), x=range(8))):
        with pytest.raises(ValueError, match="on a sphere"):
            dc.fields.smooth(given, 2)
        dc.fields.pair_copula(given, offsets=[(0, 1)], bins=2)
    dc.fields.smooth(values.assign_coords({dim: (dim, range(8), {"units": "km"}) for dim in "yx"}), 2)


def test_a_match_that_misses_says_so(caplog):
    found = dc.fields.mock(dc.fields.smooth(np.exp(2 * field((16, 16, 16), spacing=1)), 2), match=True)
    assert f"{float(found.power_ratio):.3g} times" in caplog.text


def test_a_mock_keeps_an_anisotropy():
    noise = np.random.default_rng(0).normal(size=(32, 32, 32))
    given = ndimage.gaussian_filter(noise, (1, 1, 2), mode="wrap")
    own, mocked = (
        dc.fields.pair_copula(each, offsets=[(3, 0, 0), (0, 0, 3)], bins=2).spearman
        for each in (given, dc.fields.mock(given))
    )
    np.testing.assert_allclose(mocked, own, atol=0.12)  # of 0.1 and 0.55


def test_columns_may_be_given_by_position(tmp_path):
    np.save(tmp_path / "haloes.npy", POINTS)
    haloes = dc.open_particles(tmp_path / "haloes.npy", 1, [0, 1], 2)
    np.testing.assert_array_equal(np.c_[haloes.positions, haloes.weights], POINTS)
