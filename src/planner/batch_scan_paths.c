#include "planner/batch_scan_paths.h"

#include "access/detoast.h"
#include "access/sysattr.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#include "executor/batch_nested.h"
#include "planner/batch_custom_path.h"
#include "planner/batch_probes.h"

/* Rows that are copied, only to be rejected, must not be wider than this. */
#define MAX_COPIED_ROW_WIDTH 256

#define PULL_ALL_COLUMNS                                                                           \
	(PVC_INCLUDE_AGGREGATES | PVC_INCLUDE_WINDOWFUNCS | PVC_INCLUDE_PLACEHOLDERS)

typedef struct BatchScanPath
{
	CustomPath path;
	BatchContext context;
	int reader_flags;
	bool takes_quals;
	List *output_probes;
} BatchScanPath;

/* The conditions that the path itself evaluates, if they can be moved to a node above it. */
static bool
get_movable_restrictions(Path *path, List **restrictions)
{
	switch (path->pathtype)
	{
		case T_SeqScan:
		case T_IndexScan:
		case T_IndexOnlyScan:
		case T_BitmapHeapScan:
		case T_SubqueryScan:
		case T_FunctionScan:
		case T_CteScan:
			*restrictions = path->parent->baserestrictinfo;
			return true;
		case T_NestLoop:
			*restrictions = ((JoinPath *) path)->joinrestrictinfo;
			return ((JoinPath *) path)->jointype == JOIN_INNER &&
				   ((JoinPath *) path)->innerjoinpath->param_info == NULL;
		default:
			return false;
	}
}

/* The rows that reach the path's quals. */
static double
estimate_input_rows(Path *path)
{
	Selectivity selectivity = 1;
	Cost cost;

	if (IsA(path, NestPath))
		return ((JoinPath *) path)->outerjoinpath->rows * ((JoinPath *) path)->innerjoinpath->rows;
	if (IsA(path, IndexPath))
		selectivity = ((IndexPath *) path)->indexselectivity;
	else if (IsA(path, BitmapHeapPath))
		cost_bitmap_tree_node(((BitmapHeapPath *) path)->bitmapqual, &cost, &selectivity);
	return selectivity * path->parent->tuples;
}

static bool
is_read_by_page(Path *path)
{
	if (IsA(path, AppendPath) && ((AppendPath *) path)->subpaths != NIL)
		path = linitial(((AppendPath *) path)->subpaths);
	return path->pathtype == T_SeqScan;
}

/*
 * If the path is a nested loop through which find_source_scan() is expected to pass, once its
 * conditions are removed, returns the scan.  The other columns are then constant in each batch.
 */
static Path *
find_loop_scan(Path *path)
{
	if (!IsA(path, NestPath))
		return NULL;

	JoinPath *join = (JoinPath *) path;
	bool is_outer_larger = join->outerjoinpath->rows >= join->innerjoinpath->rows;
	Path *larger = is_outer_larger ? join->outerjoinpath : join->innerjoinpath;

	if (join->innerjoinpath->param_info != NULL ||
		!(is_outer_larger ? join->innerjoinpath->rows <= 1 : join->jointype == JOIN_INNER))
		return NULL;
	if (IsA(larger, NestPath) && ((JoinPath *) larger)->joinrestrictinfo == NIL)
		return find_loop_scan(larger);
	return is_read_by_page(larger) ? larger : NULL;
}

/* Whether the expression is a table's column that is mostly out of line, and so cheap to copy. */
static bool
is_toasted_column(PlannerInfo *root, Node *expression)
{
	if (!IsA(expression, Var))
		return false;

	Var *column = (Var *) expression;
	RangeTblEntry *table = planner_rt_fetch(column->varno, root);
	int32 width =
		table->rtekind == RTE_RELATION ? get_attavgwidth(table->relid, column->varattno) : 0;

	return width > 0 && width <= (int32) TOAST_POINTER_SIZE;
}

/* Whether the rows of a batch have one filter, or can be grouped by filter. */
static bool
has_shared_filter(BatchContext context, Node *probe, Path *input, Path *loop_scan)
{
	ProbeArguments arguments;

	is_probe_call(probe, &arguments);

	Relids filter_relations = pull_varnos(context.root, (Node *) arguments.others);

	if (bms_is_empty(filter_relations))
		return true;
	if (loop_scan != NULL)
		return !bms_overlap(filter_relations, loop_scan->parent->relids);
	return context.reads_all_rows && IS_JOIN_REL(input->parent) && !IsA(input, NestPath) &&
		   is_toasted_column(context.root, linitial(arguments.others));
}

/* The same for an arm of a qual or an output, of this mode. */
static bool
can_batch_step(BatchContext context, Node *expression, ProbeMode mode, Path *input, Path *loop_scan)
{
	ListCell *cell;

	if (mode != PROBE_MODE_NESTED)
		return mode != PROBE_MODE_NONE &&
			   has_shared_filter(context, get_tested_expression(expression), input, loop_scan);

	/* Grouping would open the filters of rows that do not reach the probe. */
	context.reads_all_rows = false;
	foreach (cell, find_nested_probes(expression))
		if (has_shared_filter(context, lfirst(cell), input, loop_scan))
			return true;
	return false;
}

/* Whether the rows that reach a restriction can be found early, or are a good part of all rows. */
static bool
is_reached_in_batches(BatchContext context, RestrictInfo *restriction, ProbeMode mode,
					  List *restrictions)
{
	List *earlier_clauses = NIL;
	bool is_eager = true;
	QualCost cost;
	ListCell *cell;

	/* An approximation of the order that order_qual_clauses() chooses. */
	cost_qual_eval_node(&cost, (Node *) restriction, context.root);
	foreach (cell, restrictions)
	{
		RestrictInfo *other = lfirst(cell);
		QualCost other_cost;

		cost_qual_eval_node(&other_cost, (Node *) other, context.root);
		if (other == restriction || other->pseudoconstant ||
			(other->security_level >= restriction->security_level &&
			 other_cost.per_tuple > cost.per_tuple))
			continue;
		earlier_clauses = lappend(earlier_clauses, other);
		is_eager &= get_probe_mode(context, get_tested_expression((Node *) other->clause)) !=
						PROBE_MODE_NONE ||
					can_evaluate_ahead(context, (Node *) other->clause);
	}
	return is_eager || (mode != PROBE_MODE_PASSED_ROWS &&
						clauselist_selectivity(context.root, earlier_clauses, 0, JOIN_INNER,
											   NULL) >= MIN_SPECULATION_SELECTIVITY);
}

static bool
has_batch_restriction(BatchContext context, List *restrictions, Path *input, Path *loop_scan)
{
	ListCell *restriction_cell;
	ListCell *arm_cell;

	foreach (restriction_cell, restrictions)
	{
		RestrictInfo *restriction = lfirst(restriction_cell);

		foreach (arm_cell, get_qual_arms((Node *) restriction->clause))
		{
			ProbeMode mode = get_step_mode(context, lfirst(arm_cell));

			if ((mode != PROBE_MODE_PASSED_ROWS || foreach_current_index(arm_cell) == 0) &&
				can_batch_step(context, lfirst(arm_cell), mode, input, loop_scan) &&
				is_reached_in_batches(context, restriction, mode, restrictions))
				return true;
		}
	}
	return false;
}

static bool
contains_expression(Node *node, void *expression)
{
	return node != NULL && (equal(node, expression) ||
							expression_tree_walker(node, contains_expression, expression));
}

/* The planner replaces each occurrence of an output with its column, so the node needs none. */
static List *
select_output_probes(BatchContext context, List *probes, Path *input, Path *loop_scan,
					 List *clauses)
{
	List *selected = NIL;
	ListCell *cell;

	foreach (cell, probes)
	{
		Node *probe = lfirst(cell);
		List *columns = pull_var_clause(probe, PULL_ALL_COLUMNS);
		List *others = list_concat(list_delete_ptr(list_copy(probes), probe), clauses);

		if (list_difference(columns, input->pathtarget->exprs) == NIL &&
			!list_member(input->pathtarget->exprs, probe) &&
			can_batch_step(context, probe, get_step_mode(context, probe), input, loop_scan) &&
			!contains_expression((Node *) others, probe))
			selected = lappend(selected, probe);
	}
	return selected;
}

/* The row identity columns of a partitioned UPDATE target cannot be in a custom_scan_tlist. */
static bool
has_row_identity(Path *path)
{
	ListCell *cell;

	foreach (cell, path->pathtarget->exprs)
		if (IsA(lfirst(cell), Var) && lfirst_node(Var, cell)->varno == ROWID_VAR)
			return true;
	return false;
}

/* A whole row is expensive to form, and a placeholder must be computed where it was. */
static bool
reads_only_plain_columns(List *expressions)
{
	ListCell *cell;

	foreach (cell, pull_var_clause((Node *) expressions, PULL_ALL_COLUMNS))
	{
		Var *column = lfirst(cell);

		if (!IsA(column, Var) ||
			!(column->varattno > 0 || column->varattno == SelfItemPointerAttributeNumber ||
			  column->varattno == TableOidAttributeNumber))
			return false;
	}
	return true;
}

/* Leaves the child with no quals, and with just the columns that they and `expressions` read. */
static List *
take_quals(Plan *child, List *expressions)
{
	/* A one-time filter stays in its Result. */
	Plan *source = IsA(child, Result) ? outerPlan(child) : child;
	List *quals = source->qual;

	if (IsA(source, NestLoop))
	{
		Join *join = (Join *) source;

		quals = list_concat_copy(join->joinqual, quals);
		join->joinqual = NIL;
		join->inner_unique = false; /* it may have depended on the quals */
	}
	source->qual = NIL;
	source->targetlist =
		add_to_flat_tlist(NIL, pull_var_clause((Node *) list_make2(expressions, quals), 0));
	if (child != source)
		child->targetlist = copyObject(source->targetlist);
	return quals;
}

/* See BatchScanPrivateIndex. */
static List *
build_scan_settings(BatchScanPath *path, List *quals)
{
	List *modes = NIL;
	int safe_qual_count = 0;
	int useful_qual_count = path->output_probes != NIL ? list_length(quals) : 0;
	ListCell *cell;
	ListCell *arm_cell;

	foreach (cell, quals)
	{
		int qual_index = foreach_current_index(cell);
		bool has_probe = false;
		bool is_single_probe = false;

		foreach (arm_cell, get_qual_arms(lfirst(cell)))
		{
			ProbeMode mode = get_step_mode(path->context, lfirst(arm_cell));

			modes = lappend_int(modes, mode);
			has_probe |= mode != PROBE_MODE_NONE;
			is_single_probe = mode != PROBE_MODE_NESTED && !is_orclause(lfirst(cell));
		}
		if (has_probe)
			useful_qual_count = Max(useful_qual_count, qual_index + 1);
		if (safe_qual_count == qual_index &&
			(has_probe ? is_single_probe : can_evaluate_ahead(path->context, lfirst(cell))))
			safe_qual_count++;
	}
	foreach (cell, path->output_probes)
		modes = lappend_int(modes, get_step_mode(path->context, lfirst(cell)));
	return list_concat(list_make2_int(path->reader_flags, Min(safe_qual_count, useful_qual_count)),
					   modes);
}

static Plan *
plan_batch_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *custom_path, List *target_list,
				List *clauses, List *children)
{
	BatchScanPath *path = (BatchScanPath *) custom_path;
	Plan *child = linitial(children);
	List *quals = path->takes_quals ? take_quals(child, custom_path->path.pathtarget->exprs) : NIL;
	CustomScan *plan = create_batch_plan(&BATCH_SCAN_METHODS, custom_path, target_list, child,
										 path->output_probes);
	ListCell *cell;

	/* EXPLAIN shows the estimate for the child, which no longer removes any row. */
	if (quals != NIL && !child->parallel_aware && !IsA(child, Result))
		child->plan_rows = clamp_row_est(estimate_input_rows(linitial(custom_path->custom_paths)));
	if (ExecSupportsBackwardScan(child))
		plan->flags |= CUSTOMPATH_SUPPORT_BACKWARD_SCAN;
	plan->scan.plan.qual = quals;
	plan->custom_private = build_scan_settings(path, quals);
	foreach (cell, path->output_probes)
		plan->custom_exprs = lappend(plan->custom_exprs, get_output_operands(lfirst(cell)));
	return &plan->scan.plan;
}

static const CustomPathMethods PATH_METHODS = {.CustomName = "Batch Probe",
											   .PlanCustomPath = plan_batch_scan};

bool
can_probe_rows_of(BatchContext context, Path *input, Node *probe)
{
	if (IsA(input, ProjectionPath))
		input = ((ProjectionPath *) input)->subpath;

	Path *loop_scan = IsA(input, NestPath) && ((JoinPath *) input)->joinrestrictinfo == NIL
						  ? find_loop_scan(input)
						  : NULL;

	return get_probe_mode(context, probe) != PROBE_MODE_NONE &&
		   has_shared_filter(context, probe, input, loop_scan);
}

static bool
mentions_probe(List *restrictions)
{
	ListCell *restriction_cell;
	ListCell *arm_cell;
	ProbeArguments arguments;

	foreach (restriction_cell, restrictions)
		foreach (arm_cell,
				 get_qual_arms((Node *) ((RestrictInfo *) lfirst(restriction_cell))->clause))
			if (is_probe_call(get_tested_expression(lfirst(arm_cell)), &arguments) ||
				find_nested_probes(lfirst(arm_cell)) != NIL)
				return true;
	return false;
}

/* Returns false if no row of the input can be read ahead. */
static bool
choose_reader_flags(BatchScanPath *path, Path *input, Path *loop_scan)
{
	BatchContext context = path->context;
	bool has_effects = has_side_effects(context);

	path->reader_flags = has_effects ? 0 : READ_THROUGH_JOINS;
	if (context.reads_all_rows && !has_effects)
	{
		path->reader_flags |= READ_ALL_ROWS;
		return true;
	}
	if (loop_scan != NULL)
	{
		path->reader_flags |= READ_PAGES_ONLY;
		return !has_effects && can_read_ahead(context, loop_scan);
	}
	if (IsA(input, AppendPath))
	{
		/* WHERE CURRENT OF could not find the scans of a cursor below the node. */
		if (!context.reads_all_rows)
			return false;
		path->reader_flags |= READ_PAGES_ONLY;
	}
	return path->takes_quals ? can_scan_ahead(context, input) : can_read_ahead(context, input);
}

Path *
add_batch_scan(BatchContext context, Path *input, List *output_probes)
{
	List *restrictions = NIL;
	bool is_movable = get_movable_restrictions(input, &restrictions);

	if (input->param_info != NULL ||
		(output_probes == NIL && !(is_movable && mentions_probe(restrictions))) ||
		has_row_identity(input))
		return input;

	List *clauses = extract_actual_clauses(restrictions, false);

	if (reads_record_column(list_make2(input->pathtarget->exprs, clauses)))
		return input;

	BatchScanPath path = {.context = context};
	Path *loop_scan = find_loop_scan(input);

	path.takes_quals =
		is_movable && reads_only_plain_columns(list_make2(input->pathtarget->exprs, clauses)) &&
		(IsA(input, NestPath)
			 ? loop_scan != NULL
			 : is_read_by_page(input) || input->pathtarget->width <= MAX_COPIED_ROW_WIDTH);
	if (!path.takes_quals && clauses != NIL)
		loop_scan = NULL;
	path.output_probes = select_output_probes(context, output_probes, input, loop_scan, clauses);

	bool has_batch_qual =
		path.takes_quals && has_batch_restriction(context, restrictions, input, loop_scan);

	if (!(has_batch_qual ? estimate_input_rows(input) >= MIN_BATCH_INPUT_ROWS
						 : path.output_probes != NIL && input->rows >= MIN_BATCH_INPUT_ROWS) ||
		!choose_reader_flags(&path, input, loop_scan))
		return input;

	path.path = *create_batch_path(input, input, &PATH_METHODS);
	path.path.path.pathtarget = copy_pathtarget(input->pathtarget);
	add_new_columns_to_pathtarget(path.path.path.pathtarget, path.output_probes);
	return memcpy(palloc(sizeof(path)), &path, sizeof(path));
}
