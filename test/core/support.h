/*
 * What the core's test programs share: TAP output, seeded random numbers, and
 * the host calls of src/core/host.h on malloc.
 */
#ifndef TEST_SUPPORT_H
#define TEST_SUPPORT_H

#include <setjmp.h>

#include "core/bytes.h"
#include "core/host.h"

#define lengthof(array) (sizeof(array) / sizeof((array)[0]))

/* Prints one TAP line. */
extern void report_test(bool passed, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The exit status for main(). */
extern int finish_tests(void);

extern uint64_t get_next_random(uint64_t *state);

/* While this is set, host_fail() jumps to it with the failure plus one.  Otherwise it aborts. */
extern jmp_buf *failure_jump_buffer;

/* Frees all that host_alloc() has returned, as resetting a memory context does. */
extern void free_all_allocations(void);

/* The most bytes that were allocated at once since free_all_allocations(). */
extern size_t get_peak_bytes(void);

#endif
