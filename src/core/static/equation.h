/*
 * Maps a hash to its linear equation in a ribbon filter.  The build solves the
 * equations of all keys, and a probe tests whether one equation holds.
 *
 * The solution is a bit matrix with one column per fingerprint bit.  It is
 * stored in blocks of 16 rows, as one 16-bit word per column.  An equation
 * covers 8 consecutive blocks, so a probe reads 16 contiguous bytes per column
 * and needs no shift.  Equations never cross a segment boundary, so the build
 * solves one segment at a time.  The first segments have one more column than
 * the others, which gives a fractional mean fingerprint size.
 */
#ifndef BLOOMFILTER_CORE_STATIC_EQUATION_H
#define BLOOMFILTER_CORE_STATIC_EQUATION_H

#include "core/static/layout.h"

#define RIBBON_BLOCK_ROWS 16
#define RIBBON_EQUATION_BLOCKS 8
#define RIBBON_MAX_COLUMNS 32
#define RIBBON_SEGMENT_KEYS 32768
#define RIBBON_OVERHEAD_UNIT 512

/* A probe loads 8 columns at a time, so it reads up to 14 bytes past its last block. */
#define RIBBON_PADDING_BYTES 16

/* The values that every probe derives from a RibbonLayout. */
typedef struct RibbonGeometry
{
	uint64_t prefix_mask;
	size_t segment_count;
	size_t wide_segment_count; /* segments with min_columns + 1 columns */
	size_t min_columns;
	size_t start_blocks;   /* blocks of a segment in which an equation can start */
	size_t segment_blocks; /* blocks of a segment */
} RibbonGeometry;

typedef struct RibbonPosition
{
	size_t segment;
	size_t block;
} RibbonPosition;

/* In each column, the XOR of the rows that coefficients selects equals that fingerprint bit. */
typedef struct RibbonEquation
{
	__uint128_t coefficients;
	uint32_t fingerprint;
} RibbonEquation;

CORE_INLINE size_t
divide_rounding_up(size_t dividend, size_t divisor)
{
	return (dividend + divisor - 1) / divisor;
}

CORE_INLINE RibbonGeometry
get_ribbon_geometry(RibbonLayout layout)
{
	size_t segment_count = divide_rounding_up(layout.key_count, RIBBON_SEGMENT_KEYS);
	size_t start_blocks =
		divide_rounding_up((size_t) layout.key_count * (RIBBON_OVERHEAD_UNIT + layout.overhead),
						   segment_count * RIBBON_BLOCK_ROWS * RIBBON_OVERHEAD_UNIT);

	return (RibbonGeometry){
		.prefix_mask = UINT64_MAX << (64 - layout.prefix_bits),
		.segment_count = segment_count,
		.wide_segment_count =
			divide_rounding_up(segment_count * (layout.fingerprint_eighths % 8), 8),
		.min_columns = layout.fingerprint_eighths / 8,
		.start_blocks = start_blocks,
		.segment_blocks = start_blocks + RIBBON_EQUATION_BLOCKS - 1,
	};
}

CORE_INLINE size_t
get_segment_columns(const RibbonGeometry *geometry, size_t segment)
{
	return geometry->min_columns + (segment < geometry->wide_segment_count);
}

/* The byte offset of a block in the layer. */
CORE_INLINE size_t
get_ribbon_block_offset(const RibbonGeometry *geometry, RibbonPosition position)
{
	size_t preceding_columns = position.segment * geometry->min_columns +
							   min_size(position.segment, geometry->wide_segment_count);

	return (preceding_columns * geometry->segment_blocks +
			position.block * get_segment_columns(geometry, position.segment)) *
		   sizeof(uint16_t);
}

/* The first block of a hash's equation.  Monotonic in hash, so sorted input needs no sort. */
CORE_INLINE RibbonPosition
get_ribbon_position(const RibbonGeometry *geometry, uint64_t hash)
{
	uint64_t product = ((hash & geometry->prefix_mask) >> 32) * geometry->segment_count;

	return (RibbonPosition){product >> 32, ((product & UINT32_MAX) * geometry->start_blocks) >> 32};
}

CORE_INLINE uint64_t
multiply_and_fold(uint64_t a, uint64_t b)
{
	__uint128_t product = (__uint128_t) a * b;

	return (uint64_t) product ^ (uint64_t) (product >> 64);
}

/* The multipliers are XXH64's primes. */
CORE_INLINE RibbonEquation
derive_ribbon_equation(const RibbonGeometry *geometry, uint64_t hash)
{
	uint64_t mixed = multiply_and_fold(hash & geometry->prefix_mask, UINT64_C(0x9E3779B185EBCA87));
	uint64_t low = multiply_and_fold(mixed, UINT64_C(0xC2B2AE3D27D4EB4F));
	uint64_t high = multiply_and_fold(mixed, UINT64_C(0x165667B19E3779F9));

	return (RibbonEquation){(__uint128_t) high << 64 | low,
							(uint32_t) multiply_and_fold(mixed, UINT64_C(0x85EBCA77C2B2AE63))};
}

#endif
