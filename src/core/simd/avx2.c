#include "core/simd/group.h"

#ifdef __x86_64__

#include <immintrin.h>

#define KERNELS avx2_kernels
#define KERNELS_NAME "avx2"
#define SELECT_BIT select_bit_bmi2
#define TARGET __attribute__((target("avx2,bmi,bmi2,popcnt")))

#define VECTOR_WORDS 4

typedef uint64_t WordVector __attribute__((vector_size(32), aligned(1), may_alias));

static bool
is_supported(void)
{
	return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
		   __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
}

/* The pattern's bits for words 4 * half to 4 * half + 3. */
CORE_INLINE TARGET __m256i
get_half_line_mask(uint64_t pattern, unsigned bits, int half)
{
	__m256i shifts = half ? _mm256_setr_epi64x(24, 30, 36, 42) : _mm256_setr_epi64x(0, 6, 12, 18);
	__m256i positions = _mm256_srlv_epi64(_mm256_set1_epi64x((int64_t) pattern), shifts);
	__m256i in_use = _mm256_loadu_si256((const __m256i *) get_word_mask(pattern, bits) + half);

	return _mm256_sllv_epi64(in_use, _mm256_and_si256(positions, _mm256_set1_epi64x(63)));
}

CORE_INLINE TARGET bool
test_line(const uint8_t *line, uint64_t pattern, unsigned bits)
{
	const __m256i *halves = (const __m256i *) line;
	__m256i missing = _mm256_or_si256(
		_mm256_andnot_si256(_mm256_loadu_si256(halves), get_half_line_mask(pattern, bits, 0)),
		_mm256_andnot_si256(_mm256_loadu_si256(halves + 1), get_half_line_mask(pattern, bits, 1)));

	return _mm256_testz_si256(missing, missing);
}

CORE_INLINE TARGET unsigned
set_line(uint8_t *line, uint64_t pattern, unsigned bits)
{
	unsigned newly_set = LINE_WORDS;

	for (int half = 0; half < 2; half++)
	{
		__m256i before = _mm256_loadu_si256((__m256i *) line + half);
		__m256i after = _mm256_or_si256(before, get_half_line_mask(pattern, bits, half));
		__m256d unchanged = _mm256_castsi256_pd(_mm256_cmpeq_epi64(before, after));

		_mm256_storeu_si256((__m256i *) line + half, after);
		newly_set -= (unsigned) __builtin_popcount((unsigned) _mm256_movemask_pd(unchanged));
	}
	return newly_set;
}

/* The product of the low 32 bits of each word and a 32-bit factor. */
CORE_INLINE TARGET WordVector
multiply_low_halves(WordVector words, uint32_t factor)
{
	return (WordVector) _mm256_mul_epu32((__m256i) words, _mm256_set1_epi64x(factor));
}

/* AVX2 has no 64-bit multiplication.  This takes one shift, where the compiler's takes two. */
CORE_INLINE TARGET WordVector
multiply_words(WordVector words, uint64_t factor)
{
	WordVector cross_products = (WordVector) _mm256_mullo_epi32(
		(__m256i) words, _mm256_set1_epi64x((int64_t) (factor << 32 | factor >> 32)));

	return multiply_low_halves(words, (uint32_t) factor) + (cross_products << 32) +
		   (cross_products & ~(uint64_t) UINT32_MAX);
}

/* Byte i of each result word is the byte of that word given by byte i of `indexes`. */
CORE_INLINE TARGET WordVector
shuffle_word_bytes(WordVector words, uint64_t indexes)
{
	WordVector offsets = {0, REPEAT_BYTE(8), 0, REPEAT_BYTE(8)};

	return (WordVector) _mm256_shuffle_epi8((__m256i) words, (__m256i) (offsets + indexes));
}

/* The two shuffles rotate left by 32 and by 24 bits. */
CORE_INLINE TARGET void
hash_group(const int64_t *values, uint64_t *hashes)
{
	for (int key = 0; key < GROUP_KEYS; key += VECTOR_WORDS)
	{
		WordVector words = *(const WordVector *) (values + key);

		words = shuffle_word_bytes(words, 0x0302010007060504) ^ XXH3_INTEGER_KEY;
		words ^= (words << 49 | words >> 15) ^ shuffle_word_bytes(words, 0x0403020100070605);
		words = multiply_words(words, XXH3_INTEGER_MULTIPLIER);
		words = multiply_words(words ^ ((words >> 35) + sizeof(int64_t)), XXH3_INTEGER_MULTIPLIER);
		*(WordVector *) (hashes + key) = words ^ (words >> 28);
	}
}

/* LineGroup.shifts of 4 patterns. */
CORE_INLINE TARGET WordVector
compute_shifts(WordVector patterns, unsigned bits)
{
	/* Aligns each pair of 6-bit fields to the top of a 16-bit lane, then gives each a byte. */
	WordVector pairs = (WordVector) _mm256_mullo_epi16(
		(__m256i) shuffle_word_bytes(patterns, 0x0504040302010100), _mm256_set1_epi32(0x00010010));
	WordVector shifts = (~(pairs >> 4) & 0x003F003F003F003F) | (~(pairs >> 2) & 0x3F003F003F003F00);
	__m256i distances = _mm256_sub_epi8(_mm256_set1_epi64x(0x0706050403020100),
										(__m256i) shuffle_word_bytes(patterns, REPEAT_BYTE(6)));

	/* A word is unused if it is `bits` or more words after the first, modulo 8. */
	return shifts | (WordVector) _mm256_cmpgt_epi8(distances & _mm256_set1_epi8(LINE_WORDS - 1),
												   _mm256_set1_epi8((char) (bits - 1)));
}

CORE_INLINE TARGET WordVector
derive_patterns(WordVector previous)
{
	WordVector products = multiply_words(previous, PATTERN_MULTIPLIER);

	return products ^ (products >> 32);
}

CORE_INLINE TARGET void
locate_group(BloomLayout layout, int line, const uint8_t *lines, const Word *hashes,
			 LineGroup *group)
{
	for (int key = 0; key < GROUP_KEYS; key += VECTOR_WORDS)
	{
		WordVector words = *(const WordVector *) (hashes + key);
		WordVector pages = multiply_low_halves(words >> 32, layout.pages) >> 32;
		WordVector patterns = derive_patterns(words);

		for (int step = line; step > 0; step--)
			patterns = derive_patterns(patterns);

		/* The top 16 bits of each word get the index of the line in its page. */
		WordVector indexes = (WordVector) _mm256_mulhi_epu16(
			(__m256i) (patterns & UINT64_MAX << 51), _mm256_set1_epi16(layout.page_lines));

		*(WordVector *) (group->lines + key) =
			(uintptr_t) lines + multiply_low_halves(pages, layout.page_lines * LINE_BYTES) +
			(indexes >> (48 - __builtin_ctz(LINE_BYTES)));
		*(WordVector *) group->shifts[key] = compute_shifts(patterns, layout.line_bits);
	}
}

CORE_INLINE TARGET __m256i
load_shifts(const LineGroup *group, int key, int half)
{
	int32_t shifts;

	memcpy(&shifts, group->shifts[key] + half * VECTOR_WORDS, sizeof(shifts));
	return _mm256_cvtepu8_epi64(_mm_cvtsi32_si128(shifts));
}

CORE_INLINE TARGET uint64_t
test_group(const LineGroup *group, const LineGroup *later, unsigned bits)
{
	uint64_t counts = 0;

	for (int key = 0; key < GROUP_KEYS; key++)
	{
		const __m256i *line = (const __m256i *) group->lines[key];
		__m256i low = _mm256_sllv_epi64(_mm256_loadu_si256(line), load_shifts(group, key, 0));
		__m256i high = _mm256_sllv_epi64(_mm256_loadu_si256(line + 1), load_shifts(group, key, 1));
		__m256 signs = _mm256_shuffle_ps((__m256) low, (__m256) high, _MM_SHUFFLE(3, 1, 3, 1));

		__builtin_prefetch(later->lines[key]);
		counts |= (uint64_t) __builtin_popcountll((unsigned) _mm256_movemask_ps(signs))
				  << (8 * key);
	}
	return find_maximal_bytes(counts, bits);
}

CORE_INLINE TARGET void
set_group(const LineGroup *group, const LineGroup *later, unsigned bits, uint64_t *counters)
{
	/* Each lane counts down from the words that it compares, once for each that is unchanged. */
	__m256i newly_set = _mm256_set1_epi64x(2 * GROUP_KEYS);

	(void) bits;
	for (int key = 0; key < GROUP_KEYS; key++)
	{
		__m256i *line = (__m256i *) group->lines[key];

		__builtin_prefetch(later->lines[key]);
		for (int half = 0; half < 2; half++)
		{
			__m256i before = _mm256_loadu_si256(line + half);
			__m256i after = before | _mm256_srlv_epi64(_mm256_set1_epi64x(INT64_MIN),
													   load_shifts(group, key, half));

			_mm256_storeu_si256(line + half, after);
			newly_set += _mm256_cmpeq_epi64(before, after);
		}

		/* Otherwise GCC defers all the comparisons to the end, and spills their operands. */
		__asm__ volatile("" : "+x"(newly_set));
	}
	*(WordVector *) counters += (WordVector) newly_set;
}

#include "core/simd/template.h"

#endif
