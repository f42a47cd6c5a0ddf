#include "core/interop/layout.h"

static void
set_error(HeaderReader *reader, InteropError error)
{
	if (!reader->has_error)
		reader->error = error;
	reader->has_error = true;
}

bool
load_interop_header(HeaderReader *reader, size_t header_size, uint32_t layer_count)
{
	InteropLayout *layout = reader->layout;
	size_t required_size = layer_count * sizeof(InteropLayer) + header_size;

	if (reader->source->size < header_size)
		set_error(reader, (InteropError){.code = INTEROP_TRUNCATED_HEADER,
										 .value = reader->source->size,
										 .minimum = header_size});
	if (reader->has_error)
		return false;
	if (layout->allocated_size < required_size)
	{
		layout->layers = layout->layers ? host_realloc(layout->layers, required_size)
										: host_alloc(layout->arena, required_size);
		layout->allocated_size = required_size;
	}
	layout->layer_count = layer_count;
	layout->header_size = header_size;
	layout->header = memcpy(layout->layers + layer_count,
							read_source(reader->source, 0, header_size), header_size);
	return true;
}

uint64_t
read_interop_field(HeaderReader *reader, const char *field, size_t width, uint64_t minimum,
				   uint64_t maximum)
{
	uint64_t value = 0;

	if (reader->has_error)
		return minimum;
	assert(width <= sizeof(value) && reader->offset + width <= reader->layout->header_size);
	memcpy(&value, reader->layout->header + reader->offset, width);
	if (reader->byte_order == BIG_ENDIAN_ORDER)
		value = __builtin_bswap64(value) >> (64 - 8 * width);
	if (value < minimum || value > maximum)
	{
		set_error(reader, (InteropError){INTEROP_INVALID_FIELD, field, reader->offset, value,
										 minimum, maximum});
		return minimum;
	}
	reader->offset += width;
	return value;
}

void
check_interop_size(HeaderReader *reader, uint64_t size)
{
	if (reader->source->size != size)
		set_error(reader, (InteropError){.code = INTEROP_SIZE_MISMATCH,
										 .value = reader->source->size,
										 .minimum = size});
}

void
read_word_array(HeaderReader *reader, uint32_t hash_count)
{
	uint64_t word_count = read_interop_field(reader, "word count", 4, 1, INT32_MAX);
	size_t header_size = reader->layout->header_size;

	check_interop_size(reader, header_size + word_count * sizeof(Word));
	reader->layout->layers[0] = make_interop_layer(header_size, word_count * 64, hash_count);
}

uint8_t *
write_big_endian_32(uint8_t *output, uint32_t value)
{
	uint32_t big_endian = __builtin_bswap32(value);

	memcpy(output, &big_endian, sizeof(big_endian));
	return output + sizeof(big_endian);
}
