"""What operators, machines and carriers do to the sites. Each step notes the links that it may
cost frames; all others must lose none."""

import time

from lab import wait_until

from .network import Impairment
from .sites import BRANCHES, HUB, ROUTED

IMPAIRMENTS = (
    Impairment(loss=0.3),
    Impairment(loss=1),
    Impairment(delay=0.3),
    Impairment(duplication=0.5, jitter=0.01),
    Impairment(jitter=0.3),
    Impairment(loss=0.1, duplication=0.2, delay=0.05, jitter=0.1),
)


class Faults:
    def __init__(self, sites, network, observer, rng):
        self.sites, self.network, self.observer, self.rng = sites, network, observer, rng
        self.touched = set()  # links that may lose frames in this round
        self.recounting = set()  # (link's name, end) whose counters start again
        self.mortal = [HUB, *BRANCHES]
        self.story = []
        self.steps = [
            self.change_a_setting,
            self.remove_and_add_a_link,
            self.change_static_keys,
            self.ask_for_a_sak,
            self.change_a_cak,
            self.renew_a_certificate,
            self.flood,
            self.replay,
            self.forget_a_nat_mapping,
            self.stall_a_disk,
            self.stop_a_gateway,
            self.kill_a_branch,
            self.kill_the_hub,
        ]

    def _tell(self, text):
        self.story.append(f"{time.strftime('%T')} {text}")

    def _pick(self, suits=lambda link: True):
        link = self.rng.choice([link for link in self.sites.links if suits(link)])
        end = self.rng.choice(link.ends)
        self._tell(f"  {link.name} at {end}")
        return link, end

    def _reload(self, *ends):
        for end in ends:
            self.sites.gateways[end].reload()

    def _rekey(self, link, end):
        """It may fail on a link that is in trouble."""
        self.sites.gateways[end].ctl("rekey", link.name, check=link not in self.touched)

    def play(self, steps):
        """One round: these steps, while up to three links have a bad carrier."""
        self.touched.clear(), self.recounting.clear()
        for link in self.rng.sample(self.sites.links, self.rng.randrange(4)):
            impairment = self.rng.choice(IMPAIRMENTS)
            senders = self.rng.choice([link.ends, link.ends[:1], link.ends[1:]])
            self._tell(f"{link.name} from {' and '.join(senders)}: {impairment}")
            self.network.impairments |= {(link, sender): impairment for sender in senders}
            self.touched.add(link)
        for step in steps:
            self._tell(step.__name__)
            step()
        time.sleep(self.rng.choice([0.3, 0.3, 1, 1, 7]))  # The last outlasts MKA's life time.
        self.network.impairments = {}
        wait_until(self.network.holds_nothing_back)

    def change_a_setting(self):
        link, end = self._pick()
        table = self.sites.table(link, end)
        table["window"] = self.rng.choice([0, 4, 16])
        if "rate" in table:
            table["express"] = self.rng.choice([[5], [4, 5, 6, 7], [7]])
        self._reload(end)

    def remove_and_add_a_link(self):
        link, end = self._pick()
        gateway, table = self.sites.gateways[end], self.sites.table(link, end)
        self.touched.add(link), self.recounting.add((link.name, end))
        gateway.links.remove(table)
        gateway.reload()
        time.sleep(self.rng.random())
        gateway.links.insert(self.rng.randrange(len(gateway.links) + 1), table)
        gateway.reload()

    def change_static_keys(self):
        """As the manual tells: the receivers learn the keys first."""
        link, _ = self._pick(lambda link: link.keys == "static")
        link.generation += 1
        self.observer.learn_static_keys(link)
        sent = {end: self.sites.table(link, end)["tx"]["sa"] for end in link.ends}
        heard = {end: self.sites.table(link, link.far(end))["rx"][0]["sa"] for end in link.ends}
        for sas in heard, sent:
            for end in link.ends:
                sas[end].append(link.sa(end))
            self._reload(*link.ends)
        for end in link.ends:
            self.sites.gateways[end].ctl("rekey", link.name)
        for sas in sent, heard:
            self._await_frames_in_flight(link)
            for end in link.ends:
                del sas[end][0]
            self._reload(*link.ends)

    def _await_frames_in_flight(self, link):
        for flow in (self.observer.flows[link.name, end] for end in link.ends):
            if link not in self.touched:
                wait_until(lambda flow=flow, fresh=flow.sent: fresh in flow.arrived, what=flow)

    def ask_for_a_sak(self):
        self._rekey(*self._pick(lambda link: link.keys != "static"))

    def change_a_cak(self):
        link, end = self._pick(lambda link: link.keys == "cak")
        link.generation += 1
        for each in end, link.far(end):
            self.sites.table(link, each)["mka"]["key"] = [link.cak()]
            self._reload(each)

    def renew_a_certificate(self):
        link, end = self._pick(lambda link: link.keys == "certificates")
        self.sites.table(link, end)["mka"]["tls"] |= self.sites.new_identity(end)
        self._reload(end)

    def flood(self):
        link, end = self._pick(lambda link: "rate" in link.settings)
        self.touched.add(link)
        self.network.send(self.observer.flows[link.name, end], 500)

    def replay(self):
        """For a while after a restart, a static key accepts old frames: docs/journal.md."""
        restarted = {name for name, _ in self.recounting}
        link, _ = self._pick()
        if link.keys != "static" or link.name not in restarted:
            self.network.replay(link)

    def forget_a_nat_mapping(self):
        branch = self.rng.choice(ROUTED)
        self._tell(f"  {branch}")
        self.touched.update(self.sites.links_at(branch))
        self.network.rebind(branch)

    def stall_a_disk(self):
        """Only a new static key needs the disk at once, so all this must go on without it."""
        _, end = self._pick(lambda link: link.keys == "static")
        flag = self.sites.gateways[end].folder / "fsync-stalls"
        flag.touch()
        time.sleep(self.rng.choice([1.2, 6]))  # It is written every second, and given up after 5.
        self.change_a_setting()
        self.ask_for_a_sak()
        flag.unlink()

    def _restart(self, end, stop):
        gateway = self.sites.gateways[end]
        self._tell(f"  {end}")
        self.touched.update(self.sites.links_at(end))
        self.recounting.update((link.name, end) for link in self.sites.links_at(end))
        stop(gateway)
        assert "Sanitizer" not in gateway.log, gateway.log
        # A copy that outlived a crash could be accepted once more: docs/journal.md.
        time.sleep(0.5 + self.rng.random())
        gateway.start()

    def stop_a_gateway(self):
        self._restart(self.rng.choice(self.mortal), lambda gateway: gateway.stop())

    def kill_a_branch(self):
        branches = [end for end in self.mortal if end != HUB]
        self._restart(self.rng.choice(branches), lambda gateway: gateway.kill())

    def kill_the_hub(self):
        if HUB in self.mortal:
            self._restart(HUB, lambda gateway: gateway.kill())
