/*
 * The bloomfilter type: its FilterTypeMethods, and conversions between Datums and the core.
 */
#ifndef BLOOMFILTER_TYPE_BLOOM_H
#define BLOOMFILTER_TYPE_BLOOM_H

#include "type/expanded.h"

extern const FilterTypeMethods BLOOM_METHODS;

/* open_datum_view() for a bloomfilter.  Returns a pointer into view. */
static inline const FilterView *
open_bloom_datum(AnyFilterView *view, Datum value)
{
	open_datum_view(view, value, &BLOOM_METHODS);
	return &view->bloom;
}

/* Returns a modified filter as a Datum, or raises an error if it exceeds a limit. */
extern Datum get_checked_bloom_datum(ExpandedFilter *expanded);

/* These return the flat form, in the current memory context. */
extern Datum convert_view_to_datum(const FilterView *view);
extern Datum convert_bloom_to_datum(BloomFilter *filter);

/* parse_filter_options(), which also checks that the value would fit the size limit. */
extern FilterOptions parse_bloom_options(FunctionCallInfo fcinfo, int capacity_argument);

/* merge_bloom_view(), which first raises an error if the key types differ. */
extern void merge_bloom_view_checked(BloomFilter *target, const FilterView *source);

/* Warns, once per statement, if a union's false-positive rate exceeds declared_rate. */
extern void warn_if_rate_exceeded(BloomFilter *filter, double declared_rate);

extern FilterInfo describe_bloom_view(const FilterView *view);

#endif
