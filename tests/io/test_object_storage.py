"""Inputs and outputs on an S3 server that runs in this process, on loopback."""

import logging
import os
import traceback
import uuid
from concurrent.futures import ThreadPoolExecutor

import dask
import fsspec
import pytest
import xarray as xr
from moto.moto_server.werkzeug_app import create_backend_app
from werkzeug.serving import make_server

import dcopula as dc
from dcopula._engine.sources import Source, without_secrets
from dcopula.io.writing import destinations
from tests.faults import runs
from tests.faults.runs import computed_tiles, tiles_of
from tests.generated import climate, field

KEY, SECRET = "dummy-key-4711", "dummy/secret-0815"
X, Y = climate(120, 12, 64)
KEPT = ["theta", "flag"]


class Server:
    def __init__(self):
        self.requests, self.refuse, moto = [], None, create_backend_app("s3")

        def application(environ, respond):
            request = environ["REQUEST_METHOD"], environ["PATH_INFO"]
            self.requests.append(request)
            if self.refuse and self.refuse(*request):
                environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
                respond("403 Forbidden", [])
                return [b"<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>"]
            return moto(environ, respond)

        self.http = make_server("127.0.0.1", 0, application, threaded=True)
        self.endpoint = f"http://127.0.0.1:{self.http.server_port}"
        self.options = {"key": KEY, "secret": SECRET, "endpoint_url": self.endpoint}


@pytest.fixture(scope="module")
def server():
    server = Server()
    environment = {
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_ENDPOINT_URL": server.endpoint,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": "127.0.0.1",
    }
    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(1) as thread:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        for name, value in environment.items():
            patch.setenv(name, value)
        thread.submit(server.http.serve_forever, 0.05)
        yield server
        server.http.shutdown()


@pytest.fixture(scope="module")
def fs(server, tmp_path_factory):
    fs, folder = (
        fsspec.filesystem("s3", use_listings_cache=False, **server.options),
        tmp_path_factory.mktemp("s3"),
    )
    for name, array in {"x": X, "y": Y, "x-1": X[:60], "x-2": X[60:]}.items():
        array.to_zarr(
            folder / f"{name}.zarr", consolidated=False, encoding={array.name: {"chunks": (30, 12, 64)}}
        )
        array.to_netcdf(folder / f"{name}.nc", engine="netcdf4")
    X.to_netcdf(folder / "classic.nc", format="NETCDF3_64BIT")
    fs.mkdir("inputs")
    fs.put(f"{folder}/", "inputs/", recursive=True)
    return fs


@pytest.fixture
def out(server, fs, monkeypatch, tmp_path):
    """The URL of an output in a new bucket."""
    bucket = uuid.uuid4().hex
    fs.mkdir(bucket)
    monkeypatch.setattr(destinations.objects, "sleep", lambda _: None)
    monkeypatch.setattr(server, "refuse", None)
    with dask.config.set(num_workers=2), dc.options(memory="2MB", scratch=tmp_path):
        yield f"s3://{bucket}/out.zarr"


def sweep(x="x.zarr", y="s3://inputs/y.zarr", storage_options=None, **parameters):
    inputs = (dc.open(url, storage_options=storage_options) for url in (f"s3://inputs/{x}", y))
    return dc.sweep(*inputs, **parameters)[KEPT]


def assert_done(fs, out, y=Y, **parameters):
    runs.assert_stored(out, dc.sweep(X, y, **parameters)[KEPT])
    assert not [path for path in fs.find(out) if "partial" in path]


def tiles_skipped(result, out):
    with computed_tiles() as tiles:
        dc.write(result, out)
    return tiles_of(result) - set(tiles)


@pytest.mark.parametrize("x", ["x.zarr", "x.zarr/", "x.nc", "classic.nc", "x-*.nc", "x-?.zarr"])
def test_inputs(out, x):
    xr.testing.assert_identical(dc.open(f"s3://inputs/{x}").compute(), X)


def test_a_glob_sees_files_that_have_arrived_since(out, fs):
    for count, name in enumerate(["x-1.nc", "x-2.nc"], 1):
        fs.copy(f"inputs/{name}", f"{out}/{name}")
        assert dc.open(f"{out}/*.nc").sizes["time"] == 60 * count


@pytest.mark.parametrize("x", ["x.zarr", "x-*.nc"])
def test_a_cluster_reads_and_writes_with_the_options_that_it_is_given(server, fs, out, client, x):
    client.run(lambda: os.environ.update(AWS_EC2_METADATA_DISABLED="true"))
    dc.write(sweep(x, storage_options=server.options), out, storage_options=server.options)
    assert_done(fs, out)


def test_the_root_comes_last(server, fs, out):
    result = sweep()
    server.requests.clear()
    dc.write(result, out)
    written = [path.partition("out.zarr/")[2] for method, path in server.requests if method == "PUT"]
    assert written.index("zarr.json") == len(written) - 1
    assert len(written) == len(set(written)) > 2 * len(tiles_of(result))
    assert_done(fs, out)


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("there", ["/zarr.json", "/notes.txt", ""])
def test_nothing_is_overwritten(fs, out, there, overwrite):
    fs.pipe_file(out + there, b"precious")
    with pytest.raises(FileExistsError, match="exists, and on object storage it cannot be replaced"):
        dc.write(X, out, overwrite=overwrite)
    assert [fs.cat_file(path) for path in fs.find(out.rpartition("/")[0])] == [b"precious"]


def test_netcdf_output_is_refused(out):
    with pytest.raises(ValueError, match="Write Zarr instead"):
        dc.write(X, out.replace(".zarr", ".nc"))


@pytest.mark.parametrize("opener", [dc.open, lambda url: runs.by_xarray(url) * 2])
def test_an_output_inside_an_input_is_refused(out, opener):
    with pytest.raises(ValueError, match=r"inside the input s3://inputs/x\.zarr"):
        dc.write(dc.standardize(opener("s3://inputs/x.zarr")), "s3://inputs/x.zarr/out.zarr")


@pytest.mark.parametrize("change", [None, "parameters", "input"])
def test_resuming(fs, out, change):
    y, parameters = out.replace("out.zarr", "y.zarr"), {"alpha": 0.2} if change == "parameters" else {}
    fs.copy("inputs/y.zarr", y, recursive=True)
    runs.write_until_interrupted(sweep("x.nc", y), out)
    with pytest.raises(FileNotFoundError):
        xr.open_zarr(out)
    if change == "input":
        fs.copy(f"{y}/water/c/0/0/0", f"{y}/water/c/1/0/0")
    assert bool(tiles_skipped(sweep("x.nc", y, **parameters), out)) == (change is None)
    assert_done(fs, out, dc.open(y).compute(), **parameters)


def test_starting_over_deletes_nothing_else(fs, out):
    out, neighbours = out.replace("out", "out[1]"), [out.replace("out", "out1") + "/flag/zarr.json"]
    neighbours.append(f"{out}2/flag/zarr.json")
    for path in neighbours:
        fs.pipe_file(path, b"precious")
    runs.write_until_interrupted(sweep(), out)
    dc.write(X, out)
    assert [fs.cat_file(path) for path in neighbours] == [b"precious"] * 2
    assert not fs.exists(f"{out}/flag/zarr.json")


@pytest.mark.parametrize("parameters", [{}, {"alpha": 0.2}])
def test_of_two_runs_the_later_takes_over(fs, out, parameters):
    with dask.config.set(num_workers=1):
        first, second = sweep(), sweep(**parameters)
        with (
            runs.at_tile(2, lambda: dc.write(second, out)),
            pytest.raises(FileExistsError, match="Another run has taken over"),
        ):
            dc.write(first, out)
    assert_done(fs, out, **parameters)


def test_a_write_under_way_at_a_takeover_does_not_reach_the_new_result(fs, out, monkeypatch):
    runs.write_until_interrupted(sweep(), out)
    (chunk, *_), result = fs.find(f"{out}/flag/c"), sweep(alpha=0.2)
    stale, waits = fs.cat_file(chunk), []
    monkeypatch.setattr(destinations.objects, "sleep", lambda _: waits.append(fs.pipe_file(chunk, stale)))
    dc.write(result, out)
    assert waits
    assert_done(fs, out, alpha=0.2)


def test_a_write_that_lands_later_still_stops_both_runs(out, monkeypatch):
    monkeypatch.setattr(destinations.objects, "GRACE_SECONDS", -1)
    slow, later = (destinations.destination(Source.at(out), False) for _ in range(2))
    late = pytest.raises(FileExistsError, match="landed after")
    with slow.draft("slow"), late, slow.guard()(), later.draft("later"):
        pass
    with pytest.raises(FileExistsError, match="taken over"), later.guard()():
        pass


def test_a_refused_write_names_the_output_and_loses_nothing(server, fs, out):
    server.refuse = lambda method, path: method == "PUT" and "/flag/c/0/3" in path
    with dask.config.set(num_workers=1):
        with pytest.raises(OSError, match=f"^Cannot write {out}: Access Denied"):
            dc.write(sweep(), out)
        server.refuse = None
        dc.write(sweep(), out)
    assert_done(fs, out)


COMMANDS = """
import sys
from dcopula.cli import main

for line in sys.argv[1:]:
    main(line.split(), standalone_mode=False)
"""


def test_the_commands(fs, out):
    box = out.replace("out", "box")
    dc.write(field(), box)
    copula = out.replace("out", "copula")
    run = runs.python(
        COMMANDS,
        f"sweep s3://inputs/x-*.nc s3://inputs/y.zarr -o {out}",
        f"field {box} -o {copula} --separations 1",
    )
    assert (run.returncode, run.stderr) == (0, "")
    assert f"Wrote {out}" in run.stdout
    runs.assert_stored(out, dc.sweep(X, Y))
    runs.assert_stored(copula, dc.fields.pair_copula(field(), [1.0]))


def test_no_credential_is_stored_or_logged(server, fs, out, caplog):
    caplog.set_level(logging.INFO)
    result = sweep("x.nc", storage_options=server.options)
    runs.write_until_interrupted(result, out, storage_options=server.options)
    seen = [fs.cat_file(path) for path in fs.find(out)]
    dc.write(result, out, storage_options=server.options)
    seen += [fs.cat_file(path) for path in fs.find(out)]
    text = repr([seen, result, result.attrs, result.encoding, list(result.flag.data.dask), caplog.text])
    assert KEY not in text
    assert SECRET not in text


def test_no_credential_is_in_a_message(server, out):
    server.refuse = lambda method, path: path.endswith(("/c/1/0/0", "y.nc")) or method == "PUT"
    in_url = f"s3://{KEY}:{SECRET}@inputs"
    signed = f"{server.endpoint}/inputs/y.nc?AWSAccessKeyId={KEY}&Signature={SECRET}"
    calls = [
        lambda: dc.open(f"{in_url}/x.zarr"),
        lambda: dc.write(X, f"{in_url}/new.zarr"),
        lambda: dc.open(signed),
        lambda: dc.open("s3://inputs/absent.nc", storage_options=server.options),
        lambda: dc.open("s3://inputs/x.zarr", storage_options=server.options).compute(),
        lambda: dc.write(X, out, storage_options=server.options),
    ]
    for call in calls:
        with pytest.raises((OSError, ValueError), match=r"inputs/|out\.zarr") as caught:
            call()
        shown = "".join(traceback.format_exception(caught.value))
        assert KEY not in shown
        assert SECRET.partition("/")[2] not in shown


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("at https://me:pw@host/a.nc?sig=1&b=2 now", "at https://host/a.nc now"),
        ("s3://key:se/cret@bucket/a", "s3://bucket/a"),
        ("http://host:9000/run@2/a.nc", "http://host:9000/run@2/a.nc"),
        ("s3://bucket/x-?.nc", "s3://bucket/x-?.nc"),
    ],
)
def test_secrets_are_taken_out_of_urls(text, shown):
    assert without_secrets(text) == shown


def test_a_public_bucket_needs_no_credentials(server, fs, monkeypatch):
    fs.mkdir("public", acl="public-read")
    fs.pipe("public/x.nc", fs.cat("inputs/classic.nc"), ACL="public-read")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    elsewhere = {"endpoint_url": server.endpoint}  # a file system that has not seen the credentials
    with pytest.raises(OSError, match=r"anonymous=True \(--anonymous\)"):
        dc.open("s3://public/x.nc", storage_options=elsewhere)
    xr.testing.assert_equal(dc.open("s3://public/x.nc", anonymous=True, storage_options=elsewhere), X)
