/*
 * A capacity and an error rate, from a call's arguments.
 */
#ifndef BLOOMFILTER_TYPE_OPTIONS_H
#define BLOOMFILTER_TYPE_OPTIONS_H

#include "compat.h"

#include "core/format.h"

static inline bool
is_argument_given(FunctionCallInfo fcinfo, int argument)
{
	return argument < PG_NARGS() && !PG_ARGISNULL(argument);
}

/*
 * Checks the capacity in capacity_argument and the rate in the next.  One that
 * is NULL or missing takes its default.  The size is the caller's to check.
 */
extern FilterOptions parse_filter_options(FunctionCallInfo fcinfo, int capacity_argument);

extern double check_error_rate(double rate);

#endif
