#include "core/exact/layer.h"

#include <math.h>

#include "core/exact/search.h"
#include "core/simd/kernels.h"

static bool
is_descriptor_valid(LayerDescriptor descriptor)
{
	return (descriptor.parameters[0] | descriptor.parameters[1] | descriptor.parameters[2]) == 0;
}

static ValidationResult
validate_layer(Layer layer, size_t offset)
{
	const Word *hashes = (const Word *) layer.data;
	size_t index = 1;

	while (index < layer.descriptor.count && hashes[index - 1] < hashes[index])
		index++;
	return validate_field("Order of exact hashes", offset + index * sizeof(Word),
						  index == layer.descriptor.count);
}

static size_t
get_size(LayerDescriptor descriptor)
{
	return descriptor.count * sizeof(Word);
}

static bool
probe_hash(Layer layer, uint64_t hash)
{
	return kernels->search_sorted((const Word *) layer.data, layer.descriptor.count, hash);
}

static void
probe_batch(Layer layer, const Word *hashes, size_t count, bool *found)
{
	kernels->search_sorted_batch((const Word *) layer.data, layer.descriptor.count, hashes, count,
								 found);
}

static bool
probe_slices(LayerDescriptor descriptor, const ByteSource *source, size_t offset, uint64_t hash)
{
	return search_hashes(source, offset, descriptor.count, hash) != NOT_FOUND;
}

static double
estimate_rate(Layer layer)
{
	return ldexp(layer.descriptor.count, -64);
}

static double
get_key_count(Layer layer)
{
	return layer.descriptor.count;
}

const LayerMethods EXACT_LAYER_METHODS = {
	.name = "exact",
	.format_version = 1,
	.position = 0,
	.is_descriptor_valid = is_descriptor_valid,
	.validate_layer = validate_layer,
	.get_size = get_size,
	.probe_hash = probe_hash,
	.probe_batch = probe_batch,
	.probe_slices = probe_slices,
	.estimate_rate = estimate_rate,
	.estimate_key_count = get_key_count,
};
