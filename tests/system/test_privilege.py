"""What the daemon may still do once its ports are open."""

import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from lab import BUILD, Gateway, link, sa, wait_until
from lab.memory import threads_of
from lab.ports import flags_of, wait_for_log, wait_for_pair

DAC_OVERRIDE, DAC_READ_SEARCH, NET_ADMIN, IPC_LOCK = (1 << bit for bit in (1, 2, 12, 14))
NOBODY = pwd.getpwnam("nobody")


def rights_of(gateway):
    """The same for every thread. Without IPC_LOCK, which stays if RLIMIT_MEMLOCK cannot rise."""
    found = set()
    for thread in threads_of(gateway.process.pid):
        status = dict(line.split(":", 1) for line in (thread / "status").read_text().splitlines())
        sets = [int(status[f"Cap{name}"], 16) & ~IPC_LOCK for name in ("Prm", "Eff", "Bnd", "Amb")]
        assert sets[2:] == [0, 0] and int(status["NoNewPrivs"]) == 1
        found.add((*{int(uid) for uid in status["Uid"].split()}, *sets[:2]))
    [rights] = found
    return rights


def use_key_file(gateway, label, owner):
    entry = sa(label)
    path = gateway.folder / f"{label}.key"
    path.touch(0o600)
    path.write_text(entry.pop("key"))
    os.chown(path, owner, -1)
    gateway.link["tx"]["sa"] = [entry | {"key_file": path.name}]


def check_that_it_still_works(pair):
    """A reload that takes new rights, a port that returns, and a clean stop."""
    pair.a.link["link_loss_forwarding"] = True
    pair.a.reload()
    pair.namespace.ip("link delete a-wan")
    wait_until(lambda: "UP" not in flags_of(pair.namespace, "a-lan"))
    pair.namespace.veth("a-wan", "b-wan", mtu=1540)
    wait_for_pair(pair)
    assert pair.a.stop()["diagnoses"] == []


def test_root_keeps_only_what_ports_and_reloads_need(pair):
    pair.a.daemon["workers"] = [0, 1]
    pair.start()
    assert rights_of(pair.a) == (0, NET_ADMIN | DAC_READ_SEARCH, NET_ADMIN)
    use_key_file(pair.a, "wan a", owner=1234)
    check_that_it_still_works(pair)


def test_root_in_a_container_still_reads_another_users_key(pair):
    use_key_file(pair.a, "wan a", owner=1234)
    pair.namespace.prefix += ["setpriv", "--bounding-set=-dac_read_search"]
    pair.start()
    assert rights_of(pair.a) == (0, NET_ADMIN | DAC_OVERRIDE, NET_ADMIN)
    check_that_it_still_works(pair)


def test_root_still_writes_into_another_users_folders(pair):
    pair.a.state_dir.mkdir(0o700)
    for folder in pair.a.folder, pair.a.state_dir:
        os.chown(folder, 1234, 1234)
    pair.start()
    assert rights_of(pair.a)[2] == NET_ADMIN | DAC_OVERRIDE
    check_that_it_still_works(pair)


def test_a_user_whose_files_are_roots_can_still_reload_and_is_told_the_cost(pair):
    pair.start().carry(3)
    pair.a.stop()
    pair.a.daemon["user"] = "nobody"
    pair.a.start()
    assert rights_of(pair.a) == (NOBODY.pw_uid, NET_ADMIN | DAC_READ_SEARCH, NET_ADMIN)
    assert f"user nobody cannot read {pair.a.site}" in pair.a.log
    assert Path(f"/proc/{pair.a.process.pid}/mem").stat().st_uid == 0, "it can be dumped"
    check_that_it_still_works(pair)
    del pair.a.daemon["user"]
    pair.a.start()
    wait_for_pair(pair)


@pytest.fixture
def public_folder():
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


def test_a_user_with_files_of_its_own_keeps_nothing(public_folder, namespace, cleanup):
    namespace.veth("wan", "far", mtu=1540)
    ports = {"clear": {"memif": "lan.sock", "role": "server"}, "secure": {"iface": "wan"}}
    gateway = Gateway(public_folder, link(**ports), namespace, user="nobody")
    cleanup.callback(gateway.kill)
    gateway.write()
    os.chown(gateway.site, NOBODY.pw_uid, -1)
    cleanup.callback(os.umask, os.umask(0))
    gateway.start()
    assert rights_of(gateway) == (NOBODY.pw_uid, 0, 0)
    assert (public_folder / "lan.sock").stat().st_mode & 0o777 == 0o600
    assert (public_folder / "lan.sock").stat().st_uid == NOBODY.pw_uid
    use_key_file(gateway, "next", owner=NOBODY.pw_uid)
    gateway.reload()
    use_key_file(gateway, "not ours", owner=0)
    assert "Permission denied" in gateway.reload(check=False).stderr
    gateway.daemon["user"] = "root"
    use_key_file(gateway, "next", owner=NOBODY.pw_uid)
    assert "changing user needs a restart" in gateway.reload(check=False).stderr
    gateway.stop()


@pytest.mark.parametrize("kind", ["tap", "xdp"])
def test_a_dpdk_port_returns_under_another_user(namespace, new_gateway, kind):
    namespace.veth("wan", "far", mtu=1540)
    if kind == "xdp":
        namespace.veth("lan", "host")
    table = link(clear={kind: "lan"}, secure={"iface": "wan"})
    gateway = new_gateway("a", table, namespace, user="nobody").start()
    assert rights_of(gateway)[0] == NOBODY.pw_uid
    namespace.ip("link delete lan")
    wait_for_log(gateway, "is gone")
    if kind == "xdp":
        namespace.veth("lan", "host")
    wait_for_log(gateway, "is back")
    gateway.stop()


def test_a_folder_with_other_files_is_not_given_away(pair):
    pair.a.daemon |= {"user": "nobody", "state_dir": pair.a.folder}
    assert pair.a.launch().wait() == 1
    assert "give state_dir a folder of its own" in pair.a.log
    assert pair.a.folder.stat().st_uid == 0


def test_an_unknown_user_is_refused_with_its_line(new_gateway):
    table = link(clear={"pcap_out": "a"}, secure={"pcap_out": "b"})
    gateway = new_gateway("a", table, user="no-such-user")
    assert gateway.launch().wait() == 2
    assert 'site.toml:5:8: this machine has no user "no-such-user"' in gateway.log


@pytest.mark.parametrize("folder", ["$CREDENTIALS_DIRECTORY", "${CREDENTIALS_DIRECTORY}"])
def test_a_key_may_be_a_systemd_credential(pair, tmp_path, folder):
    entry = pair.a.link["tx"]["sa"][0]
    (tmp_path / "wan.key").touch(0o440)
    (tmp_path / "wan.key").write_text(entry.pop("key"))
    entry["key_file"] = f"{folder}/wan.key"
    assert pair.a.launch().wait() == 2
    assert "$CREDENTIALS_DIRECTORY is not set" in pair.a.log
    pair.a.env["CREDENTIALS_DIRECTORY"] = str(tmp_path)
    pair.start().a.reload()
    pair.carry(3)
    assert "others can read" not in pair.a.log


@pytest.mark.parametrize("name", ["macsecd", "macsecctl", "src/secy/libmacsec.so"])
def test_the_programs_are_hardened(name):
    command = ["readelf", "--wide", "--dynamic", "--dyn-syms", "--segments", BUILD / name]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    for sign in "file type is DYN", "BIND_NOW", "GNU_RELRO", "__stack_chk_fail", "_chk@GLIBC":
        assert sign in text
    assert "RWE" not in text
