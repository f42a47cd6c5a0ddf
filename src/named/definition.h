/*
 * The options of a named filter, which the definition of its table holds so that they survive
 * TRUNCATE and dumps.  Users can alter the table, so all of it is validated.
 */
#ifndef BLOOMFILTER_NAMED_DEFINITION_H
#define BLOOMFILTER_NAMED_DEFINITION_H

#include "named/named.h"

#include "utils/relcache.h"

/* Every table begins with these columns.  A table that 0.1.0 created has no others. */
#define SHARD_COLUMN 1
#define PART_COLUMN 2
#define FILTER_COLUMN 3
#define SOURCE_COLUMN 4

#define GUARD_FUNCTION "named_filter_guard"

typedef struct FilterDefinition
{
	Oid primary_key;
	uint32 shard_count;
	struct varlena *empty_value;
	int64 generation_length;		/* in microseconds; 0 unless the filter is a sliding window */
	const char *write_error_detail; /* why the table cannot be written, or NULL */

	/* InvalidAttrNumber if the table lacks the column. */
	AttrNumber last_key_column;
	AttrNumber copies_column;
	AttrNumber expiry_column;
	AttrNumber ttl_column;
} FilterDefinition;

/* Raises an error unless the table is such a filter.  Allocates in the current memory context. */
extern FilterDefinition get_filter_definition(Relation table, FilterReference reference);

/* For one table, or for all of them if `table` is InvalidOid. */
extern void invalidate_definitions(Oid table);

/* Raises an error if the ttl is out of range. */
extern int64 compute_generation_length(const Interval *ttl);

extern Oid get_filter_type(FilterReference reference);

#endif
