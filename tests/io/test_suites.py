from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import dcopula as dc
from tests.snapshots import PLACES, virtual_swift

BOXES = np.random.default_rng(0).normal(size=(2, 6, 6))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def box(values, side=6.0, **attrs):
    coords = {dim: np.arange(n) * side / n for dim, n in zip("xy", values.shape, strict=True)}
    return xr.DataArray(values, coords, name="delta", attrs=attrs)


def test_files_without_dates_are_stacked_and_looped_over():
    for k, values in enumerate(BOXES):
        Path(f"run_{k}").mkdir()
        np.save(f"run_{k}/delta.npy", values)
    suite = dc.open("run_*/delta.npy", box_size=12)
    assert suite.chunks
    assert suite.box.values.tolist() == ["run_0/delta.npy", "run_1/delta.npy"]
    found = dc.fields.rank_correlation(suite, 2)
    np.testing.assert_allclose(found.spearman[1], dc.fields.rank_correlation(BOXES[1], 1).spearman)
    assert found.mean_separation.item() == pytest.approx(1 + 2**0.5)  # four sides of 2, and four diagonals


def test_boxes_are_matched_by_their_labels_and_keep_what_tells_them_apart():
    box(BOXES[0], redshift=2.0, code="a").assign_coords(seed=7).to_netcdf("b.nc")
    box(BOXES[1], redshift=0.0, code="a").assign_coords(seed=8)[::-1].T.to_netcdf("a.nc")
    suite = dc.open(["b.nc", "a.nc"])
    np.testing.assert_array_equal(suite, BOXES)
    assert (suite.redshift.values.tolist(), suite.seed.values.tolist(), suite.code) == ([2, 0], [7, 8], "a")
    np.testing.assert_array_equal(dc.open("?.nc", sel={"box": "a.nc", "x": 2}), BOXES[1, 2])


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (box(BOXES[1, :4]), "has delta on 4 x, 6 y"),
        (box(BOXES[1], units="K"), "in K"),
        (box(BOXES[1], 60), "x"),
    ],
)
def test_boxes_that_differ_are_refused(other, message):
    box(BOXES[0]).to_netcdf("a.nc")
    other.to_netcdf("b.nc")
    with pytest.raises(ValueError, match=message):
        dc.open("?.nc")


def test_a_virtual_array_that_has_lost_a_file_is_refused():
    np.testing.assert_array_equal(dc.open(path := virtual_swift("snap"), "PartType1/Coordinates"), PLACES)
    Path("snap.0.hdf5").unlink()
    with pytest.raises(FileNotFoundError, match=r"snap\.0\.hdf5, which is missing"):
        dc.open(path, "PartType1/Coordinates")
