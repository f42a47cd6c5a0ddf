/*
 * Cuckoo filters as the shards of a named filter.
 */
#include "named/named.h"

#include <math.h>

#include "type/cuckoo.h"
#include "type/options.h"

#define IF_ABSENT_ARGUMENT 2
#define KEY_TYPE_ARGUMENT 3
#define BUCKET_SIZE_ARGUMENT 5

/* A shard becomes a table early, because each change of size can move its row. */
#define MAX_EXACT_HASHES 16

/*
 * A shard's capacity is the mean key count plus this many standard deviations.  A filter that
 * may not grow must almost never be full before its capacity.
 */
#define MARGIN_DEVIATIONS 1
#define MARGIN_DEVIATIONS_IF_FIXED 7

static FilterInfo
describe_cuckoo_shard(const uint8 *shard)
{
	CuckooView view;

	open_cuckoo_view(&view, shard);
	return describe_cuckoo_view(&view);
}

static FilterOptions
compute_shard_options(double key_count, double rate, CuckooOptions cuckoo_options)
{
	double deviations =
		cuckoo_options.expansion > 0 ? MARGIN_DEVIATIONS : MARGIN_DEVIATIONS_IF_FIXED;

	return (FilterOptions){(uint64) ceil(key_count + deviations * (sqrt(key_count) + 1)), rate,
						   EXPLICIT_CAPACITY | EXPLICIT_RATE};
}

/* About the most keys whose table fits in SHARD_BYTES, or in one row of buckets if that is more. */
static double
compute_keys_per_shard(double rate, CuckooOptions cuckoo_options)
{
	int key_count = SHARD_BYTES * BITS_PER_BYTE / MIN_FINGERPRINT_BITS;

	for (;; key_count -= 1 + key_count / 128)
	{
		CuckooLayout layout = choose_table_layout(
			compute_shard_options(key_count, rate, cuckoo_options), cuckoo_options, NULL, 0, 0);

		if (get_table_size(layout) <= SHARD_BYTES || layout.rows == 1 || key_count == 1)
			return key_count;
	}
}

static void
load_shard(CuckooFilter *shard, const ShardInput *input)
{
	CuckooOptions cuckoo_options = get_cuckoo_options(input->filter_header);
	double key_count = (double) input->filter_header->capacity / input->shard_count;
	CuckooView view;

	if (input->stored_value)
	{
		open_cuckoo_view(&view, (const uint8 *) VARDATA(input->stored_value));
		load_cuckoo_filter(shard, CurrentMemoryContext, &view);
	}
	else
		init_cuckoo_filter(
			shard, CurrentMemoryContext,
			compute_shard_options(key_count, input->filter_header->rate, cuckoo_options),
			cuckoo_options, input->key_type);
	shard->exact_limit = MAX_EXACT_HASHES;
}

/*
 * Cancels additions against removals of the same hash, and returns how many hashes were to be
 * added.  All keys of one call have the same sign, so the less frequent sign has few entries.
 */
static size_t
cancel_opposite_changes(const ShardInput *input)
{
	size_t addition_count = 0;

	for (size_t i = 0; i < input->hash_count; i++)
		addition_count += input->copies[i] > 0;

	int sign = addition_count <= input->hash_count / 2 ? 1 : -1;

	for (size_t i = 0; i < input->hash_count; i++)
	{
		if (input->copies[i] * sign <= 0)
			continue;
		for (size_t j = 0; j < input->hash_count; j++)
			if (j != i && input->hashes[j] == input->hashes[i])
			{
				input->copies[i] += input->copies[j];
				input->copies[j] = 0;
			}
	}
	return addition_count;
}

static struct varlena *
build_cuckoo_shard(const ShardInput *input)
{
	bool has_additions = cancel_opposite_changes(input) > 0;
	CuckooFilter shard;

	Assert(input->other_values == NIL);
	load_shard(&shard, input);

	/* Removals come first, since they free space in a shard that may not grow. */
	for (size_t i = 0; i < input->hash_count; i++)
		for (int64 copy = input->copies[i]; copy < 0; copy++)
		{
			host_check_interrupts();
			remove_cuckoo_hashes(&shard, &input->hashes[i], 1);
		}
	for (size_t i = 0; i < input->hash_count; i++)
		for (int64 copy = 0; copy < input->copies[i]; copy++)
		{
			host_check_interrupts();
			if (!add_cuckoo_hashes(&shard, &input->hashes[i], 1))
				return NULL;
		}
	if (has_additions && has_narrow_hash(shard.key_type) &&
		count_cuckoo_entries(&shard) >= MAX_EXACT_HASHES)
		check_narrow_hash_limit(shard.key_type,
								(double) count_cuckoo_entries(&shard) * input->shard_count,
								input->filter_header->rate);
	return (struct varlena *) DatumGetPointer(convert_cuckoo_to_datum(&shard));
}

static bool
has_no_expansion(const FilterHeader *filter_header)
{
	return get_cuckoo_options(filter_header).expansion == 0;
}

const NamedFilterMethods NAMED_CUCKOO_METHODS = {
	.type_name = "cuckoofilter",
	.reserve_function = "cf_reserve",
	.counts_copies = true,
	.build_shard = build_cuckoo_shard,
	.has_fixed_capacity = has_no_expansion,
	.count_hash = count_stored_copies,
	.describe_shard = describe_cuckoo_shard,
};

static FilterReference
get_cuckoo_argument(FunctionCallInfo fcinfo)
{
	return get_filter_argument(fcinfo, 0, &NAMED_CUCKOO_METHODS);
}

static KeyOperation
get_insert_operation(FunctionCallInfo fcinfo)
{
	return !PG_ARGISNULL(IF_ABSENT_ARGUMENT) && PG_GETARG_BOOL(IF_ABSENT_ARGUMENT) ? ADD_IF_ABSENT
																				   : ADD_COPY;
}

PG_FUNCTION_INFO_V1(cf_reserve);
Datum
cf_reserve(PG_FUNCTION_ARGS)
{
	FilterOptions options = parse_filter_options(fcinfo, 1);
	CuckooOptions cuckoo_options = parse_cuckoo_options(fcinfo, BUCKET_SIZE_ARGUMENT);
	CuckooFilter empty;

	init_cuckoo_filter(&empty, CurrentMemoryContext, options, cuckoo_options,
					   PG_ARGISNULL(KEY_TYPE_ARGUMENT)
						   ? NO_KEY_TYPE
						   : get_key_type_by_oid(PG_GETARG_OID(KEY_TYPE_ARGUMENT)));
	PG_RETURN_BOOL(create_named_filter(
		fcinfo, &NAMED_CUCKOO_METHODS, convert_cuckoo_to_datum(&empty),
		ceil((double) options.capacity / compute_keys_per_shard(options.rate, cuckoo_options)),
		NULL));
}

PG_FUNCTION_INFO_V1(cf_insert);
Datum
cf_insert(PG_FUNCTION_ARGS)
{
	return change_named_filter(fcinfo, &NAMED_CUCKOO_METHODS, ONE_KEY,
							   get_insert_operation(fcinfo));
}

PG_FUNCTION_INFO_V1(cf_insert_each);
Datum
cf_insert_each(PG_FUNCTION_ARGS)
{
	return change_named_filter(fcinfo, &NAMED_CUCKOO_METHODS, KEY_ARRAY,
							   get_insert_operation(fcinfo));
}

PG_FUNCTION_INFO_V1(cf_delete);
Datum
cf_delete(PG_FUNCTION_ARGS)
{
	return change_named_filter(fcinfo, &NAMED_CUCKOO_METHODS, ONE_KEY, REMOVE_COPY);
}

PG_FUNCTION_INFO_V1(cf_delete_each);
Datum
cf_delete_each(PG_FUNCTION_ARGS)
{
	return change_named_filter(fcinfo, &NAMED_CUCKOO_METHODS, KEY_ARRAY, REMOVE_COPY);
}

PG_FUNCTION_INFO_V1(cf_exists);
Datum
cf_exists(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(probe_named_key(get_cuckoo_argument(fcinfo), get_call_state(fcinfo, 1, ONE_KEY),
								   PG_GETARG_DATUM(1)));
}

bool
try_cf_exists_batch(FunctionCallInfo fcinfo, const KeyVector *keys, bool *found)
{
	return try_probe_named_batch(get_cuckoo_argument(fcinfo), get_call_state(fcinfo, 1, ONE_KEY),
								 keys, found);
}

PG_FUNCTION_INFO_V1(cf_exists_each);
Datum
cf_exists_each(PG_FUNCTION_ARGS)
{
	PG_RETURN_ARRAYTYPE_P(probe_named_array(get_cuckoo_argument(fcinfo),
											get_call_state(fcinfo, 1, KEY_ARRAY),
											PG_GETARG_ARRAYTYPE_P(1)));
}

PG_FUNCTION_INFO_V1(cf_stats);
Datum
cf_stats(PG_FUNCTION_ARGS)
{
	FilterInfo info = describe_named_filter(get_cuckoo_argument(fcinfo));

	return build_info_tuple(fcinfo, &info);
}
