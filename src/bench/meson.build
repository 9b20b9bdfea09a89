bench_needs = [harness_dep, jansson, libm, cc.find_library('dl', required: false)]
bench_dep = declare_dependency(
  link_with: static_library(
    'bench',
    'candidate.c', 'cell.c', 'comparison.c', 'forward.c', 'gateway.c', 'kernels.c', 'latency.c',
    'load.c', 'options.c', 'pipeline.c', 'report.c', 'rival_gcrypt.c', 'rival_openssl.c',
    'rival_sodium.c', 'rivals.c', 'shape.c', 'timing.c',
    ipsec_mb.found() ? 'rival_ipsec_mb.c' : [],
    dependencies: bench_needs,
  ),
  dependencies: bench_needs,
)
