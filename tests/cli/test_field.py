import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner

import dcopula as dc
from dcopula.cli import main
from dcopula.plot.report import field_sections
from tests.snapshots import COSMOLOGY, MASSES, PLACES, gadget

BOX = xr.DataArray(np.exp(np.random.default_rng(0).normal(size=(10, 10, 10))), dims=("x", "y", "z"))


@pytest.fixture(autouse=True)
def _with_a_box(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DCOPULA_DEBUG", raising=False)
    np.save("box.npy", BOX.values)


def run(line):
    return CliRunner().invoke(main, f"field {line} -o out.nc", catch_exceptions=False)


def assert_wrote(expected):
    written = xr.load_dataset("out.nc")
    for name, values in expected.data_vars.items():
        np.testing.assert_allclose(written[name], values, rtol=1e-9, atol=1e-12, err_msg=name)
    return written


def page(result, monkeypatch):
    """The report's words, with the name of each figure in its place."""
    monkeypatch.setattr(field_sections, "picture", lambda _, draw, *__: getattr(draw, "func", draw).__name__)
    return str([(section.title, *section.parts) for section in field_sections.sections(result)])


def test_a_snapshot_in_redshift_space(monkeypatch):
    line = (
        f"{gadget('snap', **COSMOLOGY)} --cells 8 --redshift-space y --separations 96000 --mu-bins 2 --bins 3"
    )
    assert "--header length_unit=kpc/h" in run(line).stderr
    assert "96000, 0.75" in run(f"{line} --header length_unit=kpc/h").stdout
    particles = dc.open_particles("snap.0.hdf5", header={"length_unit": "kpc/h"}).compute()
    density = dc.fields.deposit(particles, 8, redshift_space="y")
    written = assert_wrote(dc.fields.pair_copula(density, [96000], los="y", mu_bins=2, bins=3))
    assert "anisotropy" in page(written, monkeypatch)


def test_a_catalogue_with_columns_by_number():
    np.savetxt("haloes.txt", np.c_[MASSES, PLACES])
    run("haloes.txt --cells 4 --box-size 1 --positions 1,2,3 --weights 0 --one-point --bins 3")
    assert_wrote(dc.fields.one_point(dc.fields.deposit(PLACES, 4, 1, weights=MASSES), bins=3))


@pytest.mark.parametrize(
    ("options", "measure", "printed", "figure"),
    [
        ("--one-point --bins log", lambda f: dc.fields.one_point(f, bins="log"), "skewness", "one_point"),
        (
            "--triplet 2,2,3 --bins 2",
            lambda f: dc.fields.triplet_copula(f, (2, 2, 3), bins=2),
            "uw",
            "triplet_ratio",
        ),
        ("--genus --fractions 0.2,0.5", lambda f: dc.fields.minkowski(f, [0.2, 0.5]), "genus_shift", "genus"),
        ("--power", lambda f: dc.fields.power_spectrum(f), "modes", "power_spectrum"),
    ],
)
def test_other_statistics(options, measure, printed, figure, monkeypatch):
    assert printed in run(f"box.npy {options}").stdout
    assert f"'{figure}'" in page(assert_wrote(measure(BOX)), monkeypatch)


def test_the_test_smooths_its_surrogates_too(monkeypatch):
    printed = run("box.npy --separations 3 --bins 3 --smooth 1 --test --surrogates 8 --seed 3").stdout
    verdict = dc.fields.gaussianity(BOX, [3], surrogates=8, smooth=1, seed=3)
    assert_wrote(dc.fields.pair_copula(dc.fields.smooth(BOX, 1), [3], bins=3))
    for words in (printed, page(assert_wrote(verdict), monkeypatch), page(verdict, monkeypatch)):
        assert f"p = {float(verdict.p_overall):.2g}, or" in words
        assert ("is not rejected" in words) == (verdict.p_overall >= 0.05)


def test_the_test_counts_particles_in_whole_cells():
    np.save("points.npy", np.random.default_rng(0).random((900, 3)))
    line = "points.npy --cells 8 --box-size 1 --separations 0.25 --bins 3 --test --surrogates 8"
    assert "--counts no" in run(f"{line} --scheme cic").stderr
    run(line)
    written = xr.load_dataset("out.nc")
    assert (written.scheme, int(written.counts)) == ("ngp", 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Choose one statistic"),
        ("--separations 2 --genus", "Choose one statistic"),
        ("--genus --mu-bins 3", "--mu-bins does not go with --genus"),
        ("--separations 2 --redshift-space z", "--redshift-space needs --cells"),
        ("--separations 2 --test --no-periodic", "--test does not go with --no-periodic"),
        ("--separations 2 --test --smooth 1 --window gaussian", "with a top-hat"),
        ("--separations 2 --cells 8 --header redshift", "such as redshift=0.5"),
    ],
)
def test_options_that_would_do_nothing_are_refused(options, message):
    assert message in run(f"box.npy {options}").stderr
