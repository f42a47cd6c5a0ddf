/*
 * What every filter type's bytes have in common: the header with the options
 * and the key type, and the checksum that the external form appends.
 * docs/format.md is the specification.
 */
#ifndef BLOOMFILTER_CORE_FORMAT_H
#define BLOOMFILTER_CORE_FORMAT_H

#include "core/bytes.h"
#include "core/host.h"
#include "core/validation.h"

/* A value has this version unless one of its layers needs a later one. */
#define BASE_FORMAT_VERSION 1
#define MAGIC_BYTES 4
#define CHECKSUM_BYTES 8

/* pg_dump writes a value as hex, in a string that must stay under 1 GB. */
#define MAX_VALUE_BYTES ((size_t) 500 << 20)
#define MIN_VALUE_BYTES (sizeof(FilterHeader) + sizeof(Word) + CHECKSUM_BYTES)
#define MAX_LAYERS 256
#define MAX_KEY_TYPE_BYTES 65528

#define DEFAULT_CAPACITY 1000000
#define DEFAULT_RATE 0.01
#define MAX_CAPACITY ((uint64_t) 1 << 40)
#define MIN_RATE 1e-9
#define MAX_RATE 0.5

/* A union warns past this multiple of its rate, which allows for the error of the estimate. */
#define RATE_WARNING_FACTOR 1.02

/* Which options the user passed.  In a union, they override defaults. */
#define EXPLICIT_CAPACITY 1
#define EXPLICIT_RATE 2

typedef struct FilterOptions
{
	uint64_t capacity;
	double rate;
	uint8_t explicit_options;
} FilterOptions;

#define DEFAULT_OPTIONS ((FilterOptions){.capacity = DEFAULT_CAPACITY, .rate = DEFAULT_RATE})

/* The first bytes of a value.  The key type follows, and then the type's own body. */
typedef struct __attribute__((packed, may_alias)) FilterHeader
{
	char magic[MAGIC_BYTES];
	uint8_t version;
	uint8_t explicit_options;
	uint16_t layer_count;
	uint64_t capacity;
	double rate;
	uint16_t key_type_size;
	uint8_t parameters[6]; /* the type's own; zero in a Bloom filter */
} FilterHeader;

/*
 * A key type is an ASCII name, padded with one to eight zero bytes to a whole
 * number of words so that it compares word by word.  The empty name means that the
 * filter has no type yet.
 */
typedef const char *KeyType;

#define NO_KEY_TYPE "\0\0\0\0\0\0\0"

CORE_INLINE bool
are_key_types_equal(KeyType a, KeyType b)
{
	for (size_t i = 0;; i += sizeof(Word))
	{
		uint64_t word = *(const Word *) (a + i);

		if (word != *(const Word *) (b + i))
			return false;
		if (word >> 56 == 0)
			return true;
	}
}

CORE_INLINE bool
is_key_type_set(KeyType type)
{
	return type[0] != '\0';
}

/* The size with padding.  Takes any C string. */
CORE_INLINE size_t
get_key_type_size(const char *name)
{
	return (strlen(name) + sizeof(Word)) & ~(sizeof(Word) - 1);
}

/* A padded copy of any C string. */
extern char *copy_key_type(Arena *arena, const char *name);

/* A source always has its header in memory. */
CORE_INLINE const FilterHeader *
get_source_header(const ByteSource *source)
{
	return (const FilterHeader *) source->bytes;
}

/* Valid until the next read of the source. */
CORE_INLINE KeyType
get_source_key_type(const ByteSource *source)
{
	return (KeyType) read_source(source, sizeof(FilterHeader),
								 get_source_header(source)->key_type_size);
}

CORE_INLINE size_t
get_body_offset(const FilterHeader *header)
{
	return sizeof(FilterHeader) + header->key_type_size;
}

CORE_INLINE FilterOptions
get_header_options(const FilterHeader *header)
{
	return (FilterOptions){header->capacity, header->rate, header->explicit_options};
}

/* Writes the header, with zero parameters, and the key type.  Returns where the body goes. */
extern uint8_t *write_header(uint8_t *out, const char *magic, FilterOptions options,
							 KeyType key_type, int layer_count);

/* An explicit option overrides a default; otherwise the larger capacity and the lower rate. */
extern FilterOptions merge_options(FilterOptions a, FilterOptions b);

/* What distinguishes one type's values from another's. */
typedef struct ValueFormat
{
	const char *magic;
	uint8_t max_version;

	/* Validates a stored form whose header and key type have passed. */
	ValidationResult (*validate_body)(const uint8_t *stored, size_t size);
} ValueFormat;

/* Validates all of an external form.  The stored form is the same bytes less the checksum. */
extern ValidationResult validate_external_value(const ValueFormat *format, const uint8_t *external,
												size_t size);

/* validate_size() for sizes of the stored form.  The result counts the checksum, as users do. */
extern ValidationResult validate_stored_size(size_t size, size_t minimum, size_t maximum);

extern uint64_t compute_checksum(const uint8_t *stored, size_t size);

/* Order and hash by contents: explicit_options is not part of them. */
extern int compare_contents(const uint8_t *a, const uint8_t *b, size_t size);
extern uint64_t hash_contents(const uint8_t *stored, size_t size, uint64_t seed);

#endif
