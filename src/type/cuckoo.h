/*
 * The cuckoofilter type: its options, limits, and conversion from the core to a Datum.
 */
#ifndef BLOOMFILTER_TYPE_CUCKOO_H
#define BLOOMFILTER_TYPE_CUCKOO_H

#include "type/filter_type.h"

/* Returns the flat form, in the current memory context. */
extern Datum convert_cuckoo_to_datum(CuckooFilter *filter);

/* Validates bucket_size in first_argument, and max_iterations and expansion after it. */
extern CuckooOptions parse_cuckoo_options(FunctionCallInfo fcinfo, int first_argument);

/* Raises an error if a value with these options would exceed the size limit when full. */
extern void check_cuckoo_size(FilterOptions options, CuckooOptions cuckoo_options);

/* Raises an error if the key type's hash is too narrow for the filter's rate. */
extern void check_cuckoo_hash_width(CuckooFilter *filter);

/* Raises the error for an add_cuckoo_hashes() that returned false. */
extern void report_full_cuckoo_filter(uint64 capacity) __attribute__((noreturn));

extern FilterInfo describe_cuckoo_view(const CuckooView *view);

#endif
