"""What the daemon may still do once its ports are open."""

import os
import platform
import pwd
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from lab import BUILD, Gateway, link, sa, wait_until, write_pcap
from lab.memory import threads_of
from lab.mka import mka_link
from lab.ports import flags_of, wait_for_log, wait_for_pair

DAC_OVERRIDE, DAC_READ_SEARCH = 1 << 1, 1 << 2
NET_ADMIN, NET_RAW, IPC_LOCK = 1 << 12, 1 << 13, 1 << 14
FOR_LATER_PORTS = NET_ADMIN | NET_RAW
XDP = NET_ADMIN | NET_RAW | 1 << 21 | 1 << 38 | 1 << 39  # with SYS_ADMIN, PERFMON and BPF
NOBODY = pwd.getpwnam("nobody")


def rights_of(gateway, **extra):
    """The uid, the capabilities kept, and those in effect, which are the same for every thread.

    `extra` gives what threads of a name must have in effect beyond the others. IPC_LOCK is left
    out: it stays if RLIMIT_MEMLOCK cannot rise.
    """
    found = set()
    for thread in threads_of(gateway.process.pid):
        status = dict(line.split(":", 1) for line in (thread / "status").read_text().splitlines())
        sets = [int(status[f"Cap{name}"], 16) & ~IPC_LOCK for name in ("Prm", "Eff", "Bnd", "Amb")]
        assert sets[2:] == [0, 0] and int(status["NoNewPrivs"]) == 1
        own = extra.get(status["Name"].strip(), 0)
        assert sets[1] & own == own
        found.add((*{int(uid) for uid in status["Uid"].split()}, sets[0], sets[1] & ~own))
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
    assert rights_of(pair.a) == (0, FOR_LATER_PORTS | DAC_OVERRIDE | DAC_READ_SEARCH, NET_ADMIN)
    use_key_file(pair.a, "wan a", owner=1234)
    check_that_it_still_works(pair)


def test_root_in_a_container_still_reads_another_users_key(pair):
    use_key_file(pair.a, "wan a", owner=1234)
    pair.namespace.prefix += ["setpriv", "--bounding-set=-dac_read_search"]
    pair.start()
    assert rights_of(pair.a) == (0, FOR_LATER_PORTS | DAC_OVERRIDE, NET_ADMIN)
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
    assert rights_of(pair.a) == (NOBODY.pw_uid, FOR_LATER_PORTS | DAC_READ_SEARCH, NET_ADMIN)
    assert f"user nobody cannot read {pair.a.site}" in pair.a.log
    assert Path(f"/proc/{pair.a.process.pid}/mem").stat().st_uid == 0, "it can be dumped"
    check_that_it_still_works(pair)
    del pair.a.daemon["user"]
    pair.a.start()
    wait_for_pair(pair)


@pytest.fixture
def public_folder():
    if os.geteuid() != 0:
        pytest.skip("changing user needs root")
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


def test_a_user_with_files_of_its_own_keeps_only_what_later_ports_need(
    public_folder, namespace, cleanup
):
    namespace.veth("wan", "far", mtu=1540)
    ports = {"clear": {"memif": "lan.sock", "role": "server"}, "secure": {"iface": "wan"}}
    gateway = Gateway(public_folder, link(**ports), namespace, user="nobody")
    cleanup.callback(gateway.kill)
    gateway.write()
    os.chown(gateway.site, NOBODY.pw_uid, -1)
    cleanup.callback(os.umask, os.umask(0))
    gateway.start()
    assert rights_of(gateway, ports=NET_ADMIN) == (NOBODY.pw_uid, FOR_LATER_PORTS, 0)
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


def test_root_has_in_effect_only_what_each_thread_uses(namespace, new_gateway):
    table = link(clear={"memif": "a.sock"}, secure={"memif": "b.sock"})
    gateway = new_gateway("a", table, namespace).start()
    kept = FOR_LATER_PORTS | DAC_OVERRIDE | DAC_READ_SEARCH
    assert rights_of(gateway, ports=NET_ADMIN) == (0, kept, DAC_OVERRIDE)
    assert "CAP_DAC_OVERRIDE CAP_DAC_READ_SEARCH CAP_NET_ADMIN CAP_NET_RAW" in gateway.log
    gateway.reload()
    assert rights_of(gateway, ports=NET_ADMIN) == (0, kept, DAC_OVERRIDE)


def test_a_daemon_on_files_keeps_nothing_for_later_ports(namespace, new_gateway):
    table = link(clear={"pcap_in": "in.pcap"}, secure={"pcap_out": "out.pcap"})
    gateway = new_gateway("a", table, namespace)
    os.mkfifo(gateway.folder / "in.pcap")
    write_pcap(gateway.folder / "empty.pcap", [])
    with open(gateway.folder / "in.pcap", "r+b", buffering=0) as pipe:
        pipe.write((gateway.folder / "empty.pcap").read_bytes())
        assert rights_of(gateway.start()) == (0, DAC_READ_SEARCH, 0)


def test_a_daemon_can_do_without_the_rights_for_later_ports(namespace, new_gateway):
    namespace.prefix += ["setpriv", "--bounding-set=-net_raw,-net_admin,-dac_override"]
    ports = {side: {"memif": f"{side}.sock", "role": "server"} for side in ("clear", "secure")}
    gateway = new_gateway("a", link(**ports), namespace).start()
    assert rights_of(gateway) == (0, DAC_READ_SEARCH, 0)
    namespace.veth("lan", "host")
    gateway.link["clear"] = {"iface": "lan"}
    assert "CAP_NET_RAW" in gateway.reload(check=False).stderr
    assert gateway.status()["clear_port"].startswith("memif")


@pytest.mark.parametrize(
    ("port", "user", "wanted"),
    [
        ({"vdev": "net_null0,no-rx=1"}, None, NET_ADMIN | NET_RAW | DAC_OVERRIDE),
        ({"vdev": "net_null0,no-rx=1"}, "nobody", NET_ADMIN | NET_RAW),
        ({"xdp": "lan"}, None, XDP),
        ({"xdp": "lan"}, "nobody", XDP | DAC_OVERRIDE),
    ],
)
def test_a_dpdk_port_has_its_own_rights_in_effect(namespace, new_gateway, port, user, wanted):
    namespace.veth("wan", "far", mtu=1540), namespace.veth("lan", "host")
    table = link(clear=port, secure={"iface": "wan"})
    assert rights_of(new_gateway("a", table, namespace, user=user).start())[2] == wanted


def test_a_tap_keeps_the_right_to_open_its_device_only_from_the_start(namespace, new_gateway):
    """/dev/net/tun is root's alone here, in a /dev/net of the daemon's own."""
    script = 'mount -t tmpfs net /dev/net; mknod -m 600 /dev/net/tun c 10 200; exec "$@"'
    namespace.veth("wan", "far", mtu=1540), namespace.veth("lan", "host")
    namespace.prefix += ["unshare", "--mount", "sh", "-ec", script, "-"]
    table = link(clear={"iface": "lan"}, secure={"iface": "wan"})
    gateway = new_gateway("a", table, namespace, user="nobody").start()
    gateway.link["clear"] = {"tap": "tap0"}
    assert gateway.reload(check=False).returncode != 0
    gateway.stop()
    assert rights_of(gateway.start())[2] == NET_ADMIN | DAC_OVERRIDE


def test_a_later_memif_socket_needs_a_folder_of_the_users(new_public_gateway):
    gateway = new_public_gateway("a", mka_link(), user="nobody").start()
    gateway.link["clear"] = {"memif": "server.sock", "role": "server"}
    assert "Permission denied" in gateway.reload(check=False).stderr
    os.chown(gateway.folder, NOBODY.pw_uid, -1)
    gateway.reload()


@pytest.mark.parametrize("may_lock", [True, False])
def test_a_low_limit_on_locked_memory_keeps_ipc_lock_or_is_reported(pair, may_lock):
    without = "-sys_resource" if may_lock else "-sys_resource,-ipc_lock"
    pair.namespace.prefix += ["prlimit", "--memlock=0", "setpriv", f"--bounding-set={without}"]
    pair.start().carry()
    assert ("CAP_IPC_LOCK" in pair.a.log) == may_lock
    wanted = [] if may_lock else ["keys_unlocked"]
    wait_until(lambda: [each["code"] for each in pair.a.show()["diagnoses"]] == wanted)
    wait_until(lambda: ("raise `ulimit -l`" in pair.a.log) != may_lock)


def test_root_leaves_no_core_dump_either(pair):
    pair.namespace.prefix += ["prlimit", "--core=unlimited", "env", "-C", pair.a.folder]
    process = pair.a.start().process
    process.send_signal(signal.SIGABRT)
    assert os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT).si_code == os.CLD_KILLED


@pytest.fixture
def new_public_gateway(public_folder, cleanup):
    """Makes gateways on memif ports, which share a state_dir that every user can reach."""

    def make(name, table, **daemon):
        ports = {side: {"memif": f"{side}.sock"} for side in ("clear", "secure")}
        gateway = Gateway(public_folder / name, table | ports, **daemon)
        gateway.state_dir = gateway.daemon["state_dir"] = public_folder / "state"
        cleanup.callback(gateway.kill)
        return gateway

    return make


@pytest.mark.parametrize("user", [None, "nobody"])
@pytest.mark.parametrize("earlier_owner", [None, 0, 1234])
def test_the_first_static_key_may_come_by_reload(new_public_gateway, user, earlier_owner):
    if earlier_owner is not None:
        earlier = new_public_gateway("earlier", link(name="old"))
        earlier.start().stop()
        for path in earlier.state_dir, earlier.state_dir / "journal":
            os.chown(path, earlier_owner, earlier_owner)
    gateway = new_public_gateway("a", mka_link(), user=user).start()
    gateway.links = [link(clear=gateway.link["clear"], secure=gateway.link["secure"])]
    gateway.reload()
    assert (gateway.state_dir / "journal").stat().st_uid == (NOBODY.pw_uid if user else 0)
    assert ("looks like a first start" in gateway.log) == (earlier_owner is None)
    gateway.stop()


def test_a_daemon_with_only_mka_leaves_anothers_journal_alone(new_public_gateway):
    other = new_public_gateway("other", link()).start()
    new_public_gateway("a", mka_link(), user="nobody").start()
    assert other.state_dir.stat().st_uid == (other.state_dir / "journal").stat().st_uid == 0


def test_a_daemon_with_only_mka_starts_without_a_folder_of_its_own(new_public_gateway):
    gateway = new_public_gateway("a", mka_link(), user="nobody")
    gateway.daemon["state_dir"] = gateway.folder
    gateway.start().stop()
    assert gateway.folder.stat().st_uid == 0


@pytest.mark.parametrize("make_link", [os.link, os.symlink])
def test_a_link_named_journal_gives_no_other_file_away(new_public_gateway, make_link):
    gateway = new_public_gateway("a", mka_link(), user="nobody")
    (gateway.folder / "precious").touch()
    gateway.state_dir.mkdir()
    make_link(gateway.folder / "precious", gateway.state_dir / "journal")
    gateway.start()
    assert (gateway.folder / "precious").stat().st_uid == 0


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


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it reads x86-64's instructions")
def test_the_programs_are_hardened_against_stack_clashes_and_stray_jumps():
    code = subprocess.check_output(["objdump", "--disassemble", BUILD / "macsecd"], text=True)
    assert re.search(r"<main>:\n.*endbr64", code)
    assert re.search(r"sub +\$0x1000,%rsp\n.*orq? +\$0x0,\(%rsp\)", code), "no page is probed"
