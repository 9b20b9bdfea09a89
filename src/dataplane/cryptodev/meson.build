dataplane_sources += files(
  'device.c',
  'frames.c',
  'sessions.c',
)
