"""macsecctl ping, path-mtu and clear, and that they and capture work on every kind of port."""

import json
import random

import pytest
from lab import link, numbered, read_pcap, sa, wait_until
from lab.capture import Capture
from lab.gateway import diagnoses_of
from lab.mka import configure_mka
from lab.paths import await_links, through_hub
from lab.routed import Routed
from lab.trunk import Vlan, branch, set_links


def ask(gateway, command, *options, check=True):
    return json.loads(gateway.ctl(command, "wan", "--json", *options, check=check).stdout)


def use_every_tool(gateway, carrier_mtu, usable_mtu):
    with Capture(gateway, "secure", "--count", "2") as capture:
        assert ask(gateway, "ping", "--count", "2", "--interval", "0")["received"] == 2
        frames = read_pcap(capture.finish())
    assert all(b"\x88\xe5" in frame[12:18] for frame in frames) and frames[0][:6] == frames[1][6:12]
    found = ask(gateway, "path-mtu")
    assert (found["carrier_mtu"], found["usable_mtu"]) == (carrier_mtu, usable_mtu)
    gateway.ctl("clear", "wan")
    assert gateway.counters()["OutPktsProbe"] == 0


@pytest.mark.parametrize(
    ("clear", "secure", "mtus"),
    [
        ({"iface": "a-lan"}, {"iface": "a-wan"}, (1540, 1508)),
        ({"iface": "a-lan", "vlan": 5}, {"iface": "a-wan", "vlan": 7}, (1540, 1508)),
        ({"xdp": "a-lan"}, {"xdp": "a-wan"}, (1540, 1508)),
        ({"tap": "tap0"}, {"vdev": "net_af_packet0,iface=a-wan"}, (1540, 1508)),
        ({"pcap_out": "/dev/null"}, {"iface": "a-wan"}, (1540, 1508)),
    ],
    ids=["iface", "vlan", "xdp", "tap-vdev", "pcap"],
)
def test_the_tools_work_on_each_kind_of_port(pair, clear, secure, mtus):
    pair.a.link.update(clear=clear, secure=secure)
    if "vlan" in secure:
        pair.b.link["secure"]["vlan"] = secure["vlan"]
    pair.start()
    wait_until(lambda: pair.a.ctl("ping", "wan", "--count", "1", check=False).returncode == 0)
    use_every_tool(pair.a, *mtus)


def test_the_tools_work_over_memif(pair, tmp_path_factory):
    path = tmp_path_factory.mktemp("m") / "s"
    pair.configure(link(carrier_mtu=1532))
    pair.a.link["secure"], pair.b.link["secure"] = (
        {"memif": path, "role": "server"},
        {"memif": path},
    )
    await_links(pair.start())
    use_every_tool(pair.a, 1532, 1500)


@pytest.mark.parametrize(("version", "overhead"), [(4, 82), (6, 102)])
def test_the_tools_work_over_udp_and_find_a_narrow_hop(
    tmp_path, new_namespace, cleanup, version, overhead
):
    net = Routed(tmp_path, new_namespace, cleanup, version).start()
    net.router.ip(f"route add {net.hub_address} dev to-hub mtu lock 1400")
    assert ask(net.hub, "ping", "--count", "1")["received"] == 1
    assert ask(net.branch, "path-mtu") == {
        "carrier_mtu": 1400,
        "usable_mtu": 1400 - overhead,
        "limited_by_carrier": True,
    }
    net.branch.namespace.ip("link set wan mtu 1300")
    assert ask(net.branch, "path-mtu")["carrier_mtu"] == 1300
    with Capture(net.hub, "secure", "--count", "1", "ether", "proto", "0x88e5") as capture:
        net.host_branch.send(numbered(1))
        assert read_pcap(capture.finish())[0][12:14] == b"\x88\xe5"


def test_ping_gives_times_and_says_when_none_came_back(pair):
    pair.start()
    result = ask(pair.a, "ping", "--count", "3", "--size", "1522")
    times = result["rtt_ms"]
    assert (result["sent"], result["received"]) == (3, 3)
    assert 0 < times["min"] <= times["median"] <= times["max"]
    assert [len(frame) for frame in pair.from_a.drain()] == [1522 + 32] * 3
    assert (
        "1: 60 bytes from 02:00:00:00:00:02/1 in " in pair.a.ctl("ping", "wan", "--count=1").stdout
    )

    for options, status, words in [
        (["--size", "1523"], 1, "frames of up to 1522 bytes"),
        (["--size", "59"], 2, "--size needs a number from 60"),
        (["--count", "1.5"], 2, "--count needs a number"),
        (["--peer", "nobody"], 1, "no such peer"),
    ]:
        refused = pair.a.ctl("ping", "wan", *options, check=False)
        assert refused.returncode == status and words in refused.stderr

    pair.b.stop()
    silent = pair.a.ctl("ping", "wan", "--count", "1", "--json", check=False)
    assert silent.returncode == 1
    assert json.loads(silent.stdout) == {
        "sent": 1,
        "received": 0,
        "rtt_ms": {"min": None, "median": None, "max": None},
    }
    assert pair.host_a.drain() == pair.host_b.drain() == []


def test_ping_is_cut_to_fit_an_encapsulating_link_and_path_mtu_is_not(pair, cleanup):
    through_hub(pair, cleanup).passes = lambda _, frame: len(frame) <= 1014
    pair.configure(link(encapsulate=True, carrier_mtu=1000)).start()
    assert ask(pair.a, "ping", "--count", "1", "--size", "1514")["received"] == 1
    pair.a.link["carrier_mtu"] = pair.b.link["carrier_mtu"] = 1500
    pair.a.reload(), pair.b.reload()
    assert ask(pair.a, "ping", "--count", "1", "--size", "1514", check=False)["received"] == 0
    assert ask(pair.a, "path-mtu")["carrier_mtu"] == 1000


def test_path_mtu_is_exact_on_a_lossy_carrier(pair, cleanup):
    chance = random.Random(1)
    through_hub(pair, cleanup).passes = lambda _, f: len(f) <= 1351 and chance.random() > 0.1
    pair.start()
    assert (
        "an MTU of 1337 and no more; the usable MTU is 1305" in pair.a.ctl("path-mtu", "wan").stdout
    )


def test_path_mtu_is_not_taken_for_loss(pair, cleanup):
    through_hub(pair, cleanup).passes = lambda _, frame: len(frame) <= 1414
    pair.start()
    assert ask(pair.a, "path-mtu")["carrier_mtu"] == 1400
    assert diagnoses_of(pair.a) == diagnoses_of(pair.b) == {}
    assert pair.b.stop()["links"][0]["lost_frames"] == 0


def test_clear_restarts_what_show_prints_and_no_metric_or_pn(pair):
    table = link()
    table["tx"]["sa"] += [sa("second", an=1), sa("third", an=2)]
    pair.configure(table)
    pair.b.daemon["metrics"] = "127.0.0.1:9469"
    pair.start().carry(1000, 100)
    pair.a.ctl("rekey", "wan")
    pair.carry(500, 100)
    assert pair.b.status()["rx_scs"][0]["counters"]["InOctetsDecrypted"] == 132000

    pair.a.ctl("clear", "wan"), pair.b.ctl("clear", "wan")
    pair.a.ctl("rekey", "wan")
    pair.carry(10, 100)
    shown = pair.b.show()
    status = shown["links"][0]
    for counters in status["counters"], status["rx_scs"][0]["counters"]:
        assert (counters["InPktsOK"], counters["InOctetsDecrypted"]) == (10, 880)
    assert [each["counters"]["InPktsOK"] for each in status["rx"]] == [0, 0, 10]
    assert [each["next_pn"] for each in status["rx"]] == ["1001", "501", "11"]
    assert status["totals"]["in"] == {"forwarded": 10, "dropped": 0, "octets": 880}
    assert [port["rx_frames"] + port["tx_frames"] for port in shown["ports"]] == [10, 10]
    assert "counters cleared" in pair.b.ctl("show").stdout
    assert "link wan: cleared its counters" in pair.b.log

    fetch = "import urllib.request as r; print(r.urlopen('http://127.0.0.1:9469/metrics').read())"
    metrics = pair.namespace.run("env", "no_proxy=*", "/usr/bin/python3", "-c", fetch).stdout
    assert 'macsecd_link_frames_total{link="wan",counter="InPktsOK"} 1510' in metrics


def test_a_new_sa_is_not_cleared_for_an_old_one_of_its_number(pair):
    await_links(configure_mka(pair).start())
    pair.carry(5)
    pair.b.ctl("clear", "wan")
    an = pair.b.status()["mka"]["an"]
    for _ in range(4):
        pair.a.ctl("rekey", "wan")
    pair.carry(7)
    status = pair.b.status()
    assert [sa["counters"]["InPktsOK"] for sa in status["rx"] if sa["an"] == an] == [7]


def test_clear_leaves_other_links_and_a_shared_port_alone(pair):
    set_links(pair, branch("one", 10), branch("two", 20)).start()
    for vlan in 10, 20:
        Vlan(pair.host_a, vlan).send(numbered(vlan))
        Vlan(pair.host_b, vlan).receive()
    pair.b.ctl("clear", "one")
    shown = pair.b.show()
    assert [each["counters"]["InPktsOK"] for each in shown["links"]] == [0, 1]
    assert shown["ports"][1]["rx_frames"] == 2
