/*
 * A Bloom filter's stored bytes: validating them, and probing them in place.
 * Everything but BLOOM_VALUE_FORMAT's validator trusts the bytes.
 *
 * After the header come a descriptor for each layer and then the layers' data.
 * Layers are in the order of LayerMethods.position.  So the bit arrays end the
 * value, and aligning its end to a cache line aligns them all.
 */
#ifndef BLOOMFILTER_CORE_VIEW_H
#define BLOOMFILTER_CORE_VIEW_H

#include "core/bloom/layer.h"
#include "core/exact/directory.h"
#include "core/exact/layer.h"
#include "core/format.h"

#define BLOOM_MAGIC "BLMF"

extern const ValueFormat BLOOM_VALUE_FORMAT;

/* Indexed by LayerKind. */
extern const LayerMethods *const LAYER_METHODS[];

CORE_INLINE const LayerMethods *
get_layer_methods(LayerDescriptor descriptor)
{
	return LAYER_METHODS[descriptor.kind];
}

CORE_INLINE size_t
get_layer_size(LayerDescriptor descriptor)
{
	return get_layer_methods(descriptor)->get_size(descriptor);
}

CORE_INLINE int
get_layer_prefix_bits(LayerDescriptor descriptor)
{
	const LayerMethods *methods = get_layer_methods(descriptor);

	return methods->get_prefix_bits ? methods->get_prefix_bits(descriptor) : 64;
}

/* A parsed filter that points into bytes that it does not own. */
typedef struct FilterView
{
	FilterOptions options;
	KeyType key_type;
	int layer_count;
	Layer layers[MAX_LAYERS + 2]; /* a partial view is not checked against MAX_LAYERS */
} FilterView;

CORE_INLINE bool
has_exact_layer(const FilterView *view)
{
	return view->layer_count > 0 && view->layers[0].descriptor.kind == LAYER_EXACT;
}

CORE_INLINE bool
is_single_layer(const FilterView *view, LayerKind kind)
{
	return view->layer_count == 1 && view->layers[0].descriptor.kind == kind;
}

CORE_INLINE size_t
get_exact_count(const FilterView *view)
{
	return has_exact_layer(view) ? view->layers[0].descriptor.count : 0;
}

CORE_INLINE const Word *
get_exact_hashes(const FilterView *view)
{
	return has_exact_layer(view) ? (const Word *) view->layers[0].data : NULL;
}

CORE_INLINE int
count_layers(const FilterView *view, LayerKind kind)
{
	int count = 0;

	for (int i = 0; i < view->layer_count; i++)
		count += view->layers[i].descriptor.kind == kind;
	return count;
}

CORE_INLINE int
count_bit_arrays(const FilterView *view)
{
	return count_layers(view, LAYER_BITS);
}

CORE_INLINE BitArrayView
get_bit_array(const FilterView *view, int index)
{
	Layer layer = view->layers[view->layer_count - count_bit_arrays(view) + index];

	return (BitArrayView){get_descriptor_layout(layer.descriptor), layer.data};
}

/* Does nothing if count is zero. */
CORE_INLINE void
append_exact_layer(FilterView *view, const Word *hashes, size_t count)
{
	if (count > 0)
		view->layers[view->layer_count++] =
			(Layer){{.kind = LAYER_EXACT, .count = (uint32_t) count}, (const uint8_t *) hashes};
}

CORE_INLINE void
append_array_layer(FilterView *view, BloomLayout layout, const uint8_t *lines)
{
	view->layers[view->layer_count++] = (Layer){make_array_descriptor(layout), lines};
}

extern void open_view(FilterView *view, const uint8_t *stored);

/* The size of the stored form, and the stored form. */
extern size_t get_view_size(const FilterView *view);
extern void write_view(const FilterView *view, uint8_t *out);

/* Sets found[i] to whether hashes[i] is probably present. */
extern void probe_view(const FilterView *view, const Word *hashes, size_t count, bool *found);

/* These read one or two slices per layer of a source that is not all in memory. */
extern bool probe_bloom_slices(const ByteSource *source, uint64_t hash);
extern void probe_bloom_batch(const ByteSource *source, const Word *hashes, size_t count,
							  bool *found);

/* A caller that probes one value many times passes a directory, and others NULL. */
CORE_INLINE bool
probe_bloom_hash(const ByteSource *source, uint64_t hash, HashDirectory *directory)
{
	if (__builtin_expect(!is_source_in_memory(source), 0))
		return probe_bloom_slices(source, hash);

	const FilterHeader *header = get_source_header(source);
	const LayerDescriptor *layer =
		(const LayerDescriptor *) (source->bytes + get_body_offset(header));
	const LayerDescriptor *end = layer + header->layer_count;
	const uint8_t *data = (const uint8_t *) end;
	bool found = false;

	while (layer < end)
	{
		if (layer->kind == LAYER_BITS)
			found |= kernels->probe_array_hash(get_descriptor_layout(*layer), data, hash);
		else if (layer->kind == LAYER_EXACT)
			found |= search_with_directory(directory, (const Word *) data, layer->count, hash);
		else
			found |= get_layer_methods(*layer)->probe_hash((Layer){*layer, data}, hash);
		if (++layer < end)
			data += get_layer_size(layer[-1]);
	}
	return found;
}

#endif
