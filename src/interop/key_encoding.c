#include "interop/key_encoding.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"

#include "type/call_state.h"

/* An error message shows at most this much of an invalid funnel name. */
#define MAX_SHOWN_NAME_BYTES 40

#define FUNNEL_HINT "Pass the funnel that Java uses: 'integer', 'long', 'string' or 'bytes'."
#define PADDING_HINT                                                                               \
	"Trailing spaces are part of the key. Cast the key to text to remove them, or use rpad() to "  \
	"keep them."

void
report_invalid_funnel(NullableDatum name)
{
	if (name.isnull)
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("funnel must not be NULL"),
				errhint(FUNNEL_HINT));

	const text *packed = detoast_packed(name.value);

	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("invalid funnel \"%.*s\"",
			   pg_mbcliplen(VARDATA_ANY(packed), VARSIZE_ANY_EXHDR(packed), MAX_SHOWN_NAME_BYTES),
			   VARDATA_ANY(packed)),
		errhint(FUNNEL_HINT));
}

/* The encoding that a type has without any conversion, or KEY_ENCODING_INVALID. */
static KeyEncoding
get_natural_encoding(Oid type)
{
	switch (type)
	{
		case INT2OID:
		case INT4OID:
		case INT8OID:
			return KEY_ENCODING_INT64;
		case TEXTOID:
		case VARCHAROID:
		case NAMEOID:
			return KEY_ENCODING_UTF8;
		case BYTEAOID:
			return KEY_ENCODING_BYTES;
		default:
			return KEY_ENCODING_INVALID;
	}
}

KeyEncoder
make_key_encoder(InteropFormat format, FunctionCallInfo fcinfo)
{
	const InteropFormatMethods *methods = &INTEROP_FORMATS[format];
	Oid type = getBaseType(get_key_argument_type(fcinfo, KEY_ARGUMENT, ONE_KEY));
	KeyEncoding encoding = methods->takes_funnel ? parse_funnel(fcinfo->args[FUNNEL_ARGUMENT])
												 : get_natural_encoding(type);

	if (encoding == KEY_ENCODING_INVALID)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot use a key of type %s with a %s filter", format_type_be(type),
					   methods->name),
				errhint("%s", type == BPCHAROID ? PADDING_HINT
												: "Cast the key to the type that the other side "
												  "uses: bigint, text or bytea."));
	if (type_is_collatable(type))
		check_collation_deterministic(PG_GET_COLLATION());
	return (KeyEncoder){encoding, type};
}

static pg_noinline __attribute__((noreturn)) void
report_funnel_mismatch(KeyEncoder encoder)
{
	const char *expected_type = encoder.encoding == KEY_ENCODING_UTF8	 ? "text"
								: encoder.encoding == KEY_ENCODING_BYTES ? "bytea"
																		 : "integer or bigint";

	ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("cannot use a key of type %s with the funnel '%s'", format_type_be(encoder.type),
				   FUNNEL_NAMES[encoder.encoding]),
			encoder.encoding == KEY_ENCODING_UTF8 && encoder.type == BPCHAROID
				? errhint(PADDING_HINT)
				: errhint("Cast the key to %s, or pass the funnel that Java uses for it.",
						  expected_type));
}

/* Raises an error where the cast would round. */
static pg_noinline int64
convert_numeric_key(Datum key)
{
	int64 integer = DatumGetInt64(DirectFunctionCall1(numeric_int8, key));

	if (!DatumGetBool(
			DirectFunctionCall2(numeric_eq, key, NumericGetDatum(int64_to_numeric(integer)))))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("key %s is not an integer",
					   DatumGetCString(DirectFunctionCall1(numeric_out, key))),
				errhint("The funnels 'integer' and 'long' accept only integers."));
	return integer;
}

static void
add_parse_error_context(void *funnel_name)
{
	errcontext("parsing a text key for the funnel '%s'", (const char *) funnel_name);
	errhint("Pass an integer, or use the funnel 'string' if Java's keys are strings.");
}

/* An untyped literal or parameter is resolved to text. */
static pg_noinline int64
parse_text_key(KeyEncoding encoding, Datum key)
{
	ErrorContextCallback callback = {error_context_stack, add_parse_error_context,
									 (void *) FUNNEL_NAMES[encoding]};
	char *digits = TextDatumGetCString(key);

	error_context_stack = &callback;

	int64 integer = DatumGetInt64(DirectFunctionCall1(int8in, CStringGetDatum(digits)));

	error_context_stack = callback.previous;
	return integer;
}

static inline int64
get_integer_key(KeyEncoder encoder, Datum key)
{
	switch (encoder.type)
	{
		case INT8OID:
			return DatumGetInt64(key);
		case INT4OID:
			return DatumGetInt32(key);
		case INT2OID:
			return DatumGetInt16(key);
		case NUMERICOID:
			return convert_numeric_key(key);
		case TEXTOID:
		case VARCHAROID:
			return parse_text_key(encoder.encoding, key);
		default:
			report_funnel_mismatch(encoder);
	}
}

static inline int32
get_int32_key(KeyEncoder encoder, Datum key)
{
	int64 integer = get_integer_key(encoder, key);

	if (unlikely(integer != (int32) integer))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("key %lld is out of range for the funnel 'integer'", (long long) integer),
				errhint("Java's Integer has 32 bits. For a filter of Long keys, use 'long'."));
	return (int32) integer;
}

InteropHash
hash_interop_key_slow_path(InteropFormat format, const InteropLayout *layout, KeyEncoder encoder,
						   Datum key)
{
	const InteropFormatMethods *methods = &INTEROP_FORMATS[format];
	const char *bytes;
	size_t length;

	Assert(encoder.encoding != KEY_ENCODING_INVALID);
	if (encoder.encoding == KEY_ENCODING_INT64)
		return methods->hash_integer(layout, get_integer_key(encoder, key));
	if (encoder.encoding == KEY_ENCODING_INT32)
	{
		int32 integer = get_int32_key(encoder, key);

		return methods->hash_bytes(layout, (const uint8 *) &integer, sizeof(integer));
	}
	if (encoder.encoding != get_natural_encoding(encoder.type))
		report_funnel_mismatch(encoder);
	if (encoder.type == NAMEOID)
	{
		bytes = DatumGetCString(key);
		length = strlen(bytes);
	}
	else
	{
		const struct varlena *packed = detoast_packed(key);

		bytes = VARDATA_ANY(packed);
		length = VARSIZE_ANY_EXHDR(packed);
	}
	if (encoder.encoding == KEY_ENCODING_UTF8)
		bytes = convert_to_utf8(bytes, &length);
	return methods->hash_bytes(layout, (const uint8 *) bytes, length);
}

static bool
can_encode_without_error(KeyEncoder encoder)
{
	if (encoder.encoding == KEY_ENCODING_INT32)
		return encoder.type == INT2OID || encoder.type == INT4OID;
	if (encoder.encoding == KEY_ENCODING_UTF8 && GetDatabaseEncoding() != PG_UTF8)
		return false;
	return encoder.encoding != KEY_ENCODING_INVALID &&
		   encoder.encoding == get_natural_encoding(encoder.type);
}

InteropHash *
try_hash_interop_keys(InteropFormat format, const InteropLayout *layout, KeyEncoder encoder,
					  const KeyVector *keys)
{
	if (!can_encode_without_error(encoder))
		return NULL;
	Assert(keys->field_count == 0);

	InteropHash *hashes = palloc(keys->count * sizeof(InteropHash));

	if (encoder.type == TEXTOID || encoder.type == VARCHAROID || encoder.type == BYTEAOID)
		for (size_t i = 0; i < keys->count; i++)
		{
			const struct varlena *key = detoast_packed(keys->values[i]);

			hashes[i] = INTEROP_FORMATS[format].hash_bytes(layout, (const uint8 *) VARDATA_ANY(key),
														   VARSIZE_ANY_EXHDR(key));
		}
	else
		for (size_t i = 0; i < keys->count; i++)
			hashes[i] = hash_interop_key(format, layout, encoder, keys->values[i]);
	return hashes;
}
