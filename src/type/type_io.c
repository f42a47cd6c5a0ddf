#include "type/type_io.h"

#include <ctype.h>

#include "access/detoast.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#define HEX_PREFIX "\\x"
#define HEX_DIGITS "0123456789abcdefABCDEF"
#define WHITE_SPACE " \t\r\n"

/* Hex is encoded and decoded this many bytes at a time, between checks for interrupts. */
#define HEX_CHUNK_BYTES ((size_t) 1 << 20)

static Datum
report_invalid_input(const FilterTypeMethods *methods, int sqlstate, ValidationResult result,
					 Node *error_context)
{
	char detail[VALIDATION_MESSAGE_BYTES];

	format_validation_result(result, detail);
	ereturn(error_context, (Datum) 0, errcode(sqlstate),
			errmsg("invalid %s value", methods->type_name), errdetail_internal("%s", detail),
			errhint("Pass all of a %s's output, unchanged: the hex text, or the bytes of its cast "
					"to bytea. A named filter has its own calls, such as bf_exists.",
					methods->type_name));
}

static bytea *
copy_as_varlena(const void *bytes, size_t size, size_t extra_size)
{
	bytea *copy = palloc(VARHDRSZ + size + extra_size);

	SET_VARSIZE(copy, VARHDRSZ + size + extra_size);
	memcpy(VARDATA(copy), bytes, size);
	return copy;
}

static Datum
read_external_form(const FilterTypeMethods *methods, const char *bytes, size_t size)
{
	ValidationResult result = validate_external_value(methods->format, (const uint8 *) bytes, size);

	if (result.code != VALIDATION_OK)
		return report_invalid_input(methods, ERRCODE_INVALID_BINARY_REPRESENTATION, result, NULL);
	return PointerGetDatum(copy_as_varlena(bytes, size - CHECKSUM_BYTES, 0));
}

/* The length of a run of hex digits, or of its next chunk. */
static size_t
count_leading_digits(const char *text)
{
	size_t digits = 0;

	while (digits < 2 * HEX_CHUNK_BYTES && isxdigit((unsigned char) text[digits]))
		digits++;
	return digits;
}

/* Decodes the runs of hex digits from `text`, which lies in `input`.  A NULL output only counts. */
static ValidationResult
decode_hex(const char *input, const char *text, char *output, size_t *size)
{
	*size = 0;
	while (*(text += strspn(text, WHITE_SPACE)))
	{
		size_t digits = count_leading_digits(text);
		size_t end_offset = text + digits - input;

		RETURN_IF_INVALID(validate_field("Hex digit", end_offset,
										 strchr(HEX_DIGITS WHITE_SPACE, text[digits]) != NULL));
		RETURN_IF_INVALID(validate_field("Pair of hex digits", end_offset - 1, digits % 2 == 0));
		if (output)
			hex_decode(text, digits, output + *size);
		*size += digits / 2;
		text += digits;
		CHECK_FOR_INTERRUPTS();
	}
	return validate_size(*size, 0, MAX_VALUE_BYTES);
}

/* Accepts line breaks, no prefix as from encode(), and a doubled backslash as from COPY. */
Datum
read_text_input(FunctionCallInfo fcinfo, const FilterTypeMethods *methods)
{
	const char *input = PG_GETARG_CSTRING(0);
	const char *text = input + strspn(input, WHITE_SPACE);
	size_t backslashes = strspn(text, "\\");
	size_t size;

	if (backslashes > 0 && pg_ascii_tolower(text[backslashes]) == 'x')
		text += backslashes + 1;

	ValidationResult result = decode_hex(input, text, NULL, &size);

	if (result.code == VALIDATION_OK)
	{
		bytea *value = palloc(VARHDRSZ + size);

		decode_hex(input, text, VARDATA(value), &size);
		result = validate_external_value(methods->format, (const uint8 *) VARDATA(value), size);
		if (result.code == VALIDATION_OK)
		{
			SET_VARSIZE(value, VARHDRSZ + size - CHECKSUM_BYTES);
			return PointerGetDatum(value);
		}
	}
	return report_invalid_input(methods, ERRCODE_INVALID_TEXT_REPRESENTATION, result,
								fcinfo->context);
}

Datum
read_binary_input(FunctionCallInfo fcinfo, const FilterTypeMethods *methods)
{
	StringInfo message = (StringInfo) PG_GETARG_POINTER(0);
	int size = message->len - message->cursor;

	return read_external_form(methods, pq_getmsgbytes(message, size), size);
}

Datum
read_bytea_input(FunctionCallInfo fcinfo, const FilterTypeMethods *methods)
{
	ValidationResult result =
		validate_size(toast_raw_datum_size(PG_GETARG_DATUM(0)) - VARHDRSZ, 0, MAX_VALUE_BYTES);

	if (result.code != VALIDATION_OK)
		return report_invalid_input(methods, ERRCODE_INVALID_BINARY_REPRESENTATION, result, NULL);

	bytea *bytes = PG_GETARG_BYTEA_PP(0);

	return read_external_form(methods, VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes));
}

PG_FUNCTION_INFO_V1(filter_send);
Datum
filter_send(PG_FUNCTION_ARGS)
{
	bytea *stored = PG_GETARG_BYTEA_PP(0);
	size_t size = VARSIZE_ANY_EXHDR(stored);
	bytea *external = copy_as_varlena(VARDATA_ANY(stored), size, CHECKSUM_BYTES);

	*(Word *) (VARDATA(external) + size) = compute_checksum((uint8 *) VARDATA(external), size);
	PG_FREE_IF_COPY(stored, 0);
	PG_RETURN_BYTEA_P(external);
}

PG_FUNCTION_INFO_V1(filter_out);
Datum
filter_out(PG_FUNCTION_ARGS)
{
	bytea *stored = PG_GETARG_BYTEA_PP(0);
	size_t size = VARSIZE_ANY_EXHDR(stored);
	uint64 checksum = compute_checksum((uint8 *) VARDATA_ANY(stored), size);
	char *text = palloc(sizeof(HEX_PREFIX) + 2 * (size + CHECKSUM_BYTES));
	char *end = stpcpy(text, HEX_PREFIX);

	for (size_t done = 0; done < size; done += HEX_CHUNK_BYTES)
	{
		CHECK_FOR_INTERRUPTS();
		end += hex_encode(VARDATA_ANY(stored) + done, Min(HEX_CHUNK_BYTES, size - done), end);
	}
	end += hex_encode((const char *) &checksum, CHECKSUM_BYTES, end);
	*end = '\0';
	PG_FREE_IF_COPY(stored, 0);
	PG_RETURN_CSTRING(text);
}
