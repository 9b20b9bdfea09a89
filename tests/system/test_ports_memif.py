"""memif ports: with each other, with DPDK's driver, and with a client that breaks the rules."""

import contextlib
import mmap
import os
import select
import socket
import struct
import subprocess

import pytest
from lab import link, numbered, wait_until
from lab.ports import (
    carry_both_ways,
    port_of,
    set_mtus,
    wait_for_carrier,
    wait_for_log,
    wait_for_pair,
)

ACK, HELLO, INIT, ADD_REGION, ADD_RING, CONNECT, CONNECTED = range(1, 8)
RING_BYTES, BUFFERS, REGION_BYTES = 1024, 4096, 65536


@pytest.fixture
def path(tmp_path_factory):
    """Short enough for a socket."""
    return tmp_path_factory.mktemp("m") / "s"


def join(pair, path):
    pair.a.link["secure"] = {"memif": path, "role": "server"}
    pair.b.link["secure"] = {"memif": path, "role": "client"}


def test_either_end_may_start_later_or_restart(pair, path):
    set_mtus(pair, 9000, 9040)
    join(pair.configure(link(mtu=9000)), path)
    pair.b.start()
    assert not port_of(pair.b, "secure")["carrier"]
    pair.a.start()
    for victim, survivor in [(pair.a, pair.b), (pair.b, pair.a)] * 2:
        wait_for_pair(pair)
        carry_both_ways(pair, 60, 9014, count=600)
        victim.kill()
        wait_for_carrier(survivor, "secure", False)
        victim.start()
    wait_for_pair(pair)
    pair.a.stop(), pair.b.stop()
    assert not path.exists()


def test_a_second_server_is_refused_and_disturbs_nothing(pair, path, new_gateway):
    join(pair, path)
    pair.start()
    wait_for_pair(pair)
    rival = new_gateway("c", pair.a.link | {"clear": {"pcap_out": "/dev/null"}})
    assert rival.launch().wait() == 1
    assert 'only one end may have role = "server"' in rival.log
    pair.carry(10)
    assert path.exists()


def test_link_loss_is_forwarded_as_a_hang_up(pair, path):
    pair.a.link.update(clear={"memif": path, "role": "server"}, link_loss_forwarding=True)
    pair.b.link.update(clear={"memif": path})
    pair.start()
    wait_for_carrier(pair.b, "clear")
    pair.namespace.ip("link set b-wan down")
    wait_for_carrier(pair.b, "clear", False)
    pair.namespace.ip("link set b-wan up")
    wait_for_carrier(pair.b, "clear")


def test_dpdks_driver_is_a_client_and_a_server(pair, path, cleanup):
    other = path.with_name("t")
    pair.a.link["secure"] = {"memif": path, "role": "server"}
    pair.b.link["secure"] = {"memif": other}
    pair.start()
    cpu = min(os.sched_getaffinity(0))
    command = ["nice", "dpdk-testpmd", "--no-huge", "-m128", "--no-pci", "--no-shconf"]
    command += ["--no-telemetry", f"--lcores=(0,1)@{cpu}"]
    for index, (role, name) in enumerate([("client", path), ("server", other)]):
        command += [f"--vdev=net_memif{index},role={role},socket={name},socket-abstract=no"]
    command += ["--", "--total-num-mbufs=4096", "--no-mlockall", "--no-flush-rx"]
    testpmd = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    cleanup.enter_context(testpmd)
    cleanup.callback(testpmd.kill)
    wait_for_pair(pair)
    carry_both_ways(pair, 60, 1514, count=600)


class Client:
    """Two rings of 16 slots: to the server at 0, and to the client at RING_BYTES."""

    def __init__(self, path, cleanup):
        self.socket = cleanup.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        self.socket.settimeout(20)
        self.socket.connect(str(path))
        self.fd = os.memfd_create("memif")
        self.interrupt = os.eventfd(0, os.EFD_NONBLOCK)
        cleanup.callback(os.close, self.fd), cleanup.callback(os.close, self.interrupt)
        os.ftruncate(self.fd, REGION_BYTES)
        self.memory = cleanup.enter_context(mmap.mmap(self.fd, REGION_BYTES))
        for ring in 0, RING_BYTES:
            struct.pack_into("<I", self.memory, ring, 0x3E31F20)
        self.heads = {0: 0, RING_BYTES: 0}
        assert self.socket.recv(128)[0] == HELLO

    def ask(self, kind, body=b"", *fds):
        socket.send_fds(self.socket, [(struct.pack("<H", kind) + body).ljust(128, b"\0")], fds)
        return self.socket.recv(128)[:1] in (bytes([ACK]), bytes([CONNECTED]))

    def connect(self, size=REGION_BYTES, offset=RING_BYTES, region=0, log2=4, mode=0):
        return (
            self.ask(INIT, struct.pack("<HIB", 0x200, 0, mode))
            and self.ask(ADD_REGION, struct.pack("<HQ", 0, size), self.fd)
            and self.ask(ADD_RING, struct.pack("<HHHIB", 1, 0, 0, 0, 4), self.interrupt)
            and self.ask(ADD_RING, struct.pack("<3HIB", 0, 0, region, offset, log2), self.interrupt)
            and self.ask(CONNECT)
        )

    def post(self, ring, *descriptors):
        """Each is (flags, region, length, offset)."""
        for descriptor in descriptors:
            at = ring + 128 + self.heads[ring] % 16 * 16
            struct.pack_into("<HHII", self.memory, at, *descriptor)
            self.heads[ring] += 1
        self.memory[ring + 6] = self.heads[ring]

    def frame(self, first, count):
        slots = [
            struct.unpack_from("<HHII", self.memory, RING_BYTES + 128 + 16 * i)
            for i in range(first, first + count)
        ]
        assert [flags for flags, *_ in slots] == [1] * (count - 1) + [0]
        return b"".join(self.memory[offset : offset + length] for *_, length, offset in slots)


@pytest.fixture
def served(pair, path):
    pair.a.link["clear"] = {"memif": path, "role": "server"}
    return pair.start()


def test_chained_buffers_and_interrupts(served, path, cleanup):
    client = Client(path, cleanup)
    assert client.connect()
    frame = numbered(0, 1500)
    client.memory[BUFFERS : BUFFERS + 1500] = frame
    client.post(0, (1, 0, 1000, BUFFERS), (0, 0, 500, BUFFERS + 1000))
    assert served.host_b.receive() == [frame]

    client.post(RING_BYTES, *[(0, 0, 512, 2 * BUFFERS + 512 * i) for i in range(4)])
    wait_for_carrier(served.a, "clear")
    served.host_b.send(frame, frame, numbered(1))  # the second finds too few buffers
    wait_until(lambda: client.memory[RING_BYTES + 64] >= 3)
    assert client.frame(0, 3) == frame
    wait_until(lambda: select.select([client.interrupt], [], [], 0)[0])


def test_bad_descriptors_are_counted(served, path, cleanup):
    client = Client(path, cleanup)
    assert client.connect()
    client.memory[BUFFERS : BUFFERS + 60] = numbered(7)
    client.post(
        0,
        (0, 1, 60, BUFFERS),
        (0, 0, 60, REGION_BYTES - 59),
        (0, 0, 0xFFFFFFFF, 0xFFFFFFFF),
        (1, 0, 1500, BUFFERS),
        (0, 0, 1500, BUFFERS),
        (0, 0, 60, BUFFERS),
    )
    assert served.host_b.receive() == [numbered(7)]
    assert port_of(served.a, "clear")["rx_errors"] == 4


def test_a_bad_handshake_is_refused_with_its_reason(served, path, cleanup):
    for wrong, reason in [
        ({"mode": 1}, "Ethernet mode"),
        ({"size": REGION_BYTES + 1}, "smaller than it says"),
        ({"offset": REGION_BYTES - 128}, "outside its memory"),
        ({"region": 1}, "impossible ring"),
        ({"log2": 64}, "impossible ring"),
        ({"offset": BUFFERS}, "a ring each way"),
    ]:
        assert not Client(path, cleanup).connect(**wrong)
        wait_for_log(served.a, reason)
    assert Client(path, cleanup).connect()


def test_a_polling_worker_outlives_many_peers(pair, path):
    """The peer's memory must not be unmapped while a worker reads it."""
    pair.a.link["clear"] = {"memif": path, "role": "server"}
    pair.a.daemon["idle"] = "poll"
    pair.a.start()
    for task in os.listdir(f"/proc/{pair.a.process.pid}/task"):
        os.sched_setaffinity(int(task), {min(os.sched_getaffinity(0))})
    for _ in range(15):
        with contextlib.ExitStack() as stack:
            assert Client(path, stack).connect()
            wait_for_carrier(pair.a, "clear")
    pair.a.stop()


@pytest.mark.parametrize("umask", [0, 0o277])
def test_the_mode_of_a_servers_socket_does_not_depend_on_the_umask(pair, path, cleanup, umask):
    join(pair, path)
    cleanup.callback(os.umask, os.umask(umask))
    pair.a.start()
    assert path.stat().st_mode & 0o777 == 0o600
