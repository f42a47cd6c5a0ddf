/*
 * Every input is parsed as each foreign format.  A filter that parses gives the same results
 * in memory, by slices and in a batch.  Adding and merging lose no key.
 */
#include "harness.h"

#include "core/interop/builder.h"

#define KEY_COUNT 32

/* A probe of a filter with every bit set takes time in proportion to the hash count. */
#define MAX_PROBED_HASH_COUNT 300

#define REDIS_FIXED_HEADER_BYTES 20
#define REDIS_DESCRIPTOR_BYTES 53

static Value
generate_redis_dump(uint64_t *random)
{
	size_t layer_count = 1 + get_random_count(random, 4);
	size_t size = REDIS_FIXED_HEADER_BYTES + layer_count * REDIS_DESCRIPTOR_BYTES;
	uint8_t *bytes = memset(host_alloc(NULL, MAX_FUZZED_BYTES), 0, MAX_FUZZED_BYTES);

	bytes[8] = layer_count;
	bytes[12] = get_random_below(random, 16);
	for (size_t i = 0; i < layer_count; i++)
	{
		uint8_t *descriptor = bytes + REDIS_FIXED_HEADER_BYTES + i * REDIS_DESCRIPTOR_BYTES;
		size_t byte_count = 1 + get_random_count(random, 9);

		*(Word *) descriptor = byte_count;
		*(Word *) (descriptor + 8) = byte_count * 8 - get_random_below(random, 8);
		descriptor[40] = 1 + get_random_count(random, 3);
		descriptor[52] = get_random_below(random, 2) * 3;
		while (byte_count-- > 0)
			bytes[size++] = get_next_random(random);
	}
	return (Value){bytes, size};
}

static Value
generate_example(uint64_t *random)
{
	InteropFormat format = get_random_below(random, INTEROP_FORMAT_COUNT);
	FilterOptions options = get_random_options(random);
	InteropBuilder builder;

	if (format == INTEROP_REDIS)
		return generate_redis_dump(random);
	init_interop_builder(&builder, NULL, format,
						 INTEROP_FORMATS[format].default_version - get_random_below(random, 2),
						 choose_interop_size(options.capacity, options.rate));
	for (size_t count = get_random_count(random, 12); count > 0; count--)
		add_interop_hashes(&builder,
						   &(InteropHash){get_next_random(random), get_next_random(random)}, 1);
	return (Value){flush_interop_builder(&builder), builder.layout.size};
}

/* The size that the header describes, in any format for which that is all that is invalid. */
static size_t
get_described_size(const uint8_t *bytes)
{
	ByteSource source = make_memory_source(bytes, MAX_FUZZED_BYTES);
	InteropLayout layout = {0};
	InteropError error;

	for (InteropFormat format = 0; format < INTEROP_FORMAT_COUNT; format++)
		if (!parse_interop_filter(format, &source, &layout, &error) &&
			error.code == INTEROP_SIZE_MISMATCH && error.minimum < MAX_FUZZED_BYTES)
			return error.minimum;
	return 0;
}

static bool
parse_value(InteropFormat format, Value value, InteropLayout *layout)
{
	InteropError error;

	if (parse_interop_filter(format, create_sliced_source(value, 8), layout, &error))
		return true;
	if (error.code == INTEROP_INVALID_FIELD)
		require(error.offset < value.size &&
				(error.value < error.minimum || error.value > error.maximum));
	else
		require(error.value == value.size && error.minimum != value.size);
	return false;
}

static bool
is_valid(Value value)
{
	InteropLayout layout = {0};
	bool has_format = false;

	for (InteropFormat format = 0; format < INTEROP_FORMAT_COUNT; format++)
		has_format |= parse_value(format, value, &layout);
	return has_format;
}

static void
probe_hashes(const InteropLayout *layout, Value value, const InteropHash *hashes, bool *found)
{
	ByteSource memory_source = make_memory_source(value.bytes, value.size);
	const ByteSource *sliced_source = create_sliced_source(value, 8);
	bool found_by_slices[KEY_COUNT];

	require(matches_interop_layout(layout, sliced_source));
	probe_interop_batch(layout, &memory_source, hashes, KEY_COUNT, found);
	probe_interop_batch(layout, sliced_source, hashes, KEY_COUNT, found_by_slices);
	for (int i = 0; i < KEY_COUNT; i++)
		require(found[i] == found_by_slices[i] &&
				found[i] == probe_interop_hash(layout, &memory_source, hashes[i]));
}

static void
exercise_builder(InteropFormat format, Value filter, Value other, const InteropHash *hashes)
{
	InteropBuilder builder;
	ByteSource other_source = make_memory_source(other.bytes, other.size);
	bool in_filter[KEY_COUNT];
	bool in_other[KEY_COUNT] = {0};
	bool in_union[KEY_COUNT];

	init_interop_builder_from_filter(&builder, NULL, format, filter.bytes, filter.size);
	probe_hashes(&builder.layout, filter, hashes, in_filter);
	add_interop_hashes(&builder, hashes, KEY_COUNT / 2);
	if (matches_interop_layout(&builder.layout, &other_source))
	{
		probe_hashes(&builder.layout, other, hashes, in_other);
		merge_interop_filter(&builder, other.bytes);
	}
	probe_hashes(&builder.layout, (Value){flush_interop_builder(&builder), filter.size}, hashes,
				 in_union);
	for (int i = 0; i < KEY_COUNT; i++)
		require(in_union[i] || !(i < KEY_COUNT / 2 || in_filter[i] || in_other[i]));

	double rate = estimate_interop_rate(&builder.layout, count_interop_set_bits(&builder));

	require(rate >= 0 && rate <= 1);
}

static void
exercise_filter(InteropFormat format, const InteropLayout *layout, Value filter, Value other,
				uint64_t *random)
{
	const InteropFormatMethods *methods = &INTEROP_FORMATS[format];
	InteropHash hashes[KEY_COUNT];
	bool found[KEY_COUNT];

	for (uint32_t i = 0; i < layout->layer_count; i++)
		if (layout->layers[i].hash_count > MAX_PROBED_HASH_COUNT)
			return;

	/* Keys at both ends of an allocation, where the sanitizer detects a read past them. */
	for (int i = 0; i < KEY_COUNT; i++)
	{
		size_t length = min_size(get_random_count(random, 7), other.size);
		const uint8_t *key = other.bytes + (i % 2 ? other.size - length : 0);

		hashes[i] = i % 3
						? methods->hash_bytes(layout, key, length)
						: methods->hash_integer(layout, (int64_t) get_next_random(random) >> 2 * i);
	}
	probe_hashes(layout, filter, hashes, found);
	if (methods->write_header)
		exercise_builder(format, filter, other, hashes);
}

/* One layout serves all values and formats in turn, which tests its reuse. */
static void
exercise_values(Value first, Value second, uint64_t *random)
{
	InteropLayout layout = {0};

	for (InteropFormat format = 0; format < INTEROP_FORMAT_COUNT; format++)
	{
		if (parse_value(format, first, &layout))
			exercise_filter(format, &layout, first, second, random);
		if (parse_value(format, second, &layout))
			exercise_filter(format, &layout, second, first, random);
	}
}

const FuzzTarget target = {generate_example, get_described_size, is_valid, exercise_values};
