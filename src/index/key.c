#include "index/key.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "core/simd/kernels.h"
#include "key/method.h"

static Oid
get_column_type(Relation index, int column)
{
	return TupleDescAttr(RelationGetDescr(index), column)->atttypid;
}

void
init_index_key_hasher(IndexKeyHasher *hasher, Relation index, const Oid *key_types,
					  MemoryContext context)
{
	hasher->column_count = IndexRelationGetNumberOfKeyAttributes(index);
	hasher->columns = MemoryContextAlloc(context, hasher->column_count * sizeof(KeyHasher));
	for (int i = 0; i < hasher->column_count; i++)
	{
		init_key_hasher(&hasher->columns[i], key_types ? key_types[i] : get_column_type(index, i),
						index->rd_indcollation[i], context);
		hasher->columns[i].hashes_enum_oids = true;
	}
}

static inline uint64
hash_column(KeyHasher *column, Datum value)
{
	if (unlikely(!column->is_final))
		resolve_key_type(column, value);
	return apply_hash_method(&column->method, value);
}

static inline uint64
chain_column(uint64 chain, KeyHasher *column, Datum value, bool is_null)
{
	return is_null ? compute_integer_hash((int64) chain)
				   : compute_pair_hash(chain, hash_column(column, value));
}

uint64
hash_index_key(IndexKeyHasher *hasher, const Datum *values, const bool *nulls)
{
	uint64 chain = 0;

	if (hasher->column_count == 1)
		return hash_column(hasher->columns, values[0]);
	for (int i = 0; i < hasher->column_count; i++)
		chain = chain_column(chain, &hasher->columns[i], values[i], nulls[i]);
	return chain;
}

void
hash_index_keys(IndexKeyHasher *hasher, const Datum *values, const bool *nulls, size_t count,
				uint64 *hashes)
{
	if (hasher->column_count > 1)
	{
		memset(hashes, 0, count * sizeof(uint64));
		for (int column = 0; column < hasher->column_count; column++)
			for (size_t i = 0; i < count; i++)
				hashes[i] = chain_column(hashes[i], &hasher->columns[column],
										 values[column * count + i], nulls[column * count + i]);
	}
	else if (FLOAT8PASSBYVAL && hasher->columns->method.hash == hash_key_int8)
		kernels->hash_integers((const int64 *) values, count, hashes);
	else
		for (size_t i = 0; i < count; i++)
			hashes[i] = hash_column(hasher->columns, values[i]);
}

/* Returns NULL unless the type is a built-in scalar that can be a key. */
static const char *
get_scalar_key_type(Oid type)
{
	KeyHashMethod method;
	KeyHasherBuildState build_state = {0};

	initStringInfo(&build_state.name);
	return build_scalar_method(&method, type, &build_state) ? build_state.name.data : NULL;
}

bool
can_probe_index_column(Oid column_type, Oid probe_type)
{
	if (column_type == probe_type)
		return true;
	column_type = getBaseType(column_type);
	probe_type = getBaseType(probe_type);
	if (column_type == probe_type)
		return true;

	const char *column_key_type = get_scalar_key_type(column_type);
	const char *probe_key_type = get_scalar_key_type(probe_type);

	return column_key_type && probe_key_type && strcmp(column_key_type, probe_key_type) == 0;
}

KeyType
get_index_key_type(Relation index)
{
	int column_count = IndexRelationGetNumberOfKeyAttributes(index);
	KeyHasherBuildState build_state = {.hashes_enum_oids = true};
	KeyHashMethod method;

	initStringInfo(&build_state.name);
	for (int i = 0; i < column_count; i++)
	{
		if (column_count > 1)
			appendStringInfoChar(&build_state.name, i == 0 ? '(' : ',');
		build_hash_method(&method, get_column_type(index, i), index->rd_indcollation[i],
						  &build_state);
	}
	if (column_count > 1)
		appendStringInfoChar(&build_state.name, ')');
	return copy_key_type(CurrentMemoryContext, build_state.name.data);
}

static uint64 chain_type_definition(uint64 chain, Oid type);

/* Dropped attributes count too: dropping one and adding another of its type changes the hash. */
static uint64
chain_row_definition(uint64 chain, Oid type)
{
	TupleDesc descriptor = lookup_rowtype_tupdesc(type, -1);

	for (int i = 0; i < descriptor->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(descriptor, i);

		chain = compute_pair_hash(chain, attribute->attisdropped);
		if (!attribute->attisdropped)
			chain = chain_type_definition(chain, attribute->atttypid);
	}
	ReleaseTupleDesc(descriptor);
	return compute_integer_hash((int64) chain);
}

/* Leaves out type names, which can be renamed with no effect on the hash. */
static uint64
chain_type_definition(uint64 chain, Oid type)
{
	if (type < FirstNormalObjectId)
		return chain;
	check_stack_depth();
	switch (get_typtype(type))
	{
		case TYPTYPE_DOMAIN:
			return chain_type_definition(chain, getBaseType(type));
		case TYPTYPE_COMPOSITE:
			return chain_row_definition(chain, type);
		case TYPTYPE_RANGE:
			return chain_type_definition(chain, get_range_subtype(type));
		case TYPTYPE_MULTIRANGE:
			return chain_type_definition(chain, get_multirange_range(type));
		case TYPTYPE_BASE:
			break;
		default:
			return chain;
	}
	if (type_is_array(type))
		return chain_type_definition(chain, get_element_type(type));

	/* After its name, an extension type's key type has the hash method, encoding and locale. */
	const char *hash_method = strchr(get_key_type_by_oid(type), ';');

	return compute_pair_hash(chain, compute_bytes_hash(hash_method, strlen(hash_method)));
}

uint64
compute_key_definition_digest(Relation index)
{
	uint64 chain = 0;

	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++)
		chain = chain_type_definition(chain, get_column_type(index, i));
	return chain;
}
