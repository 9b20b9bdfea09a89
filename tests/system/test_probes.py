"""Probes on the wire, as tshark reads them, and with the model as the peer."""

import struct
import subprocess

import pytest
from lab import link, mirror, numbered, run_files, wait_until, write_pcap
from lab.carrier import A_TO_B, B_TO_A, opened, sealed
from lab.gateway import diagnoses_of
from lab.mka import Carrier, mka_link
from lab.paths import await_diagnosis, await_links, through_hub

CFM = b"\x89\x02"


def loopback(addresses, transaction, data=b"", level=0, opcode=3):
    tlvs = struct.pack("!BH", 3, len(data)) + data + b"\0"
    frame = addresses + CFM + struct.pack("!BBBBI", level << 5, opcode, 0, 4, transaction) + tlvs
    return frame.ljust(60, b"\0")


RENAMED_SINCE_TSHARK_4_0 = {
    "cfm.flags.rdi": "cfm.ccm.flags.rdi",
    "cfm.flags.interval": "cfm.ccm.flags.interval",
    "cfm.maid.ma.name.string": "cfm.maid.ma_name.string",
    "cfm.tlv.port.interface.value": "cfm.tlv.intf_status.value",
}


def dissect(tmp_path, frames, *fields):
    if "\tcfm.ccm.flags.rdi\t" in subprocess.check_output(["tshark", "-G", "fields"], text=True):
        fields = [RENAMED_SINCE_TSHARK_4_0.get(field, field) for field in fields]
    write_pcap(tmp_path / "probes.pcap", frames)
    command = ["tshark", "-r", tmp_path / "probes.pcap", "-T", "fields"]
    command += [word for field in fields for word in ("-e", field)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [tuple(line.split("\t")) for line in output.splitlines()]


def test_tshark_reads_every_kind_of_probe_without_complaint(pair, tmp_path):
    pair.configure(link(probe_ms=100))
    pair.a.start()
    pair.a.wait_for("OutPktsProbe")
    pair.b.start()
    await_links(pair)
    pair.a.ctl("ping", "wan", "--count", "1", "--size", "61")
    pair.b.ctl("ping", "wan", "--count", "1", "--size", "1000")
    pair.namespace.ip("link set a-host down")
    wait_until(lambda: pair.b.status()["probes"]["state"] == "far_lan_down")
    pair.a.stop()

    frames = opened(pair.a.link, pair.from_a.drain())
    assert {frame[:14] for frame in frames} == {A_TO_B + CFM}
    rows = dissect(
        tmp_path,
        frames,
        *("_ws.expert", "_ws.malformed", "frame.len", "cfm.opcode", "cfm.flags.rdi"),
        *("cfm.flags.interval", "cfm.maid.ma.name.string", "cfm.tlv.port.interface.value"),
    )
    assert {row[:2] for row in rows} == {("", "")}
    assert {row[2:4] for row in rows} >= {("97", "1"), ("61", "3"), ("1514", "3"), ("1000", "2")}
    checks = [row[4:] for row in rows if row[3] == "1"]
    assert {check[1:3] for check in checks} == {("3", "macsecd")}
    assert checks[0][0] == "1" and checks[-1][0] == "0"
    assert [check[3] for check in checks[-4:]] == ["2", "2", "2", "2"] and checks[0][3] == "1"
    assert pair.host_b.drain() == []


def test_a_link_without_probes_sends_none_and_answers_loopback_exactly(pair):
    pair.b.start()
    question = loopback(A_TO_B, 0x01020304, bytes(range(200)), level=5)
    pair.send_to_b(*sealed(pair.a.link, [question]))
    (reply,) = opened(pair.b.link, pair.from_b.receive())
    assert reply == loopback(B_TO_A, 0x01020304, bytes(range(200)), level=5, opcode=2)
    status = pair.b.stop()["links"][0]
    assert pair.from_b.drain() == pair.host_b.drain() == []
    assert status["counters"]["InPktsProbe"] == status["counters"]["OutPktsProbe"] == 1
    assert [status["totals"][way]["forwarded"] for way in ("in", "out")] == [0, 0]


@pytest.mark.parametrize("rate", [None, "10M"])
@pytest.mark.parametrize("encapsulate", [False, True])
def test_probes_stay_protected_where_the_lans_cfm_is_bypassed(pair, encapsulate, rate):
    pair.configure(link(probe_ms=100, bypass=["cfm"], encapsulate=encapsulate, rate=rate)).start()
    await_links(pair)
    pair.a.ctl("ping", "wan", "--count", "1")
    lans = loopback(bytes.fromhex("020000000071020000000072"), 1)
    pair.host_a.send(lans)
    assert pair.host_b.receive() == [lans]
    assert [frame for frame in pair.from_a.drain() if frame[12:14] == CFM] == [lans]


def test_only_a_verified_probe_is_answered_and_a_flood_at_a_bounded_rate(pair):
    pair.configure(link(validate="check", allow_unprotected=True))
    pair.b.start()
    pair.send_to_b(loopback(A_TO_B, 1))
    assert pair.host_b.receive() == [loopback(A_TO_B, 1)]
    assert pair.from_b.drain() == []

    cut = loopback(A_TO_B, 2, bytes(100))[:70]
    pair.send_to_b(*sealed(pair.a.link, [cut, *(loopback(A_TO_B, i) for i in range(3000))]))
    pair.send_to_b(*sealed(pair.a.link, [numbered(1)], pn=4000))
    assert pair.host_b.receive() == [numbered(1)]
    pair.b.stop()
    assert 0 < len(pair.from_b.drain()) < 1500


@pytest.mark.parametrize("settings", [{}, {"encapsulate": True}], ids=["plain", "encapsulated"])
def test_the_lans_own_cfm_crosses_untouched_and_probes_reach_no_lan(pair, settings):
    pair.configure(link(probe_ms=10, **settings)).start()
    station = bytes.fromhex("020000000077")
    frames = [
        bytes.fromhex("0180c2000030") + station + CFM + bytes.fromhex("00010446") + bytes(71),
        loopback(bytes.fromhex("020000000078") + station, 1),
    ]
    wait_until(lambda: pair.b.status()["probes"]["counters"]["checks_received"] > 20)
    pair.host_a.send(*frames)
    assert pair.host_b.receive(2) == frames
    a, b = pair.a.stop()["links"][0]["totals"], pair.b.stop()["links"][0]["totals"]
    assert pair.host_a.drain() == pair.host_b.drain() == []
    assert [each["forwarded"] for each in (a["out"], b["in"], b["out"], a["in"])] == [2, 2, 0, 0]
    assert [each["dropped"] for each in (a["out"], b["out"])] == [0, 0]


def test_probes_do_not_show_through_a_constant_channel(pair):
    pair.configure(link(probe_ms=100, encapsulate=True, rate="1M", privacy="constant")).start()
    wait_until(lambda: pair.a.status()["probes"]["rtt_seconds"])
    pair.a.ctl("ping", "wan", "--count", "2")
    assert len({len(frame) for frame in pair.from_a.drain()}) == 1


def test_recorded_probes_are_neither_delivered_nor_answered(tmp_path):
    frames = sealed(link(), [loopback(A_TO_B, 1), numbered(1)])
    run = run_files(tmp_path, mirror(link()), secure=frames)
    assert (run.clear, run.secure) == ([numbered(1)], [])


def test_a_group_stays_up_while_one_peer_is_fit_and_no_lan_sees_a_probe(
    namespace, new_gateway, cleanup
):
    cleanup.enter_context(Carrier(namespace, "abc"))
    gateways, hosts = [], []
    for priority, name in enumerate("abc"):
        namespace.veth(f"{name}-host", f"{name}-lan")
        ports = {"clear": {"iface": f"{name}-lan"}, "secure": {"iface": f"{name}-wan"}}
        table = mka_link(priority, probe_ms=1000, **ports)
        gateways.append(new_gateway(name, table, namespace).start())
        hosts.append(namespace.wire(f"{name}-host"))
    a, b, c = gateways
    wait_until(lambda: len(a.status()["rx_scs"]) == 2 and a.status()["secure"])

    refused = a.ctl("ping", "wan", check=False)
    assert refused.returncode == 1 and "name one with --peer" in refused.stderr
    for peer in b, c:
        sci = peer.status()["sci"]
        assert sci in a.ctl("ping", "wan", "--peer", sci, "--count", "3").stdout

    def checks_pass(count):
        least = a.status()["probes"]["counters"]["checks_received"] + count
        wait_until(lambda: a.status()["probes"]["counters"]["checks_received"] >= least)

    checks_pass(4)
    namespace.ip("link set b-host down")
    checks_pass(4)
    assert a.status()["probes"]["counters"]["continuity_losses"] == 0
    namespace.ip("link set c-host down")
    wait_until(lambda: a.status()["probes"]["state"] == "far_lan_down")
    assert [host.drain() for host in hosts] == [[], [], []]


@pytest.mark.parametrize("settings", [{}, {"encapsulate": True}], ids=["plain", "encapsulated"])
def test_a_black_hole_is_named_until_it_is_repaired_and_is_no_loss(pair, cleanup, settings):
    carrier = through_hub(pair, cleanup)
    carrier.passes = lambda _, frame: len(frame) <= 1414
    pair.configure(link(probe_ms=1000, **settings)).start()
    for gateway in pair.a, pair.b:
        assert "path-mtu" in await_diagnosis(gateway, "mtu_black_hole")["text"]
        assert 0 < gateway.status()["probes"]["rtt_seconds"] < 5
    carrier.passes = lambda _, frame: True
    wait_until(lambda: diagnoses_of(pair.a) == diagnoses_of(pair.b) == {})
    assert pair.a.status()["lost_frames"] == pair.b.status()["lost_frames"] == 0
