"""The Grafana dashboard asks only for what a daemon exports, in PromQL that Prometheus accepts."""

import json
import re
import subprocess
import urllib.request

from lab import ROOT, link, numbered, wait_until

DASHBOARD = json.loads((ROOT / "config/dashboard.json").read_text())
TARGETS = [target for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]
VARIABLES = DASHBOARD["templating"]["list"]
ADDRESS = "127.0.0.1:9469"  # inside the test's own namespace


def queries():
    """Each expression, with the labels that its result must have."""
    for target in TARGETS:
        yield target["expr"], re.findall(r"{{(\w+)}}", target.get("legendFormat", ""))
    for variable in VARIABLES:
        if variable["type"] == "query":
            values = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"])
            yield values[1], [values[2]]


def scrape(pair):
    with pair.namespace.entered():
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return direct.open(f"http://{ADDRESS}/metrics", timeout=20).read().decode()


def test_every_metric_and_label_exists(pair, authority):
    """One link has certificates and probes. Another has static keys, traffic and a problem."""
    authority.configure(pair)
    pair.a.link["probe_ms"] = pair.b.link["probe_ms"] = 1000
    pair.namespace.veth("more-host", "more-lan")
    ports = {"clear": {"iface": "more-lan"}, "secure": {"pcap_out": "out.pcap"}}
    pair.a.links.append(link(name="static", encrypt=False, **ports))
    pair.a.daemon["metrics"] = ADDRESS
    pair.start()
    host = pair.namespace.wire("more-host")
    wait_until(lambda: pair.a.status()["probes"]["rtt_seconds"])
    wait_until(lambda: host.send(numbered(0)) or pair.a.status(1)["pn_exhaustion_seconds"])
    text = scrape(pair)
    exported = set(re.findall(r"(?m)^# TYPE (\w+)", text))
    labels_of = {
        name: {"instance", *re.findall(r'(\w+)="', labels)}
        for name, labels in re.findall(r"(?m)^(\w+)(.*)", text)
    }

    assert len(TARGETS) >= 20
    for expression, shown in queries():
        selectors = re.findall(r"(macsecd_\w+)(?:{(.*?)})?", expression)
        assert selectors and len(selectors) >= expression.count("{"), expression
        for name, matchers in selectors:
            assert name in exported
            # A metric for faults has no series to look at while all is well.
            if name in labels_of:
                assert {*shown, *re.findall(r"(\w+)[=!]", matchers)} <= labels_of[name], expression


def test_promtool_parses_every_expression(tmp_path):
    expressions = [expression.replace("$__rate_interval", "1m") for expression, _ in queries()]
    used = set(re.findall(r"\$(\w+)", " ".join(expressions)))
    assert used <= {variable["name"] for variable in VARIABLES}

    rules = [{"record": f"query_{n}", "expr": each} for n, each in enumerate(expressions)]
    file = tmp_path / "rules.yml"
    file.write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    result = subprocess.run(["promtool", "check", "rules", file], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert f"{len(rules)} rules found" in result.stdout
