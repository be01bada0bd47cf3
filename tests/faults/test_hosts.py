"""A scheduler and two workers, each with a network and a host name of its own."""

import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.faults import runs

# These addresses exist only inside the namespaces, which have no link to the outside.
HUB, WORKERS = "10.77.0.1", {"2": "10.77.0.2", "3": "10.77.0.3"}


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


@pytest.fixture
def start(tmp_path):
    """Start a role of hosts.py on a host, after a shell command."""
    prefix = f"dcopula-{os.getpid()}-"
    runs.require("unshare", "--net", "--uts", "ip", "link", "add", "name", "one", "type", "veth")
    runs.require("unshare", "--net", "ip", "link", "add", "name", "switch", "type", "bridge")
    with ExitStack() as stack:
        for host in ("hub", *WORKERS):
            runs.require("ip", "netns", "add", prefix + host)
            stack.callback(ip, f"netns delete {prefix}{host}")
            ip(f"-n {prefix}{host} link set lo up")
        ip(f"-n {prefix}hub link add name switch address 02:00:00:00:00:01 up type bridge")
        ip(f"-n {prefix}hub address add {HUB}/24 dev switch")
        for host, address in WORKERS.items():
            ip(f"-n {prefix}hub link add name to{host} type veth peer name wire netns {prefix}{host}")
            ip(f"-n {prefix}hub link set to{host} master switch up")
            ip(f"-n {prefix}{host} address add {address}/24 dev wire")
            ip(f"-n {prefix}{host} link set wire up")

        def start(host, setup, *arguments):
            shell = ["unshare", "--uts", "sh", "-ec", f'hostname host-{host}; {setup}; exec "$@"', "sh"]
            program = [sys.executable, "-m", "tests.faults.hosts", *arguments]
            process = subprocess.Popen(
                ["ip", "netns", "exec", prefix + host, *shell, *program],
                cwd=runs.REPOSITORY,
                stdout=subprocess.PIPE,
                text=True,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start


@pytest.mark.parametrize(("route", "step"), [("staged", "sweep"), ("p2p", "rechunk-transfer")])
def test_a_worker_is_cut_off(job, start, route, step):
    # `ip netns exec` gives each process its own mounts, so this scratch disk is not shared.
    setup = f"mount -t tmpfs tmpfs '{job.scratch}'" if route == "p2p" else ":"
    hub = start("hub", ":", "hub", HUB, job.folder, step)
    for host, address in WORKERS.items():
        start(host, setup, "worker", HUB, address, job.folder)
    assert hub.communicate(timeout=runs.PATIENCE)[0].split() == [route, "cut"]
    runs.assert_stored(job.out, job.expected())
    runs.eventually(lambda: job.leftovers() == [])
