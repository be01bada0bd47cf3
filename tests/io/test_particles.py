from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import dcopula as dc
from tests.snapshots import (
    AT_REDSHIFT_1,
    COSMOLOGY,
    EXPANSION,
    KPC,
    MASSES,
    MPC,
    PECULIAR,
    PLACES,
    gadget,
    swift,
    virtual_swift,
    write,
)

#: Along z, as shares of a box of 256 Mpc/h at redshift 1: v / (aH).
SHIFTS = PECULIAR[:, 2] / (0.5 * 100 * EXPANSION) / 256
#: The mass of a particle in that box, in 10¹⁰ solar masses / h.
MASS = 0.3 * 27.7537 * 256**3 / len(PLACES)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def catalogue(**header):
    """As AREPO's, whose groups have a·v, and subhaloes v."""
    arrays = {"Group/GroupPos": PLACES * 256e3, "Group/GroupVel": PECULIAR * 0.5, "Group/GroupMass": MASSES}
    arrays |= {"Subhalo/SubhaloPos": PLACES * 256e3, "Subhalo/SubhaloVel": PECULIAR}
    shared = {"BoxSize": 256e3, "NumFiles": 2, "Ngroups_Total": 240} | AT_REDSHIFT_1 | COSMOLOGY | header
    for k, (count, own) in enumerate([(240, arrays), (0, {})]):
        write(f"fof.{k}.hdf5", own, Header=shared | {"Ngroups_ThisFile": count, "Nsubgroups_ThisFile": count})
    return "fof.*.hdf5"


def rockstar():
    notes = "ID Mvir X Y Z VX VY VZ\na = 0.500000\nOm = 0.300000; Ol = 0.700000; h = 0.700000\n"
    notes += "Box size: 256.000000 Mpc/h\nUnits: Positions in Mpc / h (comoving)"
    np.savetxt(
        "out_7.list", np.c_[np.arange(240), MASSES, PLACES * 256, PECULIAR], header=notes, comments="#"
    )
    return "out_7.list"


def bare_npy():
    np.save("haloes.npy", np.c_[MASSES, PLACES * 256 / 0.7, PECULIAR])
    header = {"box_size": 256 / 0.7, "length_unit": "cMpc", "redshift": 1, "omega_matter": 0.3, "hubble": 0.7}
    return dc.open_particles("haloes.npy", positions=[1, 2, 3], velocities=[4, 5, 6], header=header)


def written_again():
    dc.write(dc.open_particles(gadget("snap", UnitLength_in_cm=KPC, **COSMOLOGY)), "particles.zarr")
    return "particles.zarr"


FORMATS = {
    "Gadget-2 in kpc/h": (lambda: gadget("snap", 2, MassTable=[0, MASS], **COSMOLOGY), "kpc/h"),
    "Gadget-2 in Mpc/h": (lambda: gadget("snap", box=256.0, MassTable=[0, MASS], **COSMOLOGY), "Mpc/h"),
    "AREPO": (lambda: gadget("snap", UnitLength_in_cm=KPC, **COSMOLOGY), "kpc/h"),
    "Gadget-4": (
        lambda: gadget("snap", box=256.0, parameters=COSMOLOGY | {"UnitLength_in_cm": MPC, "Hubble": 100.0}),
        "Mpc/h",
    ),
    "Gadget-4 without h": (
        lambda: gadget(
            "snap",
            box=256 / 0.7,
            parameters=COSMOLOGY | {"UnitLength_in_cm": MPC, "Hubble": 70.0, "HubbleParam": 1.0},
        ),
        "Mpc",
    ),
    "SWIFT": (
        lambda: swift(
            "snap.hdf5",
            {"PartType1/Coordinates": PLACES * 256 / 0.7, "PartType1/Velocities": PECULIAR},
            [0, 240],
        ),
        "Mpc",
    ),
    "groups": (lambda: catalogue(UnitLength_in_cm=KPC), "kpc/h"),
    "subhaloes": (
        lambda: dc.open_particles(
            catalogue(), positions="Subhalo/SubhaloPos", header={"length_unit": "ckpc/h"}
        ),
        "kpc/h",
    ),
    "Rockstar": (rockstar, "Mpc/h"),
    ".npy": (bare_npy, "Mpc"),
    "written again": (written_again, "kpc/h"),
}


@pytest.mark.parametrize(("make", "unit"), FORMATS.values(), ids=FORMATS)
def test_one_universe_looks_the_same_in_redshift_space_from_every_format(make, unit):
    particles = made if isinstance(made := make(), xr.Dataset) else dc.open_particles(made)
    found = dc.fields.deposit(particles, 8, redshift_space="z")
    assert found.chunks
    np.testing.assert_allclose(found, dc.fields.deposit(PLACES, 8, 1, velocities=SHIFTS), atol=1e-6)
    assert (found.z.units, found.redshift, found.line_of_sight) == (unit, 1, "z")


def test_what_a_header_lacks_is_asked_for_and_what_it_has_is_not_overruled():
    path = gadget("snap", **COSMOLOGY)
    particles = dc.open_particles(path)
    with pytest.raises(ValueError, match=r"needs the particles' length_unit.*--header length_unit=kpc/h"):
        dc.fields.deposit(particles, 8, redshift_space="z")
    with pytest.raises(ValueError, match="needs the particles' redshift"):  # `Time` is no scale factor
        dc.fields.deposit(
            dc.open_particles(gadget("disc", Time=7.0, UnitLength_in_cm=KPC)), 8, redshift_space="z"
        )
    with pytest.raises(ValueError, match="redshift is given as 2, but the particles' header has 1"):
        dc.open_particles(path, header={"redshift": 2})
    for given in (particles, particles.positions):
        with pytest.raises(
            ValueError, match="box_size is given as 256, but the particles' header has 256000"
        ):
            dc.fields.deposit(given, 8, 256)
    in_mpc = dc.fields.deposit(particles.positions / 1000, 8, 256)
    np.testing.assert_allclose(in_mpc, dc.fields.deposit(particles, 8), atol=1e-9)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("box", "shifts", "message"),
    [
        (0.256, None, "box's side is 0.256"),
        (256e3, None, "side is 256000"),
        (256, PECULIAR, "over half the box"),
    ],
)
def test_lengths_in_other_units_than_the_box_are_refused(box, shifts, message, lazy, starved):
    positions = xr.DataArray(PLACES * 256).chunk(50) if lazy else PLACES * 256
    with starved(task_bytes=2**14), pytest.raises(ValueError, match=message):
        dc.fields.deposit(positions, 8, box, velocities=shifts).compute()


def test_shifts_in_mpc_are_refused_for_positions_in_kpc():
    particles = dc.open_particles(gadget("snap", UnitLength_in_cm=KPC))
    with pytest.raises(ValueError, match="as if they were in Mpc"):
        dc.fields.deposit(particles.positions, 8, 256e3, velocities=particles.velocities / 100).compute()


def test_files_are_joined_by_their_numbers():
    np.testing.assert_array_equal(dc.open_particles(gadget("snap", 11, box=1.0)).positions, PLACES)


def test_files_of_other_snapshots_are_refused():
    for stem, header in {"a": {}, "b": {}, "later": {"Time": 1.0, "Redshift": 0.0}}.items():
        gadget(stem, 2, **header)
    for paths, message in [
        (["a.0.hdf5", "later.0.hdf5"], "their Time is 0.5 and 1.0"),
        (["a.0.hdf5", "b.1.hdf5"], "of different snapshots"),
        (["a.0.hdf5", "a.0.hdf5"], "twice"),
        (gadget("short", NumPart_Total=[0, 300]), "counts 300 of PartType1 in all files, but there are 240"),
        (gadget("cut", NumPart_ThisFile=[0, 300]), "counts 300 of PartType1 in .*cut.0.hdf5"),
    ]:
        with pytest.raises(ValueError, match=message):
            dc.open_particles(paths)
    Path("cut.hdf5").write_bytes(Path("a.1.hdf5").read_bytes()[:3000])
    with pytest.raises(OSError, match=r"Cannot open .*cut\.hdf5"):
        dc.open_particles(["a.0.hdf5", "cut.hdf5"])


def test_a_virtual_snapshot_needs_all_its_own_parts():
    particles = dc.open_particles(path := virtual_swift("snap"))
    np.testing.assert_array_equal(particles.positions, PLACES)
    Path("snap.2.hdf5").unlink()
    with pytest.raises(OSError, match=r"snap\.2\.hdf5"):
        particles.compute()
    with pytest.raises(FileNotFoundError, match=r"from snap\.2\.hdf5, which is missing"):
        dc.open_particles(path)
    swift("other.hdf5", {"PartType1/Coordinates": PLACES[100:]}, [0, 140], Redshift=[2.0])
    Path("other.hdf5").rename("snap.2.hdf5")
    with pytest.raises(ValueError, match="their Redshift is"):
        dc.open_particles(path)
    swift("other.hdf5", {"PartType1/Coordinates": PLACES[:7]}, [0, 7])
    Path("other.hdf5").rename("snap.2.hdf5")
    with pytest.raises(ValueError, match=r"takes 140 rows .* which has 7"):
        dc.open_particles(path)


def test_kinds_weigh_by_their_masses_and_neutrinos_add_to_a_uniform_density(starved):
    places, factors = PLACES * 256 / 0.7, np.linspace(-0.1, 0.08, 80)
    arrays = {f"PartType{kind}/Coordinates": places[k::3] for k, kind in enumerate((1, 5, 6))}
    arrays |= {"PartType5/DynamicalMasses": MASSES[1::3], "PartType5/SubgridMasses": np.ones(80)}
    arrays |= {"PartType6/Masses": MASSES[2::3], "PartType6/Weights": factors}
    path = swift("snap.hdf5", arrays, [0, 80, 0, 0, 0, 80, 80], MassTable=[0, 3.0, 0, 0, 0, 0, 0])
    weights, masses = MASSES.copy(), MASSES.copy()
    weights[::3] = masses[::3] = 3
    weights[2::3] *= factors
    for kind, rows in (([1, 5, 6], slice(None)), (6, slice(2, None, 3))):
        grid = np.histogramdd(PLACES[rows], 4, [(0, 1)] * 3, weights=weights[rows])[0]
        particles = dc.open_particles(path, kind=kind)
        found = dc.fields.deposit(particles, 4, scheme="ngp").compute()
        np.testing.assert_allclose(found, (grid - grid.mean()) / (masses[rows].sum() / 64), atol=1e-6)
    xr.testing.assert_identical(dc.fields.deposit(particles.compute(), 4, scheme="ngp"), found)
    with starved(task_bytes=2**12):
        xr.testing.assert_identical(
            dc.fields.deposit(particles.chunk(particle=9), 4, scheme="ngp").compute(), found
        )
    assert "weights" not in dc.open_particles(path, kind=[1, 5], weights=False)
    path = swift("light.hdf5", arrays, [0, 80, 0, 0, 0, 80, 80])
    with pytest.raises(ValueError, match="Kind 1 has neither Masses nor"):
        dc.open_particles(path, kind=[1, 5])


@pytest.mark.parametrize("bits", [32, 64])
def test_integer_coordinates_span_the_box(bits):
    whole = (PLACES * 2.0**bits).astype(f"uint{bits}")
    path = write("snap.hdf5", {"PartType1/IntCoordinates": whole}, Header={"BoxSize": 50.0})
    np.testing.assert_allclose(dc.open_particles(path).positions, PLACES * 50, atol=50 / 2**32)


def test_haloes_are_counted_unless_weights_are_named():
    assert "weights" not in dc.open_particles(catalogue())
    assert "weights" not in dc.open_particles(rockstar())
    np.testing.assert_array_equal(dc.open_particles("fof.*.hdf5", weights="GroupMass").weights, MASSES)
    np.testing.assert_allclose(dc.open_particles("out_7.list", weights="mvir").weights, MASSES)
    records = np.zeros(240, [("mass", float), ("pos", float, 3)])
    records["mass"], records["pos"] = MASSES, PLACES
    np.save("records.npy", records)
    found = dc.open_particles("records.npy", weights="mass")
    np.testing.assert_array_equal(np.c_[found.weights, found.positions], np.c_[MASSES, PLACES])


@pytest.mark.parametrize(
    ("text", "keywords"),
    [
        ("1 2 3.5\n4 5 6\n", {}),
        ("id;X [kpc/h];Y [kpc/h];Z [kpc/h]\n7;1;2;3,5\n8;4;5;6\n", {}),
        ("#ID(1) Xc(2) Yc(3) Zc(4)\n7 1 2 3.5\n8 4 5 6\n", {}),
        ("c,b,a,m\n3.5,2,1,9\n6,5,4,9\n", {"positions": ["a", "B", "c"]}),
    ],
)
def test_tables(text, keywords):
    Path("haloes.txt").write_text(text)
    assert dc.open_particles("haloes.txt", **keywords).positions.values.tolist() == [[1, 2, 3.5], [4, 5, 6]]


@pytest.mark.parametrize(
    ("text", "keywords", "message"),
    [
        ("9 1 2 3\n9 4 5 6\n", {}, r"positions=\[0, 1, 2\]"),
        ("x,y,depth\n1,2,3\n4,5,6\n", {}, "It has: x, y, depth"),
        ("x,y,z\n1,2,3\n4,,6\n7,8,9\n", {}, 'Row 3 .* no number under "y"'),
        ("x,y,z\n1,2,3\n4,5,6\n", {"weights": "mass"}, 'no columns named "mass"'),
        ("x,y,z\n1,2,3\n4,5,6\n", {"kind": 0}, "kind chooses among a snapshot's"),
        ("x,y,z\n1,2,3\n4,5,6\n", {"header": {"hubble": 70}}, "hubble must be"),
    ],
)
def test_bad_tables(text, keywords, message):
    Path("haloes.txt").write_text(text)
    with pytest.raises(ValueError, match=message):
        dc.open_particles("haloes.txt", **keywords)
