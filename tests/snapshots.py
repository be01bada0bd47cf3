"""Generated snapshots, laid out as the simulation codes write theirs."""

import h5py
import numpy as np

RNG = np.random.default_rng(0)
#: Shares of the box.
PLACES = RNG.uniform(size=(240, 3))
#: Peculiar, in km/s.
PECULIAR = RNG.normal(scale=300, size=(240, 3))
MASSES = RNG.uniform(1, 2, 240)
KPC, MPC = 3.085678e21, 3.085678e24
AT_REDSHIFT_1 = {"Time": 0.5, "Redshift": 1.0}
COSMOLOGY = {"Omega0": 0.3, "OmegaLambda": 0.7, "HubbleParam": 0.7}
#: H / H₀ at redshift 1.
EXPANSION = np.sqrt(0.3 * 8 + 0.7)


def write(path, arrays, **groups):
    """`arrays` by their paths, and the attributes of each of the `groups`."""
    with h5py.File(path, "w") as file:
        for name, attrs in groups.items():
            file.create_group(name).attrs.update(attrs)
        for name, values in arrays.items():
            file[name] = values
    return str(path)


def gadget(stem, files=1, box=256_000.0, parameters=None, **header):
    """Dark matter at redshift 1. Gives a glob."""
    for k, rows in enumerate(np.array_split(np.arange(len(PLACES)), files)):
        counts = {"NumPart_ThisFile": [0, len(rows)], "NumPart_Total": [0, len(PLACES)]}
        write(
            f"{stem}.{k}.hdf5",
            {"PartType1/Coordinates": PLACES[rows] * box, "PartType1/Velocities": PECULIAR[rows] / 0.5**0.5},
            Header={"BoxSize": box, "NumFilesPerSnapshot": files} | counts | AT_REDSHIFT_1 | header,
            **({"Parameters": parameters} if parameters else {}),
        )
    return f"{stem}.*.hdf5"


def swift(path, arrays, counts, **header):
    """In Mpc, at redshift 1. Each number is an array of one, and `Time` is no scale factor."""
    box = {"BoxSize": [256 / 0.7] * 3, "Redshift": [1.0], "Time": [0.006], "Code": np.bytes_("SWIFT")}
    return write(
        path,
        arrays,
        Header=box | {"NumPart_ThisFile": counts, "NumPart_Total": counts} | header,
        Units={"Unit length in cgs (U_L)": [3.08567758e24], "Unit time in cgs (U_t)": [3.08567758e19]},
        Cosmology={"Cosmological run": [1], "h": [0.7], "Omega_m": [0.29], "Omega_lambda": [0.7]}
        | {"H [internal units]": [70 * EXPANSION], "H0 [internal units]": [70.0]},
    )


def virtual_swift(stem):
    """Three parts, of which one is empty, and the virtual file that joins them."""
    parts = [PLACES[:100], PLACES[:0], PLACES[100:]]
    swift(f"{stem}.hdf5", {}, [0, 240], NumFilesPerSnapshot=[1], Virtual=[1])
    layout, start = h5py.VirtualLayout(PLACES.shape, float), 0
    for k, part in enumerate(parts):
        header = {"NumFilesPerSnapshot": [3], "ThisFile": [k], "NumPart_Total": [0, 240]}
        swift(f"{stem}.{k}.hdf5", {"PartType1/Coordinates": part}, [0, len(part)], **header)
        source = h5py.VirtualSource(f"{stem}.{k}.hdf5", "PartType1/Coordinates", part.shape)
        layout[start : start + len(part)] = source
        start += len(part)
    with h5py.File(f"{stem}.hdf5", "a") as file:
        file.create_virtual_dataset("PartType1/Coordinates", layout)
    return f"{stem}.hdf5"
