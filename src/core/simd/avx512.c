#include "core/simd/group.h"

#ifdef __x86_64__

#include <immintrin.h>

#define KERNELS avx512_kernels
#define KERNELS_NAME "avx512"
#define SELECT_BIT select_bit_bmi2
#define TARGET                                                                                     \
	__attribute__((                                                                                \
		target("avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,avx512vpopcntdq,bmi,bmi2,popcnt")))

typedef uint64_t WordVector __attribute__((vector_size(64), aligned(1), may_alias));

/*
 * Checks every feature of TARGET, which implies AVX2's, since a hypervisor can hide any one.
 * VBMI also excludes the early CPUs that lower their clock rate for 512-bit code.
 */
static bool
is_supported(void)
{
	return avx2_kernels.is_supported() && __builtin_cpu_supports("avx512f") &&
		   __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
		   __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vbmi") &&
		   __builtin_cpu_supports("avx512vpopcntdq");
}

CORE_INLINE TARGET __m512i
get_line_mask(uint64_t pattern, unsigned bits)
{
	__m512i shifts = _mm512_setr_epi64(0, 6, 12, 18, 24, 30, 36, 42);
	__m512i positions = _mm512_srlv_epi64(_mm512_set1_epi64((int64_t) pattern), shifts);

	/* A rotation reads only the low six bits of its count. */
	return _mm512_rolv_epi64(_mm512_loadu_si512(get_word_mask(pattern, bits)), positions);
}

CORE_INLINE TARGET bool
test_line(const uint8_t *line, uint64_t pattern, unsigned bits)
{
	__m512i missing = _mm512_andnot_si512(_mm512_loadu_si512(line), get_line_mask(pattern, bits));

	return _mm512_test_epi64_mask(missing, missing) == 0;
}

CORE_INLINE TARGET unsigned
set_line(uint8_t *line, uint64_t pattern, unsigned bits)
{
	__m512i before = _mm512_loadu_si512(line);
	__m512i after = _mm512_or_si512(before, get_line_mask(pattern, bits));

	_mm512_storeu_si512(line, after);
	return (unsigned) __builtin_popcount(_mm512_cmpneq_epi64_mask(before, after));
}

CORE_INLINE TARGET void
hash_group(const int64_t *values, uint64_t *hashes)
{
	WordVector words = *(const WordVector *) values;

	words = (words << 32 | words >> 32) ^ XXH3_INTEGER_KEY;
	words ^= (words << 49 | words >> 15) ^ (words << 24 | words >> 40);
	words *= XXH3_INTEGER_MULTIPLIER;
	words = (words ^ ((words >> 35) + sizeof(int64_t))) * XXH3_INTEGER_MULTIPLIER;
	*(WordVector *) hashes = words ^ (words >> 28);
}

/* The product of the low 32 bits of each word and a 32-bit factor. */
CORE_INLINE TARGET WordVector
multiply_low_halves(WordVector words, uint32_t factor)
{
	return (WordVector) _mm512_mul_epu32((__m512i) words, _mm512_set1_epi64(factor));
}

/* Byte i of each result word is the 8 bits of that word from the bit given by byte i of `starts`.
 */
CORE_INLINE TARGET __m512i
extract_bit_fields(WordVector words, uint64_t starts)
{
	return _mm512_multishift_epi64_epi8(_mm512_set1_epi64((int64_t) starts), (__m512i) words);
}

/* LineGroup.shifts of 8 patterns. */
CORE_INLINE TARGET __m512i
compute_shifts(WordVector patterns, unsigned bits)
{
	__m512i shifts = ~extract_bit_fields(patterns, 0x2A241E18120C0600) & _mm512_set1_epi8(63);
	__m512i distances = _mm512_sub_epi8(_mm512_set1_epi64(0x0706050403020100),
										extract_bit_fields(patterns, REPEAT_BYTE(48)));

	/* A word is unused if it is `bits` or more words after the first, modulo 8. */
	__mmask64 unused = _mm512_cmpgt_epi8_mask(distances & _mm512_set1_epi8(LINE_WORDS - 1),
											  _mm512_set1_epi8((char) (bits - 1)));

	return _mm512_mask_mov_epi8(shifts, unused, _mm512_set1_epi8(-1));
}

CORE_INLINE TARGET WordVector
derive_patterns(WordVector previous)
{
	WordVector products = previous * PATTERN_MULTIPLIER;

	return products ^ (products >> 32);
}

CORE_INLINE TARGET void
locate_group(BloomLayout layout, int line, const uint8_t *lines, const Word *hashes,
			 LineGroup *group)
{
	WordVector words = *(const WordVector *) hashes;
	WordVector pages = multiply_low_halves(words >> 32, layout.pages) >> 32;
	WordVector patterns = derive_patterns(words);

	for (int step = line; step > 0; step--)
		patterns = derive_patterns(patterns);

	WordVector indexes = multiply_low_halves(patterns >> 51, layout.page_lines) >> 13;

	*(WordVector *) group->lines =
		(uintptr_t) lines + (multiply_low_halves(pages, layout.page_lines) + indexes) * LINE_BYTES;
	_mm512_storeu_si512(group->shifts, compute_shifts(patterns, layout.line_bits));
}

CORE_INLINE TARGET __m512i
load_shifts(const LineGroup *group, int key)
{
	return _mm512_cvtepu8_epi64(_mm_loadl_epi64((const __m128i *) group->shifts[key]));
}

CORE_INLINE TARGET uint64_t
test_group(const LineGroup *group, const LineGroup *later, unsigned bits)
{
	uint64_t counts = 0;

	for (int key = 0; key < GROUP_KEYS; key++)
	{
		__m512i line = _mm512_loadu_si512(group->lines[key]);
		__mmask8 signs = _mm512_movepi64_mask(_mm512_sllv_epi64(line, load_shifts(group, key)));

		__builtin_prefetch(later->lines[key]);
		counts |= (uint64_t) __builtin_popcountll(signs) << (8 * key);
	}
	return find_maximal_bytes(counts, bits);
}

CORE_INLINE TARGET void
set_group(const LineGroup *group, const LineGroup *later, unsigned bits, uint64_t *counters)
{
	(void) bits;
	for (int key = 0; key < GROUP_KEYS; key++)
	{
		__m512i before = _mm512_loadu_si512(group->lines[key]);
		__m512i mask = _mm512_srlv_epi64(_mm512_set1_epi64(INT64_MIN), load_shifts(group, key));

		__builtin_prefetch(later->lines[key]);
		_mm512_storeu_si512(group->lines[key], before | mask);
		*(WordVector *) counters += (WordVector) _mm512_popcnt_epi64(mask & ~before);
	}
}

#include "core/simd/template.h"

#endif
