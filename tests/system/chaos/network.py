"""One thread that plays the LANs' hosts and the carrier, and shows the observer every frame."""

import contextlib
import heapq
import itertools
import random
import selectors
import socket
import threading
import time
from collections import defaultdict
from dataclasses import dataclass
from functools import partial

from lab.background import Background

from .observer import lan_frame
from .sites import BRANCHES, HUB, HUB_PORT, LOOPBACK, ROUTED, relay_port

TICK = 0.04  # seconds between two pairs of a flow's frames
RECORDED = 200  # of each link's frames, for replays
SO_RCVBUFFORCE = 33


@dataclass(frozen=True)
class Impairment:
    loss: float = 0
    duplication: float = 0
    delay: float = 0
    jitter: float = 0  # which reorders


class Network(Background):
    def __init__(self, namespace, links, observer, seed):
        super().__init__()
        self.impairments = {}  # by (link, sender)
        self.hosts_send = False
        self._namespace, self._observer, self._rng = namespace, observer, random.Random(seed)
        self._links = {link.number: link for link in links}
        self._selector, self._lock = selectors.DefaultSelector(), threading.RLock()
        self._delayed, self._order = [], itertools.count()
        self._recorded, self._carried = defaultdict(list), defaultdict(int)
        self._hosts, self._wires, self._inner, self._outer, self._callers = {}, {}, {}, {}, {}
        for end in HUB, *BRANCHES:
            self._hosts[end] = namespace.wire(f"{end}-host")
            self._watch(self._hosts[end].socket, self._read_lan, end)
            if end in ROUTED:
                self._inner[end] = self._udp_socket(relay_port(end), end)
                self._outer[end] = self._udp_socket(0, HUB)
            else:
                self._wires[end] = namespace.wire(f"{end}-far")
                self._watch(self._wires[end].socket, self._read_wire, end)

    def __exit__(self, *_):
        super().__exit__()
        for each in *self._inner.values(), *self._outer.values(), self._selector:
            each.close()

    def _watch(self, source, reader, *arguments):
        self._selector.register(source, selectors.EVENT_READ, partial(reader, *arguments))

    def _udp_socket(self, port, sender):
        with self._namespace.entered():
            udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        udp.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 16 << 20)
        udp.bind((LOOPBACK, port))
        self._watch(udp, self._read_udp, udp, sender)
        return udp

    def _read_lan(self, end):
        for frame in self._hosts[end].drain():
            self._observer.on_lan(end, frame)

    def _read_wire(self, sender):
        for frame in self._wires[sender].drain():
            link = self._links[int.from_bytes(frame[14:16]) & 0xFFF]
            self._observer.on_carrier(link, sender, frame[:12] + frame[16:])
            self._carry(link, sender, frame)

    def _read_udp(self, udp, sender):
        with contextlib.suppress(BlockingIOError):
            while udp.fileno() >= 0:
                datagram, source = udp.recvfrom(65536)
                self._callers[sender] = source
                link = self._links[int.from_bytes(datagram[4:7])]
                self._observer.on_carrier(link, sender, datagram[8:])
                self._carry(link, sender, datagram)

    def _carry(self, link, sender, packet):
        self._record(link, sender, packet)
        impairment, chance = self.impairments.get((link, sender)), self._rng.random
        if not impairment:
            self._deliver(link, sender, packet)
        elif chance() >= impairment.loss:
            for _ in range(1 + (chance() < impairment.duplication)):
                due = time.monotonic() + impairment.delay + chance() * impairment.jitter
                heapq.heappush(self._delayed, (due, next(self._order), link, sender, packet))

    def _record(self, link, sender, packet):
        """Keeps a fair sample of the whole run."""
        self._carried[link] += 1
        if len(self._recorded[link]) < RECORDED:
            self._recorded[link].append((sender, packet))
        elif (place := self._rng.randrange(self._carried[link])) < RECORDED:
            self._recorded[link][place] = sender, packet

    def _deliver(self, link, sender, packet):
        if link.branch not in ROUTED:
            self._wires[link.far(sender)].send(packet)
        elif sender == HUB:
            self._inner[link.branch].sendto(packet, self._callers[link.branch])
        else:
            self._outer[link.branch].sendto(packet, (LOOPBACK, HUB_PORT))

    def _run(self):
        next_tick = 0
        try:
            while not self._ending.is_set():
                ready = self._selector.select(0.005)
                with self._lock:
                    for source, _ in ready:
                        source.data()
                    now = time.monotonic()
                    while self._delayed and self._delayed[0][0] <= now:
                        self._deliver(*heapq.heappop(self._delayed)[2:])
                    if self.hosts_send and now >= next_tick:
                        next_tick = now + TICK
                        for flow in self._observer.flows.values():
                            self.send(flow, 2)
        except Exception as failure:
            self._observer.violations.append(f"the network stopped: {failure!r}")
            raise

    def send(self, flow, count):
        with self._lock:
            for _ in range(count):
                flow.sent += 1
                with contextlib.suppress(OSError):  # while link-loss forwarding holds the port down
                    self._hosts[flow.end].send(lan_frame(flow.link, flow.end, flow.sent - 1))

    def pause_hosts(self):
        with self._lock:
            self.hosts_send = False

    def replay(self, link):
        """Sends old frames, MKPDUs and EAP again, in both directions."""
        for sender, packet in list(self._recorded[link]):
            with self._lock:
                self._deliver(link, sender, packet)
            time.sleep(0.002)

    def rebind(self, branch):
        """The hub now hears this branch from another port, as after a NAT has forgotten it."""
        with self._lock:
            old, self._outer[branch] = self._outer[branch], self._udp_socket(0, HUB)
            self._selector.unregister(old)
            old.close()

    def holds_nothing_back(self):
        with self._lock:
            return not self._delayed
