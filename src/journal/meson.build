journal_dep = declare_dependency(
  link_with: static_library('journal', 'archive.c', 'disk.c', 'format.c', 'history.c', 'journal.c',
                            'lease.c', 'marks.c', 'records.c', 'store.c', dependencies: common_dep),
  dependencies: common_dep,
)
