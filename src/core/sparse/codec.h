/*
 * Encoding and decoding the partitions of a sparse layer.
 */
#ifndef BLOOMFILTER_CORE_SPARSE_CODEC_H
#define BLOOMFILTER_CORE_SPARSE_CODEC_H

#include "core/exact/hash_set.h"
#include "core/sparse/layout.h"

/* Writes a layer's partitions in ascending order. */
typedef struct SparseWriter
{
	SparseLayout layout;
	uint8_t *data;
	size_t size; /* written so far */
	size_t next_partition;
} SparseWriter;

/* Allocates for at most `max_prefix_count` prefixes. */
extern SparseWriter begin_sparse_layer(Arena *arena, SparseLayout layout, size_t max_prefix_count);

/* Writes the partitions before `end_partition`.  Their prefixes must be strictly ascending. */
extern void encode_partitions(SparseWriter *writer, size_t end_partition, const uint64_t *prefixes,
							  size_t count);

/* Copies the partitions before `end_partition` from a layer of the same layout. */
extern void copy_partitions(SparseWriter *writer, size_t end_partition, Layer source);

/* Requires that every partition was written.  The caller owns the data. */
extern Layer finish_sparse_layer(SparseWriter *writer, size_t prefix_count);

/* Appends the prefixes of the partitions from `first` to before `end`, in ascending order. */
extern void decode_partitions(Layer layer, size_t first, size_t end, HashSet *prefixes,
							  Arena *arena);

#endif
