"""Capture files in forms that only hardware, or a machine of the other byte order, would write."""

import struct
import zlib


def with_fcs(frame):
    return frame + struct.pack("<I", zlib.crc32(frame))


def pcap(records, *, order="<", per_second=10**6, link_type=1):
    """Each record is (nanoseconds, frame, length on the wire)."""
    magic = 0xA1B2C3D4 if per_second == 10**6 else 0xA1B23C4D
    data = struct.pack(f"{order}IHHiIII", magic, 2, 4, 0, 0, 262144, link_type)
    for when, frame, length in records:
        fraction = when % 10**9 * per_second // 10**9
        data += struct.pack(f"{order}4I", when // 10**9, fraction, len(frame), length) + frame
    return data


def pcapng(records, *, order="<", fcs_bytes=None):
    """In nanoseconds."""

    def block(kind, layout, *fields, data=b""):
        body = struct.pack(order + layout, *fields) + data + bytes(-len(data) % 4)
        length = struct.pack(f"{order}I", len(body) + 12)
        return struct.pack(f"{order}I", kind) + length + body + length

    options = struct.pack(f"{order}HHB3x", 9, 1, 9)
    if fcs_bytes:
        options += struct.pack(f"{order}HHB3x", 13, 1, fcs_bytes)
    data = block(0x0A0D0D0A, "IHHq", 0x1A2B3C4D, 1, 0, -1)
    data += block(1, "HHI", 1, 0, 0, data=options + bytes(4))
    for when, frame, length in records:
        data += block(6, "5I", 0, *divmod(when, 1 << 32), len(frame), length, data=frame)
    return data


def erf_record(when, frame):
    """Endace's, for Ethernet. It keeps the FCS, and is padded to 8 bytes."""
    packet = with_fcs(frame)
    body = bytes(2) + packet + bytes(-(len(packet) + 2) % 8)
    header = struct.pack("!BBHHH", 2, 4, 16 + len(body), 0, len(packet))
    return struct.pack("<Q", (when << 32) // 10**9) + header + body
