#include "index/leaves.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/sysattr.h"
#include "access/xlog.h"
#include "catalog/index.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "index/key.h"
#include "index/page.h"
#include "index/reader.h"

static bool
have_same_keys(Relation a, Relation b)
{
	int column_count = IndexRelationGetNumberOfKeyAttributes(a);

	return column_count == IndexRelationGetNumberOfKeyAttributes(b) &&
		   memcmp(a->rd_index->indkey.values, b->rd_index->indkey.values,
				  column_count * sizeof(AttrNumber)) == 0 &&
		   equal(RelationGetIndexExpressions(a), RelationGetIndexExpressions(b)) &&
		   equal(RelationGetIndexPredicate(a), RelationGetIndexPredicate(b));
}

/*
 * REINDEX CONCURRENTLY can swap an index after a statement has resolved its name.
 * Closes such an index and returns its replacement, and otherwise returns the index.
 */
static Relation
follow_concurrent_reindex(Relation index)
{
	if (index->rd_index->indisvalid || strstr(RelationGetRelationName(index), "_ccold") == NULL)
		return index;

	Relation table = relation_open(index->rd_index->indrelid, NoLock);
	List *candidates = RelationGetIndexList(table);
	ListCell *cell;

	relation_close(table, NoLock);
	foreach (cell, candidates)
	{
		Relation candidate = index_open(lfirst_oid(cell), AccessShareLock);

		if (is_filter_index(candidate) && candidate->rd_index->indisvalid &&
			have_same_keys(candidate, index))
		{
			index_close(index, NoLock);
			return candidate;
		}
		index_close(candidate, AccessShareLock);
	}
	return index;
}

/* Locks the table first, as DDL does. */
static Relation
open_filter_index(Oid index_oid)
{
	Oid table = IndexGetRelation(index_oid, true);

	if (OidIsValid(table))
		LockRelationOid(table, AccessShareLock);

	Relation index = try_relation_open(index_oid, AccessShareLock);

	if (index == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("index with OID %u does not exist", index_oid));
	if (!is_filter_index(index))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a filter index", RelationGetRelationName(index)),
				errhint("Create one with CREATE INDEX ... USING bloomfilter."));
	return follow_concurrent_reindex(index);
}

/* A probe also reveals something of the columns in a predicate. */
static bool
can_select_index_columns(Relation index)
{
	Oid table = index->rd_index->indrelid;
	Bitmapset *columns = NULL;

	if (pg_class_aclcheck(table, GetUserId(), ACL_SELECT) == ACLCHECK_OK)
		return true;
	pull_varattnos((Node *) RelationGetIndexExpressions(index), 1, &columns);
	pull_varattnos((Node *) RelationGetIndexPredicate(index), 1, &columns);
	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++)
		if (index->rd_index->indkey.values[i] != InvalidAttrNumber)
			columns = bms_add_member(columns, index->rd_index->indkey.values[i] -
												  FirstLowInvalidHeapAttributeNumber);
	for (int member = -1; (member = bms_next_member(columns, member)) >= 0;)
	{
		AttrNumber column = (AttrNumber) (member + FirstLowInvalidHeapAttributeNumber);
		AclResult result =
			column == InvalidAttrNumber
				? pg_attribute_aclcheck_all(table, GetUserId(), ACL_SELECT, ACLMASK_ALL)
				: pg_attribute_aclcheck(table, column, GetUserId(), ACL_SELECT);

		if (result != ACLCHECK_OK)
			return false;
	}
	return !bms_is_empty(columns);
}

/* As in a query of a partitioned table, the partitions' own privileges and policies are ignored. */
static void
check_index_privileges(Relation index)
{
	Oid table = index->rd_index->indrelid;

	if (!can_select_index_columns(index))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for filter index \"%s\"", RelationGetRelationName(index)),
				errhint("Grant SELECT on the columns of table \"%s\" that the index uses.",
						get_rel_name(table)));
	if (check_enable_rls(table, InvalidOid, true) == RLS_ENABLED)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cannot read filter index \"%s\" under row-level security",
					   RelationGetRelationName(index)),
				errdetail("The index has the keys of rows that the policies of table \"%s\" hide.",
						  get_rel_name(table)),
				errhint("Query the table with EXISTS instead."));
}

static void
report_unusable_index(Relation index, const char *detail, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("filter index \"%s\" cannot be read", RelationGetRelationName(index)),
			errdetail_internal("%s", detail), errhint("%s", hint));
}

static void
check_leaf_usable(Relation index)
{
	IndexMetadata metadata;

	if (RELATION_IS_OTHER_TEMP(index))
		report_unusable_index(index, "It is on a temporary table of another session.",
							  "Probe it in that session.");
	if (!RelationIsPermanent(index) && RecoveryInProgress())
		report_unusable_index(index, "It is on an unlogged table, and recovery is in progress.",
							  "Probe it on the primary, or make the table logged.");
	if (index->rd_index->indcheckxmin &&
		!TransactionIdPrecedes(HeapTupleHeaderGetXmin(index->rd_indextuple->t_data),
							   TransactionXmin))
		report_unusable_index(index, "It may lack row versions that this transaction can see.",
							  "Retry in a new transaction.");
	read_index_metadata(index, &metadata);
	if (metadata.key_definition_digest != compute_key_definition_digest(index))
		report_unusable_index(index, "The definition of a key type changed after it was built.",
							  "Rebuild it with REINDEX.");
}

static List *
append_leaves(List *leaves, Relation index)
{
	Oid table = index->rd_index->indrelid;
	ListCell *cell;

	check_stack_depth();
	if (!index->rd_index->indisvalid)
		report_unusable_index(index, "It is marked invalid.",
							  "Wait for its build to finish, rebuild it with REINDEX, or attach "
							  "an index for each partition.");
	if (index->rd_rel->relkind == RELKIND_INDEX)
	{
		check_leaf_usable(index);
		return lappend_oid(leaves, RelationGetRelid(index));
	}

	/*
	 * By table, since a foreign partition has no index.  A partition that is being detached
	 * concurrently is left out exactly when a query with the active snapshot would skip it.
	 */
	foreach (cell, find_inheritance_children(table, AccessShareLock))
	{
		Relation partition = relation_open(lfirst_oid(cell), NoLock);
		Oid child_oid = index_get_partition(partition, RelationGetRelid(index));

		if (!OidIsValid(child_oid))
			report_unusable_index(index,
								  psprintf("It has no index on partition \"%s\".",
										   RelationGetRelationName(partition)),
								  "Probe the indexes of the other partitions by name.");
		relation_close(partition, NoLock);

		Relation child = open_filter_index(child_oid);

		leaves = append_leaves(leaves, child);
		index_close(child, NoLock);
	}
	return leaves;
}

List *
lock_readable_leaves(Oid index_oid)
{
	Relation index = open_filter_index(index_oid);

	check_index_privileges(index);

	List *leaves = append_leaves(NIL, index);

	index_close(index, NoLock);
	return leaves;
}
