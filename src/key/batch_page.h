/*
 * Reading the tuples of a heap page, and one attribute of each, without the
 * executor's work for each row.
 */
#ifndef BLOOMFILTER_KEY_BATCH_PAGE_H
#define BLOOMFILTER_KEY_BATCH_PAGE_H

#include "compat.h"

#include "access/heapam.h"
#include "access/htup_details.h"

/* Valid until the scan advances, because the scan holds the pin on the page. */
typedef struct PageTuples
{
	int count;
	HeapTupleHeader headers[MaxHeapTuplesPerPage];
	OffsetNumber offsets[MaxHeapTuplesPerPage];
} PageTuples;

/* Whether scan is a heap scan in page mode that has just returned a tuple. */
extern bool can_read_page_tuples(TableScanDesc scan);

/*
 * Lists the tuple that a forward scan has just returned and the visible tuples after it on
 * its page, max_count in all at most.  The scan continues after the last of them.
 */
extern void read_page_tuples(TableScanDesc scan, int max_count, PageTuples *tuples);

/* Stores a tuple that read_page_tuples() listed in a slot of the scanned table. */
extern void store_page_tuple(TableScanDesc scan, OffsetNumber offset, TupleTableSlot *slot);

/* Moves the scan back to a tuple that read_page_tuples() listed. */
extern void rewind_page_scan(TableScanDesc scan, OffsetNumber offset);

/* The offset of the attribute in a tuple with no NULL before it, or -1 if that varies. */
extern int get_fixed_attribute_offset(TupleDesc descriptor, AttrNumber attribute_number);

/*
 * Sets values[i] and nulls[i] to a user attribute of tuple i, and returns whether any is
 * NULL.  fixed_offset is the result of get_fixed_attribute_offset().
 */
extern bool deform_page_attribute(const PageTuples *tuples, TupleDesc descriptor,
								  AttrNumber attribute_number, int fixed_offset, Datum *values,
								  bool *nulls);

#endif
