"""Key agreement across a carrier that swallows, stalls, delays and floods."""

import os
import random
import time

import pytest
from lab import link, numbered, run_files, wait_until
from lab.gateway import diagnoses_of
from lab.mka import (
    PAE_GROUP,
    Carrier,
    Traffic,
    await_state,
    cak,
    configure_mka,
    distributed_sak,
    is_mkpdu,
    mka_link,
    mka_of,
)

LIFE_TIME = 6


class Sites:
    """Gateways that meet at a Carrier, each with a host behind it. The first is key server."""

    def __init__(self, namespace, new_gateway, carrier, **settings):
        self.carrier, self.gateways, self.hosts = carrier, [], []
        for priority, name in enumerate(carrier.wires):
            namespace.veth(f"{name}-host", f"{name}-lan")
            ports = {"clear": {"iface": f"{name}-lan"}, "secure": {"iface": f"{name}-wan"}}
            table = mka_link(priority, **ports, **settings)
            self.gateways.append(new_gateway(name, table, namespace))
            self.hosts.append(namespace.wire(f"{name}-host"))

    def start(self):
        for gateway in [gateway.launch() for gateway in self.gateways]:
            gateway.ready()

    def await_one_key(self, peers):
        def agreed():
            states = [mka_of(gateway) for gateway in self.gateways]
            keys = {(state["key_server"], state["key_number"], state["an"]) for state in states}
            ready = all(state["secure"] and state["live_peers"] == peers for state in states)
            channels = [len(gateway.status()["rx_scs"]) for gateway in self.gateways]
            return ready and len(keys) == 1 and min(channels) >= peers

        wait_until(agreed, 30, "agreement")

    def check_that_each_reaches_all(self):
        for number, source in enumerate(self.hosts):
            source.send(numbered(number))
            for sink in self.hosts:
                assert sink is source or sink.receive() == [numbered(number)]


@pytest.fixture
def new_sites(namespace, new_gateway, cleanup):
    def make(names="ab", **settings):
        carrier = cleanup.enter_context(Carrier(namespace, names))
        return Sites(namespace, new_gateway, carrier, **settings)

    return make


def test_a_third_member_comes_and_goes_without_loss_to_the_others(new_sites):
    sites = new_sites("abc", cipher="gcm-aes-xpn-128")
    server, *others = sites.gateways
    for gateway in others:
        gateway.start()
    await_state("secure", *others)
    with Traffic(*sites.hosts[1:]):
        server.start()
        sites.await_one_key(peers=2)
        server.ctl("rekey", "wan")
        accepted = mka_of(others[1])["counters"]["saks_accepted"]
        server.kill()
        wait_until(lambda: mka_of(others[1])["counters"]["saks_accepted"] > accepted)
        assert mka_of(others[0])["is_key_server"]
    server.start()
    sites.await_one_key(peers=2)
    server.ctl("rekey", "wan")
    sites.await_one_key(peers=2)
    sites.hosts[0].drain()
    sites.check_that_each_reaches_all()


def test_a_switch_that_swallows_mkpdus_is_passed_by_another_address_and_ethertype(new_sites):
    sites = new_sites()
    sites.carrier.passes = lambda sender, frame: frame[:6] != PAE_GROUP
    sites.start()
    sites.hosts[0].send(numbered(0))
    sites.gateways[0].wait_for("OutPktsNoSA")
    wait_until(lambda: "no peer heard" in sites.gateways[1].log)
    assert mka_of(sites.gateways[1])["state"] == "no_peer"
    assert all(is_mkpdu(frame) for _, frame in sites.carrier.seen)

    def reload_with(**settings):
        for gateway in sites.gateways:
            gateway.link["mka"] |= settings
            gateway.reload()
        sites.await_one_key(peers=1)
        sites.gateways[1].ctl("rekey", "wan")
        sites.check_that_each_reaches_all()

    reload_with(eapol_address="ff:ff:ff:ff:ff:ff")
    sites.carrier.passes = lambda sender, frame: not is_mkpdu(frame)
    reload_with(eapol_ethertype=0x876F)
    assert any(f[:6] + f[12:14] == b"\xff" * 6 + b"\x87\x6f" for _, f in sites.carrier.seen)


def test_traffic_resumes_after_the_key_server_was_unheard_for_8_s(new_sites):
    sites = new_sites()
    sites.start()
    sites.await_one_key(peers=1)
    sites.carrier.passes = lambda sender, frame: sender != "a" or not is_mkpdu(frame)
    time.sleep(8)  # the fault itself
    await_state("no_peer", sites.gateways[1])
    sites.carrier.passes = lambda sender, frame: True
    sites.await_one_key(peers=1)
    sites.check_that_each_reaches_all()


def test_delay_protection_drops_a_frame_that_was_held_back(new_sites):
    sites = new_sites(mka={"delay_protect": True})
    sites.start()
    sites.await_one_key(peers=1)
    receiver = sites.gateways[1]
    sites.carrier.passes = lambda sender, frame: is_mkpdu(frame)

    def hold(number):
        del sites.carrier.seen[:]
        sites.hosts[0].send(numbered(number))
        return wait_until(lambda: [f for _, f in sites.carrier.seen if not is_mkpdu(f)])[0]

    sites.carrier.deliver("a", hold(1))
    assert sites.hosts[1].receive() == [numbered(1)]
    late, since = hold(2), time.monotonic()
    wait_until(lambda: receiver.status()["rx"][0]["lowest_pn"] == "3")
    assert time.monotonic() - since > 0.3
    sites.carrier.deliver("a", late)
    assert receiver.wait_for("InPktsLate")["InPktsOK"] == 1


def test_delay_protection_drops_a_frame_that_was_held_back_with_the_mkpdus(new_sites):
    sites = new_sites(mka={"delay_protect": True})
    sites.start()
    sites.await_one_key(peers=1)
    receiver = sites.gateways[1]
    sites.carrier.passes = lambda sender, frame: sender != "a"
    del sites.carrier.seen[:]
    sites.hosts[0].send(numbered(1))
    wait_until(lambda: "peer_delayed" in diagnoses_of(receiver))
    time.sleep(1)
    for sender, frame in list(sites.carrier.seen):
        if sender == "a":
            sites.carrier.deliver("a", frame)
    assert receiver.wait_for("InPktsLate")["InPktsOK"] == 0
    sites.carrier.passes = lambda sender, frame: True
    wait_until(lambda: "peer_delayed" not in diagnoses_of(receiver))
    sites.check_that_each_reaches_all()


def test_spokes_that_shut_out_their_hub_stop_using_its_key(new_sites):
    sites = new_sites("abc")
    spokes = sites.gateways[1:]
    for spoke in spokes:
        spoke.link["mka"]["priority"] = 255
    sites.start()
    sites.await_one_key(peers=2)
    for spoke in spokes:
        spoke.link["mka"]["key"] = [cak("two")]
        spoke.reload()
    wait_until(lambda: "rekey_overdue" in diagnoses_of(spokes[0]), 30)
    await_state("no_key_server", *spokes, seconds=30)
    for spoke in spokes:
        assert spoke.status()["tx"] == spoke.status()["rx"] == []
        assert "rekey_overdue" in diagnoses_of(spoke)


def test_a_sak_that_another_box_sends_with_under_our_sci_is_replaced(pair):
    configure_mka(pair).start()
    await_state("secure", pair.a, pair.b)
    sak = distributed_sak(pair.from_a.drain(), cak())[-1]
    twin = link() | {"rx": None}
    twin["tx"] = {
        "sci": pair.a.status()["sci"],
        "sa": [{"key": sak.hex(), "pn": 1000}],
    }
    pair.from_a.send(*run_files(pair.a.folder / "twin", twin, clear=[numbered(0)]).secure)
    wait_until(lambda: "key_shared" in diagnoses_of(pair.a))
    wait_until(lambda: mka_of(pair.a)["key_number"] == mka_of(pair.b)["key_number"] == 2)
    pair.carry(3)


def test_a_silent_peer_takes_the_clear_port_down_until_it_returns(pair):
    def lan_is_up():
        return "LOWER_UP" in pair.namespace.ip("link show a-host")

    configure_mka(pair, link_loss_forwarding=True).start()
    await_state("secure", pair.a, pair.b)
    wait_until(lan_is_up)
    pair.b.kill()
    silenced = time.monotonic()
    wait_until(lambda: not lan_is_up())
    assert LIFE_TIME - 2.5 < time.monotonic() - silenced < LIFE_TIME + 2

    pair.b.start()
    wait_until(lambda: lan_is_up() and "LOWER_UP" in pair.namespace.ip("link show b-host"))
    lacp = bytes.fromhex("0180c2000002 02000000000a 8809 0101").ljust(124, b"\0")

    def crosses():
        pair.host_a.send(lacp)
        return lacp in pair.host_b.drain()

    wait_until(crosses)


def test_a_flood_of_bad_mkpdus_grows_no_memory_and_drops_no_peer(pair):
    configure_mka(pair).start()
    await_state("secure", pair.a, pair.b)
    genuine, chance = pair.from_a.drain(), random.Random(1)
    flood = []
    for frame in chance.choices(genuine, k=250):
        forged = frame[:30] + chance.randbytes(12) + frame[42:]
        renamed = frame[:50] + b"?" + frame[51:]
        flood += [frame, forged, renamed, frame[: chance.randrange(60, len(frame))]]

    def pour(seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            pair.send_to_b(*flood)
            time.sleep(0.02)

    pour(1)
    resident = pair.b.resident_kib()
    with Traffic(pair.host_a, pair.host_b):
        pour(LIFE_TIME + 1)
    assert pair.b.resident_kib() - resident < 512
    status = pair.b.stop()["links"][0]
    counters = status["mka"]["counters"]
    assert status["mka"]["secure"] and counters["saks_accepted"] == 1
    for kind in "malformed", "unknown_ckn", "bad_icv", "replayed":
        assert counters[f"mkpdus_{kind}"] > 1000


def test_overload_costs_no_session_and_every_lost_frame_is_counted(pair):
    """MACSECD_OVERLOAD_SECONDS=60 gives the long form."""
    seconds = int(os.environ.get("MACSECD_OVERLOAD_SECONDS", LIFE_TIME + 1))
    for name in "a-host", "a-lan", "a-wan", "b-wan", "b-lan", "b-host":
        pair.namespace.ip(f"link set {name} mtu {9040 if 'wan' in name else 9000}")
    for wire in pair.from_a, pair.from_b, pair.host_b:
        wire.socket.close()

    def unheard_mkpdus():
        """Those that A sent and B did not get, in a list, unless one more left meanwhile."""
        before, heard = mka_of(pair.a)["counters"]["mkpdus_sent"], pair.b.counters()["InPktsMKPDU"]
        return before == mka_of(pair.a)["counters"]["mkpdus_sent"] and [before - heard]

    # The slowest cipher and the longest frames, so that Python can send more than it carries.
    settings = {"cipher": "blake2s", "encrypt": False, "mtu": 9000}
    configure_mka(pair, mka={"rekey_after": max(2, seconds // 6)}, **settings).start()
    await_state("secure", pair.a, pair.b)
    unheard = wait_until(unheard_mkpdus)[0]
    burst, sent, end = [numbered(0, 9014)] * 1000, 0, time.monotonic() + seconds
    while time.monotonic() < end:
        pair.host_a.send(*burst)
        sent += len(burst)

    def fates():
        a, b = pair.a.counters(), pair.b.counters()
        lost = a["OutPktsPortDropped"] + a["OutPktsQueueFull"] + b["InPktsQueueFull"]
        return b["InPktsOK"], lost + b["InPktsPortDropped"]

    def all_counted():
        return sum(fates()) - (wait_until(unheard_mkpdus)[0] - unheard) == sent

    wait_until(all_counted)
    delivered, lost = fates()
    assert lost > delivered / 5
    assert mka_of(pair.b)["key_number"] >= 3
    for gateway in pair.a, pair.b:
        assert "is down" not in gateway.log.split("is up", 1)[1]
