"""MAC Privacy protection (IEEE 802.1AEdk): MPPDUs, before MACsec protects them.

An MPPDU is two addresses, the EtherType E2-3B and a row of components. Each component starts with
16 bits: a type in the top two, and in the rest the number of bytes that follow.
"""

import random
from collections import Counter
from dataclasses import dataclass, field

ETHERTYPE = b"\xe2\x3b"
FRAME, PAD, FRAGMENT, UNASSIGNED = range(4)
INITIAL, FINAL, EXPRESS = 0x40, 0x20, 0x10
SEQUENCES = 1 << 24


def component(kind: int, body: bytes) -> bytes:
    return (kind << 14 | len(body)).to_bytes(2) + body


def fragment(flags: int, sequence: int, data: bytes) -> bytes:
    return component(FRAGMENT, bytes([flags]) + (sequence % SEQUENCES).to_bytes(3) + data)


def mppdu(addresses: bytes, *components: bytes) -> bytes:
    return addresses + ETHERTYPE + b"".join(components)


def components_of(frame: bytes) -> list[tuple[int, bytes]]:
    """As (type, body), up to the trailing pad. Refuses whatever a sender must not write."""
    if frame[12:14] != ETHERTYPE:
        raise ValueError("not an MPPDU")
    found, rest = [], frame[14:]
    while any(rest[:2]):
        kind, length = divmod(int.from_bytes(rest[:2]), 1 << 14)
        body, rest = rest[2 : 2 + length], rest[2 + length :]
        if len(body) < length or kind == UNASSIGNED or (kind == PAD and any(body)):
            raise ValueError(f"a bad component of type {kind}")
        if (kind == FRAME and length < 14) or (kind == FRAGMENT and body[0] & 0x8F):
            raise ValueError("a frame without a header, or a fragment with reserved flags")
        found.append((kind, body))
    if any(rest):
        raise ValueError("the trailing pad is not zeros")
    return found


@dataclass
class Receiver:
    """The default reassembly algorithm, for one peer. The counters have the standard's names."""

    counters: Counter[str] = field(default_factory=Counter)
    _partial: dict[str, tuple[int, bytes]] = field(default_factory=dict)

    def _reassemble(self, body: bytes) -> bytes | None:
        flags, sequence = body[0], int.from_bytes(body[1:4])
        channel = "express" if flags & EXPRESS else "preemptable"
        expected, start = self._partial.pop(channel, (None, b""))
        self.counters[f"in-user-{channel}-fragments"] += 1
        if flags & INITIAL:
            self.counters[f"in-{channel}-discard-fragments"] += expected is not None
            start = b""
        elif sequence != expected:
            self.counters[f"in-{channel}-discard-fragments"] += 1
            return None
        if flags & FINAL:
            return start + body[4:]
        self._partial[channel] = (sequence + 1) % SEQUENCES, start + body[4:]
        return None

    def unpack(self, *mppdus: bytes) -> list[bytes]:
        frames = []
        for each in mppdus:
            self.counters.update({"in-mppdus": 1, "in-pad-octets": len(each)})
            for kind, body in components_of(each):
                frame = body if kind == FRAME else kind == FRAGMENT and self._reassemble(body)
                self.counters["in-encapsulated-frames"] += kind == FRAME
                self.counters["in-pad-octets"] -= {FRAME: len(body), FRAGMENT: len(body) - 4}.get(
                    kind, 0
                )
                if frame:
                    frames.append(frame)
                    self.counters.update({"in-user-frames": 1, "in-user-octets": len(frame)})
        return frames


def pack_freely(frames: list[bytes], addresses: bytes, rng: random.Random) -> list[bytes]:
    """Packs as no sensible sender would, but as the format allows.

    Frames are cut anywhere, pads come between, and sequence numbers wrap. Now and then a whole
    frame is cut and sent in the other class in the middle of one. MPPDUs stay under 1500 bytes.
    """
    sequences = dict.fromkeys((0, EXPRESS), SEQUENCES - 20)

    def cut(frame: bytes, channel: int) -> list[bytes]:
        if len(frame) < 1400 and rng.random() < 0.5:
            return [component(FRAME, frame)]
        pieces, flags = [], INITIAL
        while flags == INITIAL or frame:
            size = rng.choice((1, 63, 64, 700, 1400))
            data, frame = frame[:size], frame[size:]
            last = 0 if frame else FINAL
            pieces.append(fragment(flags | last | channel, sequences[channel], data))
            sequences[channel] += 1
            flags = 0
        return pieces

    row, waiting = [], list(frames)
    while waiting:
        passing = cut(waiting.pop(0), EXPRESS)
        slow = cut(waiting.pop(0), 0) if waiting else []
        middle = rng.randrange(len(slow)) if slow else 0
        row += slow[:middle] + passing + slow[middle:]

    mppdus, body = [], b""
    for piece in row:
        if len(body) + len(piece) > 1420 or rng.random() < 0.2:
            mppdus.append(mppdu(addresses, body, bytes(rng.choice((0, 1, 2, 30)))))
            body = b""
        body += piece + rng.choice((b"", b"", component(PAD, b""), component(PAD, bytes(9))))
    return [*mppdus, mppdu(addresses, body)]
