"""The commands of macsecctl that need no daemon."""

import copy
import datetime
import json
import os
import shlex
import subprocess
import tomllib

import pytest
from lab import BUILD, SALT, SCI_A, SCI_B, key_for, link, mirror, sa, to_toml
from model.suites import SUITES

XPN = "gcm-aes-xpn-128"
PORTS = {"clear": {"iface": "lan0"}, "secure": {"iface": "wan0"}}
TAGGED = {"iface": "wan0", "vlan": 5}
CALLS = {"udp": "0.0.0.0:4789", "remote": "192.0.2.1:4789"}
MKA = {
    "name": "wan",
    "cipher": "gcm-aes-128",
    "mka": {"key": [{"ckn": "01", "cak": key_for("cak")}]},
}


@pytest.fixture
def ctl(tmp_path):
    def run(*arguments, status=0):
        command = [BUILD.resolve() / "macsecctl", *arguments]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return run


@pytest.fixture
def write(tmp_path):
    def site(name, *links):
        (tmp_path / name).write_text(to_toml({"link": [PORTS | table for table in links]}))
        (tmp_path / name).chmod(0o600)
        return name

    return site


def changed(table, path, value):
    """A copy with the value at a path such as "rx.0.sci" replaced; None removes it."""
    table = place = copy.deepcopy(table)
    *steps, last = [int(step) if step.isdigit() else step for step in path.split(".")]
    for step in steps:
        place = place[step]
    place[last] = value
    return table


def test_the_command_line(ctl):
    assert "export-linux" in ctl("init", "--help").stdout
    assert ctl("--version").stdout.startswith("macsecctl ")
    assert "Usage" in ctl(status=2).stderr
    assert "did you mean reload?" in ctl("relaod", status=2).stderr
    for bad in (["show", "-s"], ["compare", "a"], ["ciphers", "x"], ["init", "--bogus"]):
        assert ctl(*bad, status=2).stderr
    for words in "-s none show", "show -s none", "show --socket=none", "-snone rekey -- -h":
        assert "at none" in ctl(*words.split(), status=1).stderr


def test_ciphers_lists_the_models_suites(ctl):
    listed = json.loads(ctl("ciphers", "--json").stdout)
    assert {s["name"]: s["key_bytes"] for s in listed} == {n: s.key_size for n, s in SUITES.items()}
    assert len(ctl("ciphers").stdout.splitlines()) == 1 + len(SUITES)


def test_keygen(ctl, tmp_path):
    keys = {bytes.fromhex(ctl("keygen").stdout) for _ in range(3)}
    assert [len(key) for key in keys] == [32, 32, 32]

    assert ctl("keygen", "--cipher", XPN, "k").stdout == ""
    key = (tmp_path / "k").read_text()
    assert len(bytes.fromhex(key)) == 16
    assert (tmp_path / "k").stat().st_mode & 0o777 == 0o600
    assert "never overwritten" in ctl("keygen", "k", status=1).stderr
    assert (tmp_path / "k").read_text() == key


def test_init_needs_no_arguments(ctl, tmp_path):
    assert ctl("init").stderr == ""
    a, b = (tomllib.loads((tmp_path / f"site-{end}.toml").read_text())["link"][0] for end in "ab")
    assert a["cipher"] == "gcm-aes-xpn-256"
    assert ([a["tx"]], a["rx"]) == (b["rx"], [b["tx"]])
    keys = list(tmp_path.glob("*.key"))
    assert len({path.read_text() for path in keys}) == 2
    assert {path.stat().st_mode & 0o777 for path in keys} == {0o600}


@pytest.mark.parametrize("keying", [[], ["--mka"]], ids=["static", "mka"])
def test_init_writes_a_matching_pair_for_every_suite(ctl, keying):
    for suite in json.loads(ctl("ciphers", "--json").stdout):
        if suite["kernels"]:
            ctl("init", "--cipher", suite["name"], *keying, suite["name"])
            pair = [f"{suite['name']}/site-{end}.toml" for end in "ab"]
            assert ctl("compare", *pair).stdout.endswith("match\n")


def test_init_takes_ports(ctl, tmp_path):
    ctl("init", "--clear", 'xdp=a"b', "--secure", "03:00.1", "--secure-b", "eth9", "new/folder")
    a, b = (tomllib.loads(path.read_text())["link"][0] for path in sorted(tmp_path.rglob("*.toml")))
    assert (a["clear"], a["secure"]) == ({"xdp": 'a"b'}, {"pci": "03:00.1"})
    assert (b["clear"], b["secure"]) == ({"xdp": 'a"b'}, {"iface": "eth9"})


@pytest.mark.parametrize(
    ("options", "a", "b"),
    [
        (
            "--secure udp=192.0.2.1:4789",
            {"udp": "192.0.2.1:4789"},
            {"udp": "0.0.0.0:0", "remote": "192.0.2.1:4789"},
        ),
        (
            "--secure udp=[2001:db8::1]:1 --secure-b udp=[2001:db8::2]:2 --mka",
            {"udp": "[2001:db8::1]:1", "remote": "[2001:db8::2]:2"},
            {"udp": "[2001:db8::2]:2", "remote": "[2001:db8::1]:1"},
        ),
    ],
)
@pytest.mark.parametrize("encapsulate", [[], ["--encapsulate"]])
def test_init_has_each_site_call_the_other_if_it_can(ctl, tmp_path, options, a, b, encapsulate):
    result = ctl("init", *options.split(), *encapsulate)
    assert ("--encapsulate" in result.stderr) != bool(encapsulate)
    for name, secure in ("a", a), ("b", b):
        [table] = tomllib.loads((tmp_path / f"site-{name}.toml").read_text())["link"]
        assert (table["secure"], "encapsulate" in table) == (secure, bool(encapsulate))
    ctl("compare", "site-a.toml", "site-b.toml")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--secure udp=0.0.0.0:4789", "where to call"),
        ("--secure udp=hub.example:4789", "numeric address"),
        ("--secure udp=192.0.2.1:4789 --secure-b eth0", "both sites"),
        ("--secure udp=192.0.2.1:4789 --secure-b udp=[::]:0", "mix IPv4 and IPv6"),
    ],
)
def test_init_refuses_udp_ports_that_could_not_meet(ctl, tmp_path, options, words):
    assert words in ctl("init", *options.split(), status=2).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_failed_init_changes_nothing(ctl, tmp_path):
    assert "same port" in ctl("init", "--clear", "wan0", status=2).stderr
    assert "did you mean aegis-256?" in ctl("init", "--cipher", "aegis256", status=2).stderr
    (tmp_path / "site-b.toml").write_text("mine")
    ctl("init", status=1)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"site-b.toml": "mine"}


@pytest.mark.parametrize(
    ("table", "path", "value", "words"),
    [
        (link(), "cipher", "ascon-aead128", "cipher is gcm-aes-128 in a, but ascon-aead128 in b"),
        (link(), "encrypt", False, "encrypt is true in a, but false in b"),
        (link(), "offset", 30, "offset is 0"),
        (link(), "mtu", 9000, "mtu is 1500"),
        (link(), "secure", {"iface": "wan0", "vlan": [5, 6]}, "vlan is none in a, but [5, 6]"),
        (link(), "encapsulate", True, "encapsulate is false in a, but true in b"),
        (link(), "probe_ms", 10, "probe_ms is not set in a, but 10 in b"),
        (MKA, "encapsulate", True, "encapsulate is false in a, but true in b"),
        (link(carrier_mtu=1500), "carrier_mtu", 1492, "carrier_mtu is 1500 in a, but 1492"),
        (link(encapsulate=True), "peer_address", "02:00:00:00:00:09", "b has peer_address"),
        (link(secure=TAGGED), "secure.vlan_protocol", "802.1ad", "is 802.1Q in a, but 802.1ad"),
        (link(), "secure", CALLS, "Ethernet in a, but udp over IPv4 in b"),
        (link(secure=CALLS), "secure.vni", 2, "vni is 1 in a, but 2 in b"),
        (link(secure=CALLS), "secure.remote", "192.0.2.1:8472", "a listens on 0.0.0.0:4789"),
        (link(secure={"udp": "[::]:4789"}), "rate", "1M", "both ends wait to be called"),
        (link(), "bypass", ["lldp"], "bypass has 0x88cc in b"),
        (link(), "rx.0.sci", "0200000000010002", "expects 02:00:00:00:00:01/2"),
        (link(), "rx", None, "b has no [[link.rx]]"),
        (link(), "tx", None, "b has no transmit SA"),
        (link(), "tx.sa.0.an", 3, "b sends with an 3"),
        (link(), "rx.0.sa.0.key", key_for("other"), "key fingerprint"),
        (link(), "rx.0.sa.0.pn", 5, "expects pn 5"),
        (link(XPN), "tx.sa.0.pn", 1 << 40, "expects pn 1"),
        (link(XPN), "rx.0.sa.0.ssci", 9, "is 1 in a, but 9 in b"),
        (link(XPN), "tx.sa.0.salt", "00" * 12, "salt"),
        (link(allow_unprotected=True), "protect", False, "b has protect = false"),
        (link(allow_unprotected=True), "validate", "disabled", "cannot deliver"),
        (MKA, "mka.key.0.cak", key_for("other"), "CAK fingerprint of ckn 01"),
        (MKA, "mka.key.0.fallback", True, "fallback"),
        (MKA, "mka.key.0.end", datetime.datetime(2040, 1, 1, tzinfo=datetime.UTC), "start or end"),
        (MKA, "mka.eapol_address", "ff:ff:ff:ff:ff:ff", "eapol_address"),
        (MKA, "mka.eapol_ethertype", 0x876F, "eapol_ethertype"),
        (MKA, "mka.delay_protect", True, "delay_protect"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_compare_names_a_mismatch(ctl, write, table, path, value, words):
    a, b = write("a", table), write("b", changed(mirror(table), path, value))
    (line,) = ctl("compare", a, b, status=1).stdout.splitlines()
    assert words in line
    assert not any(key_for(label)[:8] in line for label in ("wan a", "wan b", "cak", "other"))


def test_compare_names_what_only_two_files_show(ctl, write):
    def report(a, b):
        return ctl("compare", write("a", a), write("b", b), status=1).stdout

    assert "repeat each other's nonces" in report(link(XPN), link(XPN))
    assert "keying is static in a, but mka in b" in report(link(), MKA)
    assert report(MKA, changed(MKA, "mka.key.0.ckn", "02")).count("but not in") == 2
    assert "neither serves" in report(*[changed(MKA, "mka.priority", 255)] * 2)

    one_key = changed(link(XPN), "rx.0.sa.0.key", key_for("wan a"))
    ctl("compare", write("a", one_key), write("b", mirror(one_key)))
    assert ctl("compare", "a", "absent", status=2).stderr.startswith("absent:")


def test_compare_pairs_links_by_their_keys(ctl, write):
    def branch(number):
        ports = {side: port | {"vlan": number} for side, port in PORTS.items()}
        return link(name=f"branch {number}") | ports

    hub = write("hub", branch(1), branch(2))
    spoke = write("spoke", mirror(branch(2)) | {"name": "branch 1"})
    (line,) = ctl("compare", hub, spoke, status=1).stdout.splitlines()
    assert line.startswith('link "branch 1": it is in hub, but has no other end in spoke')
    ctl("compare", "--link", "branch 2", hub, spoke)
    ctl("compare", "--link", "none", hub, spoke, status=2)


def test_compare_falls_back_on_names_and_then_scis(ctl, write):
    def end(name, number, keys, peer=SCI_B):
        ports = {side: port | {"vlan": number} for side, port in PORTS.items()}
        return changed(link(name=keys), "rx.0.sci", peer) | ports | {"name": name}

    # No key matches. Every link of "a" sends as SCI_A, which every link of "b" expects.
    far = "0200000000090001"
    a = write(
        "a",
        end("one way", 1, "k1", "0200000000080001"),
        end("both", 2, "k2", far),
        end("named", 3, "k3"),
    )
    b = write("b", mirror(end("named", 3, "k4")), mirror(end("x", 2, "k5", far)))
    lines = ctl("compare", a, b, status=1).stdout.splitlines()
    assert [(line.split('"')[1], "key fingerprint" in line) for line in lines] == [
        ("one way", False),
        *[("both", True)] * 2,
        *[("named", True)] * 2,
    ]


def test_compare_names_the_peer_that_it_expects(ctl, write):
    other = changed(changed(mirror(link()), "rx.0.name", "hub"), "rx.0.sci", "0200000000010002")
    report = ctl("compare", write("a", link()), write("b", other), status=1).stdout
    assert "b expects 02:00:00:00:00:01/2 from hub;" in report


def commands_of(script, folder):
    """The arguments that `ip` gets when a shell runs the script."""
    (folder / "ip").write_text('#!/bin/sh\nprintf "%s\\t" "$@"; echo\n')
    (folder / "ip").chmod(0o755)
    environment = os.environ | {"PATH": str(folder)}
    result = subprocess.run(
        ["/bin/sh", "-ec", script], env=environment, cwd=folder, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")
    return [line.split("\t")[:-1] for line in result.stdout.splitlines()]


def test_export_linux_mirrors_the_site(ctl, write, tmp_path):
    table = changed(link(XPN, window=7), "rx.0.sa.0", sa("b", XPN, an=2, ssci=16, pn=1 << 40))
    result = ctl("export-linux", write("site", table))
    assert "contain keys" in result.stderr and "restarts its PN" in result.stderr

    port, secy, tx, peer, rx, up = commands_of(result.stdout, tmp_path)
    assert port == shlex.split("link set dev eth0 mtu 1532 up")
    assert secy == shlex.split(
        "link add link eth0 name macsec0 address 02:00:00:00:00:02 type macsec port 1 send_sci on"
        f" end_station off cipher {XPN} encrypt on validate strict replay on window 7 encodingsa 2"
    )
    assert tx[:-2] == shlex.split(
        f"macsec add macsec0 tx sa 2 xpn {1 << 40} salt {SALT} ssci 00000010 on key"
    )
    assert peer == shlex.split(f"macsec add macsec0 rx sci {SCI_A} on")
    assert (tx[-1], rx[5], rx[-1]) == (key_for("b"), SCI_A, key_for("wan a"))
    assert up == shlex.split("link set dev macsec0 mtu 1500 up")


def test_export_linux_follows_the_carriers_tags_and_mtu(ctl, write, tmp_path):
    selectors = [{"vlan_protocol": "802.1ad"}, {"vlan": [5, 6]}, {}]
    links = [
        link(name=str(i), clear={"tap": f"t{i}"}, secure=TAGGED | each)
        for i, each in enumerate(selectors)
    ]
    links[2]["carrier_mtu"] = 1500
    commands = commands_of(ctl("export-linux", write("site", *links)).stdout, tmp_path)
    vlans = [(each[3], each[5], each[-3]) for each in commands if "vlan" in each]
    assert vlans == [
        ("eth0", "svlan5", "802.1ad"),
        ("svlan5", "vlan5.6", "802.1Q"),
        ("eth0", "vlan5", "802.1Q"),
    ]
    assert commands[-1] == shlex.split("link set dev macsec2 mtu 1468 up")


def test_export_linux_keeps_names_as_text(ctl, write, tmp_path):
    table = link(name="a'; >made $(>made) \\") | {"secure": {"iface": "wan0", "vlan": [5, 6]}}
    script = ctl("export-linux", "--dev", "a'$(>made)", write("site", table)).stdout
    _, outer, inner, secy, *_ = commands_of(script, tmp_path)
    assert (outer[3], outer[-3:]) == ("a'$(>made)", ["802.1ad", "id", "5"])
    assert (inner[3], inner[-1], secy[3]) == (outer[5], "6", inner[5])
    assert not (tmp_path / "made").exists()


def test_export_linux_takes_a_peer_by_name(ctl, write, tmp_path):
    group = changed(link(), "rx.0.name", "$(>made) \\")
    group["rx"].append({"name": "box", "sci": "0200000000030001", "sa": [sa("c")]})
    script = ctl("export-linux", "--peer", "box", write("site", group)).stdout
    assert script == ctl("export-linux", "--peer", "0200000000030001", "site").stdout
    assert "# peer '$(>made) \\'\n" in script
    assert ["macsec", "add", "macsec0", "rx", "sci", SCI_B, "on"] in commands_of(script, tmp_path)
    assert not (tmp_path / "made").exists()
    assert "--peer needs" in ctl("export-linux", "--peer", "none", "site", status=2).stderr


def test_export_linux_gives_wpa_supplicant_the_cak_that_is_valid_now(ctl, write):
    later = datetime.datetime(2100, 1, 1, tzinfo=datetime.UTC)
    chain = [
        {"ckn": "01", "cak": key_for("now")},
        {"ckn": "02", "cak": key_for("later"), "start": later},
        {"ckn": "03", "cak": key_for("spare"), "fallback": True},
    ]
    table = changed(MKA, "mka.key", chain) | {"cipher": "gcm-aes-256", "window": 8}
    result = ctl("export-linux", write("site", table))
    lines = {line.strip() for line in result.stdout.splitlines()}
    assert {"mka_ckn=01", f"mka_cak={key_for('now')}", "macsec_csindex=1"} <= lines
    assert "macsec_replay_window=8" in lines and "no key chain" in result.stderr


def test_export_linux_refuses_what_linux_cannot_do(ctl, write):
    group = link()
    group["rx"].append({"sci": "0200000000030001", "sa": [sa("c")]})
    for table, words in [
        (MKA | {"cipher": "gcm-aes-xpn-128"}, "no such cipher"),
        (changed(MKA, "mka.eapol_address", "ff:ff:ff:ff:ff:ff"), "only the default"),
        (changed(MKA, "mka.hello_time", 5), "every 2 s"),
        (link("chacha20-poly1305"), "gcm-aes"),
        (link(offset=30), "offset"),
        (link(encapsulate=True), "MPPDUs"),
        (link(secure=CALLS | {"udp": "0.0.0.0:0"}), "port number"),
        (group, "--peer"),
    ]:
        result = ctl("export-linux", write("site", table), status=1)
        assert (words in result.stderr, result.stdout) == (True, "")

    script = ctl("export-linux", "--peer", "02:00:00:00:00:03/1", "site").stdout
    assert "address 02:00:00:00:00:03" in script and f"rx sci {SCI_B} sa 0" in script
