#include "key/method.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

void
report_unsupported_key_type(Oid type, const char *detail, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("a value of type %s cannot be a filter's key", format_type_be(type)),
			errdetail_internal("%s", detail), errhint("%s", hint));
}

void
check_collation_deterministic(Oid collation)
{
	if (OidIsValid(collation) && !get_collation_isdeterministic(collation))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("text under the nondeterministic collation \"%s\" cannot be a filter's key",
					   get_collation_name(collation)),
				errdetail("Strings that are equal under it would be different keys."),
				errhint("Normalize the key and specify a collation, as in "
						"lower(key) COLLATE \"C\", or use citext."));
}

void
build_hash_method(KeyHashMethod *method, Oid type, Oid collation, KeyHasherBuildState *build_state)
{
	check_stack_depth();
	type = getBaseType(type);
	check_collation_deterministic(collation);
	if (build_scalar_method(method, type, build_state))
		return;

	char kind = get_typtype(type);
	Oid element_type = get_element_type(type);

	if (OidIsValid(element_type))
		build_array_method(method, element_type, collation, build_state);
	else if (kind == TYPTYPE_COMPOSITE)
		build_row_method(method, type, -1, build_state);
	else if (kind == TYPTYPE_ENUM)
		build_enum_method(method, type, build_state);
	else if (kind == TYPTYPE_RANGE || kind == TYPTYPE_MULTIRANGE)
		build_range_method(method, type, build_state);
	else if (kind == TYPTYPE_BASE && type >= FirstNormalObjectId)
		build_extension_method(method, type, build_state);
	else if (type == RECORDOID)
		report_unsupported_key_type(type, "The fields of an unnamed row are not known here.",
									"Use one flat row, or cast the row to a composite type.");
	else if (type == JSONOID)
		report_unsupported_key_type(type, "Equal documents can have different text.",
									"Cast it to jsonb.");
	else
		report_unsupported_key_type(
			type, "Its equal values need not have one stable representation.",
			"Cast it to text, if equal values have the same text, or to another type.");
}
