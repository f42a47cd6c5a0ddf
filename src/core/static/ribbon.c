#include "core/static/ribbon.h"

#include <math.h>

#include "core/static/equation.h"

#define CACHE_LINE_BYTES 64
#define VECTOR_COLUMNS 8

/* The keys that a batch probe prefetches before it tests the first. */
#define PREFETCH_KEYS 32

/* Eight columns of a block.  Compiles to SSE2 or NEON, so it needs no run-time dispatch. */
typedef uint16_t ColumnVector __attribute__((vector_size(16)));
typedef uint32_t LanePairs __attribute__((vector_size(16), aligned(1), may_alias));
typedef int16_t SignedColumnVector __attribute__((vector_size(16)));
typedef uint64_t WordPair __attribute__((vector_size(16)));

/* The blocks that one equation covers. */
typedef struct BlockRange
{
	size_t offset;
	size_t column_count;
} BlockRange;

bool
is_ribbon_layout_valid(RibbonLayout layout)
{
	return layout.key_count >= 1 && layout.prefix_bits >= 1 && layout.prefix_bits <= 64 &&
		   layout.key_count < ldexp(1, layout.prefix_bits) &&
		   layout.fingerprint_eighths >= MIN_FINGERPRINT_EIGHTHS;
}

size_t
get_ribbon_size(RibbonLayout layout)
{
	RibbonGeometry geometry = get_ribbon_geometry(layout);
	size_t end = get_ribbon_block_offset(&geometry, (RibbonPosition){geometry.segment_count, 0});

	return divide_rounding_up(end, sizeof(Word)) * sizeof(Word) + RIBBON_PADDING_BYTES;
}

static double
get_prefix_collision_rate(RibbonLayout layout)
{
	return ldexp(layout.key_count, -layout.prefix_bits);
}

double
estimate_ribbon_rate(RibbonLayout layout)
{
	RibbonGeometry geometry = get_ribbon_geometry(layout);
	double wide_fraction = (double) geometry.wide_segment_count / (double) geometry.segment_count;
	double fingerprint_rate = ldexp(1 - wide_fraction / 2, -(int) geometry.min_columns);
	double prefix_rate = get_prefix_collision_rate(layout);

	return prefix_rate + (1 - prefix_rate) * fingerprint_rate;
}

double
estimate_ribbon_key_count(RibbonLayout layout)
{
	return -ldexp(log1p(-get_prefix_collision_rate(layout)), layout.prefix_bits);
}

CORE_INLINE BlockRange
get_block_range(const RibbonGeometry *geometry, uint64_t hash)
{
	RibbonPosition position = get_ribbon_position(geometry, hash);

	return (BlockRange){get_ribbon_block_offset(geometry, position),
						get_segment_columns(geometry, position.segment)};
}

/* The number of bytes that test_equation() reads. */
CORE_INLINE size_t
get_read_size(size_t column_count)
{
	return ((RIBBON_EQUATION_BLOCKS - 1) * column_count +
			divide_rounding_up(column_count, VECTOR_COLUMNS) * VECTOR_COLUMNS) *
		   sizeof(uint16_t);
}

/* Each lane becomes all ones if it has an odd number of set bits, and zero otherwise. */
CORE_INLINE ColumnVector
compute_parity_masks(ColumnVector lanes)
{
	lanes ^= lanes << 8;
	lanes ^= lanes << 4;
	lanes ^= lanes << 2;
	lanes ^= lanes << 1;
	return (ColumnVector) ((SignedColumnVector) lanes >> 15);
}

CORE_INLINE bool
test_equation(const RibbonEquation *equation, const uint8_t *blocks, size_t column_count)
{
	const ColumnVector lane_bits = {1, 2, 4, 8, 16, 32, 64, 128};
	size_t block_size = column_count * sizeof(uint16_t);
	uint64_t result = 0;
	size_t column = 0;

	/* Doubles each 16-bit coefficient, because SSE2 can broadcast only 32 bits at once. */
	LanePairs coefficients = *(const LanePairs *) &equation->coefficients;
	LanePairs even = (coefficients & UINT16_MAX) | coefficients << 16;
	LanePairs odd = (coefficients & ~(uint32_t) UINT16_MAX) | coefficients >> 16;

	do
	{
		const uint8_t *words = blocks + column * sizeof(uint16_t);
		LanePairs sums = {0};

		for (int pair = 0; pair < RIBBON_EQUATION_BLOCKS / 2; pair++, words += 2 * block_size)
			sums ^= (*(const LanePairs *) words & even[pair]) ^
					(*(const LanePairs *) (words + block_size) & odd[pair]);

		/* The lanes have distinct bits, so the multiplication adds them without a carry. */
		WordPair parities = (WordPair) (compute_parity_masks((ColumnVector) sums) & lane_bits);

		result |= ((parities[0] | parities[1]) * UINT64_C(0x0001000100010001)) >> 48 << column;
		column += VECTOR_COLUMNS;
	} while (column < column_count);
	return (result ^ equation->fingerprint) << (64 - column_count) == 0;
}

bool
probe_ribbon_slice(RibbonLayout layout, const ByteSource *source, size_t data_offset, uint64_t hash)
{
	RibbonGeometry geometry = get_ribbon_geometry(layout);
	BlockRange range = get_block_range(&geometry, hash);
	RibbonEquation equation = derive_ribbon_equation(&geometry, hash);
	const uint8_t *blocks =
		read_source(source, data_offset + range.offset, get_read_size(range.column_count));

	return test_equation(&equation, blocks, range.column_count);
}

bool
probe_ribbon_hash(RibbonLayout layout, const uint8_t *data, uint64_t hash)
{
	RibbonGeometry geometry = get_ribbon_geometry(layout);
	BlockRange range = get_block_range(&geometry, hash);
	RibbonEquation equation = derive_ribbon_equation(&geometry, hash);

	return test_equation(&equation, data + range.offset, range.column_count);
}

void
probe_ribbon_batch(RibbonLayout layout, const uint8_t *data, const Word *hashes, size_t count,
				   bool *found)
{
	RibbonGeometry geometry = get_ribbon_geometry(layout);
	size_t read_size = get_read_size(get_segment_columns(&geometry, 0));
	BlockRange ranges[PREFETCH_KEYS];
	RibbonEquation equations[PREFETCH_KEYS];

	/* Separate loops have short dependency chains, so that more keys are in flight. */
	for (size_t done = 0; done < count; done += PREFETCH_KEYS)
	{
		size_t batch = min_size(PREFETCH_KEYS, count - done);

		for (size_t i = 0; i < batch; i++)
			ranges[i] = get_block_range(&geometry, hashes[done + i]);
		for (size_t i = 0; i < batch; i++)
		{
			const uint8_t *blocks = data + ranges[i].offset;

			for (size_t offset = 0; offset < read_size; offset += CACHE_LINE_BYTES)
				__builtin_prefetch(blocks + offset);
			__builtin_prefetch(blocks + read_size - 1);
			equations[i] = derive_ribbon_equation(&geometry, hashes[done + i]);
		}
		for (size_t i = 0; i < batch; i++)
			found[done + i] |=
				test_equation(&equations[i], data + ranges[i].offset, ranges[i].column_count);
	}
}
