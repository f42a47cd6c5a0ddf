/*
 * Registers every setting, hook, callback and plan node when the library is loaded.
 */
#include "compat.h"

#include "optimizer/geqo.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "optimizer/planner.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/syscache.h"

#include "core/simd/kernels.h"
#include "executor/batch_aggregate.h"
#include "executor/batch_scan.h"
#include "executor/index_join.h"
#include "executor/index_scan.h"
#include "executor/materialize.h"
#include "index/options.h"
#include "key/hasher.h"
#include "named/named.h"
#include "planner/batch_paths.h"
#include "planner/estimates.h"
#include "planner/index_paths.h"
#include "planner/materialize_paths.h"
#include "planner/window_functions.h"
#include "toast/value_cache.h"

PG_MODULE_MAGIC_EXT(.name = "bloomfilter", .version = BLOOMFILTER_VERSION);

extern PGDLLEXPORT void _PG_init(void);

static get_relation_info_hook_type prev_get_relation_info_hook;
static set_rel_pathlist_hook_type prev_set_rel_pathlist_hook;
static set_join_pathlist_hook_type prev_set_join_pathlist_hook;
static join_search_hook_type prev_join_search_hook;
static create_upper_paths_hook_type prev_create_upper_paths_hook;

/* Partitions get copies of their parent's quals before any cost is requested. */
static void
adjust_relation_info(PlannerInfo *root, Oid table, bool has_children, RelOptInfo *rel)
{
	if (prev_get_relation_info_hook)
		prev_get_relation_info_hook(root, table, has_children, rel);
	if (has_children)
		discount_guarded_subplans(root);
}

static void
add_scan_paths(PlannerInfo *root, RelOptInfo *rel, Index relid, RangeTblEntry *entry)
{
	if (prev_set_rel_pathlist_hook)
		prev_set_rel_pathlist_hook(root, rel, relid, entry);
	add_materialize_scan_paths(root, rel, entry);
	add_index_scan_paths(root, rel, entry);
}

static void
add_join_paths(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer, RelOptInfo *inner,
			   JoinType join_type, JoinPathExtraData *extra)
{
	if (prev_set_join_pathlist_hook)
		prev_set_join_pathlist_hook(root, join, outer, inner, join_type, extra);
	add_materialize_join_paths(root, join, outer, inner, join_type, extra);
	add_index_join_paths(root, join, outer, inner, join_type, extra);
}

static RelOptInfo *
search_joins(PlannerInfo *root, int level_count, List *relations)
{
	RelOptInfo *join;

	if (prev_join_search_hook)
		join = prev_join_search_hook(root, level_count, relations);
	else if (enable_geqo && level_count >= geqo_threshold)
		join = geqo(root, level_count, relations);
	else
		join = standard_join_search(root, level_count, relations);
	add_materialize_top_join_paths(root, join);
	return join;
}

static void
add_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input, RelOptInfo *output,
				void *extra)
{
	if (prev_create_upper_paths_hook)
		prev_create_upper_paths_hook(root, stage, input, output, extra);
	if (stage == UPPERREL_WINDOW)
		replace_running_aggregates(root);
	else if (stage == UPPERREL_FINAL)
		add_batch_paths(root, output);
}

/* One callback for all modules, since a backend has only ten slots. */
static void
handle_relation_invalidation(Datum argument, Oid relation)
{
	invalidate_key_hashers();
	invalidate_value_cache(relation);
	invalidate_named_filter(relation);
}

static void
handle_enum_invalidation(Datum argument, int cache_id, uint32 hash_value)
{
	invalidate_key_hashers();
}

static void
define_node_setting(const char *name, const char *description, bool *variable)
{
	DefineCustomBoolVariable(name, description, NULL, variable, true, PGC_USERSET, GUC_EXPLAIN,
							 NULL, NULL, NULL);
}

void
_PG_init(void)
{
	choose_kernels();
	register_index_options();

	define_node_setting("bloomfilter.enable_index_filter",
						"Enables the planner's use of filter indexes.", &enable_index_filter);
	define_node_setting("bloomfilter.enable_batch_scan",
						"Enables plan nodes that build and probe filters in batches.",
						&enable_batch_scan);
	define_node_setting("bloomfilter.enable_materialize",
						"Enables the planner's use of the Filter Materialize node.",
						&enable_materialize);
	MarkGUCPrefixReserved("bloomfilter");

	/* Parallel workers find a node by its name. */
	RegisterCustomScanMethods(&INDEX_SCAN_METHODS);
	RegisterCustomScanMethods(&INDEX_JOIN_METHODS);
	RegisterCustomScanMethods(&CANDIDATE_ROWS_METHODS);
	RegisterCustomScanMethods(&BATCH_AGGREGATE_METHODS);
	RegisterCustomScanMethods(&BATCH_SCAN_METHODS);
	RegisterCustomScanMethods(&MATERIALIZE_SCAN_METHODS);

	CacheRegisterRelcacheCallback(handle_relation_invalidation, 0);
	CacheRegisterSyscacheCallback(ENUMOID, handle_enum_invalidation, 0);

	prev_get_relation_info_hook = get_relation_info_hook;
	get_relation_info_hook = adjust_relation_info;
	prev_set_rel_pathlist_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = add_scan_paths;
	prev_set_join_pathlist_hook = set_join_pathlist_hook;
	set_join_pathlist_hook = add_join_paths;
	prev_join_search_hook = join_search_hook;
	join_search_hook = search_joins;
	prev_create_upper_paths_hook = create_upper_paths_hook;
	create_upper_paths_hook = add_upper_paths;
}
