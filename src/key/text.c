/*
 * Text as a key, and within keys and key types.  It is hashed as UTF-8, so a
 * filter gives the same answers in databases of any encoding.
 */
#include "key/method.h"

#include "access/htup_details.h"
#include "catalog/pg_conversion.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

/* The built-in conversion: the usual lookup would follow search_path. */
static FmgrInfo *
get_utf8_conversion(void)
{
	static FmgrInfo conversion;

	if (!OidIsValid(conversion.fn_oid))
	{
		Oid function = FindDefaultConversion(PG_CATALOG_NAMESPACE, GetDatabaseEncoding(), PG_UTF8);

		if (!OidIsValid(function))
			ereport(ERROR, errcode(ERRCODE_UNTRANSLATABLE_CHARACTER),
					errmsg("text in encoding %s cannot be converted to UTF8, as a key must be",
						   GetDatabaseEncodingName()),
					errhint("Use convert_to(key, encoding) to make a bytea key of it."));
		fmgr_info_cxt(function, &conversion, TopMemoryContext);
	}
	return &conversion;
}

bool
text_needs_conversion(void)
{
	int encoding = GetDatabaseEncoding();

	return encoding != PG_UTF8 && encoding != PG_SQL_ASCII;
}

const char *
convert_to_utf8(const char *text, size_t *length)
{
	char all_bits = 0;

	if (!text_needs_conversion())
		return text;
	for (size_t i = 0; i < *length; i++)
		all_bits |= text[i];
	if (!IS_HIGHBIT_SET(all_bits))
		return text;

	char *converted =
		MemoryContextAllocHuge(CurrentMemoryContext, *length * MAX_CONVERSION_GROWTH + 1);

	FunctionCall6(get_utf8_conversion(), Int32GetDatum(GetDatabaseEncoding()),
				  Int32GetDatum(PG_UTF8), CStringGetDatum(text), CStringGetDatum(converted),
				  Int32GetDatum((int32) *length), BoolGetDatum(false));
	*length = strlen(converted);
	return converted;
}

uint64
compute_text_hash(const char *text, size_t length)
{
	text = convert_to_utf8(text, &length);
	return compute_bytes_hash(text, length);
}

/* char(n) ignores trailing spaces, and drivers return them. */
static inline size_t
get_unpadded_length(const char *text, size_t length)
{
	while (length > 0 && text[length - 1] == ' ')
		length--;
	return length;
}

uint64
hash_key_text(const KeyHashMethod *method, Datum value)
{
	struct varlena *text = detoast_packed(value);

	return compute_text_hash(VARDATA_ANY(text),
							 get_unpadded_length(VARDATA_ANY(text), VARSIZE_ANY_EXHDR(text)));
}

/* A name, or a bare literal in a row: both end with a zero byte. */
uint64
hash_key_name(const KeyHashMethod *method, Datum value)
{
	const char *text = DatumGetCString(value);

	return compute_text_hash(text, get_unpadded_length(text, strlen(text)));
}

const char *
get_text_key_characters(const KeyHashMethod *method, Datum value, size_t *length)
{
	const char *text;

	if (method->hash == hash_key_text)
	{
		struct varlena *packed = detoast_packed(value);

		text = VARDATA_ANY(packed);
		*length = VARSIZE_ANY_EXHDR(packed);
	}
	else if (method->hash == hash_key_name)
	{
		text = DatumGetCString(value);
		*length = strlen(text);
	}
	else
		return NULL;
	*length = get_unpadded_length(text, *length);
	return text;
}

void
append_escaped(StringInfo name, const char *text)
{
	size_t length = strlen(text);

	text = convert_to_utf8(text, &length);
	for (size_t i = 0; i < length; i++)
	{
		unsigned char byte = (unsigned char) text[i];

		if (byte > ' ' && byte <= '~' && strchr("%(),;[]", byte) == NULL)
			appendStringInfoChar(name, (char) byte);
		else
			appendStringInfo(name, "%%%02X", byte);
	}
}

/* Without the schema, which differs from one database to the next. */
void
append_type_name(StringInfo name, Oid type)
{
	HeapTuple tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for type %u", type);
	append_escaped(name, NameStr(((Form_pg_type) GETSTRUCT(tuple))->typname));
	ReleaseSysCache(tuple);
}
