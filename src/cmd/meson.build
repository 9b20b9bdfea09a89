foreach name, needs : {
  'macsecd': [control_dep],
  'macsecctl': [ctl_dep],
  'macsec-bench': [bench_dep],
}
  programs += {name: {'sources': files(name + '.c'), 'dependencies': needs}}
endforeach
