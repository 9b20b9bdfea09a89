unit_tests += [
  {'name': 'journal_format', 'sources': files('test_format.c'), 'dependencies': [journal_dep]},
  {'name': 'journal', 'sources': files('test_journal.c'), 'dependencies': [journal_dep]},
  {'name': 'journal_archive', 'sources': files('test_archive.c', 'spy.c'),
   'dependencies': [journal_dep]},
  {'name': 'journal_sequences', 'sources': files('test_sequences.c', 'box.c'),
   'dependencies': [journal_dep]},
]
