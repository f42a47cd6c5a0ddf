/*
 * The functions of SparseKernels.  The including file defines TARGET, and
 * SELECT_BIT as a function of simd/select.h.
 */
#include "core/host.h"
#include "core/sparse/kernels.h"

/* The keys that pass through each stage of a batch probe together. */
#define STAGE_KEYS 128

/* The number of keys between a prefetch of a unary code and its use. */
#define UNARY_PREFETCH_KEYS 24

/* The minimum that load_bits() returns. */
#define LOADED_BITS 57

/* The remainders of one bucket.  Positions are in bits, from the start of the layer's data. */
typedef struct BucketRange
{
	size_t start;
	size_t end;
} BucketRange;

/* Constants that compare all the remainders in one load at once. */
typedef struct RemainderWindow
{
	size_t bits;	   /* of a whole number of remainders */
	uint64_t low_bits; /* the lowest bit of each */
	uint64_t top_bits; /* the highest bit of each */
} RemainderWindow;

CORE_INLINE TARGET RemainderWindow
make_remainder_window(SparseLayout layout)
{
	size_t remainder_bits = (size_t) get_remainder_bits(layout);
	RemainderWindow window = {0};

	for (; window.bits + remainder_bits <= LOADED_BITS; window.bits += remainder_bits)
		window.low_bits |= UINT64_C(1) << window.bits;
	window.top_bits = window.low_bits << (remainder_bits - 1);
	return window;
}

/* The position of the separator before `bucket`, in a unary code of any length. */
CORE_INLINE TARGET size_t
find_separator(const uint8_t *partition, size_t bucket)
{
	for (size_t position = 0;; position += 64)
	{
		uint64_t separators = ~*(const Word *) (partition + position / 8);
		size_t count = (size_t) __builtin_popcountll(separators);

		if (bucket < count)
			return position + SELECT_BIT(separators, bucket);
		bucket -= count;
	}
}

static TARGET __attribute__((noinline)) bool
search_partition(SparseLayout layout, const uint8_t *partition, size_t size, uint64_t hash)
{
	unsigned bucket = get_sparse_bucket(layout, hash);
	uint64_t remainder = get_sparse_remainder(layout, hash);
	size_t low = find_separator(partition, bucket) - bucket;
	size_t high = find_separator(partition, bucket + 1) - (bucket + 1);

	host_check_interrupts();
	while (low < high)
	{
		size_t middle = low + (high - low) / 2;
		uint64_t stored = load_remainder(layout, partition, size, middle);

		if (stored == remainder)
			return true;
		if (stored < remainder)
			low = middle + 1;
		else
			high = middle;
	}
	return false;
}

/* The directory entries of a hash's partition: its start and its end. */
CORE_INLINE TARGET const HalfWord *
get_partition_bounds(SparseLayout layout, const uint8_t *data, uint64_t hash)
{
	return (const HalfWord *) (data +
							   get_directory_offset(get_leading_bits(hash, layout.partition_bits)));
}

/*
 * Finds a hash's bucket without a branch if it ends within 128 bits of unary
 * code.  Otherwise it searches, updates *found and returns an empty range.
 */
CORE_INLINE TARGET BucketRange
locate_bucket(SparseLayout layout, const uint8_t *data, const HalfWord *bounds, uint64_t hash,
			  bool *found)
{
	const uint8_t *partition = data + bounds[0];
	size_t bucket = get_sparse_bucket(layout, hash);
	size_t first_count = (size_t) __builtin_popcountll(~*(const Word *) partition);
	size_t word_index = bucket >= first_count;
	size_t rank = bucket - (first_count & -word_index);
	uint64_t separators = ~((const Word *) partition)[word_index];

	if (__builtin_expect(rank < (size_t) __builtin_popcountll(separators), 1))
	{
		size_t position = 64 * word_index + SELECT_BIT(separators, rank);
		uint64_t next_separators = ~load_bits(partition, position + 1);
		size_t length = (size_t) __builtin_ctzll(next_separators | UINT64_C(1) << LOADED_BITS);
		size_t bits = (size_t) get_remainder_bits(layout);
		size_t end = 8 * (size_t) bounds[1] - (position - bucket) * bits;

		if (__builtin_expect(length < LOADED_BITS, 1))
			return (BucketRange){end - length * bits, end};
	}
	*found |= search_partition(layout, partition, bounds[1] - bounds[0], hash);
	return (BucketRange){0, 0};
}

CORE_INLINE TARGET bool
search_bucket(SparseLayout layout, RemainderWindow window, const uint8_t *data, BucketRange range,
			  uint64_t hash)
{
	uint64_t repeated = get_sparse_remainder(layout, hash) * window.low_bits;
	uint64_t matches = 0;

	do
	{
		uint64_t differences = load_bits(data, range.start) ^ repeated;
		size_t bits = min_size(range.end - range.start, window.bits);

		/* The subtraction newly sets a top bit only at or above a field that is zero. */
		matches |= (differences - window.low_bits) & ~differences & ~(UINT64_MAX << bits);
		range.start += window.bits;
	} while (range.start < range.end);
	return (matches & window.top_bits) != 0;
}

static TARGET bool
probe_prefix(Layer layer, uint64_t hash)
{
	SparseLayout layout = get_sparse_layout(layer.descriptor);
	const HalfWord *bounds = get_partition_bounds(layout, layer.data, hash);
	size_t size = bounds[1] - bounds[0];
	bool found = false;

	/* The bucket's expected position, so that its cache miss overlaps that of the unary code. */
	__builtin_prefetch(layer.data + bounds[1] -
					   size * get_sparse_bucket(layout, hash) / PARTITION_BUCKETS);

	BucketRange range = locate_bucket(layout, layer.data, bounds, hash, &found);

	return search_bucket(layout, make_remainder_window(layout), layer.data, range, hash) | found;
}

/* Each stage has a short dependency chain, and prefetches what the next one reads. */
static TARGET void
probe_prefixes(Layer layer, const Word *hashes, size_t count, bool *found)
{
	SparseLayout layout = get_sparse_layout(layer.descriptor);
	RemainderWindow window = make_remainder_window(layout);
	HalfWord bounds[STAGE_KEYS + UNARY_PREFETCH_KEYS][2];
	BucketRange ranges[STAGE_KEYS];

	for (size_t done = 0; done < count; done += STAGE_KEYS)
	{
		size_t batch = min_size(STAGE_KEYS, count - done);

		for (size_t i = 0; i < batch; i++)
			memcpy(bounds[i], get_partition_bounds(layout, layer.data, hashes[done + i]),
				   sizeof(bounds[i]));
		memset(bounds[batch], 0, UNARY_PREFETCH_KEYS * sizeof(bounds[0]));
		for (size_t i = 0; i < min_size(batch, UNARY_PREFETCH_KEYS); i++)
			__builtin_prefetch(layer.data + bounds[i][0]);
		for (size_t i = 0; i < batch; i++)
		{
			const uint8_t *later_partition = layer.data + bounds[i + UNARY_PREFETCH_KEYS][0];

			__builtin_prefetch(later_partition);
			__builtin_prefetch(later_partition + 2 * sizeof(Word) - 1);
			ranges[i] =
				locate_bucket(layout, layer.data, bounds[i], hashes[done + i], &found[done + i]);
			__builtin_prefetch(layer.data + ranges[i].start / 8);
		}
		for (size_t i = 0; i < batch; i++)
			found[done + i] |=
				search_bucket(layout, window, layer.data, ranges[i], hashes[done + i]);
	}
}
