"""Two pairs of gateways under a LAG of Linux's bonding driver, all inside a guest:

site a: bond0 ─ a1 === a1-lan [a1] a1-wan === switch1 === b1-wan [b1] b1-lan === b1 ─ bond0 :site b
              └ a2 === a2-lan [a2] a2-wan === switch2 === b2-wan [b2] b2-lan === b2 ┘

LACP would give up a path by itself in the end, so the test also looks for the loss of its carrier.
"""

import re

from guest import Guest, require_guest
from lab import BUILD, ROOT, link, mirror, to_toml

ADDRESSES = {"a": "192.0.2.1", "b": "192.0.2.2"}


def manuals_bond(end):
    """The commands of the manual, for a site whose cables are called END1 and END2."""
    recipe = (ROOT / "docs/operations.md").read_text().split("### A redundant pair")[1]
    (commands,) = (each for each in re.findall(r"```sh\n(.*?)```", recipe, re.S) if "bond" in each)
    return commands.replace("eth1", f"{end}1").replace("eth2", f"{end}2")


def build_network(guest):
    guest.run("""
        modprobe -a veth bridge; modprobe bonding max_bonds=0
        sysctl -qw net.ipv6.conf.{all,default}.disable_ipv6=1
        ip netns add a; ip netns add b
        for n in 1 2; do
            echo "link add switch$n up type bridge"
            for g in a$n b$n; do
                echo "link add $g-lan type veth peer name $g netns ${g:0:1}"
                echo "link add $g-wan mtu 1540 up type veth peer name $g-switch mtu 1540"
                echo "link set $g-switch master switch$n up"
                echo "link set $g-switch type bridge_slave learning off"
            done
        done | ip -batch -""")
    for end, address in ADDRESSES.items():
        script = f"{manuals_bond(end)}\nip address add {address}/24 dev bond0"
        guest.run(f"ip netns exec {end} bash -e <<'END'\n{script}\nEND")


def write_sites(guest):
    for number in "12":
        # Each pair has keys of its own. The carrier's switch would keep LACP to itself.
        table = link(name=number, kernel="openssl", encapsulate=True)
        table |= {"probe_ms": 1000, "link_loss_forwarding": True}
        for name, end in (f"a{number}", table), (f"b{number}", mirror(table)):
            ports = {"clear": {"iface": f"{name}-lan"}, "secure": {"iface": f"{name}-wan"}}
            daemon = {"state_dir": f"/run/{name}", "control": f"/run/{name}.sock"}
            site = to_toml({"daemon": daemon, "link": [end | ports]})
            guest.run(f"umask 077; cat > /run/{name}.toml <<'END'\n{site}\nEND")


def start(guest, *names):
    for name in names:
        guest.run(f"""
            {BUILD}/macsecd -c /run/{name}.toml > /run/{name}.log 2>&1 &
            echo $! > /run/{name}.pid""")


def await_members(guest, *numbers, seconds=40):
    """At both sites, just these paths have a carrier and take traffic; and a ping crosses."""
    wanted = " ".join(f"{end}{number}" for end in "ab" for number in numbers)
    guest.run(f"""
        members() {{
            for end in a b; do ip -n $end -details -oneline link show master bond0; done |
                sed -nE '/LOWER_UP/{{/partner_oper_port_state_str <[a-z_,]*distributing/!s/.*/-/
                    s/^[0-9]+: ([ab][12])@.*/\\1/; p}}' | xargs
        }}
        SECONDS=0
        until [ "$(members)" = "{wanted}" ]; do
            ((SECONDS < {seconds})) || {{ members; tail /run/*.log; exit 1; }}
            sleep 1
        done
        ip netns exec a ping -c 2 -i 0.2 -s 1472 -w 20 {ADDRESSES["b"]}""")


def test_a_lag_leaves_a_path_that_is_cut_or_whose_gateway_ends_and_takes_it_back():
    require_guest("ping")
    with Guest([], mib=1024) as guest:
        guest.keep_few_drivers()
        build_network(guest)
        write_sites(guest)
        start(guest, "a1", "b1", "a2", "b2")
        await_members(guest, 1, 2, seconds=200)

        guest.run("ip link set b1-switch type bridge_slave flood off")
        await_members(guest, 2)
        guest.run("ip link set b1-switch type bridge_slave flood on")
        await_members(guest, 1, 2)

        guest.run("kill -KILL $(cat /run/b2.pid)")
        await_members(guest, 1)
        start(guest, "b2")
        await_members(guest, 1, 2, seconds=200)

        guest.run("kill $(cat /run/a1.pid)")
        await_members(guest, 2)
