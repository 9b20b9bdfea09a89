dataplane_sources += files(
  'eal.c',
  'telemetry.c',
)
