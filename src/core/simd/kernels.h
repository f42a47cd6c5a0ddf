/*
 * The inner loops over bits and hashes, compiled from template.h once for each
 * instruction set.  All sets give the same bytes and results.
 * No kernel checks for interrupts: callers keep a call under a second.
 */
#ifndef BLOOMFILTER_CORE_SIMD_KERNELS_H
#define BLOOMFILTER_CORE_SIMD_KERNELS_H

#include "core/bloom/layout.h"

/* A batch size that amortizes a cache miss and still fits in the L1 cache. */
#define BATCH_KEYS 1024

/* A search ends by comparing this many sorted hashes at once. */
#define SEARCH_WINDOW 16

/* A 64-bit word with `byte` in each of its bytes. */
#define REPEAT_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

typedef struct Kernels
{
	const char *name;
	bool (*is_supported)(void);

	/* `hashes` may be `values`. */
	void (*hash_integers)(const int64_t *values, size_t count, uint64_t *hashes);

	/* Returns how many bits were newly set. */
	uint64_t (*add_to_array)(BloomLayout layout, uint8_t *lines, const Word *hashes, size_t count);
	bool (*probe_array_hash)(BloomLayout layout, const uint8_t *lines, uint64_t hash);
	bool (*test_line)(const uint8_t *line, uint64_t pattern, unsigned bits);
	bool (*search_sorted)(const Word *sorted, size_t sorted_count, uint64_t hash);

	/* Fast if the hash belongs in the window at `start`, which must lie within the hashes. */
	bool (*search_sorted_near)(const Word *sorted, size_t sorted_count, uint64_t hash,
							   size_t start);

	/* These set found[i] for each hash that is present, and clear none. */
	void (*probe_array_batch)(BloomLayout layout, const uint8_t *lines, const Word *hashes,
							  size_t count, bool *found);
	void (*search_sorted_batch)(const Word *sorted, size_t sorted_count, const Word *hashes,
								size_t count, bool *found);

	/* The number of bits that are set in either of two arrays of lines. */
	uint64_t (*count_union_bits)(const uint8_t *a, const uint8_t *b, size_t line_count);
	void (*union_lines)(uint8_t *target, const uint8_t *source, size_t line_count);
	void (*intersect)(uint8_t *target, const uint8_t *source, size_t line_count);

	const struct SparseKernels *sparse;
} Kernels;

/* The set in use: the portable one until choose_kernels() is called. */
extern const Kernels *kernels;

/* Every set in this build, fastest first and terminated by NULL. */
extern const Kernels *const all_kernels[];

extern void choose_kernels(void);

extern const Kernels portable_kernels, avx2_kernels, avx512_kernels, neon_kernels;

/* Indexed by line_bits - 1, first word and word: 1 if a key has a bit in the word, else 0. */
extern const uint64_t WORD_MASKS[LINE_WORDS][LINE_WORDS][LINE_WORDS];

CORE_INLINE const uint64_t *
get_word_mask(uint64_t pattern, unsigned bits)
{
	return WORD_MASKS[bits - 1][get_first_word(pattern)];
}

CORE_INLINE uint64_t
count_bits(const uint8_t *lines, size_t line_count)
{
	return kernels->count_union_bits(lines, lines, line_count);
}

#endif
