/*
 * Calls that read stored filters whole, and that a join repeats for each row,
 * as in (a.filter | b.filter) @> key or bf_cardinality(a.filter).
 */
#ifndef BLOOMFILTER_TOAST_RESULT_CACHE_H
#define BLOOMFILTER_TOAST_RESULT_CACHE_H

#include "compat.h"

/*
 * Returns compute(fcinfo), from a cache if the same stored filters were passed
 * before.  `compute` must be immutable, take one or two filters, or
 * their bytea forms, and nothing else, and not use fn_extra.
 */
extern Datum call_memoized(FunctionCallInfo fcinfo, PGFunction compute);

#endif
