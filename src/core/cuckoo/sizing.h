/*
 * A cuckoo filter's options, and the table layouts that they determine.
 */
#ifndef BLOOMFILTER_CORE_CUCKOO_SIZING_H
#define BLOOMFILTER_CORE_CUCKOO_SIZING_H

#include "core/cuckoo/table.h"
#include "core/format.h"

#define MAX_BUCKET_SIZE 255
#define MAX_MAX_ITERATIONS 65535
#define MAX_EXPANSION 32768

/* Laid out as the header's `parameters`. */
typedef struct __attribute__((packed, may_alias)) CuckooOptions
{
	uint16_t bucket_size;
	uint16_t max_iterations;
	uint16_t expansion; /* zero: the filter does not grow */
} CuckooOptions;

#define DEFAULT_CUCKOO_OPTIONS                                                                     \
	((CuckooOptions){.bucket_size = 4, .max_iterations = 500, .expansion = 2})

/* Returns the maximum number of entries in a table. */
extern size_t get_max_occupancy(CuckooLayout layout);

/* Returns the false-positive rate of a table with this many entries. */
extern double estimate_table_rate(CuckooLayout layout, size_t entries);

/*
 * Whether hashes that match in `later` always match in `earlier`.  A removal
 * may take the entry of a colliding key from `later`.  That key is then served
 * by the removed key's own entry in `earlier`, but only if the tables nest.
 */
extern bool are_tables_nested(CuckooLayout earlier, CuckooLayout later);

/* Returns the layout of the table after `tables`, with a capacity of at least `entries`. */
extern CuckooLayout choose_table_layout(FilterOptions options, CuckooOptions cuckoo_options,
										const CuckooTable *tables, int table_count, size_t entries);

#endif
