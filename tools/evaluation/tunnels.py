"""Joins the testbed's two sites by macsecd, or by a tunnel that people would otherwise use.

Each is set up as its own manual advises, with AES-256-GCM where it has that, over a carrier that
routes IP at MTU 1500. All of them work in userspace.
"""

import ipaddress
import re
import secrets
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from testbed import (
    ADDRESS_A,
    ADDRESS_B,
    BUILD,
    UDP_ADDRESS_A,
    UDP_ADDRESS_B,
    Failure,
    Namespace,
    Testbed,
    Word,
    run,
    wait_until,
)

from .plan import Unavailable

NEXT_HOP = "169.254.0.1"
CHARON = "/usr/lib/ipsec/charon"


@dataclass(frozen=True)
class Site:
    """One end: a host, and the namespace in which its gateway runs."""

    folder: Path
    host: Namespace
    gateway: Namespace
    lan_address: str
    wan_address: str

    def write(self, name: str, text: str) -> Path:
        (self.folder / name).touch(0o600)
        (self.folder / name).write_text(text)
        return self.folder / name

    def start(self, *command: Word) -> "Daemon":
        """With a /run of its own, so that it meets no other copy of itself."""
        script = 'mount -t tmpfs none /run && mkdir /run/sshd && exec "$@"'
        log = self.folder / "log"
        process = self.gateway.start(
            "unshare", "--mount", "sh", "-c", script, "sh", *command, log=log
        )
        return Daemon(process, log)


@dataclass(frozen=True)
class Daemon:
    process: subprocess.Popen[bytes]
    log: Path

    def run(self, *command: Word) -> str:
        return run("nsenter", f"--target={self.process.pid}", "--mount", "--net", *command)

    def wait_for(self, what: str, condition: Callable[[], object]) -> None:
        def holds() -> object:
            if self.process.poll() is not None:
                raise Failure(f"it ended while {what} was awaited:\n{self.log.read_text()[-600:]}")
            return condition()

        wait_until(holds, what)

    def wait_for_line(self, text: str) -> None:
        self.wait_for(f'"{text}"', lambda: text in self.log.read_text())


def _ends(bed: Testbed) -> list[tuple[Site, Site]]:
    """Each site, with the other."""
    a = Site(bed.folder / "a", bed.host_a, bed.a.namespace, ADDRESS_A, UDP_ADDRESS_A)
    b = Site(bed.folder / "b", bed.host_b, bed.b.namespace, ADDRESS_B, UDP_ADDRESS_B)
    for site in a, b:
        site.folder.mkdir(exist_ok=True)
    return [(a, b), (b, a)]


def _route_through(device: str, bed: Testbed) -> None:
    """The other tunnels carry IP, so their gateways are routers."""
    for site, far in _ends(bed):
        ip = site.gateway.run
        wait_until(lambda: device in ip("ip", "link"), device)  # noqa: B023
        ip("sh", "-c", "echo 1 >/proc/sys/net/ipv4/ip_forward")
        ip("ip", "link", "set", device, "up")
        ip("ip", "address", "add", NEXT_HOP, "dev", "lan0")
        ip("ip", "route", "add", site.lan_address, "dev", "lan0")
        ip("ip", "route", "add", far.lan_address, "dev", device)
        site.host.run(
            "ip", "route", "add", far.lan_address, "via", NEXT_HOP, "dev", "eth0", "onlink"
        )


def macsecd(bed: Testbed, _program: str) -> None:
    options = "--encapsulate", "--secure", f"udp={UDP_ADDRESS_A}:4789"
    bed.start("gcm-aes-xpn-256", options=options, link={"clear": {"iface": "lan0", "gro": True}})


def wireguard(bed: Testbed, program: str) -> None:
    keys = {site.folder: site.write("key", run("wg", "genkey")) for site, _ in _ends(bed)}
    for site, far in _ends(bed):
        daemon = site.start("env", "LOG_LEVEL=verbose", program, "--foreground", "wg0")
        daemon.wait_for_line("UAPI listener started")
        public = run("sh", "-c", 'wg pubkey <"$0"', keys[far.folder]).strip()
        ours = "listen-port", "51820", "private-key", keys[site.folder]
        theirs = "allowed-ips", far.lan_address, "endpoint", f"{far.wan_address}:51820"
        daemon.run("wg", "set", "wg0", *ours, "peer", public, *theirs)
    _route_through("wg0", bed)


def openvpn(bed: Testbed, program: str) -> None:
    """With certificates that each end knows by their fingerprints, as in openvpn-examples(5)."""
    fingerprints, daemons = {}, []
    for site, _ in _ends(bed):
        files = "-keyout", site.folder / "key", "-out", site.folder / "certificate"
        run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=site", *files)
        line = run("openssl", "x509", "-fingerprint", "-sha256", "-noout", "-in", files[3])
        fingerprints[site.folder] = line.strip().partition("=")[2]
    for role, (site, far) in zip(("tls-server\ndh none", "tls-client"), _ends(bed), strict=True):
        settings = f"""{role}
            dev tun0
            remote {far.wan_address}
            key "{site.folder}/key"
            cert "{site.folder}/certificate"
            peer-fingerprint {fingerprints[far.folder]}
            data-ciphers AES-256-GCM
            fast-io
            disable-dco
            """
        daemons.append(site.start(program, "--config", site.write("openvpn.conf", settings)))
        daemons[-1].wait_for_line("link remote")
    for daemon in daemons:
        daemon.wait_for_line("Initialization Sequence Completed")
    _route_through("tun0", bed)


def strongswan(bed: Testbed, program: str) -> None:
    """IKEv2, with ESP in its kernel-libipsec plugin."""
    secret = secrets.token_hex(32)
    for site, far in _ends(bed):
        daemon_settings = """charon {
            load = random nonce openssl kdf kernel-libipsec kernel-netlink socket-default vici
            filelog { stderr { default = 1 } }
        }"""
        connection = f"""connections {{ sites {{
            remote_addrs = {far.wan_address}
            local {{ auth = psk }}
            remote {{ auth = psk }}
            children {{ hosts {{
                local_ts = {site.lan_address}/31
                remote_ts = {far.lan_address}/31
                esp_proposals = aes256gcm16
            }} }}
        }} }}
        secrets {{ ike {{ secret = 0x{secret} }} }}"""
        # The plugin wants an address of the gateway's own inside its traffic selector.
        neighbour = ipaddress.ip_address(int(ipaddress.ip_address(site.lan_address)) ^ 1)
        site.gateway.run("ip", "address", "add", str(neighbour), "dev", "lan0")
        environment = "env", f"STRONGSWAN_CONF={site.write('strongswan.conf', daemon_settings)}"
        daemon = site.start(*environment, program)
        daemon.wait_for_line("worker threads")
        daemon.run("swanctl", "--load-all", "--file", site.write("swanctl.conf", connection))
    daemon.run("swanctl", "--initiate", "--child", "hosts")
    _route_through("ipsec0", bed)


def ssh(bed: Testbed, program: str) -> None:
    """As under "SSH-based virtual private networks" in ssh(1)."""
    if Path("/proc/self/uid_map").read_text().split()[2] == "1":
        raise Unavailable("sshd does not run in a user namespace; run this as root")
    client, server = _ends(bed)[0]
    for site in client, server:
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", site.folder / "key")
    settings = f"""ListenAddress {server.wan_address}
        HostKey "{server.folder}/key"
        AuthorizedKeysFile "{client.folder}/key.pub"
        AuthenticationMethods publickey
        StrictModes no
        PermitTunnel point-to-point
        UsePAM yes
        """
    daemon = server.start(program, "-D", "-e", "-f", server.write("sshd_config", settings))
    daemon.wait_for_line("Server listening")
    known = client.write("known", f"* {(server.folder / 'key.pub').read_text()}")
    identity = "-F", "none", "-i", client.folder / "key", "-o", f'UserKnownHostsFile="{known}"'
    tunnel = "-v", "-N", "-w", "0:0", "-c", "aes256-gcm@openssh.com"
    client.start("ssh", *identity, *tunnel, server.wan_address).wait_for_line("Requesting tun")
    _route_through("tun0", bed)


@dataclass(frozen=True)
class Tunnel:
    name: str
    connect: Callable[[Testbed, str], None]
    programs: tuple[str, ...]  # The first is its daemon.
    version_option: str = "--version"

    def find(self) -> str:
        """The daemon's full path."""
        paths = [shutil.which(program) or "" for program in self.programs]
        if not all(paths):
            missing = self.programs[paths.index("")]
            raise Unavailable(f"{missing} is not installed; run tools/setup tunnels")
        return paths[0]

    def version(self) -> str:
        """Some of them print it as an error."""
        result = subprocess.run([self.find(), self.version_option], capture_output=True, text=True)
        found = re.search(r"\d+\.\d+[\w.]*", result.stdout + result.stderr)
        return found[0] if found else "unknown"


def list_tunnels(wireguard_go: str | None) -> list[Tunnel]:
    return [
        Tunnel("macsecd", macsecd, (str(BUILD / "macsecd"),)),
        Tunnel("wireguard-go", wireguard, (wireguard_go or "wireguard-go", "wg")),
        Tunnel("OpenVPN", openvpn, ("openvpn", "openssl")),
        Tunnel("strongSwan", strongswan, (CHARON, "swanctl")),
        Tunnel("OpenSSH", ssh, ("sshd", "ssh"), "-V"),
    ]
