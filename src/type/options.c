#include "type/options.h"

#include <math.h>

#include "utils/float.h"

double
check_error_rate(double rate)
{
	if (!(rate >= MIN_RATE && rate <= MAX_RATE))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("error rate %s is not between 1e-9 and 0.5", float8out_internal(rate)),
				errhint("Give a fraction, such as 0.01 for 1%%. The capacity comes before it."));
	return rate;
}

static uint64
check_capacity(double capacity)
{
	if (!(capacity >= 0))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("capacity %s is not a number of keys", float8out_internal(capacity)),
			errhint("Give the number of distinct keys that you expect, or NULL for the default."));
	if (capacity > 0 && capacity < 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("capacity %s is less than one key", float8out_internal(capacity)),
				errhint("The capacity comes first, and the error rate second."));
	if (capacity > (double) MAX_CAPACITY)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("capacity %s is more than any filter holds", float8out_internal(capacity)),
				errhint("A value takes about 400 million keys at 1%%, and a named filter "
						"(bf_reserve) billions."));
	/* Zero comes from count(*) of an empty table, and a filter grows anyway. */
	return (uint64) Max(ceil(capacity), 1);
}

FilterOptions
parse_filter_options(FunctionCallInfo fcinfo, int capacity_argument)
{
	FilterOptions options = DEFAULT_OPTIONS;

	if (is_argument_given(fcinfo, capacity_argument))
	{
		options.capacity = check_capacity(PG_GETARG_FLOAT8(capacity_argument));
		options.explicit_options |= EXPLICIT_CAPACITY;
	}
	if (is_argument_given(fcinfo, capacity_argument + 1))
	{
		options.rate = check_error_rate(PG_GETARG_FLOAT8(capacity_argument + 1));
		options.explicit_options |= EXPLICIT_RATE;
	}
	return options;
}
