corpus = static_library('corpus', 'corpus.c', dependencies: secy_dep)
corpus_dep = declare_dependency(link_with: corpus, dependencies: secy_dep)

unit_tests += {'name': 'kernels', 'sources': files('kernels.c'), 'dependencies': [corpus_dep]}
unit_tests += {'name': 'secret', 'sources': files('secret.c'), 'dependencies': [secy_dep]}
unit_tests += {'name': 'select', 'sources': files('select.c'), 'dependencies': [secy_dep]}

if x86_64
  unit_tests += {'name': 'poly1305', 'sources': files('poly1305.c'), 'dependencies': [secy_dep]}
  executable('kernel_tracer', 'tracer.c', dependencies: corpus_dep)
endif

# tools/test names this target, since valgrind may be installed after the build was configured.
executable('kernel_driver', 'driver.c', dependencies: corpus_dep,
           build_by_default: cc.has_header('valgrind/memcheck.h'))
