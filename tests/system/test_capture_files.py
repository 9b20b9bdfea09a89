"""A pcap_in, as people's tools save it, is read rightly or refused with a command that works.

Most tests feed MACsec frames to a secure port, where one wrong byte would fail the ICV.
"""

import itertools
import json
import os
import re
import struct
import subprocess

import pytest
from captures import erf_record, pcap, pcapng, with_fcs
from lab import link, mirror, numbered, read_pcap, run_files, wait_until
from scapy.layers.inet import IP, TCP, in4_pseudoheader
from scapy.layers.l2 import Ether
from scapy.utils import checksum

FRAMES = [numbered(i, 60 + i * 37) for i in range(40)]
START = 1_700_000_000_000_005_000
PREAMBLE = b"\x55" * 7 + b"\xd5"
NETANALYZER_HEADER = bytes.fromhex("00044000")
FCS_DECLARED, NO_FCS_DECLARED = 0x24000001, 0x04000001
MPACKET, NETANALYZER, NETANALYZER_TRANSPARENT, ERF = 274, 240, 241, 197
COMMAND = re.compile(
    r": ((?:f=|editcap |tshark |reordercap |tcprewrite |\w+ -dc ).*)$", re.MULTILINE
)


def records(packets, first=0):
    return [(START + n * 10**6, each, len(each)) for n, each in enumerate(packets, first)]


@pytest.fixture(scope="module")
def protected(tmp_path_factory):
    return run_files(tmp_path_factory.mktemp("protected"), link(), clear=FRAMES).secure


class Reader:
    """A gateway that reads `file`, whose name a shell would take apart."""

    def __init__(self, folder, new_gateway):
        self.folder, self.new_gateway, self.runs = folder, new_gateway, itertools.count()
        self.file = folder / "it's $a capture"

    def shell(self, command):
        """`$in` is the file."""
        environment = os.environ | {"in": str(self.file)}
        result = subprocess.run(
            command, shell=True, cwd=self.folder, env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr

    def read(self, side="secure"):
        """Returns the exit status. Each run has a new journal, so no frame is a replay."""
        ports = {"clear": {"pcap_out": "out"}, "secure": {"pcap_out": "out"}}
        ports[side] = {"pcap_in": self.file}
        table = mirror(link()) if side == "secure" else link()
        self.gateway = self.new_gateway(f"run-{next(self.runs)}", table | ports)
        self.output = self.gateway.folder / "out"
        self.output.write_text("precious")
        return self.gateway.launch().wait()

    @property
    def log(self):
        return self.gateway.log

    @property
    def summary(self):
        return json.loads(self.gateway.summary_file.read_text())

    def reads_rightly(self, frames=FRAMES):
        assert self.read() == 0, self.log
        assert read_pcap(self.output) == frames, self.log
        assert self.summary["links"][0]["diagnoses"] == []

    def is_refused(self, cause):
        assert self.read() == 1, self.log
        assert cause in self.log
        assert self.output.read_bytes() == b"precious"

    def convert(self):
        """Runs the command that the log gives, and goes on with its output."""
        (command,) = COMMAND.findall(self.log)
        before = self.file.read_bytes()
        self.shell(command)
        assert self.file.read_bytes() == before
        self.file = self.file.with_name(f"{self.file.name}.new")


@pytest.fixture
def reader(tmp_path, new_gateway, protected):
    """Its folder has the protected frames in all.pcap, and in turns in even.pcap and odd.pcap."""
    every = records(protected)
    for name, some in ("all", every), ("even", every[::2]), ("odd", every[1::2]):
        (tmp_path / f"{name}.pcap").write_bytes(pcap(some))
    return Reader(tmp_path, new_gateway)


def stamp(frame):
    """As a tap that keeps the FCS, and adds a time, flags, its own id and a port."""
    return with_fcs(frame) + struct.pack("!IIBHB", 1_700_000_000, len(frame), 1, 7, 2)


# How a tap wraps each frame, and the link type that it writes.
WRAPPINGS = {
    "undeclared FCS": (with_fcs, 1),
    "declared FCS": (with_fcs, FCS_DECLARED),
    "trailer": (stamp, 1),
    "trailer with a second FCS": (lambda frame: with_fcs(stamp(frame)), FCS_DECLARED),
    "longest trailer": (lambda frame: with_fcs(frame) + bytes(64), 1),
    "preamble": (lambda frame: PREAMBLE + with_fcs(frame), MPACKET),
    "short preamble": (lambda frame: PREAMBLE[2:] + with_fcs(frame), MPACKET),
    "netANALYZER": (lambda frame: NETANALYZER_HEADER + with_fcs(frame), NETANALYZER),
    "transparent netANALYZER": (
        lambda frame: NETANALYZER_HEADER + PREAMBLE + with_fcs(frame),
        NETANALYZER_TRANSPARENT,
    ),
}


@pytest.mark.parametrize("name", WRAPPINGS)
def test_what_a_tap_puts_around_a_frame_is_removed(reader, protected, name):
    wrap, link_type = WRAPPINGS[name]
    reader.file.write_bytes(pcap(records(map(wrap, protected)), link_type=link_type))
    reader.reads_rightly()
    assert "holds frames with their FCS" in reader.log


@pytest.mark.parametrize("order", "<>")
def test_an_fcs_that_only_a_pcapng_option_declares_is_removed(reader, protected, order):
    reader.file.write_bytes(pcapng(records(map(with_fcs, protected)), order=order, fcs_bytes=4))
    reader.reads_rightly()


@pytest.mark.parametrize("wrap", [with_fcs, stamp])
def test_neither_fcs_nor_trailer_is_encrypted(reader, protected, wrap):
    reader.file.write_bytes(pcap(records(map(wrap, FRAMES))))
    assert reader.read("clear") == 0, reader.log
    assert read_pcap(reader.output) == protected


def test_a_file_that_declares_no_fcs_loses_no_bytes(reader):
    reader.file.write_bytes(pcap(records([with_fcs(FRAMES[0])]), link_type=NO_FCS_DECLARED))
    assert reader.read("clear") == 0, reader.log
    assert [len(frame) for frame in read_pcap(reader.output)] == [60 + 4 + 32]


def test_an_fcs_is_removed_from_a_pipe_too(reader, protected):
    os.mkfifo(reader.file)
    (reader.folder / "fcs.pcap").write_bytes(pcap(records(map(with_fcs, protected))))
    with subprocess.Popen(["cp", reader.folder / "fcs.pcap", reader.file]):
        reader.reads_rightly()


def test_frames_with_and_without_an_fcs_may_be_merged(reader, protected):
    (reader.folder / "odd.pcap").write_bytes(pcap(records(map(with_fcs, protected))[1::2]))
    reader.shell('mergecap -w "$in" even.pcap odd.pcap')
    reader.reads_rightly()


def with_one_damaged(protected):
    packets = [bytearray(with_fcs(frame)) for frame in protected]
    packets[-1][40] ^= 1
    return records(packets)


def test_a_damaged_frame_is_skipped_where_the_fcs_is_declared(reader, protected):
    reader.file.write_bytes(pcap(with_one_damaged(protected), link_type=FCS_DECLARED))
    assert reader.read() == 1
    assert "holds frames with a bad FCS" in reader.log
    assert read_pcap(reader.output) == FRAMES[:-1]
    assert reader.summary["links"][0]["counters"]["InPktsNotValid"] == 0
    assert reader.summary["ports"][1]["rx_errors"] == 1


def test_a_damaged_frame_is_pointed_out_where_it_is_not(reader, protected):
    reader.file.write_bytes(pcap(with_one_damaged(protected)))
    assert reader.read() == 0
    assert "holds frames with and without a right FCS" in reader.log
    reader.convert()
    reader.reads_rightly(FRAMES[:-1])


@pytest.mark.parametrize(
    "head, link_type",
    [(b"", FCS_DECLARED), (NETANALYZER_HEADER + PREAMBLE, NETANALYZER_TRANSPARENT)],
    ids=["Ethernet", "netANALYZER"],
)
def test_a_timestamp_in_place_of_a_declared_fcs(reader, protected, head, link_type):
    packets = [head + frame + b"time" for frame in protected]
    reader.file.write_bytes(pcap(records(packets), link_type=link_type))
    assert reader.read() == 1
    assert reader.summary["links"][0]["counters"]["InPktsNotValid"] == 0
    reader.convert()
    reader.reads_rightly()


def test_packets_too_short_for_their_wrapping_are_skipped(reader):
    packets = [b"", b"\0", NETANALYZER_HEADER + b"\x55" * 30, NETANALYZER_HEADER + PREAMBLE]
    reader.file.write_bytes(pcap(records(packets), link_type=NETANALYZER_TRANSPARENT))
    assert reader.read() == 1
    assert reader.summary["ports"][1]["rx_errors"] == len(packets)


def test_wrong_key_names_a_trailer_that_nothing_reveals(reader, protected):
    reader.file.write_bytes(pcap(records(frame + b"8 bytes!" for frame in protected)))
    assert reader.read() == 0
    (diagnosis,) = reader.summary["links"][0]["diagnoses"]
    advice = re.search(r"trailer.*: (editcap .* )-N IN OUT", diagnosis["text"])
    assert advice, diagnosis
    reader.shell(f'{advice[1]} -8 "$in" cut.pcap')
    reader.file = reader.folder / "cut.pcap"
    reader.reads_rightly()


@pytest.mark.parametrize(
    "command",
    [
        'editcap -F pcapng -a 1:comment --capture-comment hello all.pcap "$in"',
        'editcap -F nsecpcap all.pcap "$in"',
        'editcap -F modpcap all.pcap "$in"',
        'tcpdump -r all.pcap -w - >"$in"',
        'tshark -r all.pcap -x --hexdump noascii --disable-protocol macsec | text2pcap - "$in"',
        'mergecap -I none -w "$in" even.pcap odd.pcap',
        'editcap -r all.pcap a 1-9 && editcap all.pcap b 1-9 && cat a b >"$in"',
    ],
    ids=["pcapng", "nanoseconds", "modified", "tcpdump", "text2pcap", "interfaces", "sections"],
)
def test_what_libpcap_reads_is_read_as_it_is(reader, command):
    reader.shell(command)
    reader.reads_rightly()


@pytest.mark.parametrize("program", ["gzip", "zstd", "lz4", "xz", "bzip2"])
def test_a_compressed_file(reader, program):
    reader.shell(f'{program} <all.pcap >"$in"')
    reader.is_refused("is compressed")
    reader.convert()
    reader.reads_rightly()


@pytest.mark.parametrize(
    "form",
    [
        "5views",
        "commview-ncf",
        "k12text",
        "lanalyzer",
        "netmon1",
        "netmon2",
        "nettl",
        "ngsniffer",
        "ngwsniffer_1_1",
        "ngwsniffer_2_0",
        "snoop",
        "visual",
    ],
)
def test_another_format_that_wireshark_saves(reader, form):
    reader.shell(f'editcap -F {form} -r all.pcap "$in" 1-20')
    reader.is_refused("is not a pcap or pcapng file")
    reader.convert()
    reader.reads_rightly(FRAMES[:20])


@pytest.mark.parametrize("form", ["nokiapcap", "rh6_1pcap", "suse6_3pcap"])
@pytest.mark.parametrize("later", ["0", "0.1", "0.9"])
def test_a_dialect_that_libpcap_takes_for_plain_pcap(reader, form, later):
    """libpcap takes a record's microseconds for its length, so these decide how it goes wrong."""
    reader.shell(f'editcap -F {form} -t {later} all.pcap "$in"')
    reader.is_refused("an old dialect of pcap")
    reader.convert()
    reader.reads_rightly()


def test_erf(reader, protected):
    reader.file.write_bytes(b"".join(erf_record(*record[:2]) for record in records(protected)))
    for cause in "is not a pcap or pcapng file", "holds Endace ERF records":
        reader.is_refused(cause)
        reader.convert()
    reader.reads_rightly()


def test_erf_inside_pcap(reader, protected):
    packets = [erf_record(*record[:2]) for record in records(protected)]
    reader.file.write_bytes(pcap(records(packets), link_type=ERF))
    reader.is_refused("holds Endace ERF records")
    reader.convert()
    reader.reads_rightly()


@pytest.mark.parametrize(
    "command, cause",
    [
        ('editcap -F pcap -s 2000 odd.pcap a && mergecap -w "$in" even.pcap a', "snapshot length"),
        ('editcap -T linux-sll odd.pcap a && mergecap -w "$in" all.pcap a', "has a type 113"),
        ('editcap -T linux-sll odd.pcap a && mergecap -w "$in" a all.pcap', "Linux cooked v1"),
    ],
    ids=["snap lengths", "Ethernet first", "Ethernet second"],
)
def test_unlike_interfaces(reader, command, cause):
    reader.shell(command)
    reader.is_refused(cause)
    reader.convert()
    reader.reads_rightly()


def test_unlike_interfaces_with_preambles(reader, protected):
    packets = records(PREAMBLE + with_fcs(frame) for frame in protected)
    for name, some in ("even", packets[::2]), ("odd", packets[1::2]):
        (reader.folder / name).write_bytes(pcap(some, link_type=MPACKET))
    reader.shell('editcap -F pcap -s 2000 odd a && mergecap -w "$in" even a')
    reader.is_refused("snapshot length")
    reader.convert()
    reader.reads_rightly()


def test_a_late_section_of_the_other_byte_order_ends_the_run(reader, protected):
    every = records(protected)
    reader.file.write_bytes(pcapng(every[:30]) + pcapng(every[30:], order=">"))
    assert reader.read() == 1
    assert "after packet 30" in reader.log
    reader.convert()
    reader.reads_rightly()


def test_a_file_that_is_cut_short(reader):
    reader.shell('head -c -1 all.pcap >"$in"')
    assert reader.read() == 1
    assert read_pcap(reader.output) == FRAMES[:-1]
    reader.convert()
    reader.reads_rightly(FRAMES[:-1])


def test_a_snap_length_that_cuts_frames_fails_no_icv(reader):
    reader.shell('editcap -s 200 all.pcap "$in"')
    assert reader.read() == 1
    assert "holds truncated packets" in reader.log
    assert read_pcap(reader.output) == [frame for frame in FRAMES if len(frame) + 32 <= 200]
    assert reader.summary["links"][0]["counters"]["InPktsNotValid"] == 0


def test_an_empty_file_is_refused_and_a_capture_of_nothing_is_not(reader):
    reader.file.touch()
    reader.is_refused("is empty")
    reader.shell('editcap -r all.pcap "$in" 999')
    reader.reads_rightly([])


@pytest.mark.parametrize(
    "capturer, cause",
    [
        ("tcpdump -Z root -i far", None),
        ("dumpcap -q -i far", None),
        ("tcpdump -Z root -i any -y LINUX_SLL", "Linux cooked v1"),
        ("tcpdump -Z root -i any -y LINUX_SLL2", "Linux cooked v2"),
    ],
)
def test_a_live_capture(reader, protected, namespace, cleanup, capturer, cause):
    namespace.veth("near", "far", mtu=1600)
    command = [*namespace.prefix, *capturer.split(), "-c", str(len(protected)), "-w", "-"]
    errors = reader.folder / "errors"
    with reader.file.open("wb") as output, errors.open("wb") as error_output:
        process = cleanup.enter_context(
            subprocess.Popen(command, stdout=output, stderr=error_output)
        )
    cleanup.callback(process.kill)
    wait_until(lambda: re.search("listening on|File: ", errors.read_text()), what="a capture")
    namespace.wire("near").send(*protected)
    assert process.wait(60) == 0
    if cause:
        reader.is_refused(cause)
        assert "has lost each frame's destination address" in reader.log
    else:
        reader.reads_rightly()


@pytest.mark.parametrize(
    "files, cause",
    [
        ("all.pcap odd.pcap", "holds the same MACsec frame twice"),
        ("-a odd.pcap even.pcap", "is not in order of time"),
    ],
    ids=["duplicates", "disorder"],
)
def test_a_merge_that_looks_like_a_replay(reader, files, cause):
    reader.shell(f'mergecap -w "$in" {files}')
    assert reader.read() == 0
    assert cause in reader.log
    assert reader.summary["links"][0]["counters"]["InPktsLate"] == len(FRAMES) // 2
    reader.convert()
    reader.reads_rightly()
    assert not COMMAND.search(reader.log)


def tcp(payload_bytes):
    addresses = Ether(src="02:00:00:00:00:0a", dst="02:00:00:00:00:0b")
    return addresses / IP(src="192.0.2.1", dst="192.0.2.2") / TCP() / (b"x" * payload_bytes)


def test_checksums_that_were_left_to_the_nic(reader):
    finished, unfinished = tcp(100), tcp(100)
    unfinished[TCP].chksum = checksum(in4_pseudoheader(6, finished[IP], 120)) ^ 0xFFFF
    reader.file.write_bytes(pcap(records([bytes(unfinished)])))
    assert reader.read("clear") == 0
    assert "checksums that the sender left to its NIC" in reader.log
    reader.convert()
    assert reader.read("clear") == 0
    assert "left to its NIC" not in reader.log
    reader.file = reader.output
    reader.reads_rightly([bytes(finished)])


@pytest.mark.parametrize("payload_bytes, merged", [(1460, False), (2920, True), (64000, True)])
def test_segments_that_the_kernel_had_merged(reader, payload_bytes, merged):
    reader.file.write_bytes(pcap(records([bytes(tcp(payload_bytes))])))
    assert reader.read("clear") == 0
    assert ("ethtool -K INTERFACE gro off" in reader.log) == merged
    assert len(read_pcap(reader.output)) == (not merged)
