/*
 * Probes of a sparse layer: its LayerMethods of the same names.
 */
#ifndef BLOOMFILTER_CORE_SPARSE_PROBE_H
#define BLOOMFILTER_CORE_SPARSE_PROBE_H

#include "core/layer.h"

extern bool probe_sparse_hash(Layer layer, uint64_t hash);
extern void probe_sparse_batch(Layer layer, const Word *hashes, size_t count, bool *found);

/* Reads two slices: the directory entries, and the partition. */
extern bool probe_sparse_slices(LayerDescriptor descriptor, const ByteSource *source, size_t offset,
								uint64_t hash);

#endif
