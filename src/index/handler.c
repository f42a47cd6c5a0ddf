/*
 * The access method's callbacks.  With neither amgettuple nor amgetbitmap,
 * PostgreSQL's planner builds no scan of the index.
 */
#include "compat.h"

#include "access/amapi.h"
#include "commands/vacuum.h"
#include "optimizer/cost.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "index/build.h"
#include "index/insert.h"
#include "index/options.h"

/* There are no TIDs to delete, and other keys may share a deleted key's bits. */
static IndexBulkDeleteResult *
skip_bulk_delete(IndexVacuumInfo *info, IndexBulkDeleteResult *stats,
				 IndexBulkDeleteCallback callback, void *callback_state)
{
	return stats;
}

/* NULL leaves the index's statistics in pg_class to ANALYZE. */
static IndexBulkDeleteResult *
skip_vacuum_cleanup(IndexVacuumInfo *info, IndexBulkDeleteResult *stats)
{
	return stats;
}

/* The planner costs a path for a partial index before it discards it as unscannable. */
static void
estimate_scan_cost(struct PlannerInfo *root, struct IndexPath *path, double loop_count,
				   Cost *startup_cost, Cost *total_cost, Selectivity *selectivity,
				   double *correlation, double *page_count)
{
	*startup_cost = *total_cost = disable_cost;
	*selectivity = 1;
	*correlation = 0;
	*page_count = 0;
}

/* An operator class needs no operator or support function, so none can be missing. */
static bool
validate_operator_class(Oid operator_class)
{
	return true;
}

PG_FUNCTION_INFO_V1(filter_index_handler);

Datum
filter_index_handler(PG_FUNCTION_ARGS)
{
	IndexAmRoutine *routine = makeNode(IndexAmRoutine);

	routine->amcanmulticol = true;
	routine->ampredlocks = true;
#ifdef HAS_SUMMARIZING_INDEXES
	/* With no TIDs in the index, an update of its columns can be a HOT update. */
	routine->amsummarizing = true;
#endif
	routine->amparallelvacuumoptions = VACUUM_OPTION_NO_PARALLEL;
	routine->ambuild = build_index;
	routine->ambuildempty = build_empty_index;
	routine->ambuildphasename = get_build_phase_name;
	routine->aminsert = insert_index_key;
	routine->ambulkdelete = skip_bulk_delete;
	routine->amvacuumcleanup = skip_vacuum_cleanup;
	routine->amcostestimate = estimate_scan_cost;
	routine->amoptions = parse_index_options;
	routine->amvalidate = validate_operator_class;
	PG_RETURN_POINTER(routine);
}
