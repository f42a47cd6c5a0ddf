/*
 * What the fuzzers share.  An input holds two values, so that they can be
 * combined: the first one's size in two bytes, the first, and the second.
 *
 * harness.c has libFuzzer's entry points, and each fuzz_NAME.c defines `target`.
 */
#ifndef TEST_FUZZ_HARNESS_H
#define TEST_FUZZ_HARNESS_H

#include "../core/support.h"

#include "core/format.h"

#define MAX_FUZZED_BYTES 20000
#define FUZZED_KEY_TYPE "numeric"

typedef struct Value
{
	const uint8_t *bytes;
	size_t size;
} Value;

typedef struct FuzzTarget
{
	/* A plausible value to mutate, so that no corpus has to be kept. */
	Value (*create_example)(uint64_t *random);

	/* The size that a value's header declares, or zero.  `bytes` has MAX_FUZZED_BYTES. */
	size_t (*get_declared_size)(const uint8_t *bytes);

	bool (*is_valid)(Value value);

	/* Takes valid values, which may be the same.  It may end in host_fail(). */
	void (*exercise)(Value a, Value b, uint64_t *random);
} FuzzTarget;

extern const FuzzTarget target;

#define require(condition)                                                                         \
	((condition) ? (void) 0 : report_failed_requirement(#condition, __FILE__, __LINE__))
extern void report_failed_requirement(const char *condition, const char *file, int line)
	__attribute__((noreturn));

extern size_t get_random_below(uint64_t *random, size_t limit);

/* Small and large counts alike, below 2 ^ max_bits. */
extern size_t get_random_count(uint64_t *random, int max_bits);

extern uint64_t *create_random_hashes(uint64_t *random, size_t count);
extern FilterOptions get_random_options(uint64_t *random);

/* The declared size of one of our own types, whose descriptors take a word each. */
extern size_t compute_layered_size(const uint8_t *bytes,
								   size_t (*get_described_size)(const FilterHeader *,
																const uint8_t *descriptor));

/* Whether a stored form passes as an external one, once it has the right checksum. */
extern bool is_valid_with_checksum(Value stored, const ValueFormat *format);

/* Has only `present_size` bytes in memory.  Each slice is an allocation that ends at the next read.
 */
extern const ByteSource *create_sliced_source(Value value, size_t present_size);

#endif
