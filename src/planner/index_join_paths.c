/*
 * Chooses and costs the joins under a "Bloom Filter Join" node.
 */
#include "planner/index_paths.h"

#include <math.h>

#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "planner/index_join_plan.h"
#include "planner/index_match.h"
#include "planner/index_sample.h"

/* Planning the node is not worthwhile for a join of two tables that costs less than this. */
#define MIN_JOIN_COST 100

/* Each further table doubles the number of joins to plan, up to about this many tables. */
#define MAX_SEARCHED_TABLES 12

/* Starting the node takes about as long as this many lookups, for each partition. */
#define MIN_ROWS_PER_INDEX 10

/* With more candidates than this, the node cannot beat PostgreSQL's own join. */
#define MAX_CANDIDATE_SHARE 0.75

/* What one more candidate can cost a bulk join, in units of cpu_tuple_cost. */
#define MAX_BULK_ROW_COST 2

/* Assumed without a sample.  A filter index is created where most keys are absent. */
#define DEFAULT_CANDIDATE_SHARE 0.1

/* Hashing one column, or probing one index, in units of cpu_operator_cost. */
#define PROBE_STEP_COST 0.5

/* A copy of the join relation, to plan in without changing the original's paths. */
static RelOptInfo *
copy_without_paths(const RelOptInfo *rel)
{
	RelOptInfo *copy = makeNode(RelOptInfo);

	*copy = *rel;
	copy->pathlist = copy->partial_pathlist = copy->cheapest_parameterized_paths = NIL;
	copy->cheapest_startup_path = copy->cheapest_total_path = copy->cheapest_unique_path = NULL;
	copy->consider_startup = false;
	copy->baserestrictinfo = NIL;
	copy->fdwroutine = NULL;
	return copy;
}

/* The outer relation, as the joins under the node see it. */
static RelOptInfo *
create_candidate_rel(const FilterJoin *filter_join, double row_count)
{
	RelOptInfo *rel = copy_without_paths(filter_join->outer);

	rel->pathlist =
		list_make1(create_candidate_path(rel, filter_join->outer->cheapest_total_path, row_count));
	set_cheapest(rel);
	return rel;
}

static RelOptInfo *
plan_candidate_join(const FilterJoin *filter_join, RelOptInfo *outer, RelOptInfo *inner,
					JoinType join_type)
{
	RelOptInfo *join = copy_without_paths(filter_join->join);

	add_paths_to_joinrel(filter_join->root, join, outer, inner, join_type,
						 filter_join->extra->sjinfo, filter_join->extra->restrictlist);
	return join;
}

/* Returns the cheapest of `best` and those paths that read `candidates` exactly once. */
static Path *
choose_candidate_join(List *paths, const Path *candidates, bool is_lookup, Path *best)
{
	ListCell *cell;

	foreach (cell, paths)
	{
		Path *path = lfirst(cell);
		const JoinPath *join = (const JoinPath *) path;
		bool is_usable = is_lookup ? IsA(path, NestPath) && join->outerjoinpath == candidates
								   : (IsA(path, HashPath) || IsA(path, MergePath)) &&
										 (join->outerjoinpath == candidates ||
										  join->innerjoinpath == candidates);

		if (is_usable && path->param_info == NULL && count_disabled_nodes(path) == 0 &&
			(best == NULL || path->total_cost < best->total_cost))
			best = path;
	}
	return best;
}

/* The nested loop for one candidate, so that its cost is that of one lookup. */
static Path *
plan_lookup_join(const FilterJoin *filter_join)
{
	RelOptInfo *candidates = create_candidate_rel(filter_join, 1);
	RelOptInfo *join =
		plan_candidate_join(filter_join, candidates, filter_join->inner, filter_join->join_type);

	return choose_candidate_join(join->pathlist, candidates->cheapest_total_path, true, NULL);
}

static JoinType
get_swapped_join_type(JoinType join_type)
{
	return join_type == JOIN_LEFT	? JOIN_RIGHT
		   : join_type == JOIN_ANTI ? SWAPPED_JOIN_ANTI
		   : join_type == JOIN_SEMI ? SWAPPED_JOIN_SEMI
									: JOIN_INNER;
}

/* The best hash or merge join if every row of `outer` is a candidate. */
static Path *
plan_bulk_join(const FilterJoin *filter_join, const Path *outer, bool is_partial)
{
	RelOptInfo *rel = create_candidate_rel(filter_join, filter_join->outer->rows);
	Path *candidates = rel->cheapest_total_path;
	JoinType swapped_type = get_swapped_join_type(filter_join->join_type);

	/* A process has only its own share of the candidates. */
	if (is_partial)
	{
		candidates->parallel_safe = false;
		candidates = create_candidate_path(rel, outer, outer->rows);
		rel->partial_pathlist = list_make1(candidates);
	}

	RelOptInfo *join =
		plan_candidate_join(filter_join, rel, filter_join->inner, filter_join->join_type);
	Path *best = choose_candidate_join(is_partial ? join->partial_pathlist : join->pathlist,
									   candidates, false, NULL);

	if (swapped_type == SWAPPED_JOIN_NONE)
		return best;
	join = plan_candidate_join(filter_join, filter_join->inner, rel, swapped_type);
	return choose_candidate_join(is_partial ? join->partial_pathlist : join->pathlist, candidates,
								 false, best);
}

/* A copy of the lookup join with the estimates for candidate_count rows, for EXPLAIN. */
static Path *
scale_lookup_join(const Path *lookup_join, double candidate_count)
{
	NestPath *copy = makeNode(NestPath);
	JoinPath *join = (JoinPath *) copy;

	*copy = *(const NestPath *) lookup_join;
	join->outerjoinpath =
		create_candidate_path(join->outerjoinpath->parent, join->outerjoinpath, candidate_count);
	join->path.total_cost *= candidate_count;
	join->path.rows = Min(join->path.rows, candidate_count);
	return &join->path;
}

static void
add_filter_join_path(const FilterJoin *filter_join, Path *outer, bool is_partial, Path *lookup_join,
					 double share, double join_row_count)
{
	Path *bulk_join = plan_bulk_join(filter_join, outer, is_partial);
	double candidate_count = clamp_row_est(outer->rows * share);
	Cost lookup_cost = lookup_join ? lookup_join->total_cost : INFINITY;
	Cost join_cost = lookup_cost * candidate_count;
	double max_lookup_count = 0;

	/*
	 * With no bulk join, or in a process that is late for a parallel hash join, every candidate
	 * is looked up.  Each lookup must not then scan the whole table.
	 */
	if ((bulk_join == NULL || bulk_join->parallel_aware) &&
		(lookup_join == NULL || ((JoinPath *) lookup_join)->innerjoinpath->param_info == NULL))
		return;
	if (bulk_join)
	{
		const JoinPath *join = (const JoinPath *) bulk_join;
		const Path *table =
			is_candidate_path(join->outerjoinpath) ? join->innerjoinpath : join->outerjoinpath;
		Cost variable_cost =
			bulk_join->total_cost - Max(bulk_join->startup_cost, table->total_cost);

		/* If the candidates are hashed, most of that cost belongs to the table's rows. */
		Cost row_cost =
			Min(Max(variable_cost, 0) / outer->rows, MAX_BULK_ROW_COST * cpu_tuple_cost);
		Cost fixed_cost = bulk_join->total_cost - row_cost * outer->rows;

		max_lookup_count =
			lookup_cost > row_cost ? fixed_cost / (lookup_cost - row_cost) : INFINITY;
		join_cost = Min(join_cost, fixed_cost + row_cost * candidate_count);
	}

	int step_count =
		list_length(filter_join->key.values) + list_length(filter_join->key.index_oids);
	Path *path = create_filter_join_path(
		filter_join, outer, lookup_join ? scale_lookup_join(lookup_join, candidate_count) : NULL,
		bulk_join, max_lookup_count);

	/* The first row of the result can come as late as the last outer row. */
	path->startup_cost = outer->total_cost + candidate_count * cpu_tuple_cost +
						 outer->rows * step_count * PROBE_STEP_COST * cpu_operator_cost;
	path->total_cost = path->startup_cost + join_cost;
	path->rows = clamp_row_est(join_row_count * outer->rows / filter_join->outer->rows);
	inherit_disabled_nodes(path, outer);

	path = restore_row_identity(filter_join, path, is_partial);
	if (!is_partial)
		add_path(filter_join->join, path);
	else if (path->parallel_safe)
		add_partial_path(filter_join->join, path);
}

static bool
has_foreign_key(const FilterJoin *filter_join)
{
	ListCell *cell;

	foreach (cell, filter_join->root->fkey_list)
	{
		const ForeignKeyOptInfo *foreign_key = lfirst(cell);

		if (foreign_key->ref_relid == filter_join->inner->relid &&
			bms_is_member((int) foreign_key->con_relid, filter_join->outer->relids))
			return true;
	}
	return false;
}

/* Splits the join's clauses, and matches those that decide whether two rows join. */
static bool
match_join_clauses(FilterJoin *filter_join)
{
	List *clauses = NIL;
	ListCell *cell;

	foreach (cell, filter_join->extra->restrictlist)
	{
		RestrictInfo *clause = lfirst(cell);

		/* It would be checked above the joins, which rejected rows bypass. */
		if (clause->pseudoconstant)
			return false;
		if (filter_join->options.returns_rejected_rows &&
			RINFO_IS_PUSHED_DOWN(clause, filter_join->join->relids))
			filter_join->options.rejected_row_quals =
				lappend(filter_join->options.rejected_row_quals, clause->clause);
		else
			clauses = lappend(clauses, clause);
	}
	clauses = list_concat(clauses, filter_join->inner->baserestrictinfo);
	return match_filter_indexes(filter_join->root, filter_join->inner, clauses, false,
								&filter_join->key) &&
		   contain_var_clause((Node *) filter_join->key.values);
}

static bool
is_join_cheap(PlannerInfo *root, const RelOptInfo *join, const RelOptInfo *outer)
{
	int table_count = Min(bms_num_members(root->all_baserels), MAX_SEARCHED_TABLES);
	Cost cost_limit =
		outer->cheapest_total_path->total_cost + ldexp(MIN_JOIN_COST, table_count - 2);
	ListCell *cell;

	foreach (cell, join->pathlist)
	{
		const Path *path = lfirst(cell);

		if (path->param_info == NULL && path->total_cost < cost_limit)
			return true;
	}
	return false;
}

void
add_index_join_paths(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer, RelOptInfo *inner,
					 JoinType join_type, JoinPathExtraData *extra)
{
	bool returns_rejected_rows = join_type == JOIN_LEFT || join_type == JOIN_ANTI;

	if (!(returns_rejected_rows || join_type == JOIN_INNER || join_type == JOIN_SEMI) ||
		!has_filter_index(root, inner) || !can_use_index_filter())
		return;

	/* The joins of candidates come through this hook too. */
	if (is_candidate_path(outer->cheapest_total_path) ||
		is_candidate_path(inner->cheapest_total_path) || outer->cheapest_total_path->param_info ||
		!bms_is_empty(join->lateral_relids) || !bms_is_empty(inner->lateral_relids) ||
		is_join_cheap(root, join, outer))
		return;

	FilterJoin filter_join = {
		.root = root,
		.join = join,
		.outer = outer,
		.inner = inner,
		.join_type = join_type,
		.extra = extra,
		.options.returns_rejected_rows = returns_rejected_rows,
	};
	double join_row_count = join->rows;
	double share;

	/* is_join_cheap() misses these joins, as a cost does not account for run-time pruning. */
	if (!match_join_clauses(&filter_join) ||
		outer->rows < MIN_ROWS_PER_INDEX * list_length(filter_join.key.index_oids) ||
		!map_join_columns(&filter_join))
		return;
	if (!sample_candidate_share(root, &filter_join.key, outer->rows, &share))
		share = has_foreign_key(&filter_join) ? 1 : DEFAULT_CANDIDATE_SHARE;
	else if (join_type == JOIN_ANTI && filter_join.options.rejected_row_quals == NIL)
		/* Otherwise a Gather of nearly all the outer rows can look free. */
		join->rows = Max(join->rows, clamp_row_est(outer->rows * (1 - share)));
	if (share > MAX_CANDIDATE_SHARE)
		return;

	Path *lookup_join = plan_lookup_join(&filter_join);

	add_filter_join_path(&filter_join, outer->cheapest_total_path, false, lookup_join, share,
						 join_row_count);
	if (join->consider_parallel && outer->partial_pathlist != NIL)
		add_filter_join_path(&filter_join, linitial(outer->partial_pathlist), true, lookup_join,
							 share, join_row_count);
}
