#include "type/expanded.h"

#include "nodes/supportnodes.h"
#include "utils/memutils.h"

static Size
get_flat_size(ExpandedObjectHeader *header)
{
	ExpandedFilter *expanded = (ExpandedFilter *) header;
	AnyFilterView view;

	expanded->methods->get_view(&expanded->state, &view);
	return VARHDRSZ + expanded->methods->get_view_size(&view);
}

static void
flatten_into(ExpandedObjectHeader *header, void *result, Size size)
{
	ExpandedFilter *expanded = (ExpandedFilter *) header;
	AnyFilterView view;

	expanded->methods->get_view(&expanded->state, &view);
	Assert(size == VARHDRSZ + expanded->methods->get_view_size(&view));
	SET_VARSIZE(result, size);
	expanded->methods->write_view(&view, (uint8 *) VARDATA(result));
}

static const ExpandedObjectMethods EXPANDED_METHODS = {get_flat_size, flatten_into};

void
open_datum_view(AnyFilterView *view, Datum value, const FilterTypeMethods *methods)
{
	FilterState *state = get_expanded_state(value);

	if (state)
		methods->get_view(state, view);
	else
	{
		bytea *stored = DatumGetByteaPP(value);

		methods->open_view(view, (const uint8 *) VARDATA_ANY(stored));
	}
}

Datum
describe_filter_argument(FunctionCallInfo fcinfo, const FilterTypeMethods *methods)
{
	AnyFilterView view;

	open_datum_view(&view, PG_GETARG_DATUM(0), methods);

	FilterInfo info = methods->describe_view(&view);

	return build_info_tuple(fcinfo, &info);
}

ExpandedFilter *
create_expanded_filter(const FilterTypeMethods *methods, MemoryContext parent)
{
	MemoryContext context =
		AllocSetContextCreate(parent, "expanded filter", ALLOCSET_START_SMALL_SIZES);
	ExpandedFilter *expanded = MemoryContextAlloc(context, sizeof(ExpandedFilter));

	EOH_init_header(&expanded->header, &EXPANDED_METHODS, context);
	expanded->methods = methods;
	return expanded;
}

ExpandedFilter *
get_writable_filter(FunctionCallInfo fcinfo, const FilterTypeMethods *methods, int layer_count,
					size_t byte_count)
{
	ExpandedFilter *expanded;
	AnyFilterView view;

	if (!PG_ARGISNULL(0) && VARATT_IS_EXTERNAL_EXPANDED_RW(PG_GETARG_POINTER(0)))
	{
		expanded = (ExpandedFilter *) DatumGetEOHP(PG_GETARG_DATUM(0));
		Assert(expanded->methods == methods);

		/* Near a limit, modify a copy, so that an error leaves the caller's variable intact. */
		if (methods->can_grow_in_place == NULL ||
			methods->can_grow_in_place(&expanded->state, layer_count, byte_count))
			return expanded;
	}

	expanded = create_expanded_filter(methods, CurrentMemoryContext);
	if (!PG_ARGISNULL(0))
		open_datum_view(&view, PG_GETARG_DATUM(0), methods);
	methods->load_state(&expanded->state, expanded->header.eoh_context,
						PG_ARGISNULL(0) ? NULL : &view);
	return expanded;
}

/* Lets PL/pgSQL, from PostgreSQL 18, pass its variable read-write in f := bf_add(f, key). */
PG_FUNCTION_INFO_V1(filter_in_place_support);
Datum
filter_in_place_support(PG_FUNCTION_ARGS)
{
#ifdef HAS_MODIFY_IN_PLACE
	Node *request = (Node *) PG_GETARG_POINTER(0);

	if (IsA(request, SupportRequestModifyInPlace))
	{
		SupportRequestModifyInPlace *in_place = (SupportRequestModifyInPlace *) request;
		Param *filter = linitial(in_place->args);

		if (IsA(filter, Param) && filter->paramkind == PARAM_EXTERN &&
			filter->paramid == in_place->paramid)
			PG_RETURN_POINTER(filter);
	}
#endif
	PG_RETURN_POINTER(NULL);
}
