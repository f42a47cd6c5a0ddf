/*
 * The sparse layer's probe loops.  They are compiled from sparse/template.h for
 * each instruction set, because POPCNT and PDEP make them twice as fast.
 */
#ifndef BLOOMFILTER_CORE_SPARSE_KERNELS_H
#define BLOOMFILTER_CORE_SPARSE_KERNELS_H

#include "core/simd/kernels.h"
#include "core/sparse/layout.h"

typedef struct SparseKernels
{
	/* As in LayerMethods. */
	bool (*probe_hash)(Layer layer, uint64_t hash);
	void (*probe_batch)(Layer layer, const Word *hashes, size_t count, bool *found);

	/* Whether a partition of `size` bytes, followed by 8 readable bytes, has the hash's prefix. */
	bool (*search_partition)(SparseLayout layout, const uint8_t *partition, size_t size,
							 uint64_t hash);
} SparseKernels;

#endif
