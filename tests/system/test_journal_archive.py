"""A daemon that has had many keys: their records move to an archive, which it guards as well."""

import hashlib
import pwd
import struct

import pytest
from lab import ROOT, sa, wait_until, wire_pn

OLD_KEYS = 20_000


def write_old_keys(gateway, version):
    """A journal in one file, written from the manual's description."""
    suite = 0x0080C20001000003
    if version == 1:
        rest = struct.pack(">IQQ12xQQQ", 1, 0, suite, 1, 1000, 0)
    else:
        rest = struct.pack(">Q12xHH6Q", suite, 1, 1, 0, 1, 1000, 0, 0, 0)
    body = b"macsecd journal\n" + struct.pack(">II", version, OLD_KEYS)
    body += b"".join(key.to_bytes(16, "big") + rest for key in range(OLD_KEYS))
    gateway.state_dir.mkdir(0o700)
    checksum = hashlib.blake2b(body, digest_size=32).digest()
    (gateway.state_dir / "journal").write_bytes(body + checksum)
    return gateway.state_dir / "journal", gateway.state_dir / "journal.archive.0"


@pytest.mark.parametrize("version", [1, 2])
def test_old_keys_move_to_an_archive_that_a_reload_leaves_alone(pair, version):
    journal, archive = write_old_keys(pair.a, version)
    pair.start().carry(10)
    archived, written = archive.read_bytes(), archive.stat().st_mtime_ns
    keys = [int.from_bytes(archived[at : at + 16], "big") for at in range(0, len(archived), 88)]
    assert sorted(keys) == list(range(OLD_KEYS))
    summary = struct.pack(">II", 0, OLD_KEYS) + hashlib.blake2b(archived, digest_size=32).digest()
    assert journal.read_bytes()[24:64] == summary

    pair.a.link["tx"]["sa"].append(sa("a new key", an=1))
    pair.a.reload()
    assert journal.stat().st_size == 96 + 3 * 88
    assert archive.stat().st_mtime_ns == written


def test_a_removed_archive_comes_back_and_a_bad_one_stops_the_start(pair):
    journal, first = write_old_keys(pair.a, 2)
    pair.start().carry(10)
    first.unlink()
    wait_until(lambda: journal.read_bytes()[24:28] == struct.pack(">I", 1))
    pair.a.kill()

    archive = pair.a.state_dir / "journal.archive.1"
    whole = archive.read_bytes()
    another = (ROOT / "tests/fixtures/journal-v3.archive.1").read_bytes()
    for bad in None, whole[:-88], whole[88:] + whole[:88], another:
        archive.unlink() if bad is None else archive.write_bytes(bad)
        assert pair.a.launch().wait() == 1
        assert f"{archive}: it is {'missing' if bad is None else 'damaged'}" in pair.a.log
        assert "replace every static key" in pair.a.log

    archive.write_bytes(whole)
    pair.a.start()
    pair.carry(1)
    assert wire_pn(pair.from_a.receive(11)[-1]) > 10


def test_the_archive_goes_to_the_user_with_its_folder_but_a_link_to_another_file_does_not(pair):
    _, archive = write_old_keys(pair.a, 2)
    pair.a.daemon["user"] = "nobody"
    pair.start().carry(1)
    nobody = pwd.getpwnam("nobody").pw_uid
    assert pair.a.state_dir.stat().st_uid == archive.stat().st_uid == nobody
    pair.a.stop()

    other = pair.a.folder / "other"
    other.write_bytes(archive.read_bytes())
    archive.unlink()
    archive.hardlink_to(other)
    pair.a.start()
    assert other.stat().st_uid == 0
