"""wpa_supplicant over Linux's MACsec, with the file that `macsecctl export-linux` prints."""

import contextlib
import shutil

import pytest
from guest import Guest, require_guest
from lab import Gateway, Namespace, wait_until
from lab.certificates import Authority, handshakes_of, tls_of
from lab.gateway import diagnoses_of
from lab.mka import cak, mka_link, mka_of

TLS_1_3, TLS_1_2, SHARED_CAK, TOO_NEW_A_CIPHER = range(4)


class Rig:
    """For each case N: hostN === lanN [gateway] tapN === ethN [Linux, in its namespace nN]"""

    def __init__(self, stack, folder):
        self.namespace = stack.enter_context(contextlib.closing(Namespace()))
        authority = Authority(folder)
        names = {"ca.pem": authority.path, "b.example.pem": authority.b.path}
        for name, path in (names | {"b.example.key": authority.b.key_path}).items():
            shutil.copy(path, folder / name)
        links = [
            authority.link("a", tls={"cak_bytes": 16}, cipher="gcm-aes-128"),
            authority.link("a", tls={"cak_bytes": 16, "min_version": "1.2"}, cipher="gcm-aes-128"),
            mka_link(255, mka={"key": [cak("c" * 32, 256)], "icv_indicator": True}, encrypt=False),
            mka_link(cipher="gcm-aes-256"),
        ]
        for n, link in enumerate(links):
            link |= {"name": f"wan{n}", "clear": {"iface": f"lan{n}"}}
            link["secure"] = {"iface": f"tap{n}"}
            self.namespace.veth(f"host{n}", f"lan{n}")
            self.namespace.ip(
                f"tuntap add tap{n} mode tap",
                f"link set tap{n} mtu 1540 arp off up",
                f"address add 10.0.{n}.1/24 dev host{n}",
            )
        taps = [f"tap{n}" for n in range(len(links))]
        self.guest = stack.enter_context(
            Guest(taps, prefix=self.namespace.prefix, writable=[folder])
        )
        self.gateway = Gateway(folder, links, self.namespace)
        stack.callback(self.gateway.kill)
        self.gateway.start()
        for n in range(len(links)):
            self.start_supplicant(n)

    def start_supplicant(self, n):
        text = self.gateway.ctl("export-linux", self.gateway.site, "--link", f"wan{n}").stdout
        if n == TLS_1_2:
            text = text.replace("tls_disable_tlsv1_3=0", "tls_disable_tlsv1_3=1")
        if n == TOO_NEW_A_CIPHER:  # As someone does whose version refuses that line.
            text = text.replace("macsec_csindex=1", "")
        (self.gateway.folder / f"wpa{n}.conf").write_text(text)
        self.guest.run(f"""
            cd {self.gateway.folder}
            ip netns add n{n}
            ip link set eth{n} netns n{n} mtu 1540 up
            ip netns exec n{n} wpa_supplicant -D macsec_linux -i eth{n} -c wpa{n}.conf -dt \
                >wpa{n}.log 2>&1 &""")

    def await_ping(self, n):
        wait_until(lambda: mka_of(self.gateway, n)["secure"], 90)
        address = f"ip -n n{n} address replace 10.0.{n}.2/24 dev macsec0"
        self.guest.run(f"until {address}; do sleep 0.5; done")
        ping = "ping", "-c1", "-W0.5", "-Mdo", "-s1472", f"10.0.{n}.2"
        wait_until(lambda: not self.namespace.run(*ping, check=False).returncode, 60, ping)


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    require_guest("wpa_supplicant", "ping")
    with contextlib.ExitStack() as stack:
        yield Rig(stack, tmp_path_factory.mktemp("gateway"))


@pytest.mark.parametrize(("case", "version"), [(TLS_1_3, "1.3"), (TLS_1_2, "1.2")])
def test_a_certificate_leads_through_mka_to_a_ping(rig, case, version):
    rig.await_ping(case)
    assert tls_of(rig.gateway, case)["version"] == version
    assert mka_of(rig.gateway, case)["is_key_server"]


def test_a_shared_cak_leads_to_a_ping(rig):
    rig.await_ping(SHARED_CAK)
    assert not mka_of(rig.gateway, SHARED_CAK)["is_key_server"]


def test_a_sak_that_it_acknowledges_and_cannot_use_is_not_called_secure(rig):
    def state():
        return mka_of(rig.gateway, TOO_NEW_A_CIPHER)["state"]

    wait_until(lambda: state() in ("unconfirmed", "key_unusable"), 60)
    assert not rig.gateway.status(TOO_NEW_A_CIPHER)["secure"]
    assert "cipher" in diagnoses_of(rig.gateway, TOO_NEW_A_CIPHER)["no_agreement"]


def test_a_reauthentication_that_it_cannot_follow_is_named_and_the_link_goes_on(rig):
    rig.await_ping(TLS_1_3)
    rig.gateway.link["mka"]["tls"]["role"] = "authenticator"
    rig.gateway.reload()
    wait_until(lambda: "reauthentication_overdue" in diagnoses_of(rig.gateway), 60)
    assert "hostap 2.10 cannot" in diagnoses_of(rig.gateway)["reauthentication_overdue"]
    assert handshakes_of(rig.gateway) > 1
    rig.await_ping(TLS_1_3)


def test_our_restart_heals_unaided(rig):
    rig.await_ping(TLS_1_2)
    rig.gateway.stop()
    rig.gateway.start()
    rig.await_ping(TLS_1_2)
