/*
 * Merges sparse layers and sorted hashes into one sparse layer.
 */
#ifndef BLOOMFILTER_CORE_SPARSE_MERGE_H
#define BLOOMFILTER_CORE_SPARSE_MERGE_H

#include "core/host.h"
#include "core/sparse/layout.h"

#define MAX_MERGED_LAYERS 64

/* At least one layer or one hash. */
typedef struct SparseInputs
{
	int prefix_bits; /* of the result; no layer has fewer */
	const Layer *layers;
	int layer_count;
	const Word *sorted_hashes;
	size_t hash_count;
} SparseInputs;

/*
 * Returns a layer whose bytes depend only on prefix_bits and the set of
 * prefixes.  The caller owns its data.  The inputs are not modified.
 */
extern Layer merge_sparse_inputs(Arena *arena, const SparseInputs *inputs);

#endif
