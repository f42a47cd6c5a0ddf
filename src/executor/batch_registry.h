/*
 * The SQL-callable functions that have a batch form.
 */
#ifndef BLOOMFILTER_EXECUTOR_BATCH_REGISTRY_H
#define BLOOMFILTER_EXECUTOR_BATCH_REGISTRY_H

#include "key/batch.h"

/* Exactly one of probe and transition is set. */
typedef struct BatchForm
{
	PGFunction function;
	int key_index; /* among the function's arguments */
	BatchProbeFunction probe;
	BatchTransitionFunction transition;
} BatchForm;

/* Returns NULL if the function has no batch form. */
extern const BatchForm *find_batch_form(Oid function_id);

#endif
