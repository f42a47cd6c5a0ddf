/*
 * Select on one word: the position of the set bit that has `rank` set bits
 * below it.  The word must have more than `rank` set bits.
 */
#ifndef BLOOMFILTER_CORE_SIMD_SELECT_H
#define BLOOMFILTER_CORE_SIMD_SELECT_H

#include "core/simd/kernels.h"

/* The index of the first byte of `sums` that exceeds `rank`.  One must. */
CORE_INLINE unsigned
find_byte_above(uint64_t sums, uint64_t rank)
{
	return (unsigned) __builtin_ctzll((sums + REPEAT_BYTE(127 - rank)) & REPEAT_BYTE(128)) / 8;
}

/* Finds the byte and then the bit, each by prefix sums in the bytes of a word. */
CORE_INLINE unsigned
select_bit_broadword(uint64_t word, uint64_t rank)
{
	uint64_t pairs = word - ((word >> 1) & REPEAT_BYTE(0x55));
	uint64_t nibbles = (pairs & REPEAT_BYTE(0x33)) + ((pairs >> 2) & REPEAT_BYTE(0x33));
	uint64_t byte_sums = REPEAT_BYTE((nibbles + (nibbles >> 4)) & REPEAT_BYTE(0x0F));
	unsigned shift = 8 * find_byte_above(byte_sums, rank);
	uint64_t spread = REPEAT_BYTE((word >> shift) & 0xFF) & UINT64_C(0x8040201008040201);
	uint64_t bit_sums = REPEAT_BYTE(((spread + REPEAT_BYTE(127)) & REPEAT_BYTE(128)) >> 7);

	return shift + find_byte_above(bit_sums, rank - (((byte_sums << 8) >> shift) & 0xFF));
}

#ifdef __x86_64__

#include <immintrin.h>

CORE_INLINE __attribute__((target("bmi2"))) unsigned
select_bit_bmi2(uint64_t word, uint64_t rank)
{
	/* PDEP is microcoded on Zen and Zen 2, where it takes several cycles per set bit. */
	if (__builtin_expect(__builtin_cpu_is("amdfam17h"), 0))
		return select_bit_broadword(word, rank);
	return (unsigned) __builtin_ctzll(_pdep_u64(UINT64_C(1) << rank, word));
}

#endif

#endif
