/*
 * The bytes that a foreign library hashes for a key.
 *
 * A foreign filter does not record its key type, so a key whose bytes might differ from the
 * library's is an error.  Guava's callers name the encoding, as a funnel.  For the other
 * formats it follows from the key's SQL type.
 */
#ifndef BLOOMFILTER_INTEROP_KEY_ENCODING_H
#define BLOOMFILTER_INTEROP_KEY_ENCODING_H

#include "key/batch.h"

#include "catalog/pg_type.h"

#include "core/interop/formats.h"

/* In both probes and transition functions. */
#define KEY_ARGUMENT 1
#define FUNNEL_ARGUMENT 2

typedef enum KeyEncoding
{
	KEY_ENCODING_INT64,
	KEY_ENCODING_UTF8,
	KEY_ENCODING_INT32,
	KEY_ENCODING_BYTES,
	KEY_ENCODING_INVALID,
} KeyEncoding;

static const char *const FUNNEL_NAMES[] = {"long", "string", "integer", "bytes"};

typedef struct KeyEncoder
{
	KeyEncoding encoding;
	Oid type; /* not a domain */
} KeyEncoder;

/* Returns KEY_ENCODING_INVALID for an unknown name.  It compiles to a few comparisons. */
static inline KeyEncoding
find_funnel(Datum name)
{
	const text *packed = detoast_packed(name);

#pragma GCC unroll 4
	for (KeyEncoding encoding = 0; encoding < KEY_ENCODING_INVALID; encoding++)
		if (VARSIZE_ANY_EXHDR(packed) == strlen(FUNNEL_NAMES[encoding]) &&
			memcmp(VARDATA_ANY(packed), FUNNEL_NAMES[encoding], strlen(FUNNEL_NAMES[encoding])) ==
				0)
			return encoding;
	return KEY_ENCODING_INVALID;
}

extern void report_invalid_funnel(NullableDatum name) __attribute__((noreturn));

/* Raises an error if the name is NULL or unknown. */
static inline KeyEncoding
parse_funnel(NullableDatum name)
{
	KeyEncoding encoding = name.isnull ? KEY_ENCODING_INVALID : find_funnel(name.value);

	if (unlikely(encoding == KEY_ENCODING_INVALID))
		report_invalid_funnel(name);
	return encoding;
}

/* For the key and the funnel, if the format takes one, of this call. */
extern KeyEncoder make_key_encoder(InteropFormat format, FunctionCallInfo fcinfo);

extern InteropHash hash_interop_key_slow_path(InteropFormat format, const InteropLayout *layout,
											  KeyEncoder encoder, Datum key);

static pg_attribute_always_inline InteropHash
hash_interop_key(InteropFormat format, const InteropLayout *layout, KeyEncoder encoder, Datum key)
{
	if (encoder.encoding == KEY_ENCODING_INT64 && encoder.type == INT8OID)
		return INTEROP_FORMATS[format].hash_integer(layout, DatumGetInt64(key));
	if (encoder.encoding == KEY_ENCODING_INT64 && encoder.type == INT4OID)
		return INTEROP_FORMATS[format].hash_integer(layout, DatumGetInt32(key));
	return hash_interop_key_slow_path(format, layout, encoder, key);
}

/* Returns a palloc'd array of the keys' hashes, or NULL if a key could raise an error. */
extern InteropHash *try_hash_interop_keys(InteropFormat format, const InteropLayout *layout,
										  KeyEncoder encoder, const KeyVector *keys);

#endif
