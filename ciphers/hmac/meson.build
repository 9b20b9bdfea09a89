cipher_sources += files('openssl.c', 'suite.c')
ipsec_mb_sources += files('ipsec_mb.c')
