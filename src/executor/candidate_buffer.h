/*
 * The outer rows that have passed a filter index and wait for a join.
 */
#ifndef BLOOMFILTER_EXECUTOR_CANDIDATE_BUFFER_H
#define BLOOMFILTER_EXECUTOR_CANDIDATE_BUFFER_H

#include "compat.h"

#include "executor/executor.h"
#include "utils/tuplesort.h"
#include "utils/tuplestore.h"

typedef struct CandidateBuffer
{
	int64 row_count; /* not yet read */
	Tuplestorestate *rows;
	Tuplesortstate *sorted_rows; /* takes the place of `rows` after sort_candidates() */
	TupleTableSlot *slot;
} CandidateBuffer;

extern void init_candidate_buffer(CandidateBuffer *buffer, EState *estate, TupleDesc columns);
extern void clear_candidates(CandidateBuffer *buffer);
extern void free_candidate_buffer(CandidateBuffer *buffer);

/* Appends the first columns of a virtual slot. */
extern void append_candidate(CandidateBuffer *buffer, TupleTableSlot *row);

/*
 * Orders the unread rows by the key's leading plain columns, so that consecutive lookups read
 * the same B-tree pages.  No row can be appended until the buffer is cleared.
 */
extern void sort_candidates(CandidateBuffer *buffer, List *key_values);

/* The buffer must not be empty.  The row is valid until the next call. */
extern TupleTableSlot *read_candidate(CandidateBuffer *buffer);

#endif
