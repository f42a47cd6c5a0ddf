#include "key/enum.h"

#include "access/htup_details.h"
#include "catalog/pg_enum.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/inval.h"
#include "utils/syscache.h"

#define LETTER_COUNT 26

typedef struct EnumLabel
{
	Oid oid; /* first, for oid_cmp() */
	float4 sort_order;
	uint64 hash;
	uint64 update_id; /* the transaction and command that updated its pg_enum row, or zero */
	bool is_suspect;  /* may have had another name when the filter was built */
} EnumLabel;

typedef struct EnumDetails
{
	Oid type;
	size_t label_count;
	EnumLabel *in_oid_order;
	EnumLabel **in_sort_order;

	/* These and is_suspect refer to EnumLabelChecker.checked_key_type. */
	bool has_changed;
	bool has_hashed_suspect;
} EnumDetails;

static EnumLabel
read_enum_label(HeapTuple tuple)
{
	Form_pg_enum form = (Form_pg_enum) GETSTRUCT(tuple);
	const char *name = NameStr(form->enumlabel);
	EnumLabel label = {.oid = form->oid,
					   .sort_order = form->enumsortorder,
					   .hash = compute_text_hash(name, strlen(name))};

	if (tuple->t_data->t_infomask & HEAP_UPDATED)
		label.update_id = (uint64) HeapTupleHeaderGetRawXmin(tuple->t_data) << 32 |
						  HeapTupleHeaderGetRawCommandId(tuple->t_data);
	return label;
}

/* Unlike bsearch(), this has no unpredictable branch. */
static inline const EnumLabel *
find_enum_label(const EnumDetails *details, Oid oid)
{
	const EnumLabel *first = details->in_oid_order;

	for (size_t count = details->label_count; count > 1; count -= count / 2)
		first += first[count / 2].oid <= oid ? count / 2 : 0;
	return details->label_count > 0 && first->oid == oid ? first : NULL;
}

static uint64
hash_key_enum(const KeyHashMethod *method, Datum value)
{
	EnumDetails *details = method->details;
	Oid oid = DatumGetObjectId(value);
	const EnumLabel *label = find_enum_label(details, oid);

	if (likely(label != NULL))
	{
		details->has_hashed_suspect |= label->is_suspect;
		return label->hash;
	}

	/* Another session added the label, and this one has yet to process the invalidation. */
	HeapTuple tuple = SearchSysCache1(ENUMOID, value);

	if (!HeapTupleIsValid(tuple))
		ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
				errmsg("invalid internal value for enum: %u", oid));

	uint64 hash = read_enum_label(tuple).hash;

	ReleaseSysCache(tuple);
	return hash;
}

static uint64
hash_key_enum_oid(const KeyHashMethod *method, Datum value)
{
	return compute_integer_hash(DatumGetObjectId(value));
}

static int
compare_sort_orders(const void *left, const void *right)
{
	float4 a = (*(EnumLabel *const *) left)->sort_order;
	float4 b = (*(EnumLabel *const *) right)->sort_order;

	return (a > b) - (a < b);
}

static EnumDetails *
load_enum_details(Oid type)
{
	/* A filter that this statement reads may have labels that another session just committed. */
	AcceptInvalidationMessages();

	CatCList *rows = SearchSysCacheList1(ENUMTYPOIDNAME, ObjectIdGetDatum(type));
	size_t count = rows->n_members;
	EnumDetails *details = palloc(sizeof(EnumDetails));

	*details = (EnumDetails){.type = type,
							 .label_count = count,
							 .in_oid_order = palloc(count * sizeof(EnumLabel)),
							 .in_sort_order = palloc(count * sizeof(EnumLabel *))};
	for (size_t i = 0; i < count; i++)
	{
		details->in_oid_order[i] = read_enum_label(&rows->members[i]->tuple);
		details->in_sort_order[i] = &details->in_oid_order[i];
	}
	ReleaseSysCacheList(rows);
	qsort(details->in_oid_order, count, sizeof(EnumLabel), oid_cmp);
	qsort(details->in_sort_order, count, sizeof(EnumLabel *), compare_sort_orders);
	return details;
}

void
build_enum_method(KeyHashMethod *method, Oid type, KeyHasherBuildState *build_state)
{
	appendStringInfoString(&build_state->name, "enum ");
	append_type_name(&build_state->name, type);
	*method = (KeyHashMethod){.hash = hash_key_enum_oid, .never_fails = true};
	if (build_state->hashes_enum_oids)
		return;
	method->hash = hash_key_enum;
	method->details = load_enum_details(type);
	build_state->enums = lappend(build_state->enums, method->details);
	build_state->depends_on_catalog = true;
}

void
append_label_lists(StringInfo key_type, const List *enums)
{
	ListCell *cell;

	if (enums != NIL)
		appendStringInfoString(key_type, LABELS_MARKER);
	foreach (cell, enums)
	{
		const EnumDetails *details = lfirst(cell);

		appendStringInfoChar(key_type, ' ');
		for (size_t i = 0; i < details->label_count; i++)
		{
			uint64 digits = details->in_sort_order[i]->hash;

			for (int j = 0; j < LABEL_FINGERPRINT_LENGTH; j++, digits /= LETTER_COUNT)
				appendStringInfoChar(key_type, (char) ('a' + digits % LETTER_COUNT));
		}
		if (key_type->len >= MAX_KEY_TYPE_BYTES)
			ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					errmsg("enum %s with %zu labels is too large to be part of a filter's key",
						   format_type_be(details->type), details->label_count),
					errdetail("A key type takes %d bytes per label, and at most %d in all.",
							  LABEL_FINGERPRINT_LENGTH, MAX_KEY_TYPE_BYTES),
					errhint("Cast the key to text."));
	}
}

/* RENAME VALUE updates one row.  ADD VALUE updates many, when it renumbers the sort order. */
static bool
is_renumbered(const EnumDetails *details, const EnumLabel *label)
{
	for (size_t i = 0; i < details->label_count; i++)
		if (&details->in_oid_order[i] != label &&
			details->in_oid_order[i].update_id == label->update_id)
			return true;
	return false;
}

/* Whether only ADD VALUE separates the labels that a filter recorded from the current ones. */
static bool
are_labels_preserved(const EnumDetails *details, LabelList recorded, LabelList current)
{
	Assert(current.count == details->label_count);

	/* The filter comes from a database whose enum has further labels. */
	if (recorded.count > current.count)
		return match_label_lists(current, recorded) != NULL;

	const LabelMatch *matches = match_label_lists(recorded, current);
	EnumLabel *const *labels = details->in_sort_order;
	Oid newest_recorded = InvalidOid;

	if (matches == NULL)
		return false;

	/*
	 * Renaming b to c and then adding b gives the same list as adding c before b.  But then c has
	 * been updated, and is older than a recorded label.  Age alone says nothing, since a restore
	 * assigns OIDs in sort order.  A marked label is often older, so it must not be renumbered.
	 */
	for (size_t i = 0; i < current.count; i++)
		if (matches[i] != LABEL_UNMATCHED)
			newest_recorded = Max(newest_recorded, labels[i]->oid);
	for (size_t i = 0; i < current.count; i++)
		if (matches[i] != LABEL_COMMON && labels[i]->update_id != 0 &&
			labels[i]->oid < newest_recorded &&
			(matches[i] == LABEL_UNMATCHED || !is_renumbered(details, labels[i])))
			return false;
	return true;
}

/* Once labels have changed, only one that was never updated and has kept its position is safe. */
static void
find_suspect_labels(EnumDetails *details, LabelList recorded, LabelList current)
{
	details->has_changed = !are_labels_preserved(details, recorded, current);
	for (size_t i = 0; i < current.count; i++)
	{
		EnumLabel *label = details->in_sort_order[i];
		size_t offset = i * LABEL_FINGERPRINT_LENGTH;

		label->is_suspect = details->has_changed &&
							(label->update_id != 0 || i >= recorded.count ||
							 memcmp(recorded.fingerprints + offset, current.fingerprints + offset,
									LABEL_FINGERPRINT_LENGTH) != 0);
	}
}

bool
compare_enum_labels(EnumLabelChecker *checker, KeyType filter_type)
{
	if (checker->checked_key_type && strcmp(checker->checked_key_type, filter_type) == 0)
		return true;
	if (checker->enums == NIL || !are_key_type_names_equal(checker->key_type, filter_type))
		return false;

	const char *current_cursor = find_label_lists(checker->key_type);
	const char *recorded_cursor = find_label_lists(filter_type);
	ListCell *cell;

	if (checker->checked_key_type)
		pfree((char *) checker->checked_key_type);
	checker->checked_key_type = NULL;

	/* With no recorded labels, no change can be detected. */
	if (recorded_cursor == NULL)
		recorded_cursor = current_cursor;
	foreach (cell, checker->enums)
		find_suspect_labels(lfirst(cell), read_label_list(&recorded_cursor),
							read_label_list(&current_cursor));
	checker->checked_key_type = copy_key_type(checker->context, filter_type);
	return true;
}

static void
report_changed_labels(const EnumDetails *details)
{
	ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("a label of enum %s was renamed or reordered after the filter was built",
				   format_type_be(details->type)),
			errdetail("Enum keys are hashed by label, so a key could be reported absent."),
			errhint("Rebuild the filter from its keys, or undo the rename."));
}

uint64
hash_key_checking_labels(EnumLabelChecker *checker, const KeyHashMethod *method, Datum key)
{
	ListCell *cell;

	foreach (cell, checker->enums)
		((EnumDetails *) lfirst(cell))->has_hashed_suspect = false;

	uint64 hash = method->hash(method, key);

	foreach (cell, checker->enums)
		if (((EnumDetails *) lfirst(cell))->has_hashed_suspect)
			report_changed_labels(lfirst(cell));
	return hash;
}

KeyType
record_new_enum_labels(EnumLabelChecker *checker, KeyType filter_type)
{
	ListCell *cell;

	if (checker->last_key_matched)
		return filter_type;
	if (compare_enum_labels(checker, filter_type))
		foreach (cell, checker->enums)
			if (((EnumDetails *) lfirst(cell))->has_changed)
				report_changed_labels(lfirst(cell));
	return extend_key_type(filter_type, checker->key_type);
}
