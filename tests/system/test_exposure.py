"""Nothing unsafe or lossy is silent, and each change says who asked for it."""

import copy
import os
import re
import signal
import subprocess

import pytest
from lab import BUILD, SCI_A, link, mirror, numbered, run_files, sa, wait_until
from lab.gateway import diagnoses_of
from lab.mka import Traffic, await_state, cak, configure_mka, mka_of
from lab.ports import wait_for_carrier
from model.secy import Params, protect

EXPOSURES = [
    {"protect": False, "allow_unprotected": True},
    {"validate": "check", "allow_unprotected": True},
    {"validate": "disabled", "allow_unprotected": True},
    {"validate": "null", "protect": False, "allow_unprotected": True},
    {"encrypt": False},
    {"offset": 30},
]


def check(gateway):
    command = [BUILD / "macsecd", "-c", gateway.site, "--check"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stderr


def test_a_link_that_is_not_protected_says_so_everywhere(pair):
    pair.configure(link(allow_unprotected=True)).a.start()
    assert "unprotected" not in check(pair.a) + pair.a.log + str(diagnoses_of(pair.a))
    for count, settings in enumerate(EXPOSURES, 1):
        pair.configure(link(**settings))
        assert "warning: this link is unprotected" in pair.a.reload().stderr
        assert re.search(r"site.toml:\d+:\d+: warning: this link is unprotected", check(pair.a))
        assert pair.a.log.count("warning: link wan is unprotected") == count
        assert next(iter(settings)) in diagnoses_of(pair.a)["unprotected"]
    pair.configure(link(replay=False, bypass=["lldp"])).a.reload()
    assert "delivers recorded frames again" in check(pair.a)
    assert "EtherType 0x88cc bypasses" in pair.a.log
    assert "unprotected" not in diagnoses_of(pair.a)


def tags(*ids):
    return b"".join(b"\x81\0" + id.to_bytes(2, "big") for id in ids)


@pytest.mark.parametrize(
    "own, other, inside, crosses",
    [
        (100, [100, 200], [200], False),
        (100, [100, 200], [0, 200], False),
        (100, [100, 200], [201], True),
        (100, 200, [200], True),
        (None, 200, [200], False),
        (None, 200, [0, 0, 200], False),
        (None, 200, [201, 200], True),
        (None, [100, 200], [100, 200], False),
        (None, [100, 200], [100], True),
    ],
)
def test_a_peer_cannot_write_into_another_links_vlan(pair, own, other, inside, crosses):
    ours = mirror(link()) | {"clear": {"iface": "b-lan"} | ({"vlan": own} if own else {})}
    theirs = link(name="other", clear={"iface": "b-lan", "vlan": other})
    pair.b.links = [ours | {"secure": {"iface": "b-wan"}}, theirs]
    theirs["secure"] = {"iface": "b-wan", "vlan": 7}
    frames = [numbered(0, 100, tags=tags(*inside)), numbered(1)]
    pair.b.start()
    pair.send_to_b(*run_files(pair.a.folder, link(), clear=frames).secure)
    expected = [frame[:12] + (tags(own) if own else b"") + frame[12:] for frame in frames]
    assert pair.host_b.receive(1 + crosses) == expected[not crosses :]
    assert pair.b.wait_for("InPktsOK", 1 + crosses)["InPktsWrongVlan"] == (not crosses)
    assert ("wrong_vlan" in diagnoses_of(pair.b)) == (not crosses)


def test_nor_by_a_tag_that_padding_completes(pair):
    sender = Params("gcm-aes-128", bytes.fromhex(sa("wan a")["key"]), bytes.fromhex(SCI_A))
    other = link(name="other", clear={"iface": "b-lan", "vlan": 200})
    pair.b.links.append(other | {"secure": {"iface": "b-wan", "vlan": 7}})
    pair.b.start()
    pair.send_to_b(protect(numbered(0, 16, tags=tags(200)), sender))
    pair.b.wait_for("InPktsWrongVlan")


def sent_by(gateway, count):
    """Waits until this many frames have left or been dropped. Returns how many left."""
    wait_until(lambda: sum(list(gateway.status()["totals"]["out"].values())[:2]) == count)
    return gateway.status()["totals"]["out"]["forwarded"]


@pytest.mark.parametrize("down", ["a-wan", "b-wan"], ids=["port down", "no carrier"])
def test_frames_for_a_dead_port_are_the_links_drops(pair, down):
    pair.a.start()
    pair.namespace.ip(f"link set {down} down")
    wait_for_carrier(pair.a, "secure", present=False)
    wait_until(lambda: "state UP" not in pair.namespace.ip("link show a-wan"))
    pair.host_a.send(*[numbered(0)] * 50)
    assert sent_by(pair.a, 50) == 0
    assert pair.a.counters()["OutPktsQueueFull"] == 50


def test_a_frame_that_the_kernel_turns_away_costs_no_other(pair):
    pair.start()
    shaper = "qdisc add dev a-wan root tbf rate 1gbit burst 1000 limit 1000000"
    pair.namespace.run("tc", *shaper.split())  # It drops what is longer than its burst.
    frames = [numbered(i, 1400 if i % 3 == 1 else 60) for i in range(90)]
    pair.a.process.send_signal(signal.SIGSTOP)
    pair.host_a.send(*frames)
    pair.a.process.send_signal(signal.SIGCONT)
    assert pair.host_b.receive(60) == [frame for frame in frames if len(frame) == 60]
    assert sent_by(pair.a, 90) == 60
    assert pair.a.counters()["OutOctetsEncrypted"] == 60 * 48


def test_a_full_kernel_queue_loses_counted_frames_and_no_mkpdu(pair):
    configure_mka(pair).start()
    await_state("secure", pair.a, pair.b)
    for line in "root handle 1: tbf rate 4mbit burst 4k limit 1m", "parent 1:1 pfifo limit 20":
        pair.namespace.run("tc", "qdisc", "add", "dev", "a-wan", *line.split())
    offered, hellos = 0, mka_of(pair.a)["counters"]["mkpdus_sent"] + 3
    while mka_of(pair.a)["counters"]["mkpdus_sent"] < hellos:
        pair.host_a.send(*[numbered(0, 1400)] * 200)
        offered += 200
    forwarded = sent_by(pair.a, offered)
    assert forwarded < offered
    assert pair.b.wait_for("InPktsOK", forwarded)["InPktsOK"] == forwarded
    assert mka_of(pair.a)["key_number"] == 1


def trail(gateway):
    return re.findall(r"^audit: uid (\d+) pid (\d+): (.*)", gateway.log, re.M)


def ask(gateway, *words, user=0):
    """Returns the lines that a command adds to the trail, having checked whom they name."""
    before = len(trail(gateway))
    become = f"setpriv --reuid={user} --inh-caps=+dac_override --ambient-caps=+dac_override"
    client = subprocess.Popen([*become.split(), BUILD / "macsecctl", "-s", gateway.socket, *words])
    client.wait()
    lines = trail(gateway)[before:]
    assert {line[:2] for line in lines} == {(str(user), str(client.pid))}
    return [line[2] for line in lines]


def test_the_trail_has_each_command_its_user_and_what_it_changed(pair):
    gateway = pair.configure(link("gcm-aes-xpn-128")).a.start()
    first = copy.deepcopy(gateway.link)
    assert ask(gateway, "reload") == [f"reloaded {gateway.site}, with 0 changes"]
    gateway.link["tx"]["sa"].append(sa("next", "gcm-aes-xpn-128", an=1))
    gateway.link["rx"][0]["sa"][0]["pn"] = 7
    gateway.link["rx"].append({"sci": "0200000000030001"})
    gateway.link.update(window=5, encrypt=False, bypass=["lldp"])
    gateway.write()
    lines = ask(gateway, "reload", user=1234)
    fingerprint = gateway.status()["tx"][1]["fingerprint"]
    assert lines == [
        "link wan: changed encrypt from true to false",
        "link wan: changed window from 0 to 5",
        "link wan: added the bypass of EtherType 0x88cc",
        f"link wan: added transmit SA 1 of 02:00:00:00:00:01/1, key fingerprint {fingerprint}",
        "link wan: changed the pn of receive SA 0 of 02:00:00:00:00:02/1 from 1 to 7",
        "link wan: added the peer 02:00:00:00:00:03/1",
        f"reloaded {gateway.site}, with 6 changes",
    ]
    assert ask(gateway, "rekey", "wan") == ["link wan: rekeyed, and transmits with AN 1"]
    assert "reset-rx cleared" in ask(gateway, "reset-rx", "wan", user=77)[0]
    gateway.site.write_text("nonsense")
    assert ask(gateway, "reload") == ["asked for a reload, which was refused"]
    assert not [each for each in gateway.link["tx"]["sa"] if each["key"][:8] in gateway.log]

    gateway.links = [first]
    gateway.write()
    gateway.process.send_signal(signal.SIGHUP)
    last = ("0", str(os.getpid()), f"reloaded {gateway.site}, with 6 changes")
    wait_until(lambda: trail(gateway)[-1] == last)


def test_no_flood_of_commands_hides_one(pair):
    pair.a.start()
    for _ in range(120):
        pair.a.ctl("reset-rx", "wan")
    assert len(trail(pair.a)) == 120


def test_the_trail_names_caks_and_shows_none(pair):
    configure_mka(pair).start()
    await_state("secure", pair.a, pair.b)
    with Traffic(pair.host_a, pair.host_b):
        assert ask(pair.b, "rekey", "wan") == [
            "link wan: asked key agreement for a rekey",
            "link wan: rekeyed, and transmits with AN 1",
        ]
    pair.a.link["mka"] |= {"key": [cak("two")], "priority": 9}
    pair.a.write()
    assert ask(pair.a, "reload", "--now") == [
        "link wan: changed priority from 1 to 9",
        f"link wan: removed the CAK named {cak()['ckn']}",
        f"link wan: added the CAK named {cak('two')['ckn']}",
        f"reloaded {pair.a.site} and ended removed keys at once, with 3 changes",
    ]
    assert cak()["cak"][:8] not in pair.a.log and cak("two")["cak"][:8] not in pair.a.log
