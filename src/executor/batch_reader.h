/*
 * Reading the rows of a plan node in batches.
 *
 * If the node's rows come from a sequential scan of a heap table, directly or through an
 * Append, a batch is part of one page, and a column is deformed when it is first requested.
 * The rows of any other node are copied.  Batches start at one row and grow.
 *
 * A reader runs its child ahead of its caller.  The caller must know that this is not
 * observable, or pass READ_SINGLE_ROWS.
 */
#ifndef BLOOMFILTER_EXECUTOR_BATCH_READER_H
#define BLOOMFILTER_EXECUTOR_BATCH_READER_H

#include "compat.h"

#include "nodes/execnodes.h"

#define MAX_BATCH_ROWS 8192

/* Never read ahead.  An EvalPlanQual recheck implies this. */
#define READ_SINGLE_ROWS 0x01
/* The caller reads every row, so batches need not start small. */
#define READ_ALL_ROWS 0x02
/* No node under the child is volatile, so pages can also be read through a nested loop. */
#define READ_THROUGH_JOINS 0x04
/* Read ahead only within the current page of a sequential scan. */
#define READ_PAGES_ONLY 0x08

typedef struct BatchReader BatchReader;

/* One value for each row of the batch, valid until the next batch is read. */
typedef struct BatchColumn
{
	Datum *values;
	bool *nulls;
	bool has_nulls;
} BatchColumn;

/* The reader lives in the current memory context, holds no resources and needs no cleanup. */
extern BatchReader *create_batch_reader(PlanState *child, int flags);

/* Returns the number of rows in the next batch, or 0 after the child's last row. */
extern int read_batch(BatchReader *reader);

/* column_index is the position in the child's target list, from 0. */
extern const BatchColumn *get_batch_column(BatchReader *reader, int column_index);

/* True only if the column is known to have one value in all rows of the batch. */
extern bool is_batch_column_constant(const BatchReader *reader, int column_index);

/* The table that the child scans, or NULL if it is not a table scan. */
extern Relation get_batch_relation(const BatchReader *reader);

/*
 * Stores a row in the first columns of a virtual slot, without copying its values.  If the
 * child is a table scan, this also sets tts_tid and tts_tableOid, for WHERE CURRENT OF.
 */
extern void store_batch_row(BatchReader *reader, int row, TupleTableSlot *slot);

/* Discards the batch and rescans the child.  changed_parameters is the caller's chgParam. */
extern void rescan_batch_reader(BatchReader *reader, Bitmapset *changed_parameters);

/*
 * For a scan that has turned backward: moves the child back to `row` of the batch, the last
 * that the caller used.  All later batches have one row.
 */
extern void rewind_batch_reader(BatchReader *reader, int row);

#endif
