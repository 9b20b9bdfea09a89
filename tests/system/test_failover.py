"""Continuity checks and link-loss forwarding. tools/failover.py measures how long they take."""

import itertools
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from lab import BUILD, ROOT, link, mirror, numbered, wait_until
from lab.carrier import A_TO_B
from lab.gateway import diagnoses_of
from lab.memory import memory_of
from lab.mka import configure_mka
from lab.paths import Switch, await_diagnosis, await_links
from lab.ports import flags_of, wait_for_log, wait_for_pair
from lab.trunk import branch, set_links

FAILOVER = {"probe_ms": 100, "link_loss_forwarding": True}


def is_held(pair, end):
    return "UP" not in flags_of(pair.namespace, f"{end}-lan")


def await_held(pair, ends):
    """Just these ends hold their clear ports down."""
    wait_until(
        lambda: [end for end in "ab" if is_held(pair, end)] == list(ends),
        what=f"only {ends!r} being held down",
    )


def await_recovery(pair):
    await_links(pair)
    await_held(pair, "")
    wait_for_pair(pair)


def flaps(pair):
    hosts = [f"/sys/class/net/{end}-host/carrier_changes" for end in "ab"]
    return pair.namespace.run("cat", *hosts).stdout


def state_of(gateway):
    return gateway.status()["probes"]["state"]


@pytest.mark.parametrize(
    "settings",
    [{}, {"encapsulate": True}, {"encapsulate": True, "rate": "2M", "privacy": "constant"}],
    ids=["plain", "encapsulated", "constant"],
)
def test_a_silent_cut_either_way_takes_both_ports_down_until_it_is_repaired(pair, settings):
    switch = Switch(pair)
    pair.configure(link(**FAILOVER, **settings)).start()
    await_recovery(pair)
    for towards, states in [
        ("b", ["one_way", "silent"]),
        ("a", ["silent", "one_way"]),
        ("ab", ["silent", "silent"]),
    ]:
        switch.cut(towards)
        await_held(pair, "ab")
        wait_until(lambda states=states: [state_of(pair.a), state_of(pair.b)] == states)
        assert "check the carrier" in await_diagnosis(pair.a, "link_down")["text"]
        switch.repair()
        await_recovery(pair)
    assert pair.a.status()["probes"]["counters"]["continuity_losses"] >= 3


def test_a_cut_is_noticed_before_key_agreement_notices_it(pair):
    switch = Switch(pair)
    configure_mka(pair, **FAILOVER, mka={"hello_time": 20, "life_time": 60}).start()
    await_recovery(pair)
    switch.cut()
    await_held(pair, "ab")
    assert pair.a.status()["mka"]["secure"]
    switch.repair()
    await_recovery(pair)


def test_the_loss_of_one_lan_takes_the_other_port_down_and_neither_holds_the_other(pair):
    pair.configure(link(**FAILOVER)).start()
    await_recovery(pair)
    pair.namespace.ip("link set b-host down")
    await_held(pair, "a")
    assert "clear port has no carrier" in await_diagnosis(pair.a, "link_down")["text"]
    assert pair.b.status()["secure"]
    pair.namespace.ip("link set b-host up")
    await_recovery(pair)

    pair.namespace.ip("link set a-host down", "link set b-host down")
    # Either end may hear of the other's loss before it sees its own.
    wait_until(lambda: any(state_of(end) == "far_lan_down" for end in (pair.a, pair.b)))
    pair.namespace.ip("link set a-host up", "link set b-host up")
    await_recovery(pair)


def test_a_port_that_is_slow_to_get_its_carrier_back_does_not_take_the_other_down(pair):
    switch = Switch(pair)
    pair.configure(link(**FAILOVER)).start()
    await_recovery(pair)
    switch.cut()
    await_held(pair, "ab")
    pair.namespace.ip("link set b-host down")  # as if it negotiated
    switch.repair()
    await_links(pair)
    await_held(pair, "")
    before = flaps(pair)
    time.sleep(1)
    assert flaps(pair) == before
    await_held(pair, "a")  # but not for ever
    pair.namespace.ip("link set b-host up")
    await_recovery(pair)


@pytest.mark.parametrize("keys", ["static", "mka"])
def test_a_clean_stop_tells_the_peer_and_leaves_the_port_down(pair, keys):
    slow = FAILOVER | {"probe_ms": 1000}
    (configure_mka(pair, **slow) if keys == "mka" else pair.configure(link(**slow))).start()
    await_recovery(pair)
    pair.a.stop()
    assert is_held(pair, "a")
    wait_until(lambda: state_of(pair.b) != "up")
    assert state_of(pair.b) == "peer_stopped"
    await_held(pair, "ab")
    pair.a.start()
    await_recovery(pair)
    assert "carrier_loss" not in diagnoses_of(pair.b)


def guard_of(gateway):
    pid = gateway.process.pid
    (child,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    assert Path(f"/proc/{child}/comm").read_text() == "link-guard\n"
    return int(child)


@pytest.mark.parametrize("kind", ["iface", "xdp"])
@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGABRT], ids=["killed", "crashed"])
def test_a_daemon_that_dies_leaves_its_port_down_and_the_peer_follows(pair, kind, death):
    pair.configure(link(**FAILOVER))
    pair.a.link["clear"] = {kind: "a-lan"}
    await_recovery(pair.start())
    pair.a.process.send_signal(death)
    pair.a.wait()
    await_held(pair, "ab")
    wait_for_log(pair.a, "macsecd has died")
    pair.a.start()
    await_recovery(pair)


def test_a_restarted_daemon_keeps_its_port_down_until_the_link_works(pair):
    pair.configure(link(**FAILOVER)).start()
    await_recovery(pair)
    pair.a.stop(), pair.b.stop()
    before = flaps(pair)
    pair.a.start()
    await_diagnosis(pair.a, "link_down")
    assert flaps(pair) == before
    pair.b.start()
    await_recovery(pair)


def test_a_start_that_fails_leaves_the_port_down(pair):
    pair.configure(link(**FAILOVER, secure={"iface": "missing"}))
    assert pair.a.launch().wait() == 1
    assert is_held(pair, "a")


def test_the_guard_follows_reloads_and_has_no_other_right(pair):
    pair.start()
    status = Path(f"/proc/{guard_of(pair.a)}/status").read_text()
    assert "CapPrm:\t0000000000001000" in status
    pair.a.link["link_loss_forwarding"] = True
    pair.a.reload()
    pair.a.kill(), pair.b.kill()
    await_held(pair, "a")


def test_the_guard_stays_root_and_holds_no_key_or_file(pair):
    pair.a.daemon["user"] = "nobody"
    guard = guard_of(pair.a.start())
    assert "Uid:\t0\t0\t0\t0" in Path(f"/proc/{guard}/status").read_text()
    assert os.listdir(f"/proc/{guard}/fd") == ["2"]
    key = pair.a.link["tx"]["sa"][0]["key"]
    for pid, holds in (pair.a.process.pid, True), (guard, False):
        memory = b"".join(memory_of(pid))
        assert (bytes.fromhex(key) in memory or key.encode() in memory) == holds


def test_ports_down_stands_in_for_a_guard_that_was_killed_too(pair):
    pair.configure(link(link_loss_forwarding=True)).start()
    os.kill(guard_of(pair.a), signal.SIGKILL)
    wait_until(lambda: pair.a.reload() and "link-guard is not running" in pair.a.log)
    pair.a.kill()
    assert not is_held(pair, "a")
    pair.namespace.run(BUILD / "macsecd", "-c", pair.a.site, "--ports-down")
    await_held(pair, "a")


def test_a_second_daemon_that_is_refused_leaves_the_port_alone(pair):
    pair.configure(link(**FAILOVER)).start()
    await_recovery(pair)
    before = flaps(pair)
    assert pair.namespace.run(BUILD / "macsecd", "-c", pair.a.site, check=False).returncode == 1
    pair.carry(5)
    assert flaps(pair) == before


def test_a_shared_port_stays_up_while_one_link_needs_it(pair):
    one, two = branch("one", 10, **FAILOVER), branch("two", 20, **FAILOVER)
    set_links(pair, one, two).start()
    wait_until(lambda: all(each["secure"] for each in pair.a.show()["links"]))
    before = flaps(pair)
    del pair.b.links[0]
    pair.b.reload()
    wait_until(lambda: state_of(pair.a) == "peer_stopped")
    assert flaps(pair) == before
    pair.b.stop()
    await_held(pair, "ab")


def test_probes_are_turned_on_changed_and_turned_off_one_end_at_a_time_without_a_flap(pair):
    pair.configure(link(link_loss_forwarding=True)).start()
    await_recovery(pair)
    before = flaps(pair)
    for gateway, probe_ms, words in [
        (pair.a, 100, "sends none"),
        (pair.b, 1000, "every 1000 ms and this end every 100"),
        (pair.b, 100, None),
        (pair.b, None, "sends none"),
    ]:
        gateway.link["probe_ms"] = probe_ms
        gateway.reload()
        wait_until(
            lambda words=words: (
                words in diagnoses_of(pair.a).get("probes_differ", "")
                if words
                else not diagnoses_of(pair.a)
            )
        )
    pair.carry(5)
    assert flaps(pair) == before


def test_the_lan_cannot_pass_off_a_check_as_the_gateways_own(pair):
    pair.configure(link(**FAILOVER)).start()
    await_recovery(pair)
    before = flaps(pair)
    defect = A_TO_B + bytes.fromhex("8902 00 01 83 46") + bytes(71)
    pair.host_a.send(*[defect] * 5)
    assert pair.a.wait_for("OutPktsFalseProbe", 5)["OutPktsFalseProbe"] == 5
    pair.carry(5)
    assert flaps(pair) == before


@pytest.mark.parametrize(
    "settings", [{}, {"rate": "1M", "encapsulate": True}], ids=["slow-port", "rate"]
)
def test_overload_and_rekeys_raise_no_alarm(pair, settings):
    configure_mka(pair, **FAILOVER, **settings).start()
    await_recovery(pair)
    if not settings:
        queue = "qdisc add dev a-wan root tbf rate 2mbit burst 4k limit 16k"
        pair.namespace.run("tc", *queue.split())
    before, key_number = flaps(pair), pair.a.status()["mka"]["key_number"]
    flood = [numbered(i, 1514) for i in range(20)]
    for _ in range(3):
        rekey = subprocess.Popen([BUILD / "macsecctl", "-s", pair.a.socket, "rekey", "wan"])
        for _ in itertools.takewhile(
            lambda i, r=rekey: i < 200 or r.poll() is None, itertools.count()
        ):
            pair.host_a.send(*flood), pair.host_b.send(*flood)
            time.sleep(0.004)
        assert rekey.returncode == 0
    status = pair.a.status()
    assert status["totals"]["out"]["dropped"] > status["totals"]["out"]["forwarded"]
    assert status["mka"]["key_number"] >= key_number + 3
    assert flaps(pair) == before


@pytest.mark.parametrize("settings", [{}, {"encapsulate": True}], ids=["plain", "encapsulated"])
def test_a_loop_through_two_gateways_at_one_site_is_named(pair, new_gateway, settings):
    namespace = pair.namespace
    namespace.veth("a2-host", "a2-lan"), namespace.veth("b2-host", "b2-lan")
    namespace.veth("a2-wan", "b2-wan", mtu=1540)
    for end in "ab":
        namespace.ip(
            f"link add {end}-site up type bridge mcast_snooping 0",
            f"link set {end}-host master {end}-site",
        )
    pair.configure(link(rate="1M", **settings)).start()
    second = link(name="second", rate="1M", **settings)
    for end, table in ("a2", second), ("b2", mirror(second)):
        ports = {"clear": {"iface": f"{end}-lan"}, "secure": {"iface": f"{end}-wan"}}
        new_gateway(end, table | ports, namespace).start()
    broadcast = b"\xff" * 6 + numbered(1)[6:]

    # Both sites may send one and the same frame now and then.
    for _ in range(3):
        for source, sink in (pair.host_a, pair.host_b), (pair.host_b, pair.host_a):
            source.send(broadcast)
            sink.receive()
    assert diagnoses_of(pair.a) == {}

    namespace.ip("link set a2-host master a-site", "link set b2-host master b-site")
    namespace.wire("a-site").send(broadcast)
    for gateway in pair.a, pair.b:
        assert "last from 02:00:00:00:00:0a" in await_diagnosis(gateway, "loop")["text"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"probe_ms": 50}, "10, 100 or 1000"),
        ({"probe_ms": 0}, "remove it for no probes"),
        ({"probe_ms": 10, "rate": "1M"}, "need a rate of 2M"),
        ({"probe_ms": 10, "protect": False, "allow_unprotected": True}, "only verified probes"),
        ({"probe_ms": 10, "secure": {"pcap_out": "out.pcap"}}, "through a file"),
        (
            {"probe_ms": 10, "rx": [{"sci": f"0200000001{i:02x}0001"} for i in range(33)]},
            "at most 32",
        ),
    ],
)
def test_probes_that_could_not_work_are_refused(new_gateway, settings, words):
    ports = {"clear": {"iface": "lan0"}, "secure": {"iface": "wan0"}}
    gateway = new_gateway("a", link(**ports) | settings)
    assert gateway.launch().wait() == 2
    line = gateway.site.read_text().splitlines().index(f"probe_ms = {settings['probe_ms']}") + 1
    assert any(f"site.toml:{line}:" in each and words in each for each in gateway.log.splitlines())


def test_the_benchmark_gives_a_time_for_each_fault():
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")
    options = ["--probe-ms", "100", "--rounds", "1", "--seconds", "1"]
    output = subprocess.check_output([ROOT / "tools/failover.py", *options], text=True, timeout=120)
    assert len(re.findall(r"^\| [\w ]+( \| \d+\.\d){4} \|$", output, re.MULTILINE)) == 5
    assert re.search(r"[1-9]\d* frames forwarded, \d+ dropped, \d+ false alarms", output)
