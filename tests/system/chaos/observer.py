"""Judges what reaches the carrier and the LANs, from the bytes alone."""

import struct
from collections import Counter, defaultdict

from lab.frames import ADDRESSES

MARKER = b"SECRET"
MACSEC, EAPOL = b"\x88\xe5", b"\x88\x8e"
SAK_USE, DISTRIBUTED_SAK = 3, 4
SCI_SENT_AND_ENCRYPTED = 0x2C


def lan_frame(link, end, number):
    """What a host at that end sends as its frame of this number. Every fifth is express."""
    lengths = 60, link.longest // 3 + 40, 61, link.longest, 100, 64, 127
    priority = 5 if number % 5 == 0 else 0
    tag = struct.pack("!HH", 0x8100, priority << 13 | link.number)
    body = struct.pack("!HQ", 0x88B5, number) + MARKER + f"{link.name}@{end}".encode()
    return ADDRESSES + tag + (body * (link.longest // len(body) + 1))[: lengths[number % 7] - 12]


def _without_priority(frame):
    """An MPPDU's tag on the carrier need not give the far LAN its frames' priority."""
    return frame[:14] + bytes([frame[14] & 0x0F]) + frame[15:]


def _parameter_sets(mkpdu):
    """Those after the Basic set, as (type, second byte, body): 802.1X 11.11."""
    at, end = 18, 18 + int.from_bytes(mkpdu[16:18]) - 16
    while at < end:
        length = int.from_bytes(mkpdu[at + 2 : at + 4]) & 0xFFF
        if at > 18:
            yield mkpdu[at], mkpdu[at + 1], mkpdu[at + 4 : at + 4 + length]
        at += 4 + (length + 3) // 4 * 4


class Flow:
    """One direction of a link, from LAN to LAN."""

    def __init__(self, link, end):
        self.link, self.end = link, end
        self.sent, self.arrived = 0, set()

    def __repr__(self):
        return f"{self.link.name} from {self.end}"

    def missing_since(self, first):
        return [number for number in range(first, self.sent) if number not in self.arrived]


class Observer:
    def __init__(self, links):
        self.flows = {(link.name, end): Flow(link, end) for link in links for end in link.ends}
        self.violations, self.tally = [], Counter()
        self._by_vlan = {link.number: link for link in links}
        self._keys = {}  # by (link, sender, AN): a static key, or a SAK's identifier
        self._wrapped_saks = {}  # by that identifier
        self._pns = defaultdict(set)  # by (key, SCI)
        for link in links:
            if link.keys == "static":
                self.learn_static_keys(link)

    def _require(self, condition, violation):
        if not condition:
            self.violations.append(violation)
        return condition

    def learn_static_keys(self, link):
        for end in link.ends:
            sa = link.sa(end)
            self._keys[link, end, sa["an"]] = sa["key"]

    def _read_mkpdu(self, link, sender, mkpdu):
        """A member says which SAK has each AN. Equal SAKs under one CAK would wrap alike."""
        for kind, flags, body in _parameter_sets(mkpdu):
            if kind == DISTRIBUTED_SAK and body:
                self._wrapped_saks[mkpdu[30:42] + body[:4]] = body[-24:]
            elif kind == SAK_USE and body:
                for identifier, bits in (body[20:36], flags & 0xF), (body[:16], flags >> 4):
                    if bits & 3:
                        self._keys[link, sender, bits >> 2] = identifier

    def on_carrier(self, link, sender, frame):
        """The frame is as the gateway sent it, but without its VLAN tag or VXLAN header."""
        where = f"{link.name} from {sender}: {frame[:32].hex()}"
        self._require(MARKER not in frame, f"plaintext on {where}")
        if frame[12:14] == EAPOL:
            if frame[15] == 5:
                self._read_mkpdu(link, sender, frame)
            return
        encrypted = frame[12:14] == MACSEC and frame[14] & 0xFC == SCI_SENT_AND_ENCRYPTED
        self._require(encrypted, f"an unprotected frame on {where}")
        key = self._keys.get((link, sender, frame[14] & 3))
        self._require(key, f"a key that was never announced on {where}")
        used, pn = self._pns[self._wrapped_saks.get(key, key), frame[20:28]], frame[16:20]
        self._require(pn not in used, f"a repeated nonce on {where}")
        used.add(pn)
        self.tally["nonces"] += 1
        self.tally["keys"] = len(self._pns)

    def on_lan(self, end, frame):
        where = f"at {end}: {frame[:48].hex()}"
        link = self._by_vlan.get(int.from_bytes(frame[14:16]) & 0xFFF)
        if not self._require(link and end in link.ends, f"a frame of no link {where}"):
            return
        flow, number = self.flows[link.name, link.far(end)], int.from_bytes(frame[18:26])
        original = _without_priority(lan_frame(link, flow.end, number))
        was_sent = number < flow.sent and _without_priority(frame) == original
        self._require(was_sent, f"a frame that nobody sent {where}")
        self._require(number not in flow.arrived, f"a repeated frame {where}")
        flow.arrived.add(number)
        self.tally["delivered"] += 1
