#include "core/interop/builder.h"

#include "core/format.h"

_Static_assert(MAX_VALUE_BYTES * 8 < UINT32_MAX, "a pending bit index must fit 32 bits");

/* Copies the first prefix_size bytes of a valid filter, and clears the rest. */
static void
init_from_prefix(InteropBuilder *builder, Arena *arena, InteropFormat format, const uint8_t *prefix,
				 size_t prefix_size, size_t size)
{
	if (size > MAX_VALUE_BYTES)
		host_fail(FAILURE_TOO_LARGE);

	/* Unused entries of `pending` index a spare word after the filter. */
	uint8_t *bytes = host_alloc(arena, size + sizeof(Word));
	ByteSource source = make_memory_source(bytes, size);

	memcpy(bytes, prefix, prefix_size);
	memset(bytes + prefix_size, 0, size + sizeof(Word) - prefix_size);
	*builder = (InteropBuilder){.layout = {.arena = arena}, .bytes = bytes};
	parse_interop_filter(format, &source, &builder->layout, &(InteropError){0});
	assert(builder->layout.size == size && builder->layout.layer_count == 1);
	for (int i = 0; i < INTEROP_PENDING_BITS; i++)
		builder->pending[i] = builder->layout.layers->bit_count;
}

void
init_interop_builder(InteropBuilder *builder, Arena *arena, InteropFormat format, uint32_t version,
					 InteropSize size)
{
	uint8_t header[MAX_WRITTEN_HEADER_BYTES];
	size_t header_size = INTEROP_FORMATS[format].write_header(header, version, size.hash_count,
															  (uint32_t) size.word_count);

	init_from_prefix(builder, arena, format, header, header_size,
					 header_size + size.word_count * sizeof(Word));
}

void
init_interop_builder_from_filter(InteropBuilder *builder, Arena *arena, InteropFormat format,
								 const uint8_t *filter, size_t size)
{
	init_from_prefix(builder, arena, format, filter, size, size);
}

CORE_INLINE uint8_t *
get_bit_array(const InteropBuilder *builder)
{
	return builder->bytes + builder->layout.header_size;
}

CORE_INLINE void
set_bit(InteropAddressing addressing, uint8_t *bit_array, uint32_t bit_index)
{
	bit_array[get_byte_index(addressing, bit_index)] |= 1 << bit_index % 8;
}

CORE_INLINE void
add_hashes(InteropAddressing addressing, InteropBuilder *builder, const InteropHash *hashes,
		   size_t count)
{
	/* Local copies, because a store to the bit array could alias the builder. */
	const InteropLayer layer = builder->layout.layers[0];
	uint8_t *bit_array = get_bit_array(builder);
	uint32_t next_pending = builder->next_pending;

	for (size_t key_index = 0; key_index < count; key_index++)
	{
		InteropHash hash = hashes[key_index];

		for (uint32_t i = 0; i < layer.hash_count; i++, hash.start += hash.step)
		{
			uint32_t *entry = &builder->pending[next_pending++ % INTEROP_PENDING_BITS];
			uint32_t prefetched_index = *entry;
			uint64_t bit_index = get_bit_index(addressing, &layer, hash.start);

			__builtin_prefetch(bit_array + get_byte_index(addressing, bit_index), 1);
			*entry = (uint32_t) bit_index;
			set_bit(addressing, bit_array, prefetched_index);
		}
	}
	builder->next_pending = next_pending;
}

void
add_interop_hashes(InteropBuilder *builder, const InteropHash *hashes, size_t count)
{
	CALL_WITH_ADDRESSING(add_hashes, builder->layout.addressing, builder, hashes, count);
}

void
merge_interop_filter(InteropBuilder *builder, const uint8_t *filter)
{
	Word *target = (Word *) get_bit_array(builder);
	const Word *source = (const Word *) (filter + builder->layout.header_size);
	size_t word_count = builder->layout.layers->bit_count / 64;

	assert(memcmp(filter, builder->bytes, builder->layout.header_size) == 0);
	for (size_t i = 0; i < word_count; i++)
		target[i] |= source[i];
}

const uint8_t *
flush_interop_builder(InteropBuilder *builder)
{
	for (int i = 0; i < INTEROP_PENDING_BITS; i++)
		set_bit(builder->layout.addressing, get_bit_array(builder), builder->pending[i]);
	return builder->bytes;
}

uint64_t
count_interop_set_bits(InteropBuilder *builder)
{
	const Word *words = (const Word *) get_bit_array(builder);
	uint64_t set_bit_count = 0;

	flush_interop_builder(builder);
	for (size_t i = 0; i < builder->layout.layers->bit_count / 64; i++)
		set_bit_count += (uint64_t) __builtin_popcountll(words[i]);
	return set_bit_count;
}
