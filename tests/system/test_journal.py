"""What the journal remembers from one run to the next, and when it refuses a start."""

import shutil

import pytest
from lab import ROOT, SCI_A, SCI_B, link, mirror, numbered, run_files, wait_until, wire_pn

XPN = "gcm-aes-xpn-256"


def refusal(gateway):
    assert gateway.launch().wait() == 1
    return gateway.log


def test_after_a_crash_the_peer_follows_and_a_damaged_journal_stops_the_key(pair):
    pair.start()
    pair.carry(1000)
    assert "must be replaced" in pair.a.log
    pair.a.kill()
    pair.a.start()
    pair.carry(10)
    assert "must be replaced" not in pair.a.log
    pns = [wire_pn(frame) for frame in pair.from_a.receive(1010)]
    assert pns[:1000] == list(range(1, 1001))
    assert 1000 < pns[1000] < 1 << 28

    pair.a.kill()
    journal = pair.a.state_dir / "journal"
    whole = journal.read_bytes()
    for damaged in b"", whole[:-1], whole[:60] + bytes([whole[60] ^ 1]) + whole[61:]:
        journal.write_bytes(damaged)
        log = refusal(pair.a)
        assert f"{journal}: it is damaged" in log and "replace every static key" in log
        assert journal.read_bytes() == damaged
    assert pair.from_a.drain() == []


def test_a_clean_stop_skips_no_pn_and_renaming_resets_none(tmp_path):
    frames = [numbered(i) for i in range(5)]
    run_files(tmp_path, link(), clear=frames)
    renamed = link() | {"name": "other"}
    renamed["tx"] = {"sci": "0200000000990001", "sa": [renamed["tx"]["sa"][0] | {"an": 3}]}
    run = run_files(tmp_path, renamed, clear=frames)
    assert [wire_pn(frame) for frame in run.secure] == [6, 7, 8, 9, 10]


def test_file_input_waits_for_its_leases(tmp_path):
    count = 300_000
    run = run_files(tmp_path, link(), clear=[numbered(0)] * count)
    assert (len(run.secure), wire_pn(run.secure[-1])) == (count, count)


def test_the_first_format_still_loads_and_binds_its_key(tmp_path, new_gateway):
    (tmp_path / "state").mkdir()
    shutil.copy(ROOT / "tests/fixtures/journal-v1", tmp_path / "state/journal")
    table = link(XPN)
    table["tx"]["sa"][0] |= {"key": "11" * 32, "salt": bytes(range(12)).hex()}
    assert run_files(tmp_path, table, clear=[numbered(0)]).status["tx"][0]["next_pn"] == str(
        0x123456789 + 2
    )

    table["tx"]["sa"][0]["salt"] = "ff" * 12
    table |= {"clear": {"pcap_in": "clear-in.pcap"}, "secure": {"pcap_out": "secure-out.pcap"}}
    assert "another salt" in refusal(new_gateway(".", table))


def test_frames_recorded_before_a_crash_stay_refused(pair):
    pair.start()
    journal = pair.b.state_dir / "journal"
    pair.carry(50)
    recorded = pair.from_a.receive(50)
    wait_until(lambda: (50).to_bytes(8, "big") in journal.read_bytes())
    pair.b.kill()
    pair.b.start()
    pair.send_to_b(*recorded)
    assert pair.b.wait_for("InPktsLate", 50)["InPktsOK"] == 0
    pair.carry(1)


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("cipher, keep_sci", [("gcm-aes-128", False), (XPN, False), (XPN, True)])
def test_a_key_that_takes_over_its_peers_nonces_goes_on_above_the_peers_pns(
    pair, cipher, keep_sci, restart
):
    both_ways = link(cipher)
    both_ways["rx"][0]["sa"][0]["key"] = both_ways["tx"]["sa"][0]["key"]
    pair.configure(both_ways).start()
    pair.carry(3)
    pair.carry(50, backwards=True)
    pair.b.stop()
    pair.from_a.drain()

    swapped = mirror(both_ways)
    if keep_sci:
        swapped["tx"]["sci"], swapped["rx"][0]["sci"] = SCI_A, SCI_B
    pair.configure(swapped)
    if restart:
        pair.a.stop()
        pair.a.start()
    else:
        pair.a.reload()
    pair.host_a.send(numbered(0))
    assert wire_pn(pair.from_a.receive(1)[0]) == 51 + (1 << 24)
    assert "a new key would be safer" in pair.a.log


def test_a_key_that_both_ends_share_keeps_its_own_pn_over_a_restart(pair):
    both_ways = link(XPN)
    both_ways["rx"][0]["sa"][0]["key"] = both_ways["tx"]["sa"][0]["key"]
    pair.configure(both_ways).start().carry(3)
    pair.carry(50, backwards=True)
    pair.a.stop()
    assert pair.a.start().status()["tx"][0]["next_pn"] == "4"


def test_a_second_daemon_cannot_share_the_folder(pair, new_gateway):
    pair.start()
    table = link(clear={"pcap_out": "clear.pcap"}, secure={"iface": "a-wan"})
    second = new_gateway("second", table, pair.namespace, state_dir=pair.a.state_dir)
    assert "locked by another macsecd" in refusal(second)
    pair.carry(10)


def test_a_deleted_state_folder_comes_back(pair):
    pair.start()
    pair.carry(10)
    pair.a.state_dir.rename(pair.a.folder / "gone")
    wait_until((pair.a.state_dir / "journal").exists)
    pair.a.kill()
    pair.a.start()
    pair.carry(1)
