project(
  'macsecd', 'c', 'cpp',
  version: '0.2.0',
  license: 'BSD-3-Clause',
  meson_version: '>= 1.0',
  default_options: ['buildtype=debugoptimized', 'c_std=gnu11', 'cpp_std=c++17', 'warning_level=2',
                    'b_pie=true'],
)

cc = meson.get_compiler('c')
x86_64 = host_machine.cpu_family() == 'x86_64'
assert(x86_64 or (host_machine.cpu_family() == 'aarch64' and host_machine.endian() == 'little'),
       'macsecd runs on x86-64 and on little-endian arm64')

add_project_arguments(
  '-D_GNU_SOURCE', '-DMACSECD_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wformat=2', '-Wvla',
  language: ['c', 'cpp'],
)
add_project_arguments('-Wmissing-prototypes', '-Wstrict-prototypes', language: 'c')
# Debian's hardening (dpkg-buildflags with hardening=+all), whoever builds. FORTIFY needs the
# optimiser, and hides calls from the sanitizers.
hardening = ['-fstack-protector-strong', '-fstack-clash-protection',
             x86_64 ? '-fcf-protection' : '-mbranch-protection=standard',
             '-Werror=format-security', '-D_GLIBCXX_ASSERTIONS']
if get_option('optimization') not in ['0', 'plain'] and get_option('b_sanitize') == 'none'
  hardening += ['-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2']
endif
add_project_arguments(hardening, language: ['c', 'cpp'])
add_project_link_arguments('-Wl,-z,relro,-z,now,-z,noexecstack', language: ['c', 'cpp'])

# A frame's path is many short loops over a burst, in which the loop itself is much of the cost.
short_loops = ['-funroll-loops', '-falign-loops=32']

# Public headers are <macsec/...>; private ones are named from the top, as "src/secy/secy.h".
includes = include_directories('include', '.')

threads = dependency('threads')
libm = cc.find_library('m')
libcrypto = dependency('libcrypto', version: '>= 3.0')
libssl = dependency('libssl', version: '>= 3.0')
libsodium = dependency('libsodium')
libgcrypt = dependency('libgcrypt', version: '>= 1.10')
ipsec_mb = cc.find_library('IPSec_MB', has_headers: 'intel-ipsec-mb.h',
                           required: get_option('ipsec_mb').require(x86_64))
if ipsec_mb.found()
  # Without LINUX, its header drops the alignment that its assembly relies on.
  ipsec_mb = declare_dependency(dependencies: ipsec_mb, compile_args: ['-DLINUX', '-DHAVE_IPSEC_MB'])
endif
dpdk = dependency('libdpdk', version: '>= 22.11', include_type: 'system')
tomlplusplus = dependency('tomlplusplus', include_type: 'system')
libevent = dependency('libevent')
jansson = dependency('jansson')
libpcap = dependency('libpcap')
zlib = dependency('zlib')
libsystemd = dependency('libsystemd')
cmocka = dependency('cmocka', required: get_option('tests'))

subdir('ciphers')
subdir('src')

# Declared here so that they land at the top of the build folder.
foreach name, program : programs
  executable(name, program['sources'], dependencies: program['dependencies'], install: true,
             install_dir: get_option('bindir'))
endforeach

subdir('config')
subdir('docs')
if cmocka.found()
  subdir('tests')
endif
