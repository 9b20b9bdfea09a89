"""Debian's hostapd and wpa_supplicant as EAP-TLS peers. They log the MSK that they derive."""

import re
import shutil
import subprocess

import pytest
from cryptography.hazmat.primitives.ciphers.algorithms import AES
from cryptography.hazmat.primitives.cmac import CMAC
from model.kdf import derive, kdf

from .frames import numbered
from .gateway import wait_until
from .mka import is_mkpdu

OURS = bytes.fromhex("020000000005")
LOWER, HIGHER = bytes.fromhex("020000000001"), bytes.fromhex("020000000009")


class Hostap:
    """Either program on b-wan, facing gateway A."""

    def __init__(self, pair, authority, cleanup):
        if not shutil.which("hostapd") or not shutil.which("wpa_supplicant"):
            pytest.skip("this needs hostapd and wpa_supplicant: run tools/setup")
        self.pair, self.authority, self.cleanup = pair, authority, cleanup
        self.log_path = authority.folder / "hostap.log"

    def start(self, program, version, address=HIGHER, settings="", **tls):
        self.pair.configure(*self.authority.links(tls={"cak_bytes": 16} | tls))
        self.pair.namespace.ip(
            f"link set a-wan address {OURS.hex(':')}", f"link set b-wan address {address.hex(':')}"
        )
        self.address = address
        command = getattr(self, program)(self.authority, version == "1.3", settings)
        with self.log_path.open("w") as log:
            prefix = *self.pair.namespace.prefix, "stdbuf", "-oL"
            process = subprocess.Popen([*prefix, *command], stdout=log, stderr=log)
        self.cleanup.callback(process.wait)
        self.cleanup.callback(process.kill)
        self.pair.a.start()

    @staticmethod
    def hostapd(authority, tls_1_3, settings):
        users = authority.write(".users", b"* TLS\n")
        text = f"""interface=b-wan
            driver=wired
            ieee8021x=1
            use_pae_group_addr=1
            eap_server=1
            eap_user_file={users}
            ca_cert={authority.path}
            server_cert={authority.b.path}
            private_key={authority.b.key_path}
            tls_flags=[{"ENABLE" if tls_1_3 else "DISABLE"}-TLSv1.3]
            {settings}"""
        return "hostapd", "-ddK", authority.write(".conf", text.replace(" ", "").encode())

    @staticmethod
    def wpa_supplicant(authority, tls_1_3, settings):
        own = f'client_cert="{authority.b.path}"\nprivate_key="{authority.b.key_path}"'
        text = f"""ap_scan=0
            network={{
                key_mgmt=IEEE8021X
                eapol_flags=0
                identity="b.example"
                ca_cert="{authority.path}"
                domain_match="a.example"
                phase1="tls_disable_tlsv1_3={int(not tls_1_3)}"
                {settings or "eap=TLS" + chr(10) + own}
            }}"""
        path = authority.write(".conf", text.encode())
        return "wpa_supplicant", "-ddK", "-Dwired", "-ib-wan", "-c", path

    def logged(self, label):
        pattern = rf"{label} - hexdump\(len=\d+\): ([0-9a-f ]+)\n"
        found = wait_until(lambda: re.search(pattern, self.log_path.read_text(errors="replace")))
        return bytes.fromhex(found[1])

    def keys(self, cak_bytes):
        """The MSK of its first handshake, and by the model the CAK and CKN."""
        wait_until(lambda: "CTRL-EVENT-EAP-SUCCESS" in self.log_path.read_text(errors="replace"))
        msk, addresses = self.logged("Derived key"), b"".join(sorted([OURS, self.address]))
        cak = kdf(msk[:cak_bytes], b"IEEE8021 EAP CAK", addresses, cak_bytes)
        context = self.logged("Session-Id") + addresses
        return msk, cak, kdf(msk[:cak_bytes], b"IEEE8021 EAP CKN", context, 16)

    def check_that_our_mkpdu_comes_from_its_msk(self, cak_bytes):
        _, cak, ckn = self.keys(cak_bytes)
        mkpdu = wait_until(lambda: [f for f in self.pair.from_a.drain() if f[15] == 5])[0]
        icv = CMAC(AES(derive(cak, ckn)[0]))
        icv.update(mkpdu[:-16])
        assert (mkpdu[50:66], mkpdu[-16:]) == (ckn, icv.finalize())

    def check_that_nothing_passes(self):
        self.pair.host_a.send(numbered(0))
        self.pair.a.wait_for("OutPktsNoSA")
        assert all(is_mkpdu(frame) and frame[15] != 5 for frame in self.pair.from_a.drain())
