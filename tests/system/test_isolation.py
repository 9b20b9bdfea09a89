"""Whatever holds up one link, port or client, another link keeps its frames and its session."""

import contextlib
import fcntl
import json
import os
import signal
import socket
import subprocess
import time

import pytest
from lab import numbered, sa, wait_until
from lab.faults import preload, stalled
from lab.mka import await_state, configure_mka
from lab.ports import wait_for_path
from lab.trunk import (
    agreed_keys,
    assert_carries,
    branch,
    set_links,
    status_of,
    undisturbed,
)

METRICS = ("127.0.0.1", 9469)  # inside the test's own namespace


def watched_keys(label):
    """Under delay protection, a link stops if key agreement is held up for this long."""
    return {"mka": agreed_keys(label)["mka"] | {"delay_protect": True}}


LONGER_THAN_MKA_WAITS = 3
STEADY = branch("steady", 1, watched_keys)


def hang_up(gateway):
    gateway.write()
    gateway.process.send_signal(signal.SIGHUP)


def test_a_slow_exit_loses_only_its_own_links_frames(pair):
    namespace = pair.namespace
    namespace.veth("a-host2", "a-lan2"), namespace.veth("b-host2", "b-lan2")
    slow = ["tbf", "rate", "1mbit", "burst", "16k", "limit", "15m"]
    namespace.run("tc", "qdisc", "add", "dev", "b-lan2", "root", *slow)
    set_links(pair, STEADY, branch("slow", 2, clear={"iface": "{}-lan2"})).start()
    source, sent = namespace.wire("a-host2"), 0

    with undisturbed(pair, "steady", 1):
        while status_of(pair.b, "slow")["counters"]["InPktsQueueFull"] < 5000:
            source.send(*[numbered(0, 1400)] * 100)
            sent += 100
            assert sent < 100_000
    wait_until(lambda: sum(status_of(pair.b, "slow")["totals"]["in"].values()) >= sent)
    counters = status_of(pair.b, "slow")["counters"]
    assert counters["InPktsOK"] + counters["InPktsQueueFull"] == sent
    assert status_of(pair.b, "steady")["diagnoses"] == []


def test_a_reload_that_waits_for_the_disk(pair, shim):
    preload(pair.a, shim)
    set_links(pair, STEADY, branch("static", 2)).start()
    pair.a.links[1]["tx"]["sa"].append(sa("a new key", an=1))
    with undisturbed(pair, "steady", 1, backwards=True):
        with stalled(pair.a, "fsync", lambda: hang_up(pair.a)):
            time.sleep(LONGER_THAN_MKA_WAITS)
            assert_carries(pair, 2)
        wait_until(lambda: len(status_of(pair.a, "static")["tx"]) == 2)


def test_a_port_changes_while_a_reload_turns_a_key_round(pair, shim):
    preload(pair.a, shim)
    old = branch("old", 2)
    set_links(pair, STEADY, old).start()
    set_links(pair, STEADY, branch("new", 3) | {"tx": old["rx"][0]})
    with undisturbed(pair, "steady", 1):
        with stalled(pair.a, "fsync", lambda: hang_up(pair.a)):
            pair.namespace.ip("link set a-wan mtu 1600")
            time.sleep(0.5)
        wait_until(lambda: pair.a.status(1)["name"] == "new")
    # A reload puts off following the port until the supervisor's next round.
    wait_until(lambda: [each["usable_mtu"] for each in pair.a.show()["links"]] == [1600 - 32] * 2)


def with_slow_port(pair, *tables):
    pair.namespace.veth("a-slow", "b-slow")
    return set_links(pair, *tables, branch("slow", 9, clear={"iface": "{}-slow"}))


def test_a_driver_call_that_does_not_return(pair, shim):
    preload(pair.a, shim)
    pair.namespace.veth("a-host2", "a-lan2"), pair.namespace.veth("b-host2", "b-lan2")
    with_slow_port(pair, STEADY, branch("other", 2, clear={"iface": "{}-lan2"})).start()
    with undisturbed(pair, "steady", 1, backwards=True), stalled(pair.a, "driver"):
        pair.a.reload()
        pair.namespace.ip("link delete a-lan2")
        pair.namespace.veth("a-host2", "a-lan2")
        wait_for_path(pair.namespace.wire("a-host2"), pair.namespace.wire("b-host2"))
        time.sleep(LONGER_THAN_MKA_WAITS)


def test_a_log_that_nobody_reads(pair, cleanup):
    set_links(pair, STEADY).b.start()
    pair.a.write()
    command = [*pair.namespace.prefix, pair.a.program, "-c", pair.a.site]
    environment = os.environ | {"RUNTIME_DIRECTORY": str(pair.a.folder)}
    daemon = pair.a.process = subprocess.Popen(command, stderr=subprocess.PIPE, env=environment)
    cleanup.enter_context(daemon.stderr)
    fcntl.fcntl(daemon.stderr, fcntl.F_SETPIPE_SZ, 4096)
    (pair.a.folder / "log").touch()
    wait_until(lambda: pair.a.ctl("show", check=False).returncode == 0)

    with undisturbed(pair, "steady", 1, backwards=True):
        set_links(pair, STEADY, *(branch(f"new-{vlan}", vlan) for vlan in range(2, 102)))
        pair.a.reload()
        time.sleep(LONGER_THAN_MKA_WAITS)
    daemon.terminate()
    assert daemon.stderr.read().count(b": added the link") == 100


def read_all(client):
    with client, client.makefile("rb") as stream:
        return stream.read()


@pytest.mark.parametrize("server", ["control", "metrics"])
def test_128_clients_at_once_are_all_answered(pair, server):
    set_links(pair, STEADY, *(branch(f"idle-{vlan}", vlan) for vlan in range(2, 302)))
    del pair.b.links[1:]
    pair.a.daemon["metrics"] = "{}:{}".format(*METRICS)
    pair.start()

    def ask():
        with pair.namespace.entered():
            client = socket.socket(socket.AF_UNIX if server == "control" else socket.AF_INET)
        if server == "control":
            client.connect(str(pair.a.socket))
            client.sendall(json.dumps({"command": "show"}).encode() + b"\n")
        else:
            client.connect(METRICS)
            client.sendall(b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n")
        return client

    with undisturbed(pair, "steady", 1, backwards=True):
        clients = [ask() for _ in range(128)]
        assert all(b'"idle-301"' in read_all(client) for client in clients)


def test_delay_protection_holds_while_key_agreement_itself_is_stalled(pair, shim):
    preload(pair.a, shim)
    configure_mka(pair, mka={"delay_protect": True})
    await_state("secure", pair.start().a, pair.b)
    pair.carry(1, backwards=True)
    with stalled(pair.a, "supervisor"):
        time.sleep(2)
        pair.host_b.send(numbered(1))
        assert pair.a.wait_for("InPktsLate")["InPktsOK"] == 1


@pytest.mark.parametrize(
    ("what", "fed"), [("supervisor", False), ("fsync", True), ("driver", True)]
)
def test_the_watchdog_is_fed_while_links_work_and_only_then(pair, shim, cleanup, what, fed):
    manager = cleanup.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    manager.bind(str(pair.a.folder / "notify"))
    manager.setblocking(False)
    preload(pair.a, shim)
    pair.a.env["NOTIFY_SOCKET"] = manager.getsockname()
    with_slow_port(pair, branch("static", 1)).start()
    pair.a.link["tx"]["sa"].append(sa("a new key", an=1))

    def has_been_fed():
        messages = []
        with contextlib.suppress(BlockingIOError):
            while True:
                messages.append(manager.recv(100))
        return b"WATCHDOG=1" in messages

    with stalled(pair.a, what, lambda: hang_up(pair.a)):
        time.sleep(1.2)  # two periods of the watchdog
        has_been_fed()
        time.sleep(2)
        assert has_been_fed() == fed
    wait_until(has_been_fed)
