"""A udp port with the Linux kernel's MACsec over its VXLAN, set up by `macsecctl export-linux`."""

import contextlib
import subprocess

import pytest
from guest import Guest, require_guest
from lab import BUILD, Gateway, Namespace, link
from lab.routed import endpoint

GATEWAY = {4: "198.51.100.1", 6: "2001:db8::1"}
LINUX = {4: "198.51.100.2", 6: "2001:db8::2"}
HOST, PEER = "192.0.2.1", "192.0.2.2"


@pytest.fixture(scope="module")
def rig():
    """host === lan [gateway] tap0 === eth0 [Linux]"""
    require_guest("ping", "bridge")
    with contextlib.ExitStack() as stack:
        namespace = stack.enter_context(contextlib.closing(Namespace()))
        namespace.veth("host", "lan")
        namespace.ip("tuntap add tap0 mode tap", "link set tap0 up")
        namespace.run(
            "sysctl", "net.ipv6.conf.tap0.disable_ipv6=0", "net.ipv4.conf.all.arp_ignore=1"
        )
        namespace.ip(
            f"address add {HOST}/24 dev host",
            f"address add {GATEWAY[4]}/24 dev tap0",
            f"address add {GATEWAY[6]}/64 dev tap0 nodad",
        )
        guest = stack.enter_context(Guest(["tap0"], prefix=namespace.prefix))
        guest.run(f"""
            ip link set eth0 up
            ip address add {LINUX[4]}/24 dev eth0
            ip address add {LINUX[6]}/64 dev eth0 nodad""")
        yield namespace, guest


@pytest.mark.parametrize("version", [4, 6])
@pytest.mark.parametrize("caller", ["gateway", "linux"])
def test_full_size_pings_cross_both_ways(rig, tmp_path, cleanup, version, caller):
    namespace, guest = rig
    if caller == "gateway":
        secure = {"udp": endpoint(GATEWAY[version], 4790), "remote": endpoint(LINUX[version])}
    else:
        secure = {"udp": endpoint("0.0.0.0" if version == 4 else "::")}
    table = link("gcm-aes-xpn-256", clear={"iface": "lan"}, secure=secure | {"vni": 42})
    gateway = Gateway(tmp_path, table, namespace)
    cleanup.callback(gateway.kill)
    gateway.start()
    export = [BUILD / "macsecctl", "export-linux", gateway.site]
    script = subprocess.run(export, capture_output=True, text=True, check=True).stdout
    mtu = gateway.status()["usable_mtu"]
    guest.attempt("ip link delete vxlan42")
    guest.run(f"""
        GATEWAY={GATEWAY[version]}
        {script}
        ip address add {PEER}/24 dev macsec0
        test $(cat /sys/class/net/macsec0/mtu) = {mtu}
        ping -c1 -w20 -Mdo -s{mtu - 28} {HOST}""")
    namespace.run("ping", "-c3", "-i0.1", "-w20", "-Mdo", f"-s{mtu - 28}", PEER)
    status = gateway.status()
    assert status["remote"] == endpoint(LINUX[version])
    assert status["totals"]["in"]["dropped"] == 0 and status["counters"]["InPktsOK"] >= 4
