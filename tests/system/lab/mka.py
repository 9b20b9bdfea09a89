"""Links that agree their keys, a carrier that can misbehave, and traffic that must not be lost."""

import select
import time

from cryptography.hazmat.primitives.keywrap import aes_key_unwrap
from model import kdf

from .background import Background
from .frames import numbered
from .gateway import wait_until
from .site import key_for

EAPOL = b"\x88\x8e"
PAE_GROUP = bytes.fromhex("0180c2000003")


def cak(name="one", bits=128, **more):
    """An entry of a key chain. Its CKN spells its name."""
    return {"ckn": name.encode().hex(), "cak": key_for(name, f"gcm-aes-{bits}")} | more


def mka_link(priority=16, cipher="gcm-aes-128", mka=None, **settings):
    agreement = {"priority": priority, "key": [cak()]} | (mka or {})
    return {"name": "wan", "cipher": cipher, "mka": agreement} | settings


def configure_mka(pair, **settings):
    """A is the key server."""
    return pair.configure(mka_link(1, **settings), mka_link(2, **settings))


def mka_of(gateway, index=0):
    return gateway.status(index)["mka"]


def await_state(state, *gateways, seconds=20):
    for gateway in gateways:
        wait_until(lambda g=gateway: mka_of(g)["state"] == state, seconds, f"the state {state}")


def is_mkpdu(frame):
    return frame[12:14] == EAPOL


def distributed_sak(frames, key):
    """Reads the last SAK off the wire without the daemon's help: (server's MI, KN, suite, SAK)."""
    for frame in filter(is_mkpdu, reversed(frames)):
        at = 18
        while at < len(frame) - 16:
            length = int.from_bytes(frame[at + 2 : at + 4]) & 0xFFF
            body = frame[at + 4 : at + 4 + length]
            if at > 18 and frame[at] == 4:
                suite, wrapped = (b"", body[4:]) if length == 28 else (body[4:12], body[12:])
                name, secret = bytes.fromhex(key["ckn"]), bytes.fromhex(key["cak"])
                kek = kdf.kdf(secret, b"IEEE8021 KEK", name.ljust(16, b"\0"), len(secret))
                return frame[30:42], body[:4], suite.hex(), aes_key_unwrap(kek, wrapped)
            at += 4 + (length + 3) // 4 * 4
    raise AssertionError("no SAK was distributed")


class Carrier(Background):
    """A hub between the interfaces NAME-wan, for each of `names`.

    It forwards a frame if passes(sender's name, frame), and keeps all that it saw in `seen`.
    """

    def __init__(self, namespace, names):
        super().__init__()
        self.passes = lambda sender, frame: True
        self.seen = []
        self.wires = {}
        for name in names:
            namespace.veth(f"{name}-wan", f"{name}-hub", mtu=1540)
            self.wires[name] = namespace.wire(f"{name}-hub")

    def _run(self):
        while not self._ending.is_set():
            select.select([wire.socket for wire in self.wires.values()], [], [], 0.1)
            for sender, wire in self.wires.items():
                for frame in wire.drain():
                    self.seen.append((sender, frame))
                    if self.passes(sender, frame):
                        self.deliver(sender, frame)

    def deliver(self, sender, frame):
        for name, wire in self.wires.items():
            if name != sender:
                wire.send(frame)


class Traffic(Background):
    """Flows both ways between two hosts during a `with`. All of it must arrive, in order."""

    def __init__(self, one, other):
        super().__init__()
        self.hosts = one, other
        self.sent = []
        one.drain(), other.drain()

    def _run(self):
        while not self._ending.is_set():
            self.sent.append(numbered(len(self.sent)))
            for host in self.hosts:
                host.send(self.sent[-1])
            time.sleep(0.002)

    def __exit__(self, error, *_):
        super().__exit__()
        if not error:
            for host in self.hosts:
                assert host.receive(len(self.sent)) == self.sent
