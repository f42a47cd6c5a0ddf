#include "executor/candidate_buffer.h"

#include "catalog/pg_collation.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/typcache.h"

/* Fewer lookups than this share too few pages to repay a sort. */
#define MIN_SORTED_ROWS 256

void
init_candidate_buffer(CandidateBuffer *buffer, EState *estate, TupleDesc columns)
{
	buffer->rows = tuplestore_begin_heap(false, false, work_mem);
	buffer->slot = ExecInitExtraTupleSlot(estate, columns, &TTSOpsMinimalTuple);
}

void
clear_candidates(CandidateBuffer *buffer)
{
	ExecClearTuple(buffer->slot);
	tuplestore_clear(buffer->rows);
	if (buffer->sorted_rows)
		tuplesort_end(buffer->sorted_rows);
	buffer->sorted_rows = NULL;
	buffer->row_count = 0;
}

void
free_candidate_buffer(CandidateBuffer *buffer)
{
	clear_candidates(buffer);
	tuplestore_end(buffer->rows);
}

void
append_candidate(CandidateBuffer *buffer, TupleTableSlot *row)
{
	Assert(buffer->sorted_rows == NULL);
	tuplestore_putvalues(buffer->rows, buffer->slot->tts_tupleDescriptor, row->tts_values,
						 row->tts_isnull);
	buffer->row_count++;
}

void
sort_candidates(CandidateBuffer *buffer, List *key_values)
{
	AttrNumber columns[INDEX_MAX_KEYS];
	Oid operators[INDEX_MAX_KEYS];
	Oid collations[INDEX_MAX_KEYS];
	bool nulls_first[INDEX_MAX_KEYS] = {0};
	int column_count = 0;
	ListCell *cell;

	if (buffer->row_count < MIN_SORTED_ROWS)
		return;
	foreach (cell, key_values)
	{
		const Var *column = (Var *) strip_implicit_coercions(lfirst(cell));

		if (!IsA(column, Var))
			continue;
		operators[column_count] = lookup_type_cache(column->vartype, TYPECACHE_LT_OPR)->lt_opr;
		if (!OidIsValid(operators[column_count]))
			break;

		/* Byte order is far cheaper than a locale's, and close enough for locality. */
		collations[column_count] = C_COLLATION_OID;
		columns[column_count++] = column->varattno;
	}
	if (column_count == 0)
		return;

	Tuplesortstate *sorted_rows =
		tuplesort_begin_heap(buffer->slot->tts_tupleDescriptor, column_count, columns, operators,
							 collations, nulls_first, work_mem, NULL, TUPLESORT_NONE);
	int64 row_count = buffer->row_count;

	while (buffer->row_count > 0)
	{
		CHECK_FOR_INTERRUPTS();
		tuplesort_puttupleslot(sorted_rows, read_candidate(buffer));
	}
	clear_candidates(buffer);
	tuplesort_performsort(sorted_rows);
	buffer->sorted_rows = sorted_rows;
	buffer->row_count = row_count;
}

TupleTableSlot *
read_candidate(CandidateBuffer *buffer)
{
	Assert(buffer->row_count > 0);
	buffer->row_count--;
	if (buffer->sorted_rows)
		tuplesort_gettupleslot(buffer->sorted_rows, true, false, buffer->slot, NULL);
	else
		tuplestore_gettupleslot(buffer->rows, true, false, buffer->slot);
	return buffer->slot;
}
