/*
 * Equality, order and hashing of filter values by their contents, for both filter types.
 * The order is arbitrary: it exists for sorts and DISTINCT.
 */
#include "compat.h"

#include "access/detoast.h"

#include "core/format.h"

static int
compare_arguments(FunctionCallInfo fcinfo)
{
	size_t size = toast_raw_datum_size(PG_GETARG_DATUM(0));
	size_t other_size = toast_raw_datum_size(PG_GETARG_DATUM(1));

	if (size != other_size)
		return size < other_size ? -1 : 1;

	bytea *a = PG_GETARG_BYTEA_PP(0);
	bytea *b = PG_GETARG_BYTEA_PP(1);
	int order =
		compare_contents((uint8 *) VARDATA_ANY(a), (uint8 *) VARDATA_ANY(b), size - VARHDRSZ);

	PG_FREE_IF_COPY(a, 0);
	PG_FREE_IF_COPY(b, 1);
	return (order > 0) - (order < 0);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is an operator. */
#define COMPARISON(name, relation)                                                                 \
	PG_FUNCTION_INFO_V1(name);                                                                     \
	Datum name(PG_FUNCTION_ARGS)                                                                   \
	{                                                                                              \
		PG_RETURN_BOOL(compare_arguments(fcinfo) relation 0);                                      \
	}                                                                                              \
	extern int no_such_variable
/* NOLINTEND(bugprone-macro-parentheses) */

COMPARISON(filter_eq, ==);
COMPARISON(filter_ne, !=);
COMPARISON(filter_lt, <);
COMPARISON(filter_le, <=);
COMPARISON(filter_gt, >);
COMPARISON(filter_ge, >=);

PG_FUNCTION_INFO_V1(filter_cmp);
Datum
filter_cmp(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(compare_arguments(fcinfo));
}

static uint64
hash_argument(FunctionCallInfo fcinfo, uint64 seed)
{
	bytea *value = PG_GETARG_BYTEA_PP(0);
	uint64 hash = hash_contents((uint8 *) VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value), seed);

	PG_FREE_IF_COPY(value, 0);
	return hash;
}

PG_FUNCTION_INFO_V1(filter_hash);
Datum
filter_hash(PG_FUNCTION_ARGS)
{
	PG_RETURN_UINT32((uint32) hash_argument(fcinfo, 0));
}

PG_FUNCTION_INFO_V1(filter_hash_extended);
Datum
filter_hash_extended(PG_FUNCTION_ARGS)
{
	PG_RETURN_UINT64(hash_argument(fcinfo, PG_GETARG_INT64(1)));
}
