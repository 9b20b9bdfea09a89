/* cmocka, with the headers that it expects before it. */
#ifndef MACSECD_TESTS_UNIT_H
#define MACSECD_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "src/common/array.h"

/*
 * 1 in a cross build, whose tests run under qemu-user. That is many times slower, so long searches
 * are shorter. It has no packet rings, ignores madvise() and lets no program limit its own memory.
 */
#ifndef EMULATED
#define EMULATED 0
#endif

/** A test's head. No test here uses cmocka's state. */
#define TEST(name) static void name(void **cmocka_state __attribute__((unused)))

#endif
