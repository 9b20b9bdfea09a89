"""A removed key stops working: in time, at once if asked, and whatever the disk does."""

import pytest
from lab import link, numbered, sa, wait_until
from lab.gateway import diagnoses_of
from lab.mka import await_state, cak, configure_mka, mka_of


def test_a_removed_cak_ends_at_once_if_asked_even_after_a_plain_reload(pair):
    configure_mka(pair).start()
    await_state("secure", pair.a, pair.b)
    pair.a.ctl("reload", "--now")
    pair.carry(3)
    pair.a.link["mka"]["key"] = [cak("two")]
    pair.a.reload()
    pair.carry(3)

    pair.a.ctl("reload", "--now")
    pair.host_a.send(numbered(0)), pair.host_b.send(numbered(0))
    pair.a.wait_for("OutPktsNoSA"), pair.a.wait_for("InPktsNoSAError")
    assert pair.host_a.drain() == pair.host_b.drain() == []
    assert [key["ckn"] for key in mka_of(pair.a)["keys"]] == [cak("two")["ckn"]]


@pytest.mark.parametrize("options", [[], ["--now"]], ids=["plain", "now"])
def test_a_static_key_goes_though_the_journal_cannot_be_written(pair, options):
    table = link()
    table["rx"][0]["sa"].append(sa("stays", an=1))
    pair.configure(table).start().carry(1, backwards=True)
    draft = pair.a.state_dir / "journal.new"
    wait_until(lambda: pair.namespace.run("mkdir", draft, check=False).returncode == 0)
    del pair.a.link["rx"][0]["sa"][0]
    if options:
        pair.a.link["tx"]["sa"] = [sa("new")]
        assert "reload --now" in pair.a.reload(check=False).stderr
    pair.a.write()
    pair.a.ctl("reload", *options)
    pair.host_b.send(numbered(0)), pair.host_a.send(numbered(0))
    pair.a.wait_for("InPktsNoSAError")
    pair.a.wait_for("OutPktsNoLease" if options else "OutPktsEncrypted")
    assert pair.host_a.drain() == []
    wait_until(lambda: "cannot write" in str(pair.a.show()["diagnoses"]))
    assert "unknown_an" in diagnoses_of(pair.a)
