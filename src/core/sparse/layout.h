/*
 * The geometry of a sparse layer: the sorted first `prefix_bits` bits of each
 * hash, in partitioned Elias-Fano coding.  It is a Bloom filter of
 * 2^prefix_bits bits with one hash function, stored compressed.
 *
 * A prefix is a partition number, a bucket number and a remainder.  The data is
 * the number of prefixes, a directory of byte offsets, the partitions and padding.
 * A partition starts with its bucket sizes in unary, and ends with the
 * remainders in reverse order, so a probe need not know how many there are.
 * Partitions are byte-aligned, so an insert copies all the others unchanged.
 *
 * In memory a prefix is a hash with the remaining bits cleared.
 */
#ifndef BLOOMFILTER_CORE_SPARSE_LAYOUT_H
#define BLOOMFILTER_CORE_SPARSE_LAYOUT_H

#include "core/layer.h"

#define BUCKET_BITS 5
#define PARTITION_BUCKETS (1 << BUCKET_BITS)

/* The unary code has a zero before each bucket and after the last. */
#define SEPARATOR_BITS (PARTITION_BUCKETS + 1)
#define MIN_PARTITION_BYTES ((SEPARATOR_BITS + 7) / 8)

/* With fewer bits, a partition's size would not determine its number of prefixes. */
#define MIN_REMAINDER_BITS 7

/* A remainder must fit one load at any bit offset. */
#define MAX_PREFIX_BITS 60
#define MAX_PARTITION_BITS 24

/* Loads and stores can extend this far past a partition. */
#define SPARSE_PADDING_BYTES 16

typedef uint32_t __attribute__((aligned(1), may_alias)) HalfWord;

typedef struct SparseLayout
{
	int prefix_bits;
	int partition_bits;
} SparseLayout;

CORE_INLINE SparseLayout
get_sparse_layout(LayerDescriptor descriptor)
{
	return (SparseLayout){descriptor.parameters[0], descriptor.parameters[1]};
}

CORE_INLINE LayerDescriptor
make_sparse_descriptor(SparseLayout layout, size_t size)
{
	return (LayerDescriptor){LAYER_SPARSE,
							 {(uint8_t) layout.prefix_bits, (uint8_t) layout.partition_bits},
							 (uint32_t) (size / sizeof(Word))};
}

CORE_INLINE int
get_remainder_bits(SparseLayout layout)
{
	return layout.prefix_bits - layout.partition_bits - BUCKET_BITS;
}

CORE_INLINE size_t
get_partition_count(SparseLayout layout)
{
	return (size_t) 1 << layout.partition_bits;
}

/* The first `bits` bits of a hash, from 0 to 63, as a number. */
CORE_INLINE uint64_t
get_leading_bits(uint64_t hash, int bits)
{
	return (hash >> 1) >> (63 - bits);
}

/* The mask of the first `bits` bits, from 1 to 64. */
CORE_INLINE uint64_t
get_prefix_mask(int bits)
{
	return UINT64_MAX << (64 - bits);
}

CORE_INLINE uint64_t
get_remainder_mask(SparseLayout layout)
{
	return (UINT64_C(1) << get_remainder_bits(layout)) - 1;
}

CORE_INLINE unsigned
get_sparse_bucket(SparseLayout layout, uint64_t hash)
{
	return (hash >> (64 - layout.partition_bits - BUCKET_BITS)) % PARTITION_BUCKETS;
}

CORE_INLINE uint64_t
get_sparse_remainder(SparseLayout layout, uint64_t hash)
{
	return (hash >> (64 - layout.prefix_bits)) & get_remainder_mask(layout);
}

CORE_INLINE size_t
get_prefix_count(Layer layer)
{
	return *(const HalfWord *) layer.data;
}

/* Where the directory has the offset of a partition.  One more entry ends the last partition. */
CORE_INLINE size_t
get_directory_offset(size_t partition)
{
	return (partition + 1) * sizeof(HalfWord);
}

CORE_INLINE size_t
get_partition_offset(const uint8_t *data, size_t partition)
{
	return *(const HalfWord *) (data + get_directory_offset(partition));
}

CORE_INLINE size_t
get_partition_size(SparseLayout layout, size_t prefix_count)
{
	return (SEPARATOR_BITS + prefix_count * (size_t) (get_remainder_bits(layout) + 1) + 7) / 8;
}

/* The inverse of get_partition_size().  For several partitions it is an upper bound. */
CORE_INLINE size_t
count_partition_prefixes(SparseLayout layout, size_t size)
{
	return (size * 8 - SEPARATOR_BITS) / (size_t) (get_remainder_bits(layout) + 1);
}

/* The size of a layer whose last partition ends at `end`. */
CORE_INLINE size_t
get_padded_size(size_t end)
{
	return (end + SPARSE_PADDING_BYTES + 7) / 8 * 8;
}

/* At least 57 bits, from bit `position` on. */
CORE_INLINE uint64_t
load_bits(const uint8_t *bytes, size_t position)
{
	return *(const Word *) (bytes + position / 8) >> position % 8;
}

/* 64 bits of a unary code of `unary_bits` bits, from a multiple of 64 on, with zeros past its end.
 */
CORE_INLINE uint64_t
load_unary_word(const uint8_t *partition, size_t first_bit, size_t unary_bits)
{
	return *(const Word *) (partition + first_bit / 8) &
		   UINT64_MAX >> (64 - min_size(64, unary_bits - first_bit));
}

CORE_INLINE uint64_t
load_remainder(SparseLayout layout, const uint8_t *partition, size_t size, size_t index)
{
	return load_bits(partition, size * 8 - (index + 1) * (size_t) get_remainder_bits(layout)) &
		   get_remainder_mask(layout);
}

#endif
