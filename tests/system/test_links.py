"""Links and ports come, go and change by reload, while another link on the same ports goes on."""

import json

import pytest
from lab import key_for, numbered, wait_until, wire_pn
from lab.ports import wait_for_path
from lab.trunk import (
    Vlan,
    agreed_keys,
    assert_carries,
    await_secure,
    branch,
    hosts,
    reload_links,
    set_links,
    static_keys,
    status_of,
    undisturbed,
)

STEADY = branch("steady", 1, agreed_keys)


@pytest.fixture
def busy(pair):
    set_links(pair, STEADY).start()
    with undisturbed(pair, "steady", 1):
        yield pair


def change_to(pair, *tables):
    reply = reload_links(pair, STEADY, *tables)
    for table in tables:
        await_secure(pair, table["name"])
    return reply


def names(entries):
    return [entry["name"] for entry in entries]


@pytest.mark.parametrize("keys", [static_keys, agreed_keys])
def test_a_link_comes_and_goes(busy, keys):
    change_to(busy, branch("new", 2, keys))
    assert_carries(busy, 2)
    change_to(busy)
    assert names(busy.a.show()["links"]) == ["steady"]
    Vlan(busy.host_a, 2).send(numbered(0))
    assert busy.a.wait_for("OutPktsNoLink")["OutPktsNoLink"] == 1
    for change in "added", "removed":
        assert f"link new: {change} the link" in busy.a.log


def test_a_link_moves_to_other_vlans_and_keeps_its_counters(busy):
    change_to(busy, branch("moving", 2))
    assert_carries(busy, 2)
    change_to(busy, branch("moving", 3, secure={"vlan": [30, 31]}))
    assert_carries(busy, 3)
    assert status_of(busy.a, "moving")["counters"]["OutPktsEncrypted"] == 40


def test_two_links_swap_their_vlans(busy):
    change_to(busy, branch("one", 2), branch("two", 3))
    change_to(busy, branch("one", 3), branch("two", 2))
    assert_carries(busy, 2)
    sent = [status_of(busy.a, name)["counters"]["OutPktsEncrypted"] for name in ("one", "two")]
    assert sent == [0, 20]


def test_an_mtu_outgrows_the_buffers_of_its_ports(pair):
    lans = [f"link set {name} mtu 9004" for name in ("a-host", "a-lan", "b-lan", "b-host")]
    pair.namespace.ip(*lans, "link set a-wan mtu 9040", "link set b-wan mtu 9040")
    set_links(pair, STEADY, branch("growing", 2)).start()
    with undisturbed(pair, "steady", 1):
        change_to(pair, branch("growing", 2, mtu=9000))
        assert_carries(pair, 2, 9014)
        change_to(pair, branch("growing", 2, mtu=1000))
        assert_carries(pair, 2, 1014)
        Vlan(pair.host_a, 2).send(numbered(0, 1015))
        assert pair.a.wait_for("OutPktsTooLong", index=1)["OutPktsTooLong"] == 1


def test_a_link_changes_its_key_source_and_back_without_repeating_a_pn(busy):
    wire, pns = Vlan(busy.from_a, 2), []
    for keys in static_keys, agreed_keys, static_keys:
        change_to(busy, branch("changing", 2, keys))
        assert bool(status_of(busy.a, "changing").get("mka")) == (keys is agreed_keys)
        wire.drain()
        assert_carries(busy, 2)
        if keys is static_keys:
            pns += [wire_pn(frame) for frame in wire.receive(20)]
    assert pns == sorted(set(pns))


def test_a_key_takes_its_pns_and_its_replay_window_to_another_link(busy):
    change_to(busy, branch("old", 2))
    assert_carries(busy, 2)
    recorded = Vlan(busy.from_a, 2).receive(20)
    change_to(busy, branch("new", 3, lambda _: static_keys("old")))

    with hosts(busy, 3) as (behind_a, behind_b):
        Vlan(busy.from_b, 3).send(*recorded)
        assert busy.b.wait_for("InPktsLate", 20, index=1)["InPktsOK"] == 0
        behind_a.send(numbered(99))
        assert behind_b.receive() == [numbered(99)]
    assert wire_pn(Vlan(busy.from_a, 3).receive(21)[-1]) > wire_pn(recorded[-1])


@pytest.mark.parametrize("kind", ["iface", "tap", "memif"])
def test_ports_open_and_close(busy, kind):
    namespace, table = busy.namespace, branch("new", 2, clear={"iface": "{}-lan2"})
    if kind == "tap":
        table["clear"] = {"tap": "{}-host2"}
    else:
        namespace.veth("a-host2", "a-lan2"), namespace.veth("b-host2", "b-lan2")
    if kind == "memif":
        table["secure"] = {"memif": "../link.sock", "role": "server"}

    for _ in range(2):
        set_links(busy, STEADY, table)
        if kind == "memif":
            busy.b.links[1]["secure"]["role"] = "client"
        busy.a.reload(), busy.b.reload()
        wait_for_path(namespace.wire("a-host2"), namespace.wire("b-host2"))
        change_to(busy)
        assert names(busy.a.show()["ports"]) == ["iface a-lan", "iface a-wan"]
        assert ("a-host2" in namespace.ip("link show")) == (kind != "tap")
        assert not (busy.a.folder.parent / "link.sock").exists()


def test_a_port_that_cannot_be_opened_leaves_all_as_it_was(busy):
    set_links(busy, STEADY, branch("fine", 2, clear={"tap": "t0"}), branch("broken", 3))
    busy.a.links[2]["clear"] = {"iface": "missing"}
    refusal = busy.a.reload(check=False)
    assert refusal.returncode == 1 and "missing" in refusal.stderr
    assert names(busy.a.show()["links"]) == ["steady"]
    assert "t0" not in busy.namespace.ip("link show")


def test_a_running_link_keeps_its_default_sci_and_a_restart_numbers_by_name(pair):
    def port_numbers():
        return {each["name"]: int(each["sci"].split("/")[1]) for each in pair.a.show()["links"]}

    set_links(pair, STEADY).start()
    with undisturbed(pair, "steady", 1):
        change_to(pair, branch("earlier", 2, agreed_keys))
        assert port_numbers() == {"steady": 1, "earlier": 2}
    pair.a.stop()
    pair.a.start()
    assert port_numbers() == {"earlier": 1, "steady": 2}


def test_a_dry_run_tells_what_a_reload_then_does(busy):
    set_links(busy, STEADY, branch("new", 2)).a.write()
    text = busy.a.ctl("reload", "--dry-run").stdout
    assert "link new: added the link\n" in text and key_for("new a") not in text
    planned = json.loads(busy.a.ctl("reload", "--dry-run", "--json").stdout)
    assert names(busy.a.show()["links"]) == ["steady"]
    assert "audit" not in busy.a.log and not busy.a.state_dir.exists()

    done = json.loads(busy.a.ctl("reload", "--json").stdout)
    assert (planned["applied"], done["applied"]) == (False, True)
    assert {"link": "new", "text": "added the link"} in planned["changes"] == done["changes"]


def test_a_dry_run_names_all_that_needs_a_restart(busy):
    set_links(busy, STEADY, branch("new", 2)).a.daemon["metrics"] = "127.0.0.1:9469"
    busy.a.links[1]["clear"] = {"vdev": "net_null0"}
    busy.a.write()
    refusal = busy.a.ctl("reload", "--dry-run", "--json", check=False)
    [first, second] = json.loads(refusal.stdout)["needs_restart"]
    assert refusal.returncode == 2 and "metrics" in first and "net_null0" in second


def test_show_gives_one_link_or_a_line_for_each_and_names_peers(busy):
    table = branch("new", 2, clear={"tap": "{}-tap"})
    set_links(busy, STEADY, table).a.links[1]["rx"][0]["name"] = "Köln"
    busy.a.reload()
    one = json.loads(busy.a.ctl("show", "new", "--json").stdout)
    assert names(one["links"]) == ["new"]
    assert sorted(names(one["ports"])) == ["iface a-wan", "tap a-tap"]
    assert "Köln" in busy.a.ctl("show", "new").stdout
    wait_until(lambda: status_of(busy.a, "new")["secure"])
    rows = [line.split()[:4] for line in busy.a.ctl("show", "--brief").stdout.splitlines()[1:]]
    assert rows == [["steady", "up", "gcm-aes-128", "mka"], ["new", "up", "gcm-aes-128", "static"]]
    assert busy.a.ctl("show", "other", check=False).returncode == 2
