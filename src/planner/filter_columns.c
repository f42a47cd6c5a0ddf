#include "planner/filter_columns.h"

#include "access/table.h"
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/pathnode.h"
#include "parser/parsetree.h"
#include "storage/bufmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "core/format.h"

/* About the size of a filter of a million keys at 1%. */
#define TYPICAL_FILTER_KB 1024

extern Datum filter_out(PG_FUNCTION_ARGS);

/* The filter types have no fixed OIDs or schema, but they share their output function. */
static bool
is_filter_type(Oid type)
{
	Oid output_function;
	bool is_varlena;
	FmgrInfo function;

	if (type < FirstNormalObjectId || get_typstorage(type) != TYPSTORAGE_EXTERNAL)
		return false;
	getTypeOutputInfo(type, &output_function, &is_varlena);
	fmgr_info(output_function, &function);
	return function.fn_addr == filter_out;
}

static double
get_toast_size(Oid table_id)
{
	Relation table = table_open(table_id, NoLock);
	Oid toast_id = table->rd_rel->reltoastrelid;

	table_close(table, NoLock);
	if (!OidIsValid(toast_id))
		return 0;

	Relation toast = table_open(toast_id, AccessShareLock);
	double bytes = (double) RelationGetNumberOfBlocks(toast) * BLCKSZ;

	table_close(toast, AccessShareLock);
	return bytes;
}

static bool
is_stored_column(PlannerInfo *root, Node *expression)
{
	if (!IsA(expression, Var))
		return false;

	RangeTblEntry *source = planner_rt_fetch(((Var *) expression)->varno, root);

	return source->rtekind == RTE_RELATION && source->relkind != RELKIND_FOREIGN_TABLE;
}

static bool
fits_in_work_mem(PlannerInfo *root, Var *column, double row_count)
{
	RangeTblEntry *table = planner_rt_fetch(column->varno, root);
	double selectivity =
		row_count / Max(row_count, find_base_rel(root, (int) column->varno)->tuples);

	return !table->inh && selectivity * get_toast_size(table->relid) <= work_mem * 1024.0;
}

FilterColumns
describe_filter_columns(PlannerInfo *root, RelOptInfo *rel, List *expressions)
{
	FilterColumns columns = {0};
	ListCell *cell;

	foreach (cell, expressions)
	{
		Node *column = lfirst(cell);

		if (!is_filter_type(exprType(column)) ||
			(IsA(column, Var) && IS_SPECIAL_VARNO(((Var *) column)->varno)))
			continue;

		bool is_computed = !is_stored_column(root, column);

		columns.has_filter = true;
		columns.has_computed_filter |= is_computed;
		columns.exceeds_work_mem |=
			rel->rows > 1 && (is_computed || !fits_in_work_mem(root, (Var *) column, rel->rows));
	}
	return columns;
}

void
set_computed_filter_widths(PlannerInfo *root, RelOptInfo *rel)
{
	/* Filter Materialize has the cost of a Materialize, which must not include a spill. */
	int32 output_width = Min(work_mem / 4, TYPICAL_FILTER_KB) * 1024;
	ListCell *cell;

	foreach (cell, rel->reltarget->exprs)
	{
		Var *column = lfirst(cell);

		if (!IsA(column, Var) || (Index) column->varno != rel->relid ||
			!is_filter_type(column->vartype) || is_stored_column(root, (Node *) column))
			continue;

		int32 *column_width = &rel->attr_widths[column->varattno - rel->min_attr];

		/* Anything narrower than a filter is a TOAST pointer that a subquery passes through. */
		if (*column_width < (int32) sizeof(FilterHeader))
			continue;
		rel->reltarget->width += output_width - *column_width;

		/* The joins above use this width, so sorting or hashing copies has its true cost. */
		*column_width = Max(*column_width, TYPICAL_FILTER_KB * 1024);
	}
}
