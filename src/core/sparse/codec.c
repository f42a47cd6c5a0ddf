#include "core/sparse/codec.h"

#include <assert.h>

#include "core/format.h"

#define CACHE_LINE_BYTES 64
#define PREFETCH_BYTES 384

SparseWriter
begin_sparse_layer(Arena *arena, SparseLayout layout, size_t max_prefix_count)
{
	size_t partition_count = get_partition_count(layout);
	size_t start = get_directory_offset(partition_count + 1);
	size_t max_end = start + partition_count * MIN_PARTITION_BYTES +
					 get_partition_size(layout, max_prefix_count);

	return (SparseWriter){layout, host_alloc(arena, get_padded_size(max_end)), start, 0};
}

CORE_INLINE void
set_partition_offset(uint8_t *data, size_t partition, size_t offset)
{
	*(HalfWord *) (data + get_directory_offset(partition)) = (uint32_t) offset;
}

/* Writes the unary code of the leading prefixes that are in `partition`, and counts them. */
CORE_INLINE size_t
encode_buckets(SparseLayout layout, size_t partition, const uint64_t *prefixes, size_t max_count,
			   Word *out)
{
	int shift = 64 - layout.partition_bits - BUCKET_BITS;
	uint64_t last_prefix = ((partition + 1) * PARTITION_BUCKETS << shift) - 1;
	size_t bias = 1 - partition * PARTITION_BUCKETS;
	size_t count = 0;

	/* The inner loop leaves position at 64 or more only if the code continues in the next word. */
	for (;; bias -= 64)
	{
		uint64_t word = 0;
		size_t position = 0;

		while (count < max_count && prefixes[count] <= last_prefix &&
			   (position = (prefixes[count] >> shift) + bias + count) < 64)
		{
			word |= UINT64_C(1) << position;
			count++;
		}
		*out++ = word;
		if (position < 64)
			break;
	}
	*out = 0;
	return count;
}

/* Appends bit fields to a byte array.  Each append stores 8 bytes. */
typedef struct BitWriter
{
	uint8_t *out;
	uint64_t pending;
	size_t pending_bits; /* at most 7 */
} BitWriter;

/* Appends remainders from the last, `group_size` per store, and returns how many are left. */
CORE_INLINE size_t
append_remainders(BitWriter *writer, SparseLayout layout, const uint64_t *prefixes, size_t count,
				  size_t group_size)
{
	size_t bits = (size_t) get_remainder_bits(layout);

	for (; count >= group_size; count -= group_size)
	{
		uint64_t group = 0;

		for (size_t i = 1; i <= group_size; i++)
			group = group >> bits | prefixes[count - i] << (layout.partition_bits + BUCKET_BITS);
		writer->pending |= group >> (64 - group_size * bits) << writer->pending_bits;
		*(Word *) writer->out = writer->pending;
		writer->pending_bits += group_size * bits;
		writer->out += writer->pending_bits / 8;
		writer->pending >>= writer->pending_bits & ~(size_t) 7;
		writer->pending_bits %= 8;
	}
	return count;
}

CORE_INLINE void
encode_remainders(SparseLayout layout, const uint64_t *prefixes, size_t count, uint8_t *out,
				  size_t size)
{
	size_t bits = (size_t) get_remainder_bits(layout);
	size_t position = size * 8 - count * bits;
	BitWriter writer = {out + position / 8, out[position / 8], position % 8};

	/* A store takes 56 new bits.  The group size must be a constant to be unrolled. */
	if (4 * bits <= 56)
		count = append_remainders(&writer, layout, prefixes, count, 4);
	else if (3 * bits <= 56)
		count = append_remainders(&writer, layout, prefixes, count, 3);
	else if (2 * bits <= 56)
		count = append_remainders(&writer, layout, prefixes, count, 2);
	append_remainders(&writer, layout, prefixes, count, 1);
}

void
encode_partitions(SparseWriter *writer, size_t end_partition, const uint64_t *prefixes,
				  size_t count)
{
	SparseLayout layout = writer->layout;
	uint8_t *data = writer->data;
	size_t offset = writer->size;
	size_t done = 0;

	/* An empty buffer has no address, and C defines no arithmetic on NULL. */
	static const uint64_t NO_PREFIXES[1];

	if (count == 0)
		prefixes = NO_PREFIXES;

	for (size_t partition = writer->next_partition; partition < end_partition; partition++)
	{
		size_t prefix_count = encode_buckets(layout, partition, prefixes + done, count - done,
											 (Word *) (data + offset));
		size_t size = get_partition_size(layout, prefix_count);

		encode_remainders(layout, prefixes + done, prefix_count, data + offset, size);
		set_partition_offset(data, partition, offset);
		offset += size;
		done += prefix_count;
	}
	assert(done == count);
	if (offset > MAX_VALUE_BYTES)
		host_fail(FAILURE_TOO_LARGE);
	writer->size = offset;
	writer->next_partition = end_partition;
}

void
copy_partitions(SparseWriter *writer, size_t end_partition, Layer source)
{
	uint8_t *restrict data = writer->data;
	size_t start = get_partition_offset(source.data, writer->next_partition);
	size_t size = get_partition_offset(source.data, end_partition) - start;
	size_t shift = writer->size - start;

	for (size_t partition = writer->next_partition; partition < end_partition; partition++)
		set_partition_offset(data, partition, get_partition_offset(source.data, partition) + shift);
	memcpy(data + writer->size, source.data + start, size);
	writer->size += size;
	writer->next_partition = end_partition;
}

Layer
finish_sparse_layer(SparseWriter *writer, size_t prefix_count)
{
	size_t size = get_padded_size(writer->size);

	assert(writer->next_partition == get_partition_count(writer->layout));
	*(HalfWord *) writer->data = (uint32_t) prefix_count;
	set_partition_offset(writer->data, writer->next_partition, writer->size);
	memset(writer->data + writer->size, 0, size - writer->size);
	return (Layer){make_sparse_descriptor(writer->layout, size), host_realloc(writer->data, size)};
}

CORE_INLINE size_t
decode_partition(SparseLayout layout, size_t partition, const uint8_t *bytes, size_t size,
				 uint64_t *restrict out)
{
	size_t count = count_partition_prefixes(layout, size);
	size_t unary_bits = SEPARATOR_BITS + count;
	size_t bits = (size_t) get_remainder_bits(layout);
	uint64_t bucket_unit = UINT64_C(1) << (64 - layout.partition_bits - BUCKET_BITS);
	uint64_t prefix_unit = UINT64_C(1) << (64 - layout.prefix_bits);
	uint64_t mask = get_remainder_mask(layout);
	uint64_t base = partition * PARTITION_BUCKETS;
	size_t position = size * 8;

	/* A set bit's bucket is its position less the set bits before it and the first separator. */
	for (size_t first_bit = 0; first_bit < unary_bits; first_bit += 64, base += 64)
		for (uint64_t word = load_unary_word(bytes, first_bit, unary_bits); word != 0;
			 word &= word - 1)
		{
			uint64_t bucket = --base + (unsigned) __builtin_ctzll(word);

			position -= bits;
			*out++ = bucket * bucket_unit + (load_bits(bytes, position) & mask) * prefix_unit;
		}
	assert(position == size * 8 - count * bits);
	return count;
}

void
decode_partitions(Layer layer, size_t first, size_t end, HashSet *prefixes, Arena *arena)
{
	SparseLayout layout = get_sparse_layout(layer.descriptor);
	size_t offset = get_partition_offset(layer.data, first);

	reserve_hash_set(
		prefixes, arena,
		count_partition_prefixes(layout, get_partition_offset(layer.data, end) - offset));
	for (size_t partition = first; partition < end; partition++)
	{
		size_t size = get_partition_offset(layer.data, partition + 1) - offset;

		prefixes->count += decode_partition(layout, partition, layer.data + offset, size,
											prefixes->hashes + prefixes->count);
		offset += size;
	}

	/* A merge reads more layers in turn than the hardware prefetcher tracks. */
	size_t prefetch_end = min_size(offset + PREFETCH_BYTES, layer.descriptor.count * sizeof(Word));

	for (; offset < prefetch_end; offset += CACHE_LINE_BYTES)
		__builtin_prefetch(layer.data + offset);
}
