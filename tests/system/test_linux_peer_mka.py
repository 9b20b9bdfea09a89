"""Key agreement with wpa_supplicant over the Linux kernel's MACsec.

One guest has a NIC and a wpa_supplicant for each link. Each test takes all the links through its
steps side by side, since wpa_supplicant does much of its work only every two seconds.
"""

import contextlib
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest
from guest import Guest, require_guest
from lab import Gateway, Namespace, wait_until
from lab.mka import cak, mka_link

HOST_MAC = "02:00:00:00:01:01"


@dataclass
class Case:
    index: int
    we_serve: bool
    key: dict
    delay_protect: bool = False

    @property
    def link(self):
        return mka_link(
            10 if self.we_serve else 30,
            mka={"key": [self.key], "delay_protect": self.delay_protect},
            name=f"wan{self.index}",
            clear={"iface": f"lan{self.index}"},
            secure={"iface": f"tap{self.index}"},
        )

    @property
    def peer(self):
        return f"10.0.{self.index}.2"


CASES = [
    Case(0, True, cak("a", 128)),
    Case(1, True, cak("b" * 32, 256), delay_protect=True),
    Case(2, False, cak("c" * 32, 128), delay_protect=True),
    Case(3, False, cak("d" * 17, 256)),
]


class Rig:
    """For each case N: hostN === lanN [gateway] tapN === ethN [Linux, in its namespace nN]"""

    def __init__(self, stack, folder):
        self.namespace = stack.enter_context(contextlib.closing(Namespace()))
        for case in CASES:
            n = case.index
            self.namespace.veth(f"host{n}", f"lan{n}")
            self.namespace.ip(
                f"tuntap add tap{n} mode tap",
                f"link set tap{n} mtu 1540 arp off up",
                f"link set host{n} address {HOST_MAC}",
                f"address add 10.0.{n}.1/24 dev host{n}",
                f"neighbour add {case.peer} lladdr {Guest.mac(n)} dev host{n}",
            )
        taps = [f"tap{case.index}" for case in CASES]
        self.guest = stack.enter_context(Guest(taps, prefix=self.namespace.prefix))
        self.gateway = Gateway(folder, [case.link for case in CASES], self.namespace)
        stack.callback(self.gateway.kill)
        self.gateway.start()
        for case in CASES:
            self.configure_supplicant(case)
        self.start_supplicants()

    def configure_supplicant(self, case):
        n = case.index
        self.guest.run(f"""
            ip netns add n{n}
            ip link set eth{n} netns n{n} mtu 1540 up
            echo '
                eapol_version=3
                ap_scan=0
                network={{
                    key_mgmt=NONE
                    eapol_flags=0
                    macsec_policy=1
                    macsec_replay_protect=1
                    mka_cak={case.key["cak"]}
                    mka_ckn={case.key["ckn"]}
                    mka_priority=20
                }}' >/run/wpa{n}.conf""")

    def start_supplicants(self):
        def peers():
            return [{peer["member_id"] for peer in state["peers"]} for state in self.states()]

        former = peers()
        for n in (case.index for case in CASES):
            self.guest.run(f"""
                ip netns exec n{n} wpa_supplicant -D macsec_linux -i eth{n} -c /run/wpa{n}.conf \
                    -t >>/run/wpa{n}.log 2>&1 &
                echo $! >/run/wpa{n}.pid""")
        # To poll in the guest all this while would cost much more.
        wait_until(lambda: all(a - b for a, b in zip(peers(), former, strict=True)), 60)
        wait_until(lambda: all(state["secure"] for state in self.states()), 60)
        for n in (case.index for case in CASES):
            self.guest.run(f"""
                until ip -n n{n} address add 10.0.{n}.2/24 dev macsec0; do sleep 0.5; done
                ip -n n{n} neighbour add 10.0.{n}.1 lladdr {HOST_MAC} dev macsec0""")

    def stop_supplicants(self):
        self.guest.run("""
            for pid in $(cat /run/wpa?.pid); do kill $pid; done
            for pid in $(cat /run/wpa?.pid); do while kill -0 $pid; do sleep 0.2; done; done""")

    def states(self):
        return [link["mka"] for link in self.gateway.show()["links"]]

    def logs(self, case):
        return f"{case}\n{self.gateway.log}" + self.guest.run(
            f"tail -n 50 /run/wpa{case.index}.log"
        )

    def await_pings(self):
        for case in CASES:
            ping = "ping", "-c1", "-W0.3", "-Mdo", "-s1472", case.peer
            wait_until(lambda p=ping: not self.namespace.run(*p, check=False).returncode, 60, ping)

    def await_keys_after(self, states):
        """Until both ends of every link transmit with another SAK."""

        def moved():
            return all(a["an"] != b["an"] for a, b in zip(self.states(), states, strict=True))

        wait_until(moved, 60, "a new key")
        for case, state in zip(CASES, self.states(), strict=True):
            show = f"ip -n n{case.index} macsec show"
            self.guest.run(f"until {show} | grep 'TXSC.* SA {state['an']}'; do sleep 0.3; done")

    @contextlib.contextmanager
    def lossless(self):
        """Pings run meanwhile, and every one must be answered."""
        commands = [[*self.namespace.prefix, "ping", "-i0.05", case.peer] for case in CASES]
        pings = [subprocess.Popen(c, stdout=subprocess.PIPE, text=True) for c in commands]
        try:
            yield
            time.sleep(0.5)  # some more traffic, under the new key
        finally:
            for ping in pings:
                ping.send_signal(signal.SIGINT)
            outputs = [ping.communicate()[0] for ping in pings]
        for case, output in zip(CASES, outputs, strict=True):
            answered = [int(number) for number in re.findall(r"icmp_seq=(\d+) ttl", output)]
            assert answered and answered == list(range(1, len(answered) + 1)), self.logs(case)
        self.await_pings()


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    require_guest("wpa_supplicant", "ping")
    with contextlib.ExitStack() as stack:
        rig = Rig(stack, tmp_path_factory.mktemp("gateway"))
        rig.await_pings()
        yield rig


def test_the_better_priority_serves_and_no_mkpdu_is_dropped(rig):
    for case, state in zip(CASES, rig.states(), strict=True):
        assert (state["is_key_server"], state["live_peers"]) == (case.we_serve, 1)
        assert state["counters"]["mkpdus_malformed"] == state["counters"]["mkpdus_bad_icv"] == 0


def test_our_rekey_loses_nothing(rig):
    states = rig.states()
    with rig.lossless(), ThreadPoolExecutor(len(CASES)) as pool:
        list(pool.map(lambda case: rig.gateway.ctl("rekey", f"wan{case.index}"), CASES))
        rig.await_keys_after(states)


def test_a_rekey_for_the_peers_packet_numbers_loses_nothing(rig):
    states = rig.states()
    with rig.lossless():
        for case, state in zip(CASES, states, strict=True):
            rig.guest.run(
                f"ip -n n{case.index} macsec set macsec0 tx sa {state['an']} pn 0xc0000010"
            )
        rig.await_keys_after(states)


def test_our_crash_heals_unaided(rig):
    rig.gateway.kill()
    rig.gateway.start()
    rig.await_pings()


def test_the_peers_restart_heals_unaided(rig):
    before = [state["counters"] for state in rig.states()]
    rig.stop_supplicants()
    rig.start_supplicants()
    rig.await_pings()
    for old, new in zip(before, (state["counters"] for state in rig.states()), strict=True):
        assert sum(new[name] - old[name] for name in ("saks_generated", "saks_accepted")) > 0
