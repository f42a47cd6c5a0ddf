/*
 * Building a KeyHashMethod, for each family of types.
 *
 * Each build_* function fills in the method, appends the key type's name, and
 * allocates in the current memory context.  docs/format.md specifies every
 * hash and name: both are part of the format.
 */
#ifndef BLOOMFILTER_KEY_METHOD_H
#define BLOOMFILTER_KEY_METHOD_H

#include "compat.h"

#include "lib/stringinfo.h"
#include "nodes/pg_list.h"

#include "core/hash/xxh3.h"
#include "key/key_type.h"

/* How to hash the values of one SQL type. */
typedef struct KeyHashMethod
{
	uint64 (*hash)(const struct KeyHashMethod *method, Datum value);
	void *details;	  /* what `hash` needs, such as the methods of a row's fields */
	bool never_fails; /* on a value that is not toasted */
} KeyHashMethod;

typedef struct KeyHasherBuildState
{
	StringInfoData name;
	List *enums;			 /* the details of each enum that is hashed by label, in order */
	bool depends_on_catalog; /* on a row type or on enum labels, which can change */
	bool hashes_enum_oids;
} KeyHasherBuildState;

/* Any type.  Raises an error for one that cannot be a key. */
extern void build_hash_method(KeyHashMethod *method, Oid type, Oid collation,
							  KeyHasherBuildState *build_state);

/* Returns false if the type is not a built-in scalar that can be a key. */
extern bool build_scalar_method(KeyHashMethod *method, Oid type, KeyHasherBuildState *build_state);

extern void build_enum_method(KeyHashMethod *method, Oid type, KeyHasherBuildState *build_state);
extern void build_array_method(KeyHashMethod *method, Oid element_type, Oid collation,
							   KeyHasherBuildState *build_state);
extern void build_row_method(KeyHashMethod *method, Oid type, int32 typmod,
							 KeyHasherBuildState *build_state);
extern void build_range_method(KeyHashMethod *method, Oid type, KeyHasherBuildState *build_state);
extern void build_extension_method(KeyHashMethod *method, Oid type,
								   KeyHasherBuildState *build_state);

/* Returns the methods of a row's fields, of which a dropped one has no hash; NULL if not a row. */
extern const KeyHashMethod *get_row_field_methods(const KeyHashMethod *method, int *field_count);

extern void report_unsupported_key_type(Oid type, const char *detail, const char *hint)
	__attribute__((noreturn));

/* Appends text in the server's encoding as ASCII, with %XX for each other byte of its UTF-8. */
extern void append_escaped(StringInfo name, const char *text);
extern void append_type_name(StringInfo name, Oid type);

extern bool text_needs_conversion(void);
extern uint64 compute_text_hash(const char *text, size_t length);

/* The characters of a value of a text type, less trailing spaces; else NULL. */
extern const char *get_text_key_characters(const KeyHashMethod *method, Datum value,
										   size_t *length);

extern uint64 hash_key_int4(const KeyHashMethod *method, Datum value);
extern uint64 hash_key_numeric(const KeyHashMethod *method, Datum value);
extern uint64 hash_key_uuid(const KeyHashMethod *method, Datum value);
extern uint64 hash_key_jsonb(const KeyHashMethod *method, Datum value);
extern uint64 hash_key_text(const KeyHashMethod *method, Datum value);
extern uint64 hash_key_name(const KeyHashMethod *method, Datum value);

extern uint64 hash_key_int8(const KeyHashMethod *method, Datum value);

/* Inlines the hash of bigint, the most common key. */
static inline uint64
apply_hash_method(const KeyHashMethod *method, Datum key)
{
	return method->hash == hash_key_int8 ? compute_integer_hash(DatumGetInt64(key))
										 : method->hash(method, key);
}

/* Whether the type comes with only a 32-bit hash, which sets a lower bound on the rate. */
extern bool has_narrow_hash(KeyType type);

/* Raises an error if that bound exceeds the rate of a filter with this many keys. */
extern void check_narrow_hash_limit(KeyType type, double keys, double rate);

extern void check_collation_deterministic(Oid collation);

/* Text in the server's encoding, as UTF-8.  Updates the length. */
extern const char *convert_to_utf8(const char *text, size_t *length);

/* Avoids the call that PG_DETOAST_DATUM_PACKED makes for a plain value. */
static inline struct varlena *
detoast_packed(Datum value)
{
	struct varlena *raw = (struct varlena *) DatumGetPointer(value);

	if (unlikely(VARATT_IS_EXTERNAL(raw) || VARATT_IS_COMPRESSED(raw)))
		return pg_detoast_datum_packed(raw);
	return raw;
}

#endif
