# For `promtool test rules`: a sound site raises no alert, and a sick one raises each.
rule_files: [../../config/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="macsecd",instance="sound"}', values: 1x30}
      - {series: 'up{job="macsecd",instance="sick"}', values: 0x30}
      - {series: 'macsecd_diagnosis{instance="sick",code="journal_failing"}', values: 1x30}
      - {series: 'macsecd_link_secure{instance="sound"}', values: 1x30}
      - {series: 'macsecd_link_secure{instance="sick"}', values: 0x30}
      - {series: 'macsecd_link_diagnosis{instance="sick",code="wrong_key"}', values: 1x30}
      - {series: 'macsecd_link_diagnosis{instance="sick",code="unprotected"}', values: 1x30}
      - {series: 'macsecd_link_diagnosis{instance="sick",code="key_shared"}', values: 1x30}
      - {series: 'macsecd_link_diagnosis{instance="sick",code="rekey_overdue"}', values: 1x30}
      - {series: 'macsecd_link_pn_exhaustion_seconds{instance="sound"}', values: 9000000x30}
      - {series: 'macsecd_link_pn_exhaustion_seconds{instance="sick"}', values: 9000x30}
      - {series: 'macsecd_link_forwarded_frames_total{instance="sound"}', values: 0+600000x30}
      - {series: 'macsecd_link_forwarded_frames_total{instance="sick"}', values: 0+600000x30}
      - {series: 'macsecd_link_dropped_frames_total{instance="sound"}', values: 0+600x30}
      - {series: 'macsecd_link_dropped_frames_total{instance="sick"}', values: 0+60000x30}
      - {series: 'macsecd_tls_expiry_timestamp_seconds{instance="sound",certificate="own"}', values: 9000000x30}
      - {series: 'macsecd_tls_expiry_timestamp_seconds{instance="sound",certificate="crl"}', values: 900000x30}
      - {series: 'macsecd_tls_expiry_timestamp_seconds{instance="sick",certificate="peer"}', values: 900000x30}
      - {series: 'macsecd_tls_expiry_timestamp_seconds{instance="sick",certificate="crl"}', values: 9000x30}
      - {series: 'macsecd_link_probe_events_total{instance="sound",counter="continuity_losses"}', values: 9x30}
      - {series: 'macsecd_link_probe_events_total{instance="sick",counter="continuity_losses"}', values: 0+1x30}
      - {series: 'macsecd_workers{instance="sound"}', values: 2x30}
      - {series: 'macsecd_workers{instance="sick"}', values: 1x30}
      - {series: 'macsecd_worker_busy_seconds_total{instance="sound"}', values: 0+55x30}
      - {series: 'macsecd_worker_busy_seconds_total{instance="sick"}', values: 0+55x30}
    promql_expr_test:
      - expr: count by (instance, alertstate) (ALERTS)
        eval_time: 25m
        exp_samples:
          - {labels: '{instance="sick",alertstate="firing"}', value: 13}
