#include "core/static/build.h"

#include <assert.h>

#include "core/static/equation.h"

/* One segment's equations in row echelon form. */
typedef struct EchelonMatrix
{
	size_t row_count;

	/* Shifted so that bit 0 is the pivot, which is the row's index.  Zero in an unused row. */
	struct __attribute__((packed))
	{
		__uint128_t coefficients;
		uint32_t fingerprint;
	} rows[];
} EchelonMatrix;

/* Sets the smallest fingerprint size that meets rate.  Returns false if there is none. */
static bool
choose_fingerprint_size(RibbonLayout *layout, double rate)
{
	for (int eighths = MIN_FINGERPRINT_EIGHTHS; eighths <= UINT8_MAX; eighths++)
	{
		layout->fingerprint_eighths = (uint8_t) eighths;
		if (estimate_ribbon_rate(*layout) <= rate)
			return true;
	}
	return false;
}

/*
 * The system has no solution if a range of blocks holds more equations than
 * the rows that they cover.  The probability of that is proportional to
 * key_count and falls exponentially with the overhead.  This keeps it at a few percent.
 */
static int
choose_initial_overhead(uint32_t key_count)
{
	int bit_length = 32 - __builtin_clz(key_count);

	return (int) max_size((size_t) bit_length * 5 / 3, 4) - 4;
}

/* Gaussian elimination.  Returns false if equation contradicts the earlier ones. */
CORE_INLINE bool
insert_equation(EchelonMatrix *matrix, size_t row, RibbonEquation equation)
{
	while (equation.coefficients != 0)
	{
		uint64_t low = (uint64_t) equation.coefficients;
		int shift = __builtin_expect(low != 0, 1)
						? __builtin_ctzll(low)
						: 64 + __builtin_ctzll((uint64_t) (equation.coefficients >> 64));

		row += (size_t) shift;
		equation.coefficients >>= shift;
		assert(row < matrix->row_count);
		if ((matrix->rows[row].coefficients & 1) == 0)
		{
			matrix->rows[row].coefficients = equation.coefficients;
			matrix->rows[row].fingerprint = equation.fingerprint;
			return true;
		}
		equation.coefficients ^= matrix->rows[row].coefficients;
		equation.fingerprint ^= matrix->rows[row].fingerprint;
	}
	return equation.fingerprint == 0;
}

/* Back substitution, with free variables set to 0.  Writes the segment and clears matrix. */
static void
flush_segment(EchelonMatrix *matrix, const RibbonGeometry *geometry, size_t segment, uint8_t *data)
{
	size_t column_count = get_segment_columns(geometry, segment);

	/* Per column, the 128 rows after the current block. */
	__uint128_t solved[RIBBON_MAX_COLUMNS] = {0};

	host_check_interrupts();
	for (size_t block = geometry->segment_blocks; block-- > 0;)
	{
		uint8_t *words = data + get_ribbon_block_offset(geometry, (RibbonPosition){segment, block});

		for (size_t column = 0; column < column_count; column++)
		{
			__uint128_t window = solved[column];

			for (size_t i = RIBBON_BLOCK_ROWS; i-- > 0;)
			{
				size_t row = block * RIBBON_BLOCK_ROWS + i;
				__uint128_t terms = (window <<= 1) & matrix->rows[row].coefficients;

				window |= __builtin_parityll((uint64_t) terms ^ (uint64_t) (terms >> 64)) ^
						  ((matrix->rows[row].fingerprint >> column) & 1);
			}
			solved[column] = window;
			memcpy(words + column * sizeof(uint16_t), &window, sizeof(uint16_t));
		}
	}
	memset(matrix->rows, 0, matrix->row_count * sizeof(matrix->rows[0]));
}

/* Writes every segment to data.  Returns false if one has no solution or the input is unsorted. */
static bool
solve_segments(const PrefixSource *source, const RibbonGeometry *geometry, EchelonMatrix *matrix,
			   uint8_t *data)
{
	const Word *prefixes;
	size_t segment = 0;
	size_t count;

	source->rewind(source->state);
	while ((count = source->read(source->state, &prefixes)) > 0)
		for (size_t i = 0; i < count; i++)
		{
			RibbonPosition position = get_ribbon_position(geometry, prefixes[i]);

			while (segment < position.segment)
				flush_segment(matrix, geometry, segment++, data);
			if (segment > position.segment ||
				!insert_equation(matrix, position.block * RIBBON_BLOCK_ROWS,
								 derive_ribbon_equation(geometry, prefixes[i])))
				return false;
		}
	while (segment < geometry->segment_count)
		flush_segment(matrix, geometry, segment++, data);
	return true;
}

static void *
allocate_zeroed(Arena *arena, size_t size)
{
	return memset(host_alloc(arena, size), 0, size);
}

static uint8_t *
try_build_ribbon(Arena *arena, const PrefixSource *source, RibbonLayout layout)
{
	RibbonGeometry geometry = get_ribbon_geometry(layout);
	size_t row_count = geometry.segment_blocks * RIBBON_BLOCK_ROWS;
	uint8_t *data = allocate_zeroed(arena, get_ribbon_size(layout));
	EchelonMatrix *matrix =
		allocate_zeroed(arena, sizeof(EchelonMatrix) + row_count * sizeof(matrix->rows[0]));

	matrix->row_count = row_count;
	if (!solve_segments(source, &geometry, matrix, data))
	{
		host_free(data);
		data = NULL;
	}
	host_free(matrix);
	return data;
}

uint8_t *
build_ribbon(Arena *arena, const PrefixSource *source, double rate, RibbonLayout *layout)
{
	uint8_t *data = NULL;

	assert(source->count >= 1 && source->count <= UINT32_MAX);
	assert(source->prefix_bits >= 1 && source->prefix_bits <= 64);
	*layout = (RibbonLayout){.key_count = (uint32_t) source->count,
							 .prefix_bits = (uint8_t) source->prefix_bits};
	if (!choose_fingerprint_size(layout, rate))
		return NULL;
	assert(is_ribbon_layout_valid(*layout));

	/* The first step makes a failure 10 times less likely.  Unsolvable input takes 6 passes. */
	for (int overhead = choose_initial_overhead(layout->key_count), step = 6;
		 data == NULL && overhead <= UINT8_MAX; overhead += step, step *= 2)
	{
		layout->overhead = (uint8_t) overhead;
		data = try_build_ribbon(arena, source, *layout);
	}
	return data;
}
