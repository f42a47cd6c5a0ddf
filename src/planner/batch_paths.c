/*
 * Each finished path of a query gets a copy with batch nodes in it.  Only then is it known
 * whether a node's consumer reads all rows.  The copy has the same shape and cost, so that the
 * setting changes neither the choice of plan nor the order of rows.
 */
#include "planner/batch_paths.h"

#include "miscadmin.h"
#include "optimizer/planner.h"
#include "optimizer/tlist.h"

#include "executor/batch_aggregate.h"
#include "planner/batch_aggregate_paths.h"
#include "planner/batch_probes.h"
#include "planner/batch_scan_paths.h"

/* How many rows of its input a node reads. */
typedef enum InputUse
{
	READS_AS_NEEDED, /* all, if all of its own rows are read */
	READS_ALL,
	READS_SOME,
} InputUse;

typedef struct UnaryPathType
{
	NodeTag tag;
	InputUse input_use;
	size_t size;
	size_t input_offset;
} UnaryPathType;

#define UNARY_PATH(type, input_use)                                                                \
	{                                                                                              \
		T_##type, input_use, sizeof(type), offsetof(type, subpath)                                 \
	}

static const UnaryPathType UNARY_PATH_TYPES[] = {
	UNARY_PATH(SortPath, READS_ALL),
	UNARY_PATH(LimitPath, READS_SOME),
	UNARY_PATH(ModifyTablePath, READS_ALL),
	UNARY_PATH(GatherPath, READS_AS_NEEDED),
	UNARY_PATH(GatherMergePath, READS_AS_NEEDED),
	UNARY_PATH(GroupPath, READS_AS_NEEDED),
	UNARY_PATH(GroupingSetsPath, READS_AS_NEEDED),
	UNARY_PATH(LockRowsPath, READS_AS_NEEDED),
	UNARY_PATH(MaterialPath, READS_AS_NEEDED),
	UNARY_PATH(ProjectSetPath, READS_AS_NEEDED),
	UNARY_PATH(SubqueryScanPath, READS_AS_NEEDED),
	UNARY_PATH(UniquePath, READS_AS_NEEDED),
	UNARY_PATH(UpperUniquePath, READS_AS_NEEDED),
	UNARY_PATH(WindowAggPath, READS_SOME),
	{T_IncrementalSortPath, READS_AS_NEEDED, sizeof(IncrementalSortPath),
	 offsetof(SortPath, subpath)},
};

bool enable_batch_scan = true;
static Path *rewrite_path(BatchContext context, Path *path, List *output_probes);

/* Paths share their inputs, so a path is copied before its pointer at `offset` is changed. */
static Path *
replace_pointer(Path *path, size_t size, size_t offset, void *pointer)
{
	if (memcmp((char *) path + offset, &pointer, sizeof(pointer)) == 0)
		return path;

	char *copy = memcpy(palloc(size), path, size);

	memcpy(copy + offset, &pointer, sizeof(pointer));
	return (Path *) copy;
}

static Path *
rewrite_input(BatchContext context, Path *path, size_t size, size_t offset, InputUse input_use,
			  List *output_probes)
{
	Path *input = *(Path **) ((char *) path + offset);

	if (input_use != READS_AS_NEEDED)
		context.reads_all_rows = input_use == READS_ALL;
	return replace_pointer(path, size, offset, rewrite_path(context, input, output_probes));
}

static Path *
rewrite_input_list(BatchContext context, Path *path, size_t size, size_t offset)
{
	List *inputs = *(List **) ((char *) path + offset);
	List *new_inputs = inputs;
	ListCell *cell;

	foreach (cell, inputs)
	{
		Path *input = rewrite_path(context, lfirst(cell), NIL);

		if (input == lfirst(cell))
			continue;
		if (new_inputs == inputs)
			new_inputs = list_copy(inputs);
		lfirst(list_nth_cell(new_inputs, foreach_current_index(cell))) = input;
	}
	return replace_pointer(path, size, offset, new_inputs);
}

static Path *
rewrite_join_inputs(BatchContext context, Path *path)
{
	JoinPath *join = (JoinPath *) path;
	size_t size = sizeof(NestPath);
	InputUse outer_use = READS_AS_NEEDED;
	InputUse inner_use = READS_SOME;

	if (IsA(path, HashPath))
	{
		/* If the inner side is empty, the outer side is not read to its end. */
		size = sizeof(HashPath);
		outer_use = join->jointype == JOIN_LEFT || join->jointype == JOIN_ANTI ? READS_AS_NEEDED
																			   : READS_SOME;
		inner_use = READS_ALL;
	}
	else if (IsA(path, MergePath))
	{
		size = sizeof(MergePath);
		outer_use = has_full_outer_sort((MergePath *) path) ? READS_ALL : READS_SOME;
		inner_use = READS_ALL;
	}
	else if ((join->jointype == JOIN_INNER || join->jointype == JOIN_LEFT) && !join->inner_unique)
		inner_use = READS_AS_NEEDED;

	path = rewrite_input(context, path, size, offsetof(JoinPath, outerjoinpath), outer_use, NIL);

	/* Without a Sort above it, the inner side of a merge join must support mark and restore. */
	if (IsA(path, MergePath) && ((MergePath *) path)->innersortkeys == NIL)
		return path;
	return rewrite_input(context, path, size, offsetof(JoinPath, innerjoinpath), inner_use, NIL);
}

static Path *
rewrite_aggregate(BatchContext context, AggPath *aggregate)
{
	context.reads_all_rows |= aggregate->aggstrategy != AGG_SORTED;

	bool is_replaced = should_batch_aggregate(context, aggregate);
	List *probes = is_replaced || DO_AGGSPLIT_COMBINE(aggregate->aggsplit)
					   ? NIL
					   : find_unconditional_probes(get_path_aggrefs(aggregate));
	Path *path = rewrite_input(context, &aggregate->path, sizeof(AggPath),
							   offsetof(AggPath, subpath), READS_AS_NEEDED, probes);

	return is_replaced ? create_batch_aggregate_path((AggPath *) path) : path;
}

/* The parent's probes are computed below the projection too, which then passes them on. */
static Path *
rewrite_projection(BatchContext context, Path *path, List *parent_probes)
{
	List *probes =
		list_concat_unique(find_unconditional_probes(path->pathtarget->exprs), parent_probes);
	Path *new_path = rewrite_input(context, path, sizeof(ProjectionPath),
								   offsetof(ProjectionPath, subpath), READS_AS_NEEDED, probes);
	List *computed_probes =
		list_intersection(parent_probes, ((ProjectionPath *) new_path)->subpath->pathtarget->exprs);

	if (new_path != path && computed_probes != NIL)
	{
		new_path->pathtarget = copy_pathtarget(path->pathtarget);
		add_new_columns_to_pathtarget(new_path->pathtarget, computed_probes);
	}
	return new_path;
}

static Path *
rewrite_inputs(BatchContext context, Path *path)
{
	if (IsA(path, AppendPath))
		return rewrite_input_list(context, path, sizeof(AppendPath),
								  offsetof(AppendPath, subpaths));
	if (IsA(path, MergeAppendPath))
		return rewrite_input_list(context, path, sizeof(MergeAppendPath),
								  offsetof(MergeAppendPath, subpaths));
	if (IsA(path, NestPath) || IsA(path, HashPath) || IsA(path, MergePath))
		return rewrite_join_inputs(context, path);
	if (IsA(path, AggPath))
		return rewrite_aggregate(context, (AggPath *) path);
	if (IsA(path, SubqueryScanPath))
		context.root = path->parent->subroot;
	for (size_t i = 0; i < lengthof(UNARY_PATH_TYPES); i++)
	{
		const UnaryPathType *type = &UNARY_PATH_TYPES[i];

		if (type->tag == nodeTag(path))
			return rewrite_input(context, path, type->size, type->input_offset, type->input_use,
								 NIL);
	}
	return path;
}

/* Returns `path` itself if nothing changes.  See add_batch_scan() for output_probes. */
static Path *
rewrite_path(BatchContext context, Path *path, List *output_probes)
{
	check_stack_depth();
	if (IsA(path, ProjectionPath))
		return rewrite_projection(context, path, output_probes);
	return add_batch_scan(context, rewrite_inputs(context, path), output_probes);
}

/*
 * Of two paths with equal costs, the planner chooses the earlier one.  add_path() would instead
 * free one, although a Gather path can still refer to a partial path.
 */
static List *
add_rewritten_paths(BatchContext context, List *paths)
{
	for (int i = list_length(paths) - 1; i >= 0; i--)
	{
		Path *path = list_nth(paths, i);
		Path *new_path = rewrite_path(context, path, NIL);

		if (new_path != path)
			paths = list_insert_nth(paths, i, new_path);
	}
	return paths;
}

void
add_batch_paths(PlannerInfo *root, RelOptInfo *final_rel)
{
	if (!enable_batch_scan)
		return;

	BatchContext context = {.root = root, .cache = palloc0(sizeof(SideEffectCache))};

	final_rel->pathlist = add_rewritten_paths(context, final_rel->pathlist);
	final_rel->partial_pathlist = add_rewritten_paths(context, final_rel->partial_pathlist);
}
