dataplane_sources = files(
  'arrivals.c',
  'backlog.c',
  'build.c',
  'burst.c',
  'capture.c',
  'counts.c',
  'egress.c',
  'frame_queue.c',
  'handle.c',
  'health.c',
  'inbound.c',
  'ingress.c',
  'mkpdu_queue.c',
  'mkpdus.c',
  'outbound.c',
  'packing.c',
  'prober_side.c',
  'probes.c',
  'pull.c',
  'reclaim.c',
  'record_ring.c',
  'release.c',
  'remote.c',
  'schedule.c',
  'shaper.c',
  'sightings.c',
  'turns.c',
  'unpacker.c',
  'wiring.c',
  'worker.c',
)
subdir('port')
subdir('cryptodev')
subdir('eal')

# Free of DPDK, so that macsecctl can take its MTU figures from here too.
classify_dep = declare_dependency(
  link_with: static_library('classify', 'classify.c', c_args: short_loops, dependencies: common_dep),
)
dataplane_needs = [classify_dep, common_dep, privacy_dep, dpdk, jansson, libpcap, threads, zlib]

# DPDK's headers and compiler flags stay in here: users of this get only its libraries.
dataplane_dep = declare_dependency(
  link_with: static_library('dataplane', dataplane_sources, c_args: short_loops,
                            dependencies: dataplane_needs),
  dependencies: common_dep,
)
subdir('harness')
