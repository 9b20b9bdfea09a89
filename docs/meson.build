install_man('man/macsec-bench.1', 'man/macsecd.toml.5', 'man/macsecctl.8', 'man/macsecd.8')
install_subdir('.', strip_directory: true, exclude_directories: 'man', exclude_files: 'meson.build',
               install_dir: doc_folder)

# The manual links to files elsewhere in the checkout. Once installed, it finds those of config/ in
# examples/, and these in source/.
foreach path : ['ciphers/kernel.h', 'tests/model/suites.py']
  install_data('..' / path, rename: path, install_dir: doc_folder / 'source')
endforeach
meson.add_install_script(
  'sh', '-c', 'cd "$MESON_INSTALL_DESTDIR_PREFIX" && sed -i -E "$2" "$1"/*.md', 'sh', doc_folder,
  's,][(][.][.]/config/(examples/)?,](examples/,g; s,][(][.][.]/,](source/,g',
)
