/*
 * Steps that every custom scan node takes.
 */
#ifndef BLOOMFILTER_EXECUTOR_CUSTOM_SCAN_H
#define BLOOMFILTER_EXECUTOR_CUSTOM_SCAN_H

#include "compat.h"

#include "executor/executor.h"
#include "nodes/extensible.h"

/* Allocates a zeroed state of `size` bytes that starts with a CustomScanState. */
static inline Node *
create_custom_scan_state(size_t size, const CustomExecMethods *methods)
{
	CustomScanState *node = (CustomScanState *) newNode(size, T_CustomScanState);

	node->methods = methods;
	return (Node *) node;
}

/* Returns the node's result for the row in its scan slot. */
static inline TupleTableSlot *
project_scan_row(ScanState *node)
{
	if (node->ps.ps_ProjInfo == NULL)
		return node->ss_ScanTupleSlot;
	ResetExprContext(node->ps.ps_ExprContext);
	node->ps.ps_ExprContext->ecxt_scantuple = node->ss_ScanTupleSlot;
	return ExecProject(node->ps.ps_ProjInfo);
}

/* Stores the row's values in a virtual slot of the same columns, without copying them. */
static inline void
store_virtual_row(TupleTableSlot *slot, TupleTableSlot *row)
{
	ExecClearTuple(slot);
	slot_getallattrs(row);
	for (int i = 0; i < slot->tts_tupleDescriptor->natts; i++)
	{
		slot->tts_values[i] = row->tts_values[i];
		slot->tts_isnull[i] = row->tts_isnull[i];
	}
	ExecStoreVirtualTuple(slot);
}

#endif
