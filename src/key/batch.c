/*
 * Hashing the keys of an SQL array or of a KeyVector, and returning a result for each.
 */
#include "key/batch.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "core/simd/kernels.h"
#include "key/method.h"

/* An integer array with no NULLs is contiguous, as the vector kernel requires. */
static bool
try_hash_integer_array(KeyHasher *hasher, ArrayType *keys, size_t count, HashedKeys *batch)
{
	bool is_int8 = hasher->method.hash == hash_key_int8;

	if (ARR_HASNULL(keys) || !(is_int8 || hasher->method.hash == hash_key_int4) ||
		!are_key_types_equal(hasher->key_type, batch->key_type))
		return false;
	for (size_t start = 0; start < count; start += BATCH_KEYS)
	{
		size_t chunk_size = Min(BATCH_KEYS, count - start);
		int64 *values =
			is_int8 ? (int64 *) ARR_DATA_PTR(keys) + start : (int64 *) batch->hashes + start;

		CHECK_FOR_INTERRUPTS();
		for (size_t i = 0; !is_int8 && i < chunk_size; i++)
			values[i] = ((const int32 *) ARR_DATA_PTR(keys))[start + i];
		kernels->hash_integers(values, chunk_size, batch->hashes + start);
	}
	batch->count = count;
	return true;
}

HashedKeys
hash_array_elements(KeyHasher *hasher, ArrayType *keys, KeyType filter_type)
{
	int count = ArrayGetNItems(ARR_NDIM(keys), ARR_DIMS(keys));
	MemoryContext old_context = CurrentMemoryContext;
	HashedKeys batch = {host_alloc(old_context, count * sizeof(uint64)), 0, filter_type};
	MemoryContext scratch =
		AllocSetContextCreate(old_context, "bloomfilter keys", ALLOCSET_DEFAULT_SIZES);
	ArrayIterator elements = array_create_iterator(keys, 0, NULL);
	Datum key;
	bool is_null;

	MemoryContextSwitchTo(scratch);
	while (array_iterate(elements, &key, &is_null))
	{
		if (is_null)
			continue;
		if (batch.count == 0)
		{
			KeyType element_type = resolve_key_type(hasher, key);

			batch.key_type = copy_key_type(
				old_context, is_key_type_set(filter_type) ? filter_type : element_type);
			if (try_hash_integer_array(hasher, keys, count, &batch))
				break;
		}
		batch.hashes[batch.count++] = hash_key(hasher, key, batch.key_type);
		CHECK_FOR_INTERRUPTS();
		if (batch.count % BATCH_KEYS == 0)
			MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(old_context);
	MemoryContextDelete(scratch);
	return batch;
}

/* A key that is toasted, or a compound one, allocates memory as it is hashed. */
static void
hash_values(const KeyHashMethod *method, const Datum *values, const bool *nulls, size_t count,
			uint64 *hashes)
{
	if (FLOAT8PASSBYVAL && method->hash == hash_key_int8)
	{
		kernels->hash_integers((const int64 *) values, count, hashes);
		return;
	}
	if (method->hash == hash_key_int4)
	{
		for (size_t i = 0; i < count; i++)
			hashes[i] = (int64) DatumGetInt32(values[i]);
		kernels->hash_integers((const int64 *) hashes, count, hashes);
		return;
	}

	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "bloomfilter keys", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old_context = MemoryContextSwitchTo(scratch);

	for (size_t i = 0; i < count; i++)
	{
		hashes[i] = nulls != NULL && nulls[i] ? 0 : method->hash(method, values[i]);
		if (unlikely(!scratch->isReset))
		{
			CHECK_FOR_INTERRUPTS();
			MemoryContextReset(scratch);
		}
	}
	MemoryContextSwitchTo(old_context);
	MemoryContextDelete(scratch);
}

/* The same chain as in hash_key_row(), a field at a time. */
static void
hash_unformed_rows(const KeyHashMethod *fields, const KeyVector *keys, uint64 *hashes)
{
	size_t count = keys->count;
	uint64 *field_hashes = palloc(count * sizeof(uint64));

	memset(hashes, 0, count * sizeof(uint64));
	for (int field = 0; field < keys->field_count; field++)
	{
		const bool *nulls = keys->field_nulls + field * count;

		hash_values(&fields[field], keys->values + field * count, nulls, count, field_hashes);
		for (size_t i = 0; i < count; i++)
			hashes[i] = nulls[i] ? compute_integer_hash((int64) hashes[i])
								 : compute_pair_hash(hashes[i], field_hashes[i]);
	}
	pfree(field_hashes);
}

bool
try_hash_keys(KeyHasher *hasher, const KeyVector *keys, KeyType filter_type, uint64 *hashes)
{
	if (hasher->key_type == NULL)
		return false;

	/*
	 * Only a formed row can revalidate the hasher of a record, so that must not depend on enum
	 * labels.  Formed rows can each have different fields.
	 */
	if (hasher->type != RECORDOID)
		resolve_key_type(hasher, keys->values[0]);
	else if (keys->field_count == 0 || hasher->labels.enums != NIL)
		return false;
	if (!hasher->method.never_fails || !are_key_types_equal(hasher->key_type, filter_type))
		return false;
	if (keys->field_count == 0)
	{
		hash_values(&hasher->method, keys->values, NULL, keys->count, hashes);
		return true;
	}

	int field_count;
	const KeyHashMethod *fields = get_row_field_methods(&hasher->method, &field_count);

	if (fields == NULL || field_count != keys->field_count)
		return false;
	hash_unformed_rows(fields, keys, hashes);
	return true;
}

/* A boolean takes one byte and a NULL none, so `results` has the layout of the array's data. */
ArrayType *
build_result_array(ArrayType *keys, const bool *results)
{
	int dimensions = ARR_NDIM(keys);
	int count = ArrayGetNItems(dimensions, ARR_DIMS(keys));
	size_t result_count = count;

	if (count == 0)
		return construct_empty_array(BOOLOID);
	for (int i = 0; ARR_HASNULL(keys) && i < count; i++)
		result_count -= !(ARR_NULLBITMAP(keys)[i / BITS_PER_BYTE] & 1 << i % BITS_PER_BYTE);

	size_t header_size = ARR_DATA_OFFSET(keys);
	ArrayType *result = palloc(header_size + result_count);

	memcpy(result, keys, header_size);
	memcpy((char *) result + header_size, results, result_count);
	SET_VARSIZE(result, header_size + result_count);
	ARR_ELEMTYPE(result) = BOOLOID;
	return result;
}
