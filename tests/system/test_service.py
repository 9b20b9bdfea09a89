"""The package and its unit under a live systemd, in a guest.

host_a  lan-tap === [macsecd.service in the guest] === wan-tap [B] b-lan === b-host  host_b

A boot is slow, so the tests share one. Each leaves the service running, but for the last.
"""

import contextlib
import re
import shlex

import pytest
from guest import Guest, require_guest
from lab import ROOT, Namespace, Pair, link, mirror, to_toml, wait_until, wire_pn
from lab.ports import carry_both_ways, wait_for_pair
from packages import FIRST_RELEASE, make_package, package_of_commit

DROP_IN = "/etc/systemd/system/macsecd.service.d/override.conf"
PATIENCE = 180

# The guest sees this machine's files, and keeps its changes to itself. It must start none of this
# machine's services, and a container's policy-rc.d would forbid the package to restart its own.
# Debian 13 would hide the package under a /tmp of its own.
BOOT = """
    rm -rf /etc/systemd/system /lib/systemd/system/*.wants /lib/systemd/system-generators
    rm -f /usr/sbin/policy-rc.d
    mkdir -p /etc/systemd/system/macsecd.service.d
    ln -s /dev/null /etc/systemd/system/tmp.mount
    systemd-machine-id-setup
    sysctl -qw net.ipv6.conf.all.disable_ipv6=1
    ip link set eth0 up
    ip link set eth1 mtu 1540 up
    container=test unshare --pid --fork --mount-proc --cgroup \\
        /lib/systemd/systemd --unit=systemd-journald.service >/run/systemd.log 2>&1 &
    until pgrep -P $! >/run/systemd.pid && [ -S /run/systemd/private ]; do
        kill -0 $! || { cat /run/systemd.log; exit 1; }
        sleep 0.2
    done"""


class Service:
    """Gateway A of `pair`."""

    def __init__(self, guest, pair, package):
        self.guest, self.pair, self.package = guest, pair, package
        self.link = link(kernel="openssl", clear={"iface": "eth0"}, secure={"iface": "eth1"})
        self.link["link_loss_forwarding"] = True
        self.pns = []
        guest.keep_few_drivers()
        guest.run(BOOT)

    @staticmethod
    def _beside_systemd(script):
        return f"nsenter -t $(</run/systemd.pid) --pid --mount bash -ec {shlex.quote(script)}"

    def run(self, script):
        status, output = self.guest.attempt(self._beside_systemd(script))
        assert status == 0, f"{script}\n{output}\n{self.log()}"
        return output

    def refusal(self, script):
        """The unit's new lines, once `script` has failed."""
        status, output = self.guest.attempt(self._beside_systemd(script))
        assert status != 0, output
        return self.log()

    def log(self):
        """The unit's lines since the last call."""
        script = "journalctl --sync; journalctl -u macsecd -o cat --cursor-file=/run/cursor"
        return self.guest.attempt(self._beside_systemd(script))[1]

    def install(self, package):
        self.run(f"dpkg --install --no-triggers {shlex.quote(str(package))}")

    def write(self, *more_links, **daemon):
        site = to_toml({"daemon": daemon or None, "link": [self.link, *more_links]})
        self.run(f"umask 077; cat >/etc/macsecd/site.toml <<'END'\n{site}\nEND")

    def set_drop_in(self, *lines):
        words = shlex.join(["[Service]", *lines])
        self.run(f"printf '%s\\n' {words} >{DROP_IN}; systemctl daemon-reload")

    def state(self):
        shown = self.run("systemctl show macsecd -p MainPID -p SubState -p NRestarts")
        return dict(line.split("=") for line in shown.splitlines())

    def restart_after(self, script):
        """What the unit logs from `script` until systemd has started it again."""
        self.log()
        self.run(f"""{script}
            timeout {PATIENCE} grep -q ^Started \\
                <(journalctl -u macsecd -o cat -f --after-cursor="$(</run/cursor)")""")
        return self.log()

    def check_traffic(self):
        """Frames cross both ways, each under a higher PN than any that A has ever sent."""
        wait_for_pair(self.pair)
        carry_both_ways(self.pair, 60, 1514, count=10)
        sent = [wire_pn(frame) for frame in self.pair.from_a.drain()]
        self.pns += sent
        assert len(sent) >= 20 and self.pns == sorted(set(self.pns))


@pytest.fixture(scope="module")
def old_package():
    require_guest("systemctl", "dpkg")
    return package_of_commit(FIRST_RELEASE)


@pytest.fixture(scope="module")
def guest_service(tmp_path_factory, old_package):
    """Runs the old package if there is one, and else this build's."""
    folder = tmp_path_factory.mktemp("service")
    package = make_package(folder)
    with contextlib.ExitStack() as stack:
        namespace = stack.enter_context(contextlib.closing(Namespace()))
        pair = stack.enter_context(contextlib.closing(Pair(folder, namespace)))
        for tap in "lan-tap", "wan-tap":
            namespace.ip(f"tuntap add {tap} mode tap", f"link set {tap} mtu 1540 up")
        pair.host_a, pair.from_a = namespace.wire("lan-tap"), namespace.wire("wan-tap")
        pair.configure(link(), mirror(link()) | {"secure": {"iface": "wan-tap"}})
        pair.b.start()
        guest = Guest(["lan-tap", "wan-tap"], prefix=namespace.prefix, mib=1024, seconds=1200)
        service = Service(stack.enter_context(guest), pair, package)
        service.install(old_package or package)
        assert service.state()["SubState"] == "dead"
        service.write()
        service.run("systemctl enable --now macsecd")
        service.check_traffic()
        yield service


@pytest.fixture(scope="module")
def upgrade(guest_service, old_package):
    """Moves on to this build's package. Returns the service's state before that."""
    before = guest_service.state()
    guest_service.log()
    if old_package:
        guest_service.install(guest_service.package)
    return before


@pytest.fixture
def service(guest_service, upgrade):
    return guest_service


def test_an_upgrade_keeps_the_site_file_and_reuses_no_pn(service, upgrade, old_package):
    if not old_package:
        pytest.skip(f"commit {FIRST_RELEASE} is not in this checkout's history")
    now = service.state()
    assert now["SubState"] == "running" and now["MainPID"] != upgrade["MainPID"]
    service.run(f"cmp /proc/{now['MainPID']}/exe /usr/bin/macsecd; systemctl is-enabled macsecd")
    log = service.log()
    assert "is running" in log and "no journal" not in log
    service.check_traffic()


def memif_link(folder):
    server = {"memif": f"{folder}/m.sock", "role": "server"}
    return link(name="more", kernel="openssl", clear=server, secure={"memif": "/run/nobody.sock"})


def test_a_reload_applies_a_good_file_and_fails_on_a_bad_one(service):
    before = service.state()
    service.write(memif_link("/run"))
    assert service.run("systemctl reload macsecd; stat -c %a /run/m.sock") == "600\n"
    service.write(memif_link("/run") | {"windoe": 64})
    assert "windoe" in service.refusal("systemctl reload macsecd")
    service.write()
    service.run("systemctl reload macsecd; test ! -e /run/m.sock")
    assert service.state() == before
    service.check_traffic()


def test_a_kill_leads_to_a_restart_and_so_does_a_hang(service):
    """One story, because the first restart brings in the short watchdog for the second."""

    def last_fed():
        return service.run("systemctl show macsecd -p WatchdogTimestampMonotonic")

    service.set_drop_in("WatchdogSec=10")
    assert "result 'signal'" in service.restart_after("systemctl kill --signal=KILL macsecd")
    before, first = service.state(), last_fed()
    service.check_traffic()
    assert "link-loss forwarding brings it up again" in service.run("journalctl -u macsecd -n 5")

    wait_until(lambda: last_fed() != first, PATIENCE, "a sign of life")
    assert service.state() == before
    hang = f"kill -STOP {before['MainPID']}; rm {DROP_IN}; systemctl daemon-reload"
    assert "result 'watchdog'" in service.restart_after(hang)
    service.check_traffic()


def test_a_bad_site_file_is_not_retried_and_closed_folders_are_named(service):
    """One story, to save a start. The journal moves to another folder, so the PNs must go on."""

    def advice_in(log):
        found = re.search(r"Read-only file system.*ProtectSystem.*\[Service\]: (\S+)", log)
        assert found, log
        return found[1]

    service.run("mkdir -p /srv/memif /tmp/captures")
    more = memif_link("/srv/memif")
    service.write(more)
    advice = [advice_in(service.refusal("systemctl reload macsecd"))]

    log = service.refusal("echo oops >>/etc/macsecd/site.toml; systemctl restart macsecd")
    assert "/etc/macsecd/site.toml:" in log
    assert service.state()["SubState"] == "failed"

    service.run("cp -a /var/lib/macsecd /srv/state")
    more["secure"] = {"pcap_out": "/tmp/captures/out"}
    service.write(more, state_dir="/srv/state", user="nobody")
    for _ in "journal", "capture":
        service.set_drop_in("Restart=no", *advice)
        advice.append(advice_in(service.refusal("systemctl start macsecd")))
    assert advice == [
        f'ReadWritePaths="{folder}"' for folder in ("/srv/memif", "/srv/state", "/tmp/captures")
    ]
    admit = re.search(r"ExecStartPost=.*", (ROOT / "docs/service.md").read_text())[0]
    service.set_drop_in(*advice, admit.replace("/run", "/srv/memif").replace("vpp", "users"))
    service.run("systemctl start macsecd; test -s /tmp/captures/out")
    assert service.run("stat -c '%U %G %a' /srv/memif/m.sock") == "nobody users 660\n"
    service.check_traffic()


def test_a_purge_stops_the_service_and_keeps_the_site_and_the_journal(service):
    wanted = "/etc/systemd/system/multi-user.target.wants/macsecd.service"
    service.run(f"test -L {wanted}; dpkg --purge --no-triggers macsecd; test ! -L {wanted}")
    assert service.state()["MainPID"] == "0"
    service.run("test -s /etc/macsecd/site.toml; test -s /var/lib/macsecd/journal")
