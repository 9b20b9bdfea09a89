# Each folder declares <folder>_dep, and uses only those before it.
subdir('secy')
subdir('common')
subdir('journal')
subdir('mka')
subdir('config')
subdir('dataplane')
subdir('link')
subdir('status')
subdir('control')
subdir('ctl')
subdir('bench')
programs = {}
subdir('cmd')
