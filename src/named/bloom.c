/*
 * Bloom filters as the shards of a named filter.
 */
#include "named/definition.h"

#include <math.h>

#include "utils/timestamp.h"

#include "core/bloom/sizing.h"
#include "type/bloom.h"
#include "type/options.h"

#define KEY_TYPE_ARGUMENT 3
#define TTL_ARGUMENT 5

/* A shard becomes a bit array early, because each change of size can move its row. */
#define MAX_EXACT_HASHES 16

/* The share of the rate that is reserved for growth suffices up to this factor. */
#define MAX_RATE_FACTOR 1.5

#define CACHED_SIZINGS 8

/* The sizing of one filter's shards, which takes longer than the rest of an insert. */
typedef struct ShardSizing
{
	uint64 key_count;
	double filter_rate;
	FilterOptions options;
	BloomLayout layout;
	uint64 set_bit_limit;
} ShardSizing;

static FilterInfo
describe_bloom_shard(const uint8 *shard)
{
	FilterView view;

	open_view(&view, shard);
	return describe_bloom_view(&view);
}

static uint64_t
count_bloom_hash(const ByteSource *shard, uint64_t hash)
{
	return probe_bloom_hash(shard, hash, NULL);
}

static void
prefetch_bloom_hash(const uint8 *example, const uint8 *shard, uint64 hash)
{
	size_t offset = get_body_offset((const FilterHeader *) example);
	const LayerDescriptor *layer = (const LayerDescriptor *) (example + offset);

	if (layer->kind == LAYER_BITS)
		prefetch_array_lines(get_descriptor_layout(*layer), shard + offset + sizeof(*layer), hash);
}

/* The options of one generation of a sliding window.  Any other filter is a single generation. */
static FilterOptions
get_generation_options(FilterOptions options, bool is_window)
{
	if (is_window)
	{
		options.capacity = (options.capacity + GENERATIONS_PER_TTL - 1) / GENERATIONS_PER_TTL;
		options.rate /= LIVE_GENERATIONS;
	}
	return options;
}

/*
 * A single filter is sized with a margin of 2.5 standard deviations.  A named filter's rate is
 * the mean of its shards' rates, which varies far less, so a shard declares a higher rate that
 * cancels most of the margin.  The rate is about proportional to key_count ^ exponent.
 */
static FilterOptions
compute_shard_options(double key_count, double rate)
{
	double margin = 2.5 / sqrt(key_count) * (1 - 1 / sqrt(MIN_SHARDS));
	double exponent = -0.6 * log2(rate);
	double factor = Min(pow(1 + margin, exponent), MAX_RATE_FACTOR);

	/* A tiny shard's array is a whole line, which holds more keys and so has a smaller margin. */
	if (key_count < LINE_BITS)
		factor = Min(factor, pow(1 + 2 / sqrt(LINE_BITS), exponent));
	return (FilterOptions){(uint64) ceil(key_count), Min(rate * factor, MAX_RATE),
						   EXPLICIT_CAPACITY | EXPLICIT_RATE};
}

static BloomLayout
choose_first_layout(FilterOptions options)
{
	return choose_layout((double) options.capacity, get_layer_budget(options.rate, 0));
}

/* The most keys whose array fits in SHARD_BYTES. */
static double
compute_keys_per_shard(double rate)
{
	int low = 1;
	int high = SHARD_BYTES * BITS_PER_BYTE;

	while (high - low > 1)
	{
		int middle = (low + high) / 2;

		if (get_array_size(choose_first_layout(compute_shard_options(middle, rate))) <= SHARD_BYTES)
			low = middle;
		else
			high = middle;
	}
	return low;
}

static const ShardSizing *
get_shard_sizing(const ShardInput *input)
{
	static ShardSizing sizings[CACHED_SIZINGS];
	static int newest;
	FilterOptions generation =
		get_generation_options(get_header_options(input->filter_header), input->is_window);
	uint64 key_count = Max(1, (generation.capacity + input->shard_count - 1) / input->shard_count);

	for (int i = 0; i < CACHED_SIZINGS; i++)
		if (sizings[i].key_count == key_count && sizings[i].filter_rate == generation.rate)
			return &sizings[i];

	FilterOptions options = compute_shard_options((double) key_count, generation.rate);
	BloomLayout layout = choose_first_layout(options);

	newest = (newest + 1) % CACHED_SIZINGS;
	sizings[newest] =
		(ShardSizing){key_count, generation.rate, options, layout,
					  compute_set_bit_limit(layout, get_layer_budget(options.rate, 0))};
	return &sizings[newest];
}

/* The fast path: the shard is one bit array with enough free space, or is about to become one. */
static bool
try_add_to_first_array(FilterView *shard, const ShardSizing *sizing, const ShardInput *input)
{
	BloomLayout layout = sizing->layout;
	uint8 *lines = palloc0(get_array_size(layout));

	if (shard->layer_count == 1 && count_bit_arrays(shard) == 1 &&
		are_layouts_equal(get_bit_array(shard, 0).layout, layout))
		memcpy(lines, get_bit_array(shard, 0).lines, get_array_size(layout));
	else if (count_bit_arrays(shard) == 0 &&
			 get_exact_count(shard) + input->hash_count > MAX_EXACT_HASHES)
		kernels->add_to_array(layout, lines, get_exact_hashes(shard), get_exact_count(shard));
	else
		return false;

	kernels->add_to_array(layout, lines, input->hashes, input->hash_count);
	if (count_bits(lines, get_line_count(layout)) > sizing->set_bit_limit)
		return false;
	shard->layer_count = 0;
	append_array_layer(shard, layout, lines);
	return true;
}

static void
add_to_any_layers(FilterView *shard, const ShardInput *input)
{
	BloomFilter filter;
	ListCell *cell;

	load_bloom_filter(&filter, CurrentMemoryContext, shard);
	foreach (cell, input->other_values)
	{
		open_view(shard, (const uint8 *) VARDATA((struct varlena *) lfirst(cell)));
		shard->options = filter.options;
		merge_bloom_view(&filter, shard);
	}
	add_bloom_hashes(&filter, input->hashes, input->hash_count);
	get_bloom_view(&filter, shard);
}

static struct varlena *
build_bloom_shard(const ShardInput *input)
{
	const ShardSizing *sizing = get_shard_sizing(input);
	FilterView shard;

	shard.options = sizing->options;
	shard.key_type = input->key_type;
	shard.layer_count = 0;
	if (input->stored_value)
		open_view(&shard, (const uint8 *) VARDATA(input->stored_value));
	if (input->other_values != NIL || !try_add_to_first_array(&shard, sizing, input))
		add_to_any_layers(&shard, input);
	if (has_narrow_hash(shard.key_type) && count_bit_arrays(&shard) > 0)
		check_narrow_hash_limit(shard.key_type, estimate_key_count(&shard) * input->shard_count,
								sizing->filter_rate);
	return (struct varlena *) DatumGetPointer(convert_view_to_datum(&shard));
}

const NamedFilterMethods NAMED_BLOOM_METHODS = {
	.type_name = "bloomfilter",
	.reserve_function = "bf_reserve",
	.build_shard = build_bloom_shard,
	.count_hash = count_bloom_hash,
	.describe_shard = describe_bloom_shard,
	.prefetch_hash = prefetch_bloom_hash,
};

PG_FUNCTION_INFO_V1(bf_reserve);
Datum
bf_reserve(PG_FUNCTION_ARGS)
{
	const Interval *ttl =
		is_argument_given(fcinfo, TTL_ARGUMENT) ? PG_GETARG_INTERVAL_P(TTL_ARGUMENT) : NULL;
	FilterView empty = {
		.options = parse_filter_options(fcinfo, 1),
		.key_type = PG_ARGISNULL(KEY_TYPE_ARGUMENT)
						? NO_KEY_TYPE
						: get_key_type_by_oid(PG_GETARG_OID(KEY_TYPE_ARGUMENT)),
	};
	FilterOptions generation =
		get_generation_options(empty.options, ttl && compute_generation_length(ttl) > 0);

	if (generation.rate < MIN_RATE)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("error_rate %g is too low for a filter with a ttl", empty.options.rate),
				errhint("Use at least %g.", MIN_RATE * LIVE_GENERATIONS));
	PG_RETURN_BOOL(create_named_filter(
		fcinfo, &NAMED_BLOOM_METHODS, convert_view_to_datum(&empty),
		ceil((double) generation.capacity / compute_keys_per_shard(generation.rate)), ttl));
}

PG_FUNCTION_INFO_V1(bf_insert);
Datum
bf_insert(PG_FUNCTION_ARGS)
{
	return change_named_filter(fcinfo, &NAMED_BLOOM_METHODS, ONE_KEY, ADD_IF_ABSENT);
}

PG_FUNCTION_INFO_V1(bf_insert_each);
Datum
bf_insert_each(PG_FUNCTION_ARGS)
{
	return change_named_filter(fcinfo, &NAMED_BLOOM_METHODS, KEY_ARRAY, ADD_IF_ABSENT);
}
