/*
 * The hashes of other extensions' types.
 *
 * We cannot see what such a hash depends on.  That of citext follows the
 * encoding and the locale, so the key type records both, and a filter that is
 * moved to where they differ raises an error.
 */
#include "key/method.h"

#include <math.h>

#include "access/htup_details.h"
#include "access/nbtree.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_database.h"
#include "catalog/pg_operator.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#define NARROW_MARK ";32-bit"

/* The part of a declared rate that no layer uses. */
#define SPARE_RATE_SHARE 0.04

typedef struct ExtensionDetails
{
	FmgrInfo function;
	int16 length;
	bool by_value;
} ExtensionDetails;

/* The result is hashed again: exact layers and pages need it uniform. */
static uint64
hash_by_wide_function(const KeyHashMethod *method, Datum value)
{
	ExtensionDetails *details = method->details;

	return compute_integer_hash(DatumGetInt64(
		FunctionCall2Coll(&details->function, DEFAULT_COLLATION_OID, value, Int64GetDatum(0))));
}

static uint64
hash_by_narrow_function(const KeyHashMethod *method, Datum value)
{
	ExtensionDetails *details = method->details;

	return compute_integer_hash(
		DatumGetUInt32(FunctionCall1Coll(&details->function, DEFAULT_COLLATION_OID, value)));
}

static uint64
hash_by_bytes(const KeyHashMethod *method, Datum value)
{
	const ExtensionDetails *details = method->details;

	if (details->by_value)
		return compute_integer_hash(
			(int64) (value & (PG_UINT64_MAX >> (64 - 8 * details->length))));
	if (details->length > 0)
		return compute_bytes_hash(DatumGetPointer(value), details->length);
	if (details->length == -2)
		return compute_bytes_hash(DatumGetPointer(value), strlen(DatumGetCString(value)));

	struct varlena *bytes = detoast_packed(value);

	return compute_bytes_hash(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes));
}

static bool
has_equals_operator(Oid type)
{
	CatCList *operators = SearchSysCacheList3(OPERNAMENSP, CStringGetDatum("="),
											  ObjectIdGetDatum(type), ObjectIdGetDatum(type));
	bool exists = operators->n_members > 0;

	ReleaseSysCacheList(operators);
	return exists;
}

/* Whether equal values have equal bytes: the type says so, or has no = that could disagree. */
static bool
is_equality_bytewise(const TypeCacheEntry *type)
{
	if (!OidIsValid(type->btree_opf))
		return !OidIsValid(type->hash_opf) && !has_equals_operator(type->type_id);

	Oid equal_image_function = get_opfamily_proc(type->btree_opf, type->btree_opintype,
												 type->btree_opintype, BTEQUALIMAGE_PROC);

	return OidIsValid(equal_image_function) &&
		   DatumGetBool(OidFunctionCall1Coll(equal_image_function, DEFAULT_COLLATION_OID,
											 ObjectIdGetDatum(type->btree_opintype)));
}

/* In lower case and without hyphens, so that en_US.UTF-8 is en_US.utf8. */
static void
append_locale(StringInfo name, const char *locale)
{
	StringInfoData plain;

	initStringInfo(&plain);
	for (; *locale; locale++)
		if (*locale != '-')
			appendStringInfoChar(&plain, (char) pg_ascii_tolower((unsigned char) *locale));
	appendStringInfoChar(name, ';');
	append_escaped(name, plain.data);
}

static void
append_database_locale(StringInfo name)
{
	HeapTuple database = SearchSysCache1(DATABASEOID, ObjectIdGetDatum(MyDatabaseId));

	if (!HeapTupleIsValid(database))
		elog(ERROR, "cache lookup failed for database %u", MyDatabaseId);

#ifdef HAS_LOCALE_PROVIDER
	bool is_null;
	Datum locale = SysCacheGetAttr(DATABASEOID, database, Anum_pg_database_datlocale, &is_null);

	if (is_null)
		locale = SysCacheGetAttr(DATABASEOID, database, Anum_pg_database_datctype, &is_null);
	else
		appendStringInfo(name, ";provider %c",
						 ((Form_pg_database) GETSTRUCT(database))->datlocprovider);
	append_locale(name, TextDatumGetCString(locale));
#else
	append_locale(name, NameStr(((Form_pg_database) GETSTRUCT(database))->datctype));
#endif
	ReleaseSysCache(database);
}

/* The hash operator classes of bloomfilter and cuckoofilter share this C function. */
static bool
is_filter_hash_function(Oid function)
{
	char *library;
	char *symbol;

	fmgr_symbol(function, &library, &symbol);
	return symbol != NULL && strcmp(symbol, "filter_hash_extended") == 0;
}

void
build_extension_method(KeyHashMethod *method, Oid type, KeyHasherBuildState *build_state)
{
	TypeCacheEntry *entry =
		lookup_type_cache(type, TYPECACHE_HASH_OPFAMILY | TYPECACHE_HASH_PROC |
									TYPECACHE_HASH_EXTENDED_PROC | TYPECACHE_BTREE_OPFAMILY);
	ExtensionDetails *details = palloc0(sizeof(ExtensionDetails));
	const char *method_suffix = "";

	*details = (ExtensionDetails){.length = entry->typlen, .by_value = entry->typbyval};
	if (OidIsValid(entry->hash_extended_proc))
	{
		fmgr_info(entry->hash_extended_proc, &details->function);
		method->hash = hash_by_wide_function;
		if (is_filter_hash_function(entry->hash_extended_proc))
			report_unsupported_key_type(
				type, "A filter cannot tell whether it has all of another's keys.",
				"To combine two filters, use the | operator.");
	}
	else if (is_equality_bytewise(entry))
	{
		method->hash = hash_by_bytes;
		method_suffix = ";bytes";
	}
	else if (OidIsValid(entry->hash_proc))
	{
		fmgr_info(entry->hash_proc, &details->function);
		method->hash = hash_by_narrow_function;
		method_suffix = NARROW_MARK;
	}
	else
		report_unsupported_key_type(
			type, "It has no hash operator class, and equal values may differ in bytes.",
			"Cast it to text, if equal values have the same text, or to another type.");
	method->details = details;

	/* The method too, as a later release of the type may gain a hash function. */
	append_type_name(&build_state->name, type);
	appendStringInfo(&build_state->name, "%s;%s", method_suffix, GetDatabaseEncodingName());
	append_database_locale(&build_state->name);
}

bool
has_narrow_hash(KeyType type)
{
	return strstr(type, NARROW_MARK) != NULL;
}

void
check_narrow_hash_limit(KeyType type, double keys, double rate)
{
	double max_keys = SPARE_RATE_SHARE * rate * ((double) PG_UINT32_MAX + 1);

	if (has_narrow_hash(type) && keys > max_keys)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("a filter of %s keys holds at most %.0f keys at an error rate of %g",
				   get_key_type_name(type), floor(max_keys), rate),
			errdetail("The type has only a 32-bit hash function."),
			errhint("Cast the keys to text or another built-in type, or raise the error rate."));
}
