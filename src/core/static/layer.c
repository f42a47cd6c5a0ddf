#include "core/static/layer.h"

static bool
is_descriptor_valid(LayerDescriptor descriptor)
{
	return is_ribbon_layout_valid(get_ribbon_layout(descriptor));
}

static size_t
get_size(LayerDescriptor descriptor)
{
	return get_ribbon_size(get_ribbon_layout(descriptor));
}

static int
get_prefix_bits(LayerDescriptor descriptor)
{
	return get_ribbon_layout(descriptor).prefix_bits;
}

static bool
probe_hash(Layer layer, uint64_t hash)
{
	return probe_ribbon_hash(get_ribbon_layout(layer.descriptor), layer.data, hash);
}

static void
probe_batch(Layer layer, const Word *hashes, size_t count, bool *found)
{
	probe_ribbon_batch(get_ribbon_layout(layer.descriptor), layer.data, hashes, count, found);
}

static bool
probe_slices(LayerDescriptor descriptor, const ByteSource *source, size_t offset, uint64_t hash)
{
	return probe_ribbon_slice(get_ribbon_layout(descriptor), source, offset, hash);
}

static double
estimate_rate(Layer layer)
{
	return estimate_ribbon_rate(get_ribbon_layout(layer.descriptor));
}

static double
estimate_key_count(Layer layer)
{
	return estimate_ribbon_key_count(get_ribbon_layout(layer.descriptor));
}

const LayerMethods STATIC_LAYER_METHODS = {
	.name = "static",
	.format_version = 2,
	.position = 2,
	.is_repeatable = true,
	.is_descriptor_valid = is_descriptor_valid,
	.get_size = get_size,
	.get_prefix_bits = get_prefix_bits,
	.probe_hash = probe_hash,
	.probe_batch = probe_batch,
	.probe_slices = probe_slices,
	.estimate_rate = estimate_rate,
	.estimate_key_count = estimate_key_count,
};
