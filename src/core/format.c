#include "core/format.h"

#include "core/hash/xxh3.h"

#define CONTENTS_OFFSET offsetof(FilterHeader, layer_count)

_Static_assert(sizeof(FilterHeader) == 32, "the header's size is part of the format");

char *
copy_key_type(Arena *arena, const char *name)
{
	size_t size = get_key_type_size(name);

	return strncpy(host_alloc(arena, size), name, size);
}

uint8_t *
write_header(uint8_t *out, const char *magic, FilterOptions options, KeyType key_type,
			 int layer_count)
{
	FilterHeader header = {
		.version = BASE_FORMAT_VERSION,
		.explicit_options = options.explicit_options,
		.layer_count = (uint16_t) layer_count,
		.capacity = options.capacity,
		.rate = options.rate,
		.key_type_size = (uint16_t) get_key_type_size(key_type),
	};

	memcpy(header.magic, magic, MAGIC_BYTES);
	memcpy(out, &header, sizeof(header));
	memcpy(out + sizeof(header), key_type, header.key_type_size);
	return out + get_body_offset(&header);
}

FilterOptions
merge_options(FilterOptions a, FilterOptions b)
{
	FilterOptions merged = a;
	int differing = a.explicit_options ^ b.explicit_options;

	if (differing & EXPLICIT_CAPACITY ? b.explicit_options & EXPLICIT_CAPACITY
									  : b.capacity > a.capacity)
		merged.capacity = b.capacity;
	if (differing & EXPLICIT_RATE ? b.explicit_options & EXPLICIT_RATE : b.rate < a.rate)
		merged.rate = b.rate;
	merged.explicit_options |= b.explicit_options;
	return merged;
}

static bool
is_key_type_valid(const char *name, size_t size)
{
	size_t length = 0;

	while (length < size && name[length] >= ' ' && name[length] <= '~')
		length++;
	if (length == size || size - length > sizeof(Word) || size % sizeof(Word) != 0)
		return false;
	return memcmp(name + length, NO_KEY_TYPE, size - length) == 0;
}

static ValidationResult
validate_header(const uint8_t *stored, size_t size)
{
	const FilterHeader *header = (const FilterHeader *) stored;
	const char *key_type = (const char *) stored + sizeof(FilterHeader);

	RETURN_IF_INVALID(validate_range("Flags byte", header->explicit_options, 0,
									 EXPLICIT_CAPACITY | EXPLICIT_RATE));
	RETURN_IF_INVALID(validate_range("Capacity", (double) header->capacity, 1, MAX_CAPACITY));
	RETURN_IF_INVALID(validate_range("Error rate", header->rate, MIN_RATE, MAX_RATE));
	RETURN_IF_INVALID(validate_range("Layer count", header->layer_count, 0, MAX_LAYERS));
	RETURN_IF_INVALID(validate_stored_size(size, get_body_offset(header), SIZE_MAX));
	return validate_field("Key type", sizeof(FilterHeader),
						  is_key_type_valid(key_type, header->key_type_size) &&
							  (header->layer_count == 0 || is_key_type_set(key_type)));
}

ValidationResult
validate_stored_size(size_t size, size_t minimum, size_t maximum)
{
	return validate_size(size + CHECKSUM_BYTES, minimum + CHECKSUM_BYTES,
						 maximum == SIZE_MAX ? SIZE_MAX : maximum + CHECKSUM_BYTES);
}

ValidationResult
validate_external_value(const ValueFormat *format, const uint8_t *external, size_t size)
{
	if (size >= MAGIC_BYTES && memcmp(external, format->magic, MAGIC_BYTES) != 0)
		return (ValidationResult){VALIDATION_BAD_MAGIC, .field = format->magic};
	RETURN_IF_INVALID(validate_size(size, MIN_VALUE_BYTES, MAX_VALUE_BYTES));
	RETURN_IF_INVALID(validate_range("Format version", ((const FilterHeader *) external)->version,
									 BASE_FORMAT_VERSION, format->max_version));

	size_t stored_size = size - CHECKSUM_BYTES;

	if (compute_checksum(external, stored_size) != *(const Word *) (external + stored_size))
		return (ValidationResult){VALIDATION_BAD_CHECKSUM, .actual = (double) size};
	RETURN_IF_INVALID(validate_header(external, stored_size));
	return format->validate_body(external, stored_size);
}

uint64_t
compute_checksum(const uint8_t *stored, size_t size)
{
	return compute_bytes_hash(stored, size);
}

int
compare_contents(const uint8_t *a, const uint8_t *b, size_t size)
{
	return memcmp(a + CONTENTS_OFFSET, b + CONTENTS_OFFSET, size - CONTENTS_OFFSET);
}

uint64_t
hash_contents(const uint8_t *stored, size_t size, uint64_t seed)
{
	return XXH3_64bits_withSeed(stored + CONTENTS_OFFSET, size - CONTENTS_OFFSET, seed);
}
