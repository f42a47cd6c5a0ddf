#include "executor/batch_reader.h"

#include "access/relscan.h"
#include "access/sysattr.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "executor/batch_source.h"
#include "key/batch_page.h"

/* The first limit under READ_ALL_ROWS.  It covers a page of the default size. */
#define DEFAULT_ROW_LIMIT 512
#define ROW_LIMIT_GROWTH 4

/* With ARENA_BYTES_PER_ROW, this bounds the memory of a batch of copied rows. */
#define MAX_BATCH_VALUES (4 * MAX_BATCH_ROWS)
#define ARENA_BYTES_PER_ROW 64

/* A larger value is not copied.  Its row ends the batch, and stays in the child's slot. */
#define MAX_COPIED_BYTES 8192

/* From this many stored rows of a page, deforming by column is faster than by row. */
#define MIN_ROWS_TO_LOAD_COLUMNS 8

typedef struct ReaderColumn
{
	BatchColumn vector; /* its arrays are allocated at first use */
	bool is_loaded;
	int16 copy_length;			 /* the type's length, or 0 if it is passed by value */
	AttrNumber attribute_number; /* in mapped_scan */
	int fixed_offset;
} ReaderColumn;

/* Whether the nested loops between the child and the scan return one row for each scan row. */
typedef enum JoinFanout
{
	FANOUT_NO_ROW_READ,
	FANOUT_ONE_ROW_READ,
	FANOUT_ONE,
	FANOUT_MANY,
} JoinFanout;

struct BatchReader
{
	PlanState *child;
	int flags;
	ScanState *table_scan; /* the child, if it scans a table */
	int row_limit;
	int row_count;
	bool is_exhausted;

	MemoryContext buffer_context;
	int capacity; /* in rows, of each array in buffer_context */
	ItemPointerData *tids;
	char *arena;

	bool is_page_batch;
	ScanState *mapped_scan;
	bool is_mapping_valid;
	AttrNumber max_attribute_number;
	TupleTableSlot *first_row; /* has the values of the constant columns */
	int unloaded_count;
	int stored_count;
	JoinFanout fanout;
	ItemPointerData first_tid;
	PageTuples tuples;

	int column_count;
	ReaderColumn columns[FLEXIBLE_ARRAY_MEMBER];
};

/* The scans for which WHERE CURRENT OF works, below the Result of a one-time filter, if any. */
static ScanState *
find_table_scan(PlanState *node)
{
	if (IsA(node, ResultState) && outerPlanState(node) != NULL)
		node = outerPlanState(node);
	return IsA(node, SeqScanState) || IsA(node, IndexScanState) || IsA(node, IndexOnlyScanState) ||
				   IsA(node, BitmapHeapScanState) || IsA(node, SampleScanState) ||
				   IsA(node, TidScanState) || IsA(node, TidRangeScanState)
			   ? (ScanState *) node
			   : NULL;
}

static void
set_row_limit(BatchReader *reader, int row_limit)
{
	int max_rows = Min(MAX_BATCH_ROWS, MAX_BATCH_VALUES / Max(reader->column_count, 1));

	reader->row_limit = reader->flags & READ_SINGLE_ROWS ? 1 : Min(row_limit, max_rows);
}

static void
reset_position(BatchReader *reader)
{
	set_row_limit(reader, reader->flags & READ_ALL_ROWS ? DEFAULT_ROW_LIMIT : 1);
	reader->row_count = 0;
	reader->is_exhausted = false;
	reader->fanout = FANOUT_NO_ROW_READ;
}

BatchReader *
create_batch_reader(PlanState *child, int flags)
{
	TupleDesc descriptor = ExecGetResultType(child);
	BatchReader *reader =
		palloc0(offsetof(BatchReader, columns) + descriptor->natts * sizeof(ReaderColumn));

	reader->child = child;
	reader->flags = child->state->es_epq_active ? READ_SINGLE_ROWS : flags;
	reader->table_scan = child->state->es_epq_active ? NULL : find_table_scan(child);
	reader->buffer_context =
		AllocSetContextCreate(CurrentMemoryContext, "bloomfilter batch", ALLOCSET_DEFAULT_SIZES);
	reader->column_count = descriptor->natts;
	for (int i = 0; i < descriptor->natts; i++)
		if (!TupleDescAttr(descriptor, i)->attbyval)
			reader->columns[i].copy_length = TupleDescAttr(descriptor, i)->attlen;
	reset_position(reader);
	return reader;
}

/* Frees the arrays, which are allocated again, with this capacity, at first use. */
static void
reset_buffers(BatchReader *reader, int capacity)
{
	MemoryContextReset(reader->buffer_context);
	reader->capacity = capacity;
	reader->tids = NULL;
	reader->arena = NULL;
	for (int i = 0; i < reader->column_count; i++)
		reader->columns[i].vector.values = NULL;
}

static inline void
allocate_vector(BatchReader *reader, BatchColumn *vector)
{
	if (likely(vector->values != NULL))
		return;
	vector->values = MemoryContextAlloc(reader->buffer_context,
										reader->capacity * (sizeof(Datum) + sizeof(bool)));
	vector->nulls = (bool *) (vector->values + reader->capacity);
}

static inline void
allocate_tids(BatchReader *reader)
{
	if (reader->tids == NULL)
		reader->tids =
			MemoryContextAlloc(reader->buffer_context, reader->capacity * sizeof(ItemPointerData));
}

static void
map_columns(BatchReader *reader, ScanState *scan)
{
	reader->mapped_scan = scan;
	reader->is_mapping_valid = true;
	reader->max_attribute_number = 0;
	for (int i = 0; i < reader->column_count && reader->is_mapping_valid; i++)
	{
		ReaderColumn *column = &reader->columns[i];

		reader->is_mapping_valid =
			find_source_attribute(reader->child, i, &column->attribute_number);
		column->fixed_offset =
			column->attribute_number > 0 && reader->is_mapping_valid
				? get_fixed_attribute_offset(RelationGetDescr(scan->ss_currentRelation),
											 column->attribute_number)
				: 0;
		reader->max_attribute_number = Max(reader->max_attribute_number, column->attribute_number);
	}
}

/*
 * A nested loop with no conditions joins each outer row to the same inner rows.  So if its first
 * two rows come from different scan rows, it returns exactly one row for each.
 */
static bool
has_fanout_of_one(BatchReader *reader, ScanState *scan)
{
	ItemPointer tid = &scan->ss_ScanTupleSlot->tts_tid;

	if (reader->fanout == FANOUT_NO_ROW_READ)
	{
		reader->first_tid = *tid;
		reader->fanout = FANOUT_ONE_ROW_READ;
	}
	else if (reader->fanout == FANOUT_ONE_ROW_READ)
		reader->fanout = ItemPointerEquals(tid, &reader->first_tid) ? FANOUT_MANY : FANOUT_ONE;
	return reader->fanout == FANOUT_ONE;
}

/* Whether the rest of the batch can be read from the page of the child's current row. */
static bool
prepare_page_batch(BatchReader *reader)
{
	bool has_join;
	ScanState *scan =
		find_source_scan(reader->child, reader->flags & READ_THROUGH_JOINS, &has_join);

	if (scan == NULL || !can_read_page_tuples(scan->ss_currentScanDesc))
	{
		/* has_fanout_of_one() must see the first two rows. */
		if (reader->fanout != FANOUT_ONE)
			reader->fanout = FANOUT_MANY;
		return false;
	}
	if (has_join && !has_fanout_of_one(reader, scan))
		return false;
	if (scan != reader->mapped_scan)
		map_columns(reader, scan);
	return reader->is_mapping_valid;
}

/* The first tuple has already passed the scan's quals. */
static void
apply_scan_quals(ScanState *scan, PageTuples *tuples)
{
	ExprContext *context = scan->ps.ps_ExprContext;
	int passed_count = 1;

	context->ecxt_scantuple = scan->ss_ScanTupleSlot;
	for (int i = 1; i < tuples->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		store_page_tuple(scan->ss_currentScanDesc, tuples->offsets[i], scan->ss_ScanTupleSlot);
		tuples->headers[passed_count] = tuples->headers[i];
		tuples->offsets[passed_count] = tuples->offsets[i];
		passed_count += ExecQualAndReset(scan->ps.qual, context);
	}
	InstrCountFiltered1(scan, tuples->count - passed_count);
	tuples->count = passed_count;
}

static int
read_page_batch(BatchReader *reader, TupleTableSlot *first_row)
{
	ScanState *scan = reader->mapped_scan;
	int max_count = Min(reader->row_limit, (int) MaxHeapTuplesPerPage);

	if (reader->capacity < max_count)
		reset_buffers(reader, max_count);
	read_page_tuples(scan->ss_currentScanDesc, max_count, &reader->tuples);
	if (scan->ps.qual != NULL)
		apply_scan_quals(scan, &reader->tuples);
	count_bypassed_rows(reader->child, reader->tuples.count - 1);

	reader->first_row = first_row;
	reader->stored_count = 0;
	reader->unloaded_count = reader->column_count;
	for (int i = 0; i < reader->column_count; i++)
		reader->columns[i].is_loaded = false;
	return reader->tuples.count;
}

/* Moves a value that is passed by reference to the arena, or returns false. */
static inline bool
copy_to_arena(Datum *value, int16 type_length, char **free_start, const char *free_end)
{
	const char *data = DatumGetPointer(*value);

	/* Other external values point to memory that the child owns. */
	if (type_length == -1 && VARATT_IS_EXTERNAL(data) && !VARATT_IS_EXTERNAL_ONDISK(data))
		return false;

	size_t size = att_addlength_pointer(0, type_length, data);

	if (size > MAX_COPIED_BYTES || MAXALIGN(size) > (size_t) (free_end - *free_start))
		return false;
	*value = PointerGetDatum(memcpy(*free_start, data, size));
	*free_start += MAXALIGN(size);
	return true;
}

static inline ItemPointerData
get_current_tid(ScanState *scan)
{
	return IsA(scan, IndexOnlyScanState) ? ((IndexOnlyScanState *) scan)->ioss_ScanDesc->xs_heaptid
										 : scan->ss_ScanTupleSlot->tts_tid;
}

static int
read_copied_batch(BatchReader *reader, TupleTableSlot *slot, int row_limit)
{
	if (reader->capacity < row_limit)
		reset_buffers(reader, row_limit);

	size_t arena_size = (size_t) reader->capacity * ARENA_BYTES_PER_ROW;
	int row = 0;

	reader->unloaded_count = 0;
	for (int i = 0; i < reader->column_count; i++)
	{
		allocate_vector(reader, &reader->columns[i].vector);
		reader->columns[i].vector.has_nulls = false;
		reader->columns[i].is_loaded = true;
	}
	allocate_tids(reader);
	if (reader->arena == NULL)
		reader->arena = MemoryContextAlloc(reader->buffer_context, arena_size);

	for (char *free_start = reader->arena;;)
	{
		bool is_last = row == row_limit - 1;

		slot_getsomeattrs(slot, reader->column_count);
		for (int i = 0; i < reader->column_count; i++)
		{
			ReaderColumn *column = &reader->columns[i];
			Datum value = slot->tts_values[i];
			bool is_null = slot->tts_isnull[i];

			if (column->copy_length != 0 && !is_null && !is_last)
				is_last = !copy_to_arena(&value, column->copy_length, &free_start,
										 reader->arena + arena_size);
			column->vector.values[row] = value;
			column->vector.nulls[row] = is_null;
			column->vector.has_nulls |= is_null;
		}
		if (reader->table_scan != NULL)
			reader->tids[row] = get_current_tid(reader->table_scan);
		row++;
		if (is_last)
			return row;
		slot = ExecProcNode(reader->child);
		if (TupIsNull(slot))
		{
			reader->is_exhausted = true;
			return row;
		}
	}
}

int
read_batch(BatchReader *reader)
{
	/* A node allocates what outlives a row in the current context, and expects the query's. */
	MemoryContext old_context = MemoryContextSwitchTo(reader->child->state->es_query_cxt);
	TupleTableSlot *slot = reader->is_exhausted ? NULL : ExecProcNode(reader->child);

	if (TupIsNull(slot))
	{
		/* With single rows, the child can be asked again, and in either direction. */
		reader->is_exhausted = !(reader->flags & READ_SINGLE_ROWS);
		reader->row_count = 0;

		/* A query can have a reader for each of thousands of partitions. */
		if (reader->capacity > DEFAULT_ROW_LIMIT)
			reset_buffers(reader, 0);
	}
	else
	{
		reader->is_page_batch = !(reader->flags & READ_SINGLE_ROWS) && prepare_page_batch(reader);
		if (reader->is_page_batch)
			reader->row_count = read_page_batch(reader, slot);
		else if (reader->fanout == FANOUT_ONE_ROW_READ || (reader->flags & READ_PAGES_ONLY))
			reader->row_count = read_copied_batch(reader, slot, 1);
		else
			reader->row_count = read_copied_batch(reader, slot, reader->row_limit);
		set_row_limit(reader, reader->row_limit * ROW_LIMIT_GROWTH);
	}
	MemoryContextSwitchTo(old_context);
	return reader->row_count;
}

static inline void
get_page_tid(const BatchReader *reader, int row, ItemPointer tid)
{
	ItemPointerSet(tid, ((HeapScanDesc) reader->mapped_scan->ss_currentScanDesc)->rs_cblock,
				   reader->tuples.offsets[row]);
}

static void
fill_vector(BatchColumn *vector, int row_count, Datum value, bool is_null)
{
	for (int row = 0; row < row_count; row++)
		vector->values[row] = value;
	memset(vector->nulls, is_null, row_count);
	vector->has_nulls = is_null;
}

static void
load_page_column(BatchReader *reader, int column_index)
{
	ReaderColumn *column = &reader->columns[column_index];
	BatchColumn *vector = &column->vector;
	Relation relation = reader->mapped_scan->ss_currentRelation;

	allocate_vector(reader, vector);
	if (column->attribute_number > 0)
		vector->has_nulls = deform_page_attribute(&reader->tuples, RelationGetDescr(relation),
												  column->attribute_number, column->fixed_offset,
												  vector->values, vector->nulls);
	else if (column->attribute_number == CONSTANT_COLUMN)
	{
		bool is_null;
		Datum value = slot_getattr(reader->first_row, column_index + 1, &is_null);

		fill_vector(vector, reader->row_count, value, is_null);
	}
	else
	{
		fill_vector(vector, reader->row_count, ObjectIdGetDatum(RelationGetRelid(relation)), false);
		if (column->attribute_number == SelfItemPointerAttributeNumber)
		{
			allocate_tids(reader);
			for (int row = 0; row < reader->row_count; row++)
			{
				get_page_tid(reader, row, &reader->tids[row]);
				vector->values[row] = PointerGetDatum(&reader->tids[row]);
			}
		}
	}
	column->is_loaded = true;
	reader->unloaded_count--;
}

const BatchColumn *
get_batch_column(BatchReader *reader, int column_index)
{
	Assert(column_index >= 0 && column_index < reader->column_count && reader->row_count > 0);
	if (!reader->columns[column_index].is_loaded)
		load_page_column(reader, column_index);
	return &reader->columns[column_index].vector;
}

bool
is_batch_column_constant(const BatchReader *reader, int column_index)
{
	return reader->row_count == 1 ||
		   (reader->is_page_batch &&
			reader->columns[column_index].attribute_number == CONSTANT_COLUMN);
}

Relation
get_batch_relation(const BatchReader *reader)
{
	return reader->table_scan ? reader->table_scan->ss_currentRelation : NULL;
}

/* Deforms one tuple, for the columns that are not worth loading for the whole page. */
static pg_noinline void
store_unloaded_columns(BatchReader *reader, int row, TupleTableSlot *slot)
{
	ScanState *scan = reader->mapped_scan;
	TupleTableSlot *tuple = scan->ss_ScanTupleSlot;
	bool loads_fixed_offsets = ++reader->stored_count == MIN_ROWS_TO_LOAD_COLUMNS;

	store_page_tuple(scan->ss_currentScanDesc, reader->tuples.offsets[row], tuple);
	slot_getsomeattrs(tuple, reader->max_attribute_number);
	for (int i = 0; i < reader->column_count; i++)
	{
		ReaderColumn *column = &reader->columns[i];

		if (column->is_loaded)
			continue;
		if (column->attribute_number <= 0 || (loads_fixed_offsets && column->fixed_offset >= 0))
			load_page_column(reader, i);
		else
		{
			slot->tts_values[i] = tuple->tts_values[column->attribute_number - 1];
			slot->tts_isnull[i] = tuple->tts_isnull[column->attribute_number - 1];
		}
	}
}

void
store_batch_row(BatchReader *reader, int row, TupleTableSlot *slot)
{
	Assert(TTS_IS_VIRTUAL(slot) && row >= 0 && row < reader->row_count);
	if (unlikely(TTS_SHOULDFREE(slot)))
		ExecClearTuple(slot);
	if (reader->unloaded_count > 0)
		store_unloaded_columns(reader, row, slot);
	for (int i = 0; i < reader->column_count; i++)
		if (likely(reader->columns[i].is_loaded))
		{
			slot->tts_values[i] = reader->columns[i].vector.values[row];
			slot->tts_isnull[i] = reader->columns[i].vector.nulls[row];
		}
	if (reader->table_scan != NULL)
	{
		slot->tts_tableOid = RelationGetRelid(reader->table_scan->ss_currentRelation);
		if (reader->is_page_batch)
			get_page_tid(reader, row, &slot->tts_tid);
		else
			slot->tts_tid = reader->tids[row];
	}

	/* ExecStoreVirtualTuple(), without the two calls that it and ExecClearTuple() cost. */
	slot->tts_flags &= ~TTS_FLAG_EMPTY;
	slot->tts_nvalid = slot->tts_tupleDescriptor->natts;
}

void
rescan_batch_reader(BatchReader *reader, Bitmapset *changed_parameters)
{
	reset_position(reader);
	if (changed_parameters != NULL)
		UpdateChangedParamSet(reader->child, changed_parameters);

	/* A child whose parameters changed is rescanned by its next ExecProcNode(). */
	if (reader->child->chgParam == NULL)
		ExecReScan(reader->child);
}

void
rewind_batch_reader(BatchReader *reader, int row)
{
	Assert(ScanDirectionIsBackward(reader->child->state->es_direction));
	if (reader->is_page_batch && reader->row_count > 0)
		rewind_page_scan(reader->mapped_scan->ss_currentScanDesc, reader->tuples.offsets[row]);
	else
		for (int i = reader->row_count - 1 + reader->is_exhausted; i > row; i--)
			ExecProcNode(reader->child);
	reader->flags = READ_SINGLE_ROWS;
	reset_position(reader);
}
