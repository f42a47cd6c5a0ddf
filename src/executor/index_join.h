/*
 * The node that probes a filter index of a join's inner table with batches of outer rows.
 *
 * A rejected row has no match: the node drops it, or returns it with NULLs for the inner
 * columns.  The other rows, the candidates, go through one of two joins of PostgreSQL's own,
 * which read them from a "Candidate Rows" node: a nested loop if they are few, and a hash or
 * merge join (the bulk join) if they are many.  So a wrong estimate costs only the probes.
 */
#ifndef BLOOMFILTER_EXECUTOR_INDEX_JOIN_H
#define BLOOMFILTER_EXECUTOR_INDEX_JOIN_H

#include "executor/index_probe.h"

#define INDEX_JOIN_NAME "Bloom Filter Join"
#define CANDIDATE_ROWS_NAME "Candidate Rows"

/*
 * The node's children are the outer plan and then the joins.  Its scan tuple starts with the
 * outer plan's columns.
 */
typedef struct IndexJoinOptions
{
	bool returns_rejected_rows;
	List *rejected_row_quals; /* which the joins apply to their own rows */
	bool has_lookup_join;
	bool has_bulk_join;
	int max_lookup_count;	/* the bulk join is cheaper for more candidates than this */
	int bulk_process_count; /* that share the bulk join, each with max_lookup_count candidates */
	List *join_columns;		/* the scan tuple's column for each output column of the joins */
} IndexJoinOptions;

extern const CustomScanMethods INDEX_JOIN_METHODS;
extern const CustomScanMethods CANDIDATE_ROWS_METHODS;

extern void store_join_options(CustomScan *plan, const IndexJoinOptions *options);

#endif
