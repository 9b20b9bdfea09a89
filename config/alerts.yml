# Example Prometheus rules for macsecd. List this file under rule_files, and scrape the address in
# the site file's `metrics` as the job "macsecd". `macsecctl show` gives each cause and its fix.
groups:
  - name: macsecd
    rules:
      - alert: MacsecdUnreachable
        expr: up{job="macsecd"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "macsecd on {{ $labels.instance }} does not answer"

      - alert: MacsecdFault
        expr: macsecd_diagnosis == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "macsecd on {{ $labels.instance }} reports {{ $labels.code }}"

      - alert: MacsecLinkDown
        expr: macsecd_link_secure == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "Link {{ $labels.link }} carries no frames"

      # Silence this for a link that is meant to be readable.
      - alert: MacsecLinkUnprotected
        expr: macsecd_link_diagnosis{code="unprotected"} == 1
        labels: {severity: critical}
        annotations:
          summary: "Link {{ $labels.link }} sends in the clear, or delivers unverified frames"

      - alert: MacsecKeyUnsafe
        expr: macsecd_link_diagnosis{code=~"key_shared|rekey_overdue"} == 1
        labels: {severity: critical}
        annotations:
          summary: "Link {{ $labels.link }} reports {{ $labels.code }}"

      - alert: MacsecLinkFault
        expr: >
          macsecd_link_diagnosis{
            code!~"link_down|no_agreement|pn_running_out|unprotected|key_shared|rekey_overdue",
            code!="certificate_expiring"
          } == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Link {{ $labels.link }} reports {{ $labels.code }}"

      # Links under MKA have no such series, since they change keys by themselves.
      - alert: MacsecKeysRunningOut
        expr: macsecd_link_pn_exhaustion_seconds < 86400
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Link {{ $labels.link }} needs a new key within {{ $value | humanizeDuration }}"

      # `certificate` is own, peer, ca or crl. Shorten the notice for those that are short-lived.
      - alert: MacsecCertificateExpiring
        expr: macsecd_tls_expiry_timestamp_seconds{certificate!="crl"} - time() < 30 * 86400
          or macsecd_tls_expiry_timestamp_seconds{certificate="crl"} - time() < 86400
        labels: {severity: warning}
        annotations:
          summary: >-
            The {{ $labels.certificate }} certificate of link {{ $labels.link }} expires in
            {{ $value | humanizeDuration }}

      - alert: MacsecFramesDropped
        expr: >
          rate(macsecd_link_dropped_frames_total[5m])
          > 1 + 0.01 * rate(macsecd_link_forwarded_frames_total[5m])
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Link {{ $labels.link }} drops over 1% of its {{ $labels.direction }}bound frames"

      # A link that fails and returns within seconds never stays down long enough for MacsecLinkDown.
      - alert: MacsecLinkFlapping
        expr: increase(macsecd_link_probe_events_total{counter="continuity_losses"}[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "Link {{ $labels.link }} keeps losing its path"

      - alert: MacsecWorkersBusy
        expr: rate(macsecd_worker_busy_seconds_total[5m]) / macsecd_workers > 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The workers on {{ $labels.instance }} are over 80% busy"
