/*
 * What the two "Bloom Filter" nodes share: the key in the plan, the open indexes, and EXPLAIN.
 */
#ifndef BLOOMFILTER_EXECUTOR_INDEX_PROBE_H
#define BLOOMFILTER_EXECUTOR_INDEX_PROBE_H

#include "compat.h"

#include "executor/custom_scan.h"
#include "index/key.h"
#include "index/reader.h"

/* The key is present if any of the indexes, one for each partition, contains it. */
typedef struct IndexProbeKey
{
	List *index_oids;
	List *values;	  /* one expression for each column of the indexes */
	int array_column; /* whose expression is an array of alternative values, or -1 */
} IndexProbeKey;

typedef struct IndexProbe
{
	IndexKeyHasher hasher;
	int index_count;
	Relation *indexes;
	IndexReader **readers;
} IndexProbe;

extern bool enable_index_filter;

/* False if the setting is off, or if a skipped read would lack a predicate lock. */
extern bool can_use_index_filter(void);

extern Oid get_probe_value_type(const Node *value, bool is_array);

/* The key's expressions are the first entries of custom_exprs. */
extern CustomScan *make_index_filter_plan(const CustomScanMethods *methods,
										  const IndexProbeKey *key, List *target_list,
										  List *children);
extern IndexProbeKey get_plan_probe_key(const CustomScanState *node);

/* The answers are valid for any snapshot that was taken before this call. */
extern IndexProbe *open_index_probe(const IndexProbeKey *key);
extern void close_index_probe(IndexProbe *probe);

/* Returns NULL if the node must pass every row on unfiltered. */
extern IndexProbe *open_node_probe(const CustomScanState *node, int flags);

/* Sets found[i] to whether any index contains hashes[i], and returns how many are found. */
extern int probe_indexes(IndexProbe *probe, const uint64 *hashes, int count, bool *found);

/* These use the counters of the node's Instrumentation, which parallel workers report. */
static inline void
count_probes(PlanState *node, int probed_count, int found_count)
{
	InstrCountTuples2(node, probed_count);
	InstrCountFiltered1(node, probed_count - found_count);
}

static inline void
count_false_positives(PlanState *node, int count)
{
	InstrCountFiltered2(node, count);
}

extern void explain_index_probe(CustomScanState *node, List *ancestors, ExplainState *explain,
								bool has_false_positive_count);

#endif
