#include "key/hasher.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

/* This many digits always fit a bigint. */
#define SAFE_DIGITS 18

static uint64 catalog_epoch;

void
invalidate_key_hashers(void)
{
	catalog_epoch++;
}

static KeyType
finish_key_type(KeyHasherBuildState *build_state, Oid type)
{
	if (build_state->name.len >= MAX_KEY_TYPE_NAME_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("type %s has too many parts to be a filter's key", format_type_be(type)),
				errdetail("The names of its parts' types must fit in %d bytes.",
						  MAX_KEY_TYPE_NAME_BYTES),
				errhint("Use fewer fields, or to_jsonb(key)."));
	append_label_lists(&build_state->name, build_state->enums);
	return copy_key_type(CurrentMemoryContext, build_state->name.data);
}

KeyType
get_key_type_by_oid(Oid type)
{
	KeyHashMethod method;
	KeyHasherBuildState build_state = {0};

	if (!get_typisdefined(type))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("key type with OID %u does not exist", type),
				errhint("Give a type's name, as in key_type => 'bigint'."));
	initStringInfo(&build_state.name);
	build_hash_method(&method, type, get_typcollation(type), &build_state);
	return finish_key_type(&build_state, type);
}

void
init_key_hasher(KeyHasher *hasher, Oid type, Oid collation, MemoryContext context)
{
	*hasher = (KeyHasher){.type = type, .collation = collation, .parent = context};
}

static void
rebuild_hasher(KeyHasher *hasher, Oid row_type, int32 row_typmod)
{
	KeyHasherBuildState build_state = {.hashes_enum_oids = hasher->hashes_enum_oids};

	hasher->key_type = NULL;
	hasher->labels = (EnumLabelChecker){0};
	hasher->method = (KeyHashMethod){0};
	if (hasher->context)
		MemoryContextReset(hasher->context);
	else
		hasher->context = AllocSetContextCreate(hasher->parent, "bloomfilter key hasher",
												ALLOCSET_START_SMALL_SIZES);
	hasher->row_type = row_type;
	hasher->row_typmod = row_typmod;
	hasher->catalog_epoch = catalog_epoch;

	MemoryContext old_context = MemoryContextSwitchTo(hasher->context);

	initStringInfo(&build_state.name);
	if (hasher->type == RECORDOID)
		build_row_method(&hasher->method, row_type, row_typmod, &build_state);
	else
		build_hash_method(&hasher->method, hasher->type, hasher->collation, &build_state);
	hasher->key_type = finish_key_type(&build_state, hasher->type);
	hasher->labels = (EnumLabelChecker){
		.enums = build_state.enums, .key_type = hasher->key_type, .context = hasher->context};
	hasher->is_final = !build_state.depends_on_catalog;
	MemoryContextSwitchTo(old_context);
}

KeyType
resolve_key_type(KeyHasher *hasher, Datum key)
{
	Oid row_type = InvalidOid;
	int32 row_typmod = -1;

	if (hasher->is_final)
		return hasher->key_type;

	/* Only the value says what fields an unnamed row has. */
	if (hasher->type == RECORDOID)
	{
		HeapTupleHeader row = DatumGetHeapTupleHeader(key);

		row_type = HeapTupleHeaderGetTypeId(row);
		row_typmod = HeapTupleHeaderGetTypMod(row);
	}
	if (hasher->key_type == NULL || hasher->catalog_epoch != catalog_epoch ||
		hasher->row_type != row_type || hasher->row_typmod != row_typmod)
		rebuild_hasher(hasher, row_type, row_typmod);
	return hasher->key_type;
}

static uint64
hash_number_text(const char *characters, size_t length)
{
	int64 value = 0;
	size_t digits = 0;

	while (digits < Min(length, SAFE_DIGITS) && characters[digits] >= '0' &&
		   characters[digits] <= '9')
		value = value * 10 + (characters[digits++] - '0');
	if (digits == length && length > 0)
		return compute_integer_hash(value);
	return hash_key_numeric(
		NULL, DirectFunctionCall3(numeric_in, CStringGetDatum(pnstrdup(characters, length)),
								  ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
}

static void
add_parsed_key_context(void *filter_type)
{
	errcontext("reading a text key for a filter of %s keys", (const char *) filter_type);
	errhint("Give a key of the filter's type, or build the filter from a text column.");
}

/* A bare literal or an untyped parameter arrives as text.  These types read the same anywhere. */
static uint64
hash_parsed_text(const char *characters, size_t length, KeyType filter_type)
{
	ErrorContextCallback callback = {error_context_stack, add_parsed_key_context,
									 (void *) filter_type};
	uint64 hash;

	error_context_stack = &callback;
	if (strcmp(filter_type, "uuid") == 0)
		hash = hash_key_uuid(
			NULL, DirectFunctionCall1(uuid_in, CStringGetDatum(pnstrdup(characters, length))));
	else
		hash = hash_number_text(characters, length);
	error_context_stack = callback.previous;
	return hash;
}

static int
add_mismatch_hint(const char *key_type, const char *filter_type)
{
	size_t length = strlen(filter_type);

	if (strncmp(key_type, filter_type, length) == 0 && strcmp(key_type + length, "[]") == 0)
		return errhint(
			"An array is one key here. For each of its elements, use an array form, such "
			"as bf_add_all, bf_contains_each, bf_insert_each or bf_exists_each.");
	if (strchr(filter_type, ';') && strchr(key_type, ';'))
		return errhint(
			"Cast the key to the filter's type. If only the encoding or locale differs, "
			"on which that type's hash can depend, rebuild the filter in this database.");
	if (strcmp(filter_type, "double precision") == 0)
		return errhint("Cast the key to real or double precision, whichever the filter was built "
					   "from: 0.1 is not the same value in both.");
	if (filter_type[0] == '(')
		return errhint("Give a row with those fields, casting each one that differs.");
	return errhint("Cast the key to %s, or build the filter from keys of this type.",
				   strcmp(filter_type, "numeric") == 0 ? "integer, bigint or numeric"
													   : filter_type);
}

uint64
hash_key_slow_path(KeyHasher *hasher, Datum key, KeyType filter_type)
{
	KeyType own_type = resolve_key_type(hasher, key);
	size_t length;

	/* On long label lists, strcmp() is faster than are_key_types_equal(). */
	hasher->labels.last_key_matched = strcmp(own_type, filter_type) == 0;
	if (hasher->labels.last_key_matched || !is_key_type_set(filter_type))
		return hasher->method.hash(&hasher->method, key);
	if (compare_enum_labels(&hasher->labels, filter_type))
		return hash_key_checking_labels(&hasher->labels, &hasher->method, key);

	const char *characters = get_text_key_characters(&hasher->method, key, &length);

	if (characters && (strcmp(filter_type, "numeric") == 0 || strcmp(filter_type, "uuid") == 0))
		return hash_parsed_text(characters, length, filter_type);

	const char *own_name = get_key_type_name(own_type);
	const char *filter_name = get_key_type_name(filter_type);
	bool is_described = hasher->type == RECORDOID || strchr(own_name, ';') != NULL;

	ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("cannot use a key of type %s with a filter of %s keys",
				   is_described ? own_name : format_type_be(hasher->type), filter_name),
			add_mismatch_hint(own_name, filter_name));
}
