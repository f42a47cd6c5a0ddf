#include "core/interop/filter.h"

/* Half of a full layer's bits are set, so this many reject seven of eight absent keys. */
#define BITS_BEFORE_BRANCH 3

/* A header can have any hash count, so a probe of more bits than this must be cancellable. */
#define BITS_BETWEEN_INTERRUPT_CHECKS 256

#define CHUNK_KEYS 256

bool
parse_interop_filter(InteropFormat format, const ByteSource *source, InteropLayout *layout,
					 InteropError *error)
{
	HeaderReader reader = {.source = source, .layout = layout};

	layout->size = 0;
	INTEROP_FORMATS[format].parse_header(&reader);
	if (reader.has_error)
		*error = reader.error;
	else
		layout->size = source->size;
	return !reader.has_error;
}

/*
 * Reads the fewest bytes, for a source where each read can be a slice.  It takes no InteropHash,
 * because GCC would copy that through the stack, and stall the caller's fast path.
 */
static __attribute__((noinline)) bool
probe_layer_by_bit(InteropAddressing addressing, const InteropLayer *layer,
				   const ByteSource *source, uint64_t start, uint64_t step)
{
	for (uint32_t i = 0; i < layer->hash_count; i++)
	{
		uint64_t bit_index = get_bit_index(addressing, layer, start + i * step);
		size_t offset = layer->offset + get_byte_index(addressing, bit_index);

		if (!(*read_source(source, offset, 1) >> bit_index % 8 & 1))
			return false;
		if (i % BITS_BETWEEN_INTERRUPT_CHECKS == 0)
			host_check_interrupts();
	}
	return true;
}

CORE_INLINE unsigned
get_bit(InteropAddressing addressing, const uint8_t *bit_array, uint64_t bit_index)
{
	return bit_array[get_byte_index(addressing, bit_index)] >> bit_index % 8 & 1;
}

/* Tests positions first to end - 1 without a branch, so that their cache misses overlap. */
CORE_INLINE bool
has_bits(InteropAddressing addressing, const InteropLayer *layer, const uint8_t *bit_array,
		 InteropHash hash, uint32_t first, uint32_t end)
{
	unsigned are_set = 1;

	for (uint32_t i = first; i < end; i++)
		are_set &= get_bit(addressing, bit_array,
						   get_bit_index(addressing, layer, hash.start + i * hash.step));
	return are_set;
}

CORE_INLINE bool
probe_layer(InteropAddressing addressing, const InteropLayer *layer, const ByteSource *source,
			InteropHash hash)
{
	if (!is_source_in_memory(source) || layer->hash_count < BITS_BEFORE_BRANCH ||
		layer->hash_count > BITS_BETWEEN_INTERRUPT_CHECKS)
		return probe_layer_by_bit(addressing, layer, source, hash.start, hash.step);

	const uint8_t *bit_array = source->bytes + layer->offset;

	return has_bits(addressing, layer, bit_array, hash, 0, BITS_BEFORE_BRANCH) &&
		   has_bits(addressing, layer, bit_array, hash, BITS_BEFORE_BRANCH, layer->hash_count);
}

CORE_INLINE bool
probe_layers(InteropAddressing addressing, const InteropLayout *layout, const ByteSource *source,
			 InteropHash hash)
{
	/* The last layer is the largest, and the most likely to have the key. */
	for (uint32_t i = layout->layer_count; i-- > 0;)
		if (probe_layer(addressing, &layout->layers[i], source, hash))
			return true;
	return false;
}

bool
probe_interop_hash(const InteropLayout *layout, const ByteSource *source, InteropHash hash)
{
	assert(layout->size == source->size);
	return CALL_WITH_ADDRESSING(probe_layers, layout->addressing, layout, source, hash);
}

/*
 * Sets found[i] for the keys that the layer has.  Round r tests position r of the keys that
 * passed all earlier rounds, so an absent key costs about two bits and no branch misprediction.
 */
CORE_INLINE void
probe_layer_chunk(InteropAddressing addressing, InteropLayer layer, const uint8_t *bit_array,
				  const InteropHash *hashes, size_t count, bool *found)
{
	uint16_t candidates[CHUNK_KEYS] = {0};
	uint64_t bit_indexes[CHUNK_KEYS];
	size_t candidate_count = 0;

	assert(count <= CHUNK_KEYS);
	for (size_t i = 0; i < count; i++)
	{
		candidates[candidate_count] = i;
		candidate_count += !found[i];
	}
	for (uint32_t round = 0; round < layer.hash_count && candidate_count > 0; round++)
	{
		size_t passed_count = 0;

		for (size_t i = 0; i < candidate_count; i++)
		{
			InteropHash hash = hashes[candidates[i]];

			bit_indexes[i] = get_bit_index(addressing, &layer, hash.start + round * hash.step);
			__builtin_prefetch(bit_array + get_byte_index(addressing, bit_indexes[i]));
		}
		for (size_t i = 0; i < candidate_count; i++)
		{
			candidates[passed_count] = candidates[i];
			passed_count += get_bit(addressing, bit_array, bit_indexes[i]);
		}
		candidate_count = passed_count;
		host_check_interrupts();
	}
	for (size_t i = 0; i < candidate_count; i++)
		found[candidates[i]] = true;
}

void
probe_interop_batch(const InteropLayout *layout, const ByteSource *source,
					const InteropHash *hashes, size_t count, bool *found)
{
	assert(layout->size == source->size);
	if (!is_source_in_memory(source))
	{
		for (size_t i = 0; i < count; i++)
			found[i] = probe_interop_hash(layout, source, hashes[i]);
		return;
	}
	memset(found, false, count);
	for (size_t first = 0; first < count; first += CHUNK_KEYS)
		for (uint32_t i = layout->layer_count; i-- > 0;)
			CALL_WITH_ADDRESSING(probe_layer_chunk, layout->addressing, layout->layers[i],
								 source->bytes + layout->layers[i].offset, hashes + first,
								 min_size(count - first, CHUNK_KEYS), found + first);
}
