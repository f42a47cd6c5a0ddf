#include "key/batch_page.h"

#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

bool
can_read_page_tuples(TableScanDesc scan)
{
	return scan != NULL && scan->rs_rd->rd_tableam == GetHeapamTableAmRoutine() &&
		   (scan->rs_flags & SO_ALLOW_PAGEMODE) && scan->rs_nkeys == 0 &&
		   ((HeapScanDesc) scan)->rs_inited;
}

void
read_page_tuples(TableScanDesc scan, int max_count, PageTuples *tuples)
{
	HeapScanDesc heap_scan = (HeapScanDesc) scan;
	Page page = BufferGetPage(heap_scan->rs_cbuf);
	const OffsetNumber *offsets = heap_scan->rs_vistuples + heap_scan->rs_cindex;
	int count = Min(max_count, (int) (heap_scan->rs_ntuples - heap_scan->rs_cindex));

	Assert(can_read_page_tuples(scan) && count > 0);
	for (int i = 0; i < count; i++)
	{
		tuples->headers[i] = (HeapTupleHeader) PageGetItem(page, PageGetItemId(page, offsets[i]));

		/* On an all-visible page, the scan has not loaded the tuples into the CPU cache. */
		__builtin_prefetch(&tuples->headers[i]->t_infomask);
	}
	memcpy(tuples->offsets, offsets, count * sizeof(OffsetNumber));
	tuples->count = count;
	heap_scan->rs_cindex += count - 1;
	for (int i = 1; i < count; i++)
		pgstat_count_heap_getnext(scan->rs_rd);
}

void
store_page_tuple(TableScanDesc scan, OffsetNumber offset, TupleTableSlot *slot)
{
	HeapScanDesc heap_scan = (HeapScanDesc) scan;
	Page page = BufferGetPage(heap_scan->rs_cbuf);
	ItemId item = PageGetItemId(page, offset);
	HeapTuple tuple = &heap_scan->rs_ctup;

	tuple->t_data = (HeapTupleHeader) PageGetItem(page, item);
	tuple->t_len = ItemIdGetLength(item);
	ItemPointerSetOffsetNumber(&tuple->t_self, offset);
	ExecStoreBufferHeapTuple(tuple, slot, heap_scan->rs_cbuf);
}

void
rewind_page_scan(TableScanDesc scan, OffsetNumber offset)
{
	HeapScanDesc heap_scan = (HeapScanDesc) scan;

	while (heap_scan->rs_vistuples[heap_scan->rs_cindex] != offset)
		heap_scan->rs_cindex--;
}

int
get_fixed_attribute_offset(TupleDesc descriptor, AttrNumber attribute_number)
{
	int offset = 0;

	for (int i = 0;; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
		int aligned_offset = att_align_nominal(offset, attribute->attalign);

		/* A varlena with a one-byte header is not aligned. */
		if (i == attribute_number - 1)
			return attribute->attlen == -1 && aligned_offset != offset ? -1 : aligned_offset;
		if (attribute->attlen < 0)
			return -1;
		offset = aligned_offset + attribute->attlen;
	}
}

/* Whether the tuple has attributes 1 to attribute_count, and none of them is NULL. */
static inline bool
has_leading_attributes(HeapTupleHeader header, int attribute_count)
{
	if (unlikely((int) HeapTupleHeaderGetNatts(header) < attribute_count))
		return false;
	if (likely(!(header->t_infomask & HEAP_HASNULL)))
		return true;

	int last_byte = (attribute_count - 1) / BITS_PER_BYTE;
	int last_mask = (2 << (attribute_count - 1) % BITS_PER_BYTE) - 1;

	for (int i = 0; i < last_byte; i++)
		if (header->t_bits[i] != 0xFF)
			return false;
	return (header->t_bits[last_byte] & last_mask) == last_mask;
}

/* value_length is that of a type that is passed by value, or 0. */
static pg_attribute_always_inline bool
deform_attribute(const PageTuples *tuples, TupleDesc descriptor, AttrNumber attribute_number,
				 int fixed_offset, int value_length, Datum *values, bool *nulls)
{
	int count = tuples->count;
	bool has_nulls = false;

	memset(nulls, false, count);
	for (int i = 0; i < count; i++)
	{
		HeapTupleHeader header = tuples->headers[i];

		if (likely(fixed_offset >= 0 && has_leading_attributes(header, attribute_number)))
			values[i] = fetch_att((char *) header + header->t_hoff + fixed_offset, value_length > 0,
								  value_length);
		else
		{
			HeapTupleData tuple = {.t_data = header};

			values[i] = heap_getattr(&tuple, attribute_number, descriptor, &nulls[i]);
			has_nulls |= nulls[i];
		}
	}
	return has_nulls;
}

bool
deform_page_attribute(const PageTuples *tuples, TupleDesc descriptor, AttrNumber attribute_number,
					  int fixed_offset, Datum *values, bool *nulls)
{
	Form_pg_attribute attribute = TupleDescAttr(descriptor, attribute_number - 1);
	int length = attribute->attbyval ? attribute->attlen : 0;

	/* A constant length removes the switch in fetch_att() from the loop. */
	if (length == sizeof(Datum))
		return deform_attribute(tuples, descriptor, attribute_number, fixed_offset, sizeof(Datum),
								values, nulls);
	if (length == 0)
		return deform_attribute(tuples, descriptor, attribute_number, fixed_offset, 0, values,
								nulls);
	return deform_attribute(tuples, descriptor, attribute_number, fixed_offset, length, values,
							nulls);
}
