#include "core/sparse/probe.h"

#include "core/sparse/kernels.h"

bool
probe_sparse_hash(Layer layer, uint64_t hash)
{
	return kernels->sparse->probe_hash(layer, hash);
}

void
probe_sparse_batch(Layer layer, const Word *hashes, size_t count, bool *found)
{
	kernels->sparse->probe_batch(layer, hashes, count, found);
}

bool
probe_sparse_slices(LayerDescriptor descriptor, const ByteSource *source, size_t offset,
					uint64_t hash)
{
	SparseLayout layout = get_sparse_layout(descriptor);
	size_t entry = get_directory_offset(get_leading_bits(hash, layout.partition_bits));
	const HalfWord *bounds =
		(const HalfWord *) read_source(source, offset + entry, 2 * sizeof(HalfWord));
	size_t start = bounds[0];
	size_t size = bounds[1] - start;

	return kernels->sparse->search_partition(
		layout, read_source(source, offset + start, size + sizeof(Word)), size, hash);
}
