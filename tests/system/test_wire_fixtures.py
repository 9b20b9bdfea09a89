"""Frames that gateway A of version 0.2 sent. Every later build must understand them as B, so the
files are never recorded again."""

from lab import ROOT, link, mirror, numbered, read_pcap, run_files, wait_until
from lab.mka import mka_link, mka_of
from lab.routed import Routed

LAN_FRAMES = [numbered(i, length) for i, length in enumerate((60, 61, 1514, 128, 700))]
PACKED = link("gcm-siv-aes-256", encapsulate=True, carrier_mtu=576, privacy="pad")
PROBED = link("ocb-aes-128", probe_ms=1000)
ROUTED = link("gcm-aes-xpn-256", encapsulate=True, secure={"vni": 7})
AGREED = mka_link(1, "ocb-aes-128", {"icv_indicator": True})
IP_AND_UDP_END = 14 + 20 + 8


def recorded(name):
    return read_pcap(ROOT / f"tests/fixtures/wire-0.2/{name}.pcap")


def test_mppdus_with_fragments_and_padding(tmp_path):
    assert run_files(tmp_path, mirror(PACKED), secure=recorded("mppdus")).clear == LAN_FRAMES


def test_probes_up_to_the_senders_stop(pair):
    pair.configure(PROBED).b.start()
    pair.send_to_b(*recorded("probes"))
    pair.b.wait_for("InPktsProbe", len(recorded("probes")))
    wait_until(lambda: pair.b.status()["probes"]["state"] == "peer_stopped")
    assert pair.host_b.drain() == []


def test_vxlan_after_a_keepalive(tmp_path, new_namespace, cleanup):
    net = Routed(tmp_path, new_namespace, cleanup).configure(mirror(ROUTED))
    net.hub.start()
    net.station().send(*(frame[IP_AND_UDP_END:] for frame in recorded("vxlan")))
    assert net.host_hub.receive(len(LAN_FRAMES)) == LAN_FRAMES


def test_mkpdus_with_our_extension(pair):
    """The last says that its sender leaves, so B forgets it at once and not after a life time."""
    pair.configure(AGREED, AGREED | {"mka": AGREED["mka"] | {"life_time": 120}}).b.start()
    *hellos, farewell = recorded("mkpdus")
    pair.send_to_b(*hellos)
    wait_until(lambda: mka_of(pair.b)["state"] == "not_heard")
    pair.send_to_b(farewell)
    wait_until(lambda: not mka_of(pair.b)["peers"])
