/*
 * Creating a named filter's table, and the trigger function that protects its rows.
 */
#include "named/metadata.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "commands/trigger.h"
#include "common/hashfn.h"
#include "executor/spi.h"
#include "parser/scansup.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/varlena.h"

#include "type/options.h"

#define IF_NOT_EXISTS_ARGUMENT 4

/*
 * The fill factor leaves each page space for one more version of a shard, so that an update is
 * heap-only.  Index deduplication would hide the order of a row's versions from a backward scan.
 * No query is planned on these rows, and the snapshot of ANALYZE would prevent their pruning.
 */
#define CREATE_TABLE                                                                               \
	"CREATE TABLE %1$s ("                                                                          \
	"shard integer CHECK (shard OPERATOR(pg_catalog.<) %2$d), part bigint, "                       \
	"filter %3$s DEFAULT %4$s, source pg_catalog.text[], last_key bigint, copies bigint, %5$s"     \
	"PRIMARY KEY (shard, part) WITH (deduplicate_items = off)) "                                   \
	"USING heap WITH (fillfactor = 88, toast_tuple_target = %6$d, "                                \
	"autovacuum_analyze_threshold = 2147483647);"                                                  \
	"CREATE TRIGGER guard BEFORE UPDATE OR DELETE ON %1$s FOR EACH ROW EXECUTE FUNCTION %7$s();"   \
	"CREATE TRIGGER insert_guard BEFORE INSERT ON %1$s EXECUTE FUNCTION %7$s()"

#define WINDOW_COLUMNS "expires_at timestamp with time zone, ttl interval DEFAULT %s, "

static char *
quote_datum(Datum value, Oid type)
{
	Oid output_function;
	bool is_varlena;

	getTypeOutputInfo(type, &output_function, &is_varlena);
	return quote_literal_cstr(OidOutputFunctionCall(output_function, value));
}

static void
create_table(const char *table_name, FilterReference reference, Datum empty_value, int shard_count,
			 const Interval *ttl)
{
	char *schema = get_namespace_name(get_func_namespace(reference.calling_function));
	char *command = psprintf(
		CREATE_TABLE, table_name, shard_count,
		quote_qualified_identifier(schema, reference.methods->type_name),
		quote_datum(empty_value, get_filter_type(reference)),
		ttl ? psprintf(WINDOW_COLUMNS, quote_datum(PointerGetDatum(ttl), INTERVALOID)) : "",
		BLCKSZ / 2, quote_qualified_identifier(schema, GUARD_FUNCTION));

	SPI_connect();
	if (SPI_execute(command, false, 0) != SPI_OK_UTILITY)
		elog(ERROR, "SPI_execute failed: %s", command);
	SPI_finish();
}

/* The length in bytes of the longest identifier in a qualified name, before truncation. */
static int
get_max_identifier_length(const char *name)
{
	bool is_quoted = false;
	int max_length = 0;
	int length = 0;

	for (const char *c = name; *c; c++)
	{
		if (*c == '"' && !(is_quoted && c[1] == '"'))
			is_quoted = !is_quoted;
		else if (*c == '.' && !is_quoted)
			length = 0;
		else if (is_quoted || !scanner_isspace(*c))
			length++;
		if (*c == '"' && c[1] == '"' && is_quoted)
			c++;
		max_length = Max(max_length, length);
	}
	return max_length;
}

/* Raises an error for a name that a cast to regclass would resolve to another relation. */
static RangeVar *
parse_filter_name(text *argument)
{
	char *name = text_to_cstring(argument);
	int length = get_max_identifier_length(name);
	List *identifiers;

	if (!SplitIdentifierString(pstrdup(name), '.', &identifiers) || identifiers == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("filter name \"%s\" is not a valid table name", name),
				errhint("Write a name that has spaces in double quotes: '\"seen urls\"'."));
	if (strspn(name, "0123456789") == strlen(name) || strcmp(name, "-") == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("filter name \"%s\" would be read as an OID", name),
				errhint("Write it in double quotes in every call: '\"%s\"'.", name));
	if (length >= NAMEDATALEN)
		ereport(
			ERROR, errcode(ERRCODE_NAME_TOO_LONG),
			errmsg("filter name \"%s\" has %d bytes, and would be truncated to %d", name, length,
				   NAMEDATALEN - 1),
			errhint("Use a name of at most %d bytes, such as 'f_' || md5(name).", NAMEDATALEN - 1));
	return makeRangeVarFromNameList(textToQualifiedNameList(argument));
}

bool
create_named_filter(FunctionCallInfo fcinfo, const NamedFilterMethods *methods, Datum empty_value,
					double shard_count, const Interval *ttl)
{
	FilterReference reference = get_filter_argument(fcinfo, 0, methods);
	RangeVar *name = parse_filter_name(PG_GETARG_TEXT_PP(0));
	NamedFilter filter;

	if (shard_count > MAX_SHARDS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a named filter cannot be larger than %d GB", MAX_SHARDS >> 20),
				errhint("Lower capacity, or raise error_rate."));

	Oid schema = RangeVarGetCreationNamespace(name);

	/* Of concurrent calls with one name, one creates the table and the others wait for it. */
	if (!OidIsValid(get_relname_relid(name->relname, schema)))
		LockDatabaseObject(RelationRelationId, schema ^ string_hash(name->relname, NAMEDATALEN), 0,
						   ExclusiveLock);
	reference.table = get_relname_relid(name->relname, schema);
	if (OidIsValid(reference.table))
	{
		if (!is_argument_given(fcinfo, IF_NOT_EXISTS_ARGUMENT) ||
			!PG_GETARG_BOOL(IF_NOT_EXISTS_ARGUMENT))
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
					errmsg("relation \"%s\" already exists", name->relname),
					errhint("Pass if_not_exists => true to keep an existing filter."));

		Relation table = relation_open(reference.table, AccessShareLock);

		get_filter_definition(table, reference);
		relation_close(table, AccessShareLock);
		return false;
	}

	create_table(quote_qualified_identifier(get_namespace_name(schema), name->relname), reference,
				 empty_value, (int) Max(shard_count, MIN_SHARDS), ttl);
	reference.table = get_relname_relid(name->relname, schema);
	open_named_filter(&filter, reference, ACCESS_CREATE);
	if (!read_metadata(&filter) && is_key_type_set(filter.key_type))
		try_store_key_type(&filter, filter.key_type);
	close_named_filter(&filter);
	CommandCounterIncrement();
	return true;
}

/*
 * A shard does not record the shard count that it was written for.  So rows can be copied only
 * into an empty table, where read_metadata() then validates the metadata row that came with them.
 */
static void
check_table_is_empty(Relation table)
{
	static Oid restored_table;

	/* pg_dump --inserts loads a table with many statements, and turns this setting off. */
	if (!check_function_bodies && restored_table == RelationGetRelid(table))
		return;
	LockRelation(table, ShareRowExclusiveLock);

	TupleTableSlot *slot = table_slot_create(table, NULL);
	TableScanDesc scan = table_beginscan(table, SnapshotSelf, 0, NULL);

	if (table_scan_getnextslot(scan, ForwardScanDirection, slot))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot insert rows into filter \"%s\", which is not empty",
					   RelationGetRelationName(table)),
				errdetail("The rows of another filter would cause false negatives."),
				errhint("Use bf_merge_filters. To restore a filter, TRUNCATE it and insert all "
						"rows in one statement."));
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(slot);
	restored_table = check_function_bodies ? InvalidOid : RelationGetRelid(table);
}

PG_FUNCTION_INFO_V1(named_filter_guard);
Datum
named_filter_guard(PG_FUNCTION_ARGS)
{
	const TriggerData *trigger = (TriggerData *) fcinfo->context;
	bool is_null;

	if (!CALLED_AS_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("%s can only be called as a trigger", GUARD_FUNCTION));
	if (TRIGGER_FIRED_BY_INSERT(trigger->tg_event) &&
		trigger->tg_relation->rd_rel->relkind == RELKIND_RELATION)
	{
		check_table_is_empty(trigger->tg_relation);
		return PointerGetDatum(trigger->tg_trigtuple);
	}

	/* This is the step that report_tracked_filter() names. */
	if (TRIGGER_FIRED_BY_DELETE(trigger->tg_event) && TRIGGER_FIRED_FOR_ROW(trigger->tg_event) &&
		RelationGetNumberOfAttributes(trigger->tg_relation) >= SHARD_COLUMN &&
		DatumGetInt32(slot_getattr(trigger->tg_trigslot, SHARD_COLUMN, &is_null)) < METADATA_SHARD)
		return PointerGetDatum(trigger->tg_trigtuple);
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot update or delete the rows of filter \"%s\"",
				   RelationGetRelationName(trigger->tg_relation)),
			errdetail("Keys that were added would be reported absent."),
			errhint("To empty the filter, use TRUNCATE."));
}
