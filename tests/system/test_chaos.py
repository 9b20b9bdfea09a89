"""All features at once, under seeded faults. chaos/ has the parts.

MACSECD_CHAOS_SECONDS makes it go on after each kind of fault has had one turn.
"""

import os
import random
import time

import pytest
from chaos.faults import Faults
from chaos.network import Network
from chaos.observer import Observer
from chaos.sites import HUB, WINDOW, Sites
from lab import wait_until

SEED = int(os.environ.get("MACSECD_SEED", "1"))
SECONDS = int(os.environ.get("MACSECD_CHAOS_SECONDS", "0"))
SURVIVORS = HUB, "west"  # They run through the last two thirds, to show any growth in memory.


class Run:
    def __init__(self, sites, network, observer):
        self.sites, self.network, self.observer = sites, network, observer
        self.flows = observer.flows
        self.faults = Faults(sites, network, observer, random.Random(SEED))
        self.books = {}

    def eventually(self, complaints, seconds):
        """Waits until complaints() yields none."""
        deadline = time.monotonic() + seconds
        while found := self.observer.violations or list(complaints()):
            if self.observer.violations or time.monotonic() > deadline:
                pytest.fail("\n".join([f"seed {SEED}:", *self.faults.story[-30:], *found[:10]]))
            time.sleep(0.1)

    def await_recovery(self):
        """Each flow carries more than a replay window in a row, and each link is up."""
        began = {flow: flow.sent for flow in self.flows.values()}

        def complaints():
            for flow, first in began.items():
                run = range(flow.sent - 3 * WINDOW // 2, flow.sent - WINDOW // 4)
                if run[0] < first or not flow.arrived.issuperset(run):
                    yield f"{flow} does not carry its frames"
                    return
            for (name, end), status in self.sites.statuses().items():
                if not status["secure"]:
                    yield f"{name} at {end} is down: {status['diagnoses']}"

        self.eventually(complaints, 60)

    def read_books(self):
        """For each end of a link: frames from its LAN and to it, as seen and as counted."""
        books = {}
        for (name, end), status in self.sites.statuses().items():
            flow, totals = self.flows[name, end], status["totals"]
            back = self.flows[name, flow.link.far(end)]
            strays = status["counters"]["OutPktsNoLink"]  # from the VLAN of a link that was removed
            taken = totals["out"]["forwarded"] + totals["out"]["dropped"] - strays
            books[name, end] = flow.sent, taken, len(back.arrived), totals["in"]["forwarded"]
        return books

    def audit(self):
        """With the hosts silent: untouched links have lost nothing, and the counters agree."""
        before = self.books

        def complaints():
            self.books = self.read_books()
            for key, then in before.items():
                flow, changes = self.flows[key], zip(self.books[key], then, strict=True)
                sent, taken, arrived, forwarded = (new - old for new, old in changes)
                if flow.link not in self.faults.touched and (lost := flow.missing_since(then[0])):
                    yield f"{flow} was left alone, and lost {lost} of {then[0]} to {flow.sent}"
                if key not in self.faults.recounting and (sent, arrived) != (taken, forwarded):
                    yield f"{key} counts {taken} of {sent} out, and {forwarded} of {arrived} in"

        self.network.pause_hosts()
        self.eventually(complaints, 10)
        wait_until(self._books_are_still)
        self.network.hosts_send = True

    def _books_are_still(self):
        time.sleep(0.1)
        before, self.books = self.books, self.read_books()
        return before == self.books

    def play_every_fault(self):
        """In a new order each time, and two to a round."""
        steps = self.faults.rng.sample(self.faults.steps, len(self.faults.steps))
        for first in range(0, len(steps), 2):
            self.faults.play(steps[first : first + 2])
            self.await_recovery()
            self.audit()
            self.observer.tally["rounds"] += 1

    def play_until(self, deadline):
        while time.monotonic() < deadline:
            self.play_every_fault()

    def memory_kib(self):
        return {end: self.sites.memory_kib(end) for end in SURVIVORS}


def test_chaos(namespace, new_gateway, authority, shim):
    sites = Sites(namespace, new_gateway, authority, shim)
    observer = Observer(sites.links)
    with Network(namespace, sites.links, observer, SEED) as network:
        run, start = Run(sites, network, observer), time.monotonic()
        for gateway in [gateway.launch() for gateway in sites.gateways.values()]:
            gateway.ready()
        network.hosts_send = True
        run.await_recovery()
        run.audit()

        run.play_every_fault()
        run.play_until(start + SECONDS / 3)
        run.faults.mortal = [end for end in run.faults.mortal if end not in SURVIVORS]
        run.play_until(start + SECONDS * 2 / 3)
        warm = run.memory_kib()
        run.play_until(start + SECONDS)
        final = run.memory_kib()

        for gateway in sites.gateways.values():
            gateway.stop()
            assert "Sanitizer" not in gateway.log
    print(f"{dict(observer.tally)}; KiB of memory: {warm}, then {final}")
    assert not observer.violations
    assert all(final[end] - warm[end] < 1024 for end in SURVIVORS)
