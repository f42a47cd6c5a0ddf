#include "type/info.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/builtins.h"

#include "key/key_type.h"

Datum
build_info_tuple(FunctionCallInfo fcinfo, const FilterInfo *info)
{
	TupleDesc tuple_descriptor;
	Datum values[] = {
		CStringGetTextDatum(get_key_type_name(info->key_type)),
		Int64GetDatum((int64) info->options.capacity),
		Float8GetDatum(info->options.rate),
		Float8GetDatum(info->current_rate),
		Int64GetDatum(info->cardinality),
		BoolGetDatum(info->is_exact),
		Int32GetDatum(info->layers),
		Int64GetDatum(info->bytes),
	};
	bool nulls[lengthof(values)] = {!is_key_type_set(info->key_type)};

	if (get_call_result_type(fcinfo, NULL, &tuple_descriptor) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "the function must be declared to return a row");
	return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(tuple_descriptor), values, nulls));
}
