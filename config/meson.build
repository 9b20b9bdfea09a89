doc_folder = get_option('datadir') / 'doc' / 'macsecd'

configure_file(
  input: 'macsecd.service.in',
  output: 'macsecd.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: 'lib/systemd/system',
)

foreach name : programs.keys()
  install_data('completion.bash', rename: name,
               install_dir: get_option('datadir') / 'bash-completion' / 'completions')
endforeach

install_subdir('examples', install_dir: doc_folder)
install_data('alerts.yml', 'dashboard.json', install_dir: doc_folder / 'examples')
