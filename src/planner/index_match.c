#include "planner/index_match.h"

#include "access/genam.h"
#include "access/stratnum.h"
#include "access/transam.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

static bool
is_usable_index(const IndexOptInfo *index)
{
	if (index->relam < FirstNormalObjectId || index->hypothetical ||
		(index->indpred != NIL && !index->predOK))
		return false;

	Relation relation = index_open(index->indexoid, NoLock);
	bool is_usable = is_filter_index(relation);

	index_close(relation, NoLock);
	return is_usable;
}

/* Returns the partition or inheritance child of parent that link describes, unless pruned. */
static RelOptInfo *
get_live_child(PlannerInfo *root, const RelOptInfo *parent, const AppendRelInfo *link)
{
	if (link->parent_relid != parent->relid)
		return NULL;

	RelOptInfo *child = root->simple_rel_array[link->child_relid];

	return child == NULL || IS_DUMMY_REL(child) ? NULL : child;
}

bool
has_filter_index(PlannerInfo *root, RelOptInfo *rel)
{
	ListCell *cell;

	if (!IS_SIMPLE_REL(rel))
		return false;
	if (root->simple_rte_array[rel->relid]->inh)
	{
		foreach (cell, root->append_rel_list)
		{
			RelOptInfo *child = get_live_child(root, rel, lfirst(cell));

			if (child)
				return has_filter_index(root, child);
		}
		return false;
	}
	foreach (cell, rel->indexlist)
		if (is_usable_index(lfirst(cell)))
			return true;
	return false;
}

/* Whether two values that satisfy the operator always have the same hash. */
static bool
is_hash_equality(Oid opno, Oid collation, Oid column_type, Oid value_type)
{
	TypeCacheEntry *type = lookup_type_cache(getBaseType(column_type),
											 TYPECACHE_BTREE_OPFAMILY | TYPECACHE_HASH_OPFAMILY);

	return (get_op_opfamily_strategy(opno, type->btree_opf) == BTEqualStrategyNumber ||
			get_op_opfamily_strategy(opno, type->hash_opf) == HTEqualStrategyNumber) &&
		   op_strict(opno) &&
		   (!OidIsValid(collation) || get_collation_isdeterministic(collation)) &&
		   can_probe_index_column(column_type, value_type);
}

static bool
is_independent_value(PlannerInfo *root, Node *value, const RelOptInfo *rel)
{
	return !bms_is_member((int) rel->relid, pull_varnos(root, value)) &&
		   !contain_volatile_functions(value) && !contain_subplans(value);
}

/* Returns the value or array that the clause equates with the index's column, or NULL. */
static Node *
match_column_clause(PlannerInfo *root, IndexOptInfo *index, int column, Node *clause)
{
	bool is_array = IsA(clause, ScalarArrayOpExpr);
	List *operands;
	Oid opno;

	if (is_array && ((ScalarArrayOpExpr *) clause)->useOr)
	{
		operands = ((ScalarArrayOpExpr *) clause)->args;
		opno = ((ScalarArrayOpExpr *) clause)->opno;
	}
	else if (is_opclause(clause) && list_length(((OpExpr *) clause)->args) == 2)
	{
		operands = ((OpExpr *) clause)->args;
		opno = ((OpExpr *) clause)->opno;
	}
	else
		return NULL;

	Node *column_expr = (Node *) list_nth_node(TargetEntry, index->indextlist, column)->expr;

	for (int side = 0; side < (is_array ? 1 : 2); side++)
	{
		Node *value = list_nth(operands, 1 - side);

		if (match_index_to_operand(list_nth(operands, side), column, index) &&
			is_independent_value(root, value, index->rel) &&
			is_hash_equality(opno, exprInputCollation(clause), exprType(column_expr),
							 get_probe_value_type(value, is_array)))
			return value;
	}
	return NULL;
}

static bool
match_index(PlannerInfo *root, IndexOptInfo *index, List *clauses, bool allows_array,
			IndexProbeKey *key)
{
	*key = (IndexProbeKey){.index_oids = list_make1_oid(index->indexoid), .array_column = -1};

	for (int column = 0; column < index->nkeycolumns; column++)
	{
		Node *value = NULL;
		ListCell *cell;

		foreach (cell, clauses)
		{
			bool is_array = IsA(lfirst(cell), ScalarArrayOpExpr);

			if (is_array && (!allows_array || key->array_column >= 0))
				continue;
			value = match_column_clause(root, index, column, lfirst(cell));
			if (value == NULL)
				continue;
			if (is_array)
				key->array_column = column;
			break;
		}
		if (value == NULL)
			return false;
		key->values = lappend(key->values, value);
	}
	return true;
}

/* A key that varies with another table's rows, and then a longer key, is absent more often. */
static int
rank_key(const IndexProbeKey *key)
{
	return list_length(key->values) +
		   (contain_var_clause((Node *) key->values) ? INDEX_MAX_KEYS : 0);
}

static bool
match_table(PlannerInfo *root, RelOptInfo *rel, List *clauses, bool allows_array,
			IndexProbeKey *best_key)
{
	IndexProbeKey key;
	ListCell *cell;

	foreach (cell, rel->indexlist)
		if (is_usable_index(lfirst(cell)) &&
			match_index(root, lfirst(cell), clauses, allows_array, &key) &&
			rank_key(&key) > rank_key(best_key))
			*best_key = key;
	return best_key->index_oids != NIL;
}

static bool
match_relation(PlannerInfo *root, RelOptInfo *rel, List *clauses, bool allows_array,
			   IndexProbeKey *key)
{
	ListCell *cell;

	check_stack_depth();
	*key = (IndexProbeKey){.array_column = -1};
	if (!root->simple_rte_array[rel->relid]->inh)
		return match_table(root, rel, clauses, allows_array, key);

	foreach (cell, root->append_rel_list)
	{
		AppendRelInfo *link = lfirst(cell);
		RelOptInfo *child = get_live_child(root, rel, link);
		IndexProbeKey child_key;

		if (child == NULL)
			continue;

		List *child_clauses = (List *) adjust_appendrel_attrs(root, (Node *) clauses, 1, &link);

		/* A key is hashed once for all the indexes. */
		if (!match_relation(root, child, child_clauses, allows_array, &child_key) ||
			(key->values != NIL && !equal(key->values, child_key.values)))
			return false;
		child_key.index_oids = list_concat(key->index_oids, child_key.index_oids);
		*key = child_key;
	}
	return key->index_oids != NIL;
}

bool
match_filter_indexes(PlannerInfo *root, RelOptInfo *rel, List *clauses, bool allows_array,
					 IndexProbeKey *key)
{
	return match_relation(root, rel, extract_actual_clauses(clauses, false), allows_array, key);
}
