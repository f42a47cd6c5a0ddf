#include "core/view.h"

#include "core/sparse/layer.h"
#include "core/static/layer.h"

const LayerMethods *const LAYER_METHODS[] = {
	[LAYER_EXACT] = &EXACT_LAYER_METHODS,
	[LAYER_BITS] = &ARRAY_LAYER_METHODS,
	[LAYER_SPARSE] = &SPARSE_LAYER_METHODS,
	[LAYER_STATIC] = &STATIC_LAYER_METHODS,
};

#define LAST_LAYER_KIND (sizeof(LAYER_METHODS) / sizeof(LAYER_METHODS[0]) - 1)

/* The lowest version whose readers know every layer. */
static uint8_t
get_format_version(const FilterView *view)
{
	size_t version = BASE_FORMAT_VERSION;

	for (int i = 0; i < view->layer_count; i++)
		version = max_size(version, get_layer_methods(view->layers[i].descriptor)->format_version);
	return (uint8_t) version;
}

static bool
can_follow_layer(LayerDescriptor descriptor, LayerDescriptor previous)
{
	const LayerMethods *methods = get_layer_methods(descriptor);

	return descriptor.kind == previous.kind
			   ? methods->is_repeatable
			   : methods->position > get_layer_methods(previous)->position;
}

static ValidationResult
validate_descriptors(const uint8_t *stored, size_t size)
{
	const FilterHeader *header = (const FilterHeader *) stored;
	size_t offset = get_body_offset(header);
	const LayerDescriptor *descriptors = (const LayerDescriptor *) (stored + offset);
	size_t expected_size = offset + header->layer_count * sizeof(LayerDescriptor);

	RETURN_IF_INVALID(validate_stored_size(size, expected_size, SIZE_MAX));
	for (int i = 0; i < header->layer_count; i++, offset += sizeof(LayerDescriptor))
	{
		LayerDescriptor descriptor = descriptors[i];

		RETURN_IF_INVALID(validate_range("Layer kind", descriptor.kind, 1, (int) LAST_LAYER_KIND));
		RETURN_IF_INVALID(
			validate_field("Layer descriptor", offset,
						   descriptor.count > 0 &&
							   get_layer_methods(descriptor)->is_descriptor_valid(descriptor)));
		RETURN_IF_INVALID(validate_field(
			"Layer order", offset, i == 0 || can_follow_layer(descriptor, descriptors[i - 1])));
		expected_size += get_layer_size(descriptor);
	}
	return validate_stored_size(size, expected_size, expected_size);
}

static ValidationResult
validate_layers(const uint8_t *stored, size_t size)
{
	const FilterHeader *header = (const FilterHeader *) stored;
	FilterView view;

	for (size_t i = 0; i < sizeof(header->parameters); i++)
		RETURN_IF_INVALID(validate_range("Reserved header byte", header->parameters[i], 0, 0));
	RETURN_IF_INVALID(validate_descriptors(stored, size));
	open_view(&view, stored);
	RETURN_IF_INVALID(validate_range("Format version", header->version, get_format_version(&view),
									 get_format_version(&view)));
	for (int i = 0; i < view.layer_count; i++)
	{
		Layer layer = view.layers[i];
		const LayerMethods *methods = get_layer_methods(layer.descriptor);

		if (methods->validate_layer)
			RETURN_IF_INVALID(methods->validate_layer(layer, (size_t) (layer.data - stored)));
	}
	return VALIDATION_PASSED;
}

const ValueFormat BLOOM_VALUE_FORMAT = {BLOOM_MAGIC, 2, validate_layers};

void
open_view(FilterView *view, const uint8_t *stored)
{
	const FilterHeader *header = (const FilterHeader *) stored;
	const LayerDescriptor *layers = (const LayerDescriptor *) (stored + get_body_offset(header));
	const uint8_t *data = (const uint8_t *) (layers + header->layer_count);

	view->options = get_header_options(header);
	view->key_type = (KeyType) (stored + sizeof(FilterHeader));
	view->layer_count = header->layer_count;
	for (int i = 0; i < header->layer_count; data += get_layer_size(layers[i++]))
		view->layers[i] = (Layer){layers[i], data};
}

size_t
get_view_size(const FilterView *view)
{
	size_t size = sizeof(FilterHeader) + get_key_type_size(view->key_type);

	for (int i = 0; i < view->layer_count; i++)
		size += sizeof(LayerDescriptor) + get_layer_size(view->layers[i].descriptor);
	return size;
}

void
write_view(const FilterView *view, uint8_t *out)
{
	LayerDescriptor *descriptors = (LayerDescriptor *) write_header(
		out, BLOOM_MAGIC, view->options, view->key_type, view->layer_count);
	uint8_t *data = (uint8_t *) (descriptors + view->layer_count);

	((FilterHeader *) out)->version = get_format_version(view);
	for (int i = 0; i < view->layer_count; data += get_layer_size(descriptors[i++]))
	{
		descriptors[i] = view->layers[i].descriptor;
		memcpy(data, view->layers[i].data, get_layer_size(descriptors[i]));
	}
}

void
probe_view(const FilterView *view, const Word *hashes, size_t count, bool *found)
{
	for (size_t done = 0; done < count; done += BATCH_KEYS)
	{
		size_t batch = min_size(BATCH_KEYS, count - done);

		host_check_interrupts();
		memset(found + done, false, batch);
		for (int i = 0; i < view->layer_count; i++)
			get_layer_methods(view->layers[i].descriptor)
				->probe_batch(view->layers[i], hashes + done, batch, found + done);
	}
}

bool
probe_bloom_slices(const ByteSource *source, uint64_t hash)
{
	const FilterHeader *header = get_source_header(source);
	size_t list = get_body_offset(header);
	size_t list_size = header->layer_count * sizeof(LayerDescriptor);
	size_t data = list + list_size;
	LayerDescriptor layers[MAX_LAYERS];

	memcpy(layers, read_source(source, list, list_size), list_size);
	for (int i = 0; i < header->layer_count; data += get_layer_size(layers[i++]))
		if (get_layer_methods(layers[i])->probe_slices(layers[i], source, data, hash))
			return true;
	return false;
}

void
probe_bloom_batch(const ByteSource *source, const Word *hashes, size_t count, bool *found)
{
	if (is_source_in_memory(source))
	{
		FilterView view;

		open_view(&view, source->bytes);
		probe_view(&view, hashes, count, found);
		return;
	}
	for (size_t i = 0; i < count; i++)
	{
		host_check_interrupts();
		found[i] = probe_bloom_slices(source, hashes[i]);
	}
}
