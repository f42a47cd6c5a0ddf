/*
 * The fn_extra of a function that takes keys: what one call site caches between rows.
 */
#ifndef BLOOMFILTER_TYPE_CALL_STATE_H
#define BLOOMFILTER_TYPE_CALL_STATE_H

#include "key/hasher.h"
#include "toast/reader.h"

#include "core/exact/directory.h"

typedef struct CallState
{
	KeyHasher keys;
	ToastReader reader;
	HashDirectory directory;
} CallState;

typedef enum KeyForm
{
	ONE_KEY,
	KEY_ARRAY,
} KeyForm;

/* The type of the keys that an argument holds. */
extern Oid get_key_argument_type(FunctionCallInfo fcinfo, int key_argument, KeyForm form);

extern CallState *create_call_state(FunctionCallInfo fcinfo, int key_argument, KeyForm form);

static inline CallState *
get_call_state(FunctionCallInfo fcinfo, int key_argument, KeyForm form)
{
	CallState *call_state = fcinfo->flinfo->fn_extra;

	return likely(call_state != NULL) ? call_state : create_call_state(fcinfo, key_argument, form);
}

#endif
