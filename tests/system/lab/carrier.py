"""Frames as a carrier sees them, made and read by the model."""

import random
import struct
from dataclasses import replace

from model import secy

from .site import SCI_A, SCI_B

A_TO_B = bytes.fromhex(SCI_B[:12] + SCI_A[:12])
B_TO_A = A_TO_B[6:] + A_TO_B[:6]
BROADCAST = b"\xff" * 6


def tag(vlan, priority=0, tpid=0x8100):
    return struct.pack("!HH", tpid, priority << 13 | vlan)


def sender_of(table, index=0):
    """The model's parameters for what a link sends."""
    sa = table["tx"]["sa"][index]
    return secy.Params(
        table["cipher"],
        bytes.fromhex(sa["key"]),
        bytes.fromhex(table["tx"]["sci"]),
        an=sa["an"],
        ssci=sa.get("ssci", 0).to_bytes(4),
        salt=bytes.fromhex(sa.get("salt", "")),
        encrypt=table.get("encrypt", True),
    )


def sealed(table, frames, pn=1, index=0):
    """The frames as that link would send them."""
    sender = sender_of(table, index)
    return [secy.protect(frame, replace(sender, pn=pn + i)) for i, frame in enumerate(frames)]


def opened(table, frames, clear_tags=0):
    sender = replace(sender_of(table), clear_tags=clear_tags)
    return [secy.validate(frame, sender) for frame in frames]


def seeded_frames(seed, count, mtu=1500):
    """Of lengths around every edge. None has a tag or is a control frame."""
    rng = random.Random(seed)
    edges = [60, 61, 127, 128, 129, 540, 541, 1464, 1465, 1514, mtu + 14]
    lengths = [rng.choice((rng.choice(edges), rng.randrange(60, mtu + 15))) for _ in range(count)]
    return [b"\x02" + rng.randbytes(11) + b"\x88\xb5" + rng.randbytes(n - 14) for n in lengths]


def privacy_counters(status):
    """Those that are not zero."""
    return {name: count for name, count in status["encapsulation"]["counters"].items() if count}
