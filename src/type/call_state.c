#include "type/call_state.h"

#include "utils/lsyscache.h"

Oid
get_key_argument_type(FunctionCallInfo fcinfo, int key_argument, KeyForm form)
{
	Oid type = get_fn_expr_argtype(fcinfo->flinfo, key_argument);

	if (OidIsValid(type) && form == KEY_ARRAY)
		type = get_base_element_type(type);
	if (!OidIsValid(type))
		ereport(ERROR, errcode(ERRCODE_INDETERMINATE_DATATYPE),
				errmsg("could not determine the type of the key"),
				errhint("Call the function from an SQL statement."));
	return type;
}

CallState *
create_call_state(FunctionCallInfo fcinfo, int key_argument, KeyForm form)
{
	MemoryContext context = fcinfo->flinfo->fn_mcxt;
	CallState *call_state = MemoryContextAllocZero(context, sizeof(CallState));

	init_key_hasher(&call_state->keys, get_key_argument_type(fcinfo, key_argument, form),
					PG_GET_COLLATION(), context);
	init_toast_reader(&call_state->reader, context);
	call_state->directory.arena = context;
	return fcinfo->flinfo->fn_extra = call_state;
}
