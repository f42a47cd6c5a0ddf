/*
 * The geometry of a blocked bit array: the positions of a hash's bits.
 *
 * An array is `pages` pages of `page_lines` cache lines, and a line is eight
 * 64-bit words.  A key selects one page, so that a stored filter is probed with
 * one slice read, and `key_lines` lines in it.  In each it sets one bit in
 * each of `line_bits` consecutive words, which is one vector operation.
 * Pages and lines are selected by multiply and shift, so adjacent ones can
 * be merged to shrink an array.
 */
#ifndef BLOOMFILTER_CORE_BLOOM_LAYOUT_H
#define BLOOMFILTER_CORE_BLOOM_LAYOUT_H

#include "core/bytes.h"

#define LINE_BYTES 64
#define LINE_WORDS 8
#define LINE_BITS 512
#define MAX_PAGE_LINES 128
#define MAX_KEY_LINES 8
#define PATTERN_MULTIPLIER UINT64_C(0x9E3779B97F4A7C15)

typedef struct BloomLayout
{
	uint32_t pages;
	uint8_t page_lines;
	uint8_t key_lines;
	uint8_t line_bits;
} BloomLayout;

CORE_INLINE size_t
get_line_count(BloomLayout layout)
{
	return (size_t) layout.pages * layout.page_lines;
}

CORE_INLINE size_t
get_array_size(BloomLayout layout)
{
	return get_line_count(layout) * LINE_BYTES;
}

CORE_INLINE unsigned
get_bits_per_key(BloomLayout layout)
{
	return (unsigned) layout.key_lines * layout.line_bits;
}

CORE_INLINE bool
are_layouts_equal(BloomLayout a, BloomLayout b)
{
	return a.pages == b.pages && a.page_lines == b.page_lines && a.key_lines == b.key_lines &&
		   a.line_bits == b.line_bits;
}

/*
 * Each of a key's lines takes one pattern: the first is made from the hash,
 * and each next from the one before.  Bits 0 to 47 give the bit for each word,
 * 48 to 50 the first word, and 51 to 63 the line in the page.
 */
CORE_INLINE uint64_t
derive_pattern(uint64_t previous)
{
	uint64_t product = previous * PATTERN_MULTIPLIER;

	return product ^ (product >> 32);
}

CORE_INLINE unsigned
get_first_word(uint64_t pattern)
{
	return (pattern >> 48) & (LINE_WORDS - 1);
}

CORE_INLINE uint64_t
get_pattern_bit(uint64_t pattern, unsigned word)
{
	return UINT64_C(1) << ((pattern >> (6 * word)) & 63);
}

/* The byte offset in the array of the line for one of a hash's patterns. */
CORE_INLINE size_t
get_line_offset(BloomLayout layout, uint64_t hash, uint64_t pattern)
{
	size_t page = ((hash >> 32) * layout.pages) >> 32;
	size_t line = ((pattern >> 51) * layout.page_lines) >> 13;

	return (page * layout.page_lines + line) * LINE_BYTES;
}

CORE_INLINE void
prefetch_array_lines(BloomLayout layout, const uint8_t *lines, uint64_t hash)
{
	uint64_t pattern = hash;

	for (int i = 0; i < layout.key_lines; i++)
	{
		pattern = derive_pattern(pattern);
		__builtin_prefetch(lines + get_line_offset(layout, hash, pattern));
	}
}

#endif
