/*
 * The hash of a jsonb value.
 */
#include "key/method.h"

#include "miscadmin.h"
#include "utils/jsonb.h"

/* Part of the format. */
typedef enum JsonTag
{
	TAG_NULL = 1,
	TAG_BOOLEAN,
	TAG_NUMBER,
	TAG_STRING,
	TAG_ARRAY,
	TAG_OBJECT,
} JsonTag;

static uint64 hash_container(JsonbContainer *container);

static uint64
hash_value(const JsonbValue *value)
{
	switch (value->type)
	{
		case jbvNull:
			return compute_pair_hash(TAG_NULL, 0);
		case jbvBool:
			return compute_pair_hash(TAG_BOOLEAN, value->val.boolean);
		case jbvNumeric:
			return compute_pair_hash(TAG_NUMBER,
									 hash_key_numeric(NULL, PointerGetDatum(value->val.numeric)));
		case jbvString:
			return compute_pair_hash(
				TAG_STRING, compute_text_hash(value->val.string.val, value->val.string.len));
		case jbvBinary:
			return hash_container(value->val.binary.data);
		default:
			elog(ERROR, "unexpected jsonb value type %d", (int) value->type);
	}
}

static uint64
hash_container(JsonbContainer *container)
{
	JsonbIterator *iterator = JsonbIteratorInit(container);
	JsonbIteratorToken token;
	JsonbValue value;
	uint64 contents = 0;
	uint64 name = 0;

	check_stack_depth();
	while ((token = JsonbIteratorNext(&iterator, &value, true)) != WJB_DONE)
	{
		CHECK_FOR_INTERRUPTS();
		if (token == WJB_KEY)
			name = hash_value(&value);
		/* A sum, because the order of an object's members depends on the encoding. */
		else if (token == WJB_VALUE)
			contents += compute_pair_hash(name, hash_value(&value));
		else if (token == WJB_ELEM && JsonContainerIsScalar(container))
			contents = hash_value(&value);
		else if (token == WJB_ELEM)
			contents = compute_pair_hash(contents, hash_value(&value));
	}
	if (JsonContainerIsScalar(container))
		return contents;
	return compute_pair_hash(JsonContainerIsObject(container) ? TAG_OBJECT : TAG_ARRAY, contents);
}

uint64
hash_key_jsonb(const KeyHashMethod *method, Datum value)
{
	return hash_container(&DatumGetJsonbP(value)->root);
}
