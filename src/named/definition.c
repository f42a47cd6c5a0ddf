#include "named/definition.h"

#include "access/genam.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "rewrite/rewriteHandler.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "named/shard_map.h"

#define MIN_TTL_MICROSECONDS 1000.0
#define MAX_TTL_MICROSECONDS (100.0 * MAX_DAYS_PER_YEAR * USECS_PER_DAY)

/* With these, no key expires before its ttl has passed on the calendar. */
#define MAX_DAYS_PER_MONTH 31
#define MAX_DAYS_PER_YEAR 366

typedef struct CachedDefinition
{
	Oid table;
	const NamedFilterMethods *methods;
	FilterDefinition definition;
} CachedDefinition;

static HTAB *definition_cache;
static uint64 invalidation_count;

void
invalidate_definitions(Oid table)
{
	HASH_SEQ_STATUS scan;
	CachedDefinition *entry;

	invalidation_count++;
	if (definition_cache == NULL)
		return;
	if (OidIsValid(table))
	{
		entry = hash_search(definition_cache, &table, HASH_REMOVE, NULL);
		if (entry)
			pfree(entry->definition.empty_value);
		return;
	}
	hash_seq_init(&scan, definition_cache);
	while ((entry = hash_seq_search(&scan)) != NULL)
		invalidate_definitions(entry->table);
}

Oid
get_filter_type(FilterReference reference)
{
	return GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid,
						   CStringGetDatum(reference.methods->type_name),
						   ObjectIdGetDatum(get_func_namespace(reference.calling_function)));
}

int64
compute_generation_length(const Interval *ttl)
{
	int years = ttl->month / MONTHS_PER_YEAR;
	int months = ttl->month % MONTHS_PER_YEAR;
	double days = (double) years * MAX_DAYS_PER_YEAR + months * MAX_DAYS_PER_MONTH + ttl->day;
	double microseconds = days * USECS_PER_DAY + (double) ttl->time;

	if (microseconds < MIN_TTL_MICROSECONDS || microseconds > MAX_TTL_MICROSECONDS)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("ttl \"%s\" is out of range",
					   DatumGetCString(DirectFunctionCall1(interval_out, PointerGetDatum(ttl)))),
				errhint("Use a ttl from 1 millisecond to 100 years, or NULL for no expiry."));
	return ((int64) microseconds + GENERATIONS_PER_TTL - 1) / GENERATIONS_PER_TTL;
}

/* Returns false unless the columns are those of one of the three table layouts. */
static bool
read_columns(FilterDefinition *definition, Relation table, Oid filter_type)
{
	const Oid types[] = {INT4OID, INT8OID, filter_type,	   TEXTARRAYOID,
						 INT8OID, INT8OID, TIMESTAMPTZOID, INTERVALOID};
	AttrNumber numbers[lengthof(types)] = {InvalidAttrNumber};
	size_t count = 0;

	for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), i);

		if (column->attisdropped && i >= SOURCE_COLUMN)
			continue;
		if (count == lengthof(types) || column->atttypid != types[count] || column->attgenerated)
			return false;
		if (column->attnum > FILTER_COLUMN && column->attnotnull)
			definition->write_error_detail = "A column that holds NULLs is declared NOT NULL.";
		numbers[count++] = column->attnum;
	}
	definition->last_key_column = numbers[SOURCE_COLUMN];
	definition->copies_column = numbers[SOURCE_COLUMN + 1];
	definition->expiry_column = numbers[SOURCE_COLUMN + 2];
	definition->ttl_column = numbers[SOURCE_COLUMN + 3];
	return count >= SOURCE_COLUMN && count % 2 == 0;
}

/* Returns NULL unless the node is a constant of this type that is not NULL. */
static Const *
get_constant(Node *node, Oid type)
{
	Const *constant = (Const *) node;

	return node && IsA(node, Const) && constant->consttype == type && !constant->constisnull
			   ? constant
			   : NULL;
}

/* The N of CHECK (shard < N), or 0. */
static int32
read_shard_count(Relation table)
{
	TupleConstr *constraints = RelationGetDescr(table)->constr;

	if (constraints == NULL || constraints->num_check != 1)
		return 0;

	OpExpr *check = stringToNode(constraints->check[0].ccbin);

	if (!IsA(check, OpExpr) || get_opcode(check->opno) != F_INT4LT)
		return 0;

	Const *limit = get_constant(lsecond(check->args), INT4OID);

	return limit ? DatumGetInt32(limit->constvalue) : 0;
}

static void
read_indexes(FilterDefinition *definition, Relation table)
{
	ListCell *cell;

	foreach (cell, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);
		Form_pg_index form = index->rd_index;

		/* REINDEX CONCURRENTLY adds a temporary duplicate of the primary key. */
		if (index->rd_rel->relam != BTREE_AM_OID || !form->indisunique || !form->indimmediate ||
			form->indnatts != 2 || form->indnkeyatts != 2 ||
			form->indkey.values[0] != SHARD_COLUMN || form->indkey.values[1] != PART_COLUMN ||
			RelationGetIndexPredicate(index) != NIL)
			definition->write_error_detail = "The table has an index besides its primary key.";
		else if (form->indisprimary && form->indisvalid)
			definition->primary_key = RelationGetRelid(index);
		index_close(index, AccessShareLock);
	}
}

/* Writes bypass the executor, so they must not go to a table that depends on it. */
static void
detect_executor_features(FilterDefinition *definition, Relation table, Oid extension_schema)
{
	for (int i = 0; table->trigdesc && i < table->trigdesc->numtriggers; i++)
	{
		Oid function = table->trigdesc->triggers[i].tgfoid;

		if (get_func_namespace(function) != extension_schema ||
			strcmp(get_func_name(function), GUARD_FUNCTION) != 0)
			definition->write_error_detail =
				"The table has a trigger or a foreign key, which would not be applied.";
	}
	if (table->rd_rules)
		definition->write_error_detail = "The table has a rule, which would not be applied.";
	if (table->rd_rel->relispartition)
		definition->write_error_detail = "The table is a partition.";
}

/* Returns NULL, or the error detail if the table is not a named filter. */
static const char *
read_definition(FilterDefinition *definition, Relation table, FilterReference reference)
{
	Oid type = get_filter_type(reference);

	if (table->rd_rel->relkind != RELKIND_RELATION || table->rd_rel->relam != HEAP_TABLE_AM_OID)
		return "It is not a heap table.";
	if (!read_columns(definition, table, type))
		return "Its columns are not those of such a filter.";

	Const *empty_value = get_constant(build_column_default(table, FILTER_COLUMN), type);

	if (empty_value)
		definition->empty_value = PG_DETOAST_DATUM(empty_value->constvalue);
	if (!empty_value || ((FilterHeader *) VARDATA(definition->empty_value))->layer_count > 0)
		return "The default of column filter is not a constant empty filter.";
	if (definition->ttl_column)
	{
		Const *ttl = get_constant(build_column_default(table, definition->ttl_column), INTERVALOID);

		if (ttl == NULL)
			return "The default of column ttl is not a constant.";
		definition->generation_length =
			compute_generation_length(DatumGetIntervalP(ttl->constvalue));
	}
	definition->shard_count = read_shard_count(table);
	if (definition->shard_count < MIN_SHARDS || definition->shard_count > MAX_SHARDS)
		return "Its check constraint, which holds the shard count, has been changed.";
	read_indexes(definition, table);
	detect_executor_features(definition, table, get_func_namespace(reference.calling_function));
	return OidIsValid(definition->primary_key) ? NULL : "It has no primary key (shard, part).";
}

FilterDefinition
get_filter_definition(Relation table, FilterReference reference)
{
	FilterDefinition definition = {0};

	if (definition_cache == NULL)
		definition_cache =
			hash_create("bloomfilter definitions", 16,
						&(HASHCTL){.keysize = sizeof(Oid), .entrysize = sizeof(CachedDefinition)},
						HASH_ELEM | HASH_BLOBS);

	CachedDefinition *entry = hash_search(definition_cache, &reference.table, HASH_FIND, NULL);

	if (entry && entry->methods == reference.methods)
	{
		definition = entry->definition;
		definition.empty_value = pg_detoast_datum_copy(definition.empty_value);
		return definition;
	}

	uint64 old_invalidation_count = invalidation_count;
	const char *error_detail = read_definition(&definition, table, reference);

	if (error_detail)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a named %s", RelationGetRelationName(table),
					   reference.methods->type_name),
				errdetail_internal("%s", error_detail),
				errhint("Create one with %s, and do not alter its definition.",
						reference.methods->reserve_function));

	/* Opening an index processes invalidations, such as those of REINDEX CONCURRENTLY. */
	if (invalidation_count != old_invalidation_count)
		return definition;

	CachedDefinition new_entry = {reference.table, reference.methods, definition};
	size_t size = VARSIZE(definition.empty_value);

	new_entry.definition.empty_value =
		memcpy(MemoryContextAlloc(CacheMemoryContext, size), definition.empty_value, size);
	entry = hash_search(definition_cache, &reference.table, HASH_ENTER, NULL);
	*entry = new_entry;
	return definition;
}
