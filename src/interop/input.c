#include "interop/input.h"

static int
add_error_detail(const InteropError *error)
{
	unsigned long long value = error->value;
	unsigned long long minimum = error->minimum;

	if (error->code == INTEROP_TRUNCATED_HEADER)
		return errdetail("Input is %llu bytes, but the header extends to offset %llu.", value,
						 minimum);
	if (error->code == INTEROP_SIZE_MISMATCH)
		return errdetail("Input is %llu bytes, but its header describes a filter that ends at "
						 "offset %llu.",
						 value, minimum);
	return errdetail("Field \"%s\" at offset %zu is %llu, expected %llu to %llu.", error->field,
					 error->offset, value, minimum, (unsigned long long) error->maximum);
}

void
parse_interop_input(InteropFormat format, const ByteSource *source, InteropLayout *layout)
{
	const InteropFormatMethods *methods = &INTEROP_FORMATS[format];
	InteropError error;

	if (!parse_interop_filter(format, source, layout, &error))
		ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
				errmsg("invalid %s filter", methods->name), add_error_detail(&error),
				errhint("Pass the complete, unmodified bytes of %s.", methods->serializer));
}
