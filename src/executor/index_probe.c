#include "executor/index_probe.h"

#include "access/genam.h"
#include "access/xact.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#define PROBE_CHUNK_SIZE 1024

/* The first entries of custom_private. */
enum
{
	PRIVATE_INDEX_OIDS,
	PRIVATE_VALUE_COUNT,
	PRIVATE_ARRAY_COLUMN,
};

bool enable_index_filter = true;

bool
can_use_index_filter(void)
{
	return enable_index_filter && !IsolationIsSerializable();
}

Oid
get_probe_value_type(const Node *value, bool is_array)
{
	return is_array ? get_base_element_type(exprType(value)) : exprType(value);
}

CustomScan *
make_index_filter_plan(const CustomScanMethods *methods, const IndexProbeKey *key,
					   List *target_list, List *children)
{
	CustomScan *plan = makeNode(CustomScan);

	plan->methods = methods;
	plan->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	plan->scan.plan.targetlist = target_list;
	plan->custom_plans = children;
	plan->custom_exprs = list_copy(key->values);
	plan->custom_private = list_make3(key->index_oids, makeInteger(list_length(key->values)),
									  makeInteger(key->array_column));
	return plan;
}

IndexProbeKey
get_plan_probe_key(const CustomScanState *node)
{
	const CustomScan *plan = (const CustomScan *) node->ss.ps.plan;

	return (IndexProbeKey){
		.index_oids = list_nth(plan->custom_private, PRIVATE_INDEX_OIDS),
		.values = list_truncate(list_copy(plan->custom_exprs),
								intVal(list_nth(plan->custom_private, PRIVATE_VALUE_COUNT))),
		.array_column = intVal(list_nth(plan->custom_private, PRIVATE_ARRAY_COLUMN)),
	};
}

IndexProbe *
open_index_probe(const IndexProbeKey *key)
{
	IndexProbe *probe = palloc0(sizeof(IndexProbe));
	Oid value_types[INDEX_MAX_KEYS];

	probe->index_count = list_length(key->index_oids);
	probe->indexes = palloc(probe->index_count * sizeof(Relation));
	probe->readers = palloc(probe->index_count * sizeof(IndexReader *));
	for (int i = 0; i < probe->index_count; i++)
	{
		probe->indexes[i] = index_open(list_nth_oid(key->index_oids, i), AccessShareLock);
		probe->readers[i] = open_index_reader(probe->indexes[i], CurrentMemoryContext);
	}
	for (int i = 0; i < list_length(key->values); i++)
		value_types[i] = get_probe_value_type(list_nth(key->values, i), i == key->array_column);
	init_index_key_hasher(&probe->hasher, probe->indexes[0], value_types, CurrentMemoryContext);
	return probe;
}

void
close_index_probe(IndexProbe *probe)
{
	for (int i = 0; probe != NULL && i < probe->index_count; i++)
	{
		close_index_reader(probe->readers[i]);
		index_close(probe->indexes[i], NoLock);
	}
}

IndexProbe *
open_node_probe(const CustomScanState *node, int flags)
{
	/*
	 * A cached plan can run at another isolation level, and an EvalPlanQual recheck reads row
	 * versions that are newer than the snapshot.
	 */
	if ((flags & EXEC_FLAG_EXPLAIN_ONLY) || node->ss.ps.state->es_epq_active ||
		!can_use_index_filter())
		return NULL;

	IndexProbeKey key = get_plan_probe_key(node);

	return open_index_probe(&key);
}

int
probe_indexes(IndexProbe *probe, const uint64 *hashes, int count, bool *found)
{
	bool found_in_index[PROBE_CHUNK_SIZE];
	int found_count = 0;

	probe_index_batch(probe->readers[0], hashes, count, found);
	for (int index = 1; index < probe->index_count; index++)
		for (int start = 0; start < count; start += PROBE_CHUNK_SIZE)
		{
			int chunk_size = Min(count - start, PROBE_CHUNK_SIZE);

			probe_index_batch(probe->readers[index], hashes + start, chunk_size, found_in_index);
			for (int i = 0; i < chunk_size; i++)
				found[start + i] |= found_in_index[i];
		}
	for (int i = 0; i < count; i++)
		found_count += found[i];
	return found_count;
}

void
explain_index_probe(CustomScanState *node, List *ancestors, ExplainState *explain,
					bool has_false_positive_count)
{
	IndexProbeKey key = get_plan_probe_key(node);
	List *context = set_deparse_context_plan(explain->deparse_cxt, node->ss.ps.plan, ancestors);
	const Instrumentation *counters = node->ss.ps.instrument;
	List *index_names = NIL;
	List *values = NIL;
	ListCell *cell;

	foreach (cell, key.index_oids)
		index_names = lappend(index_names, get_rel_name(lfirst_oid(cell)));
	foreach (cell, key.values)
	{
		char *value = deparse_expression(lfirst(cell), context, true, false);

		values = lappend(values, foreach_current_index(cell) == key.array_column
									 ? psprintf("ANY (%s)", value)
									 : value);
	}
	ExplainPropertyList("Filter Index", index_names, explain);
	ExplainPropertyList("Filter Key", values, explain);
	if (!explain->analyze || counters == NULL)
		return;

	ExplainPropertyFloat("Keys Probed", NULL, counters->ntuples2, 0, explain);
	ExplainPropertyFloat("Keys Rejected", NULL, counters->nfiltered1, 0, explain);
	if (has_false_positive_count)
		ExplainPropertyFloat("False Positives", NULL, counters->nfiltered2, 0, explain);
}
