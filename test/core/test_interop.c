/*
 * What the foreign libraries cannot show in a test: the same results on other CPUs, sizes
 * that are too large to build, and the accuracy of the rate estimate.
 */
#include "support.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/hash/murmur.h"
#include "core/interop/builder.h"

#define FOX "The quick brown fox jumps over the lazy dog"
#define PROBE_COUNT 500000

static uint32_t
hash_murmur2_32(const uint8_t *bytes, size_t length, uint32_t seed, uint8_t *output)
{
	uint32_t hash = compute_murmur2_32(bytes, length, seed);

	memcpy(output, &hash, sizeof(hash));
	return hash;
}

static uint32_t
hash_murmur2_64(const uint8_t *bytes, size_t length, uint32_t seed, uint8_t *output)
{
	uint64_t hash = compute_murmur2_64(bytes, length, seed);

	memcpy(output, &hash, sizeof(hash));
	return (uint32_t) hash;
}

/* SMHasher's verification value: the hash of the hashes of 256 keys with their own seeds. */
static uint32_t
compute_verification_value(uint32_t (*hash)(const uint8_t *, size_t, uint32_t, uint8_t *),
						   size_t hash_size)
{
	uint8_t key[256];
	uint8_t hashes[256 * sizeof(uint64_t)];

	for (size_t i = 0; i < sizeof(key); i++)
	{
		key[i] = i;
		hash(key, i, 256 - i, hashes + i * hash_size);
	}
	return hash(hashes, 256 * hash_size, 0, key);
}

static void
test_murmur(void)
{
	Hash128 fox = compute_murmur3_128((const uint8_t *) FOX, strlen(FOX));

	report_test(fox.low == UINT64_C(0xE34BBC7BBC071B6C) && fox.high == UINT64_C(0x7A433CA9C49A9347),
				"MurmurHash3 has its published value");
	report_test(compute_verification_value(hash_murmur2_32, 4) == 0x27864C1E &&
					compute_verification_value(hash_murmur2_64, 8) == 0x1F0D3804,
				"MurmurHash2 and MurmurHash64A have their published values");
}

static bool
is_modulo_exact(uint64_t bit_count, uint64_t *random_state)
{
	InteropLayer layer = make_interop_layer(0, bit_count, 1);
	bool is_exact = true;

	for (int i = 0; i < 100; i++)
	{
		uint64_t position = i == 0 ? UINT64_MAX : get_next_random(random_state);
		uint64_t multiple = position / bit_count * bit_count;
		uint64_t dividends[] = {position, multiple, multiple - 1};

		for (size_t j = 0; j < lengthof(dividends); j++)
			is_exact &= get_bit_index(ADDRESSING_UNSIGNED, &layer, dividends[j]) ==
						dividends[j] % bit_count;
	}
	return is_exact;
}

static void
test_modulo(void)
{
	uint64_t random_state = 1;
	bool is_exact = true;

	for (uint64_t power = 2; power < UINT64_C(1) << 52; power *= 2)
		is_exact &= is_modulo_exact(power - 1, &random_state) &&
					is_modulo_exact(power, &random_state) &&
					is_modulo_exact(power + 1, &random_state) &&
					is_modulo_exact(power + get_next_random(&random_state) % power, &random_state);
	report_test(is_exact, "a bit index is the position modulo the bit count, for every size");
}

static bool
is_hashed_as_decimal(int64_t key)
{
	InteropLayout layout = {0};
	char text[32];
	size_t length = snprintf(text, sizeof(text), "%" PRId64, key);

	return hash_redis_integer(&layout, key).start ==
		   hash_redis_bytes(&layout, (const uint8_t *) text, length).start;
}

static void
test_decimal_keys(void)
{
	uint64_t random_state = 1;
	bool are_equal = is_hashed_as_decimal(INT64_MIN) && is_hashed_as_decimal(INT64_MAX);

	for (int64_t power = 1; power <= INT64_MAX / 10; power *= 10)
		are_equal &= is_hashed_as_decimal(power * 10) && is_hashed_as_decimal(1 - power * 10);
	for (int64_t i = 0; i < 10000; i++)
		are_equal &= is_hashed_as_decimal(i * 10001) &&
					 is_hashed_as_decimal((int64_t) get_next_random(&random_state) >> i % 64);
	report_test(are_equal, "RedisBloom's hash of an integer is that of its decimal text");
}

static void
test_sizing(void)
{
	InteropSize size = choose_interop_size(1000000, 0.01);

	report_test(size.word_count == 149767 && size.hash_count == 7,
				"a million keys at 1%% have the size that Guava chooses");
	report_test(choose_interop_capacity(ADDRESSING_INT32, 300000000, 0.01) == 0 &&
					choose_interop_capacity(ADDRESSING_INVERT_NEGATIVE, 300000000, 0.01) > 0,
				"no capacity holds 1%% for 300 million keys with 32-bit positions");
}

typedef struct RateCase
{
	InteropFormat format;
	uint32_t version;
	int64_t key_count;
	double rate;
} RateCase;

/* Builds a filter of the keys 0 to key_count - 1, and probes it with negative keys. */
static double
measure_rate(RateCase rate_case, uint64_t capacity, InteropBuilder *builder)
{
	HashIntegerFunction *hash_integer = INTEROP_FORMATS[rate_case.format].hash_integer;
	const InteropLayout *layout = &builder->layout;
	double found_count = 0;

	init_interop_builder(builder, NULL, rate_case.format, rate_case.version,
						 choose_interop_size(capacity, rate_case.rate));
	for (int64_t key = 0; key < rate_case.key_count; key++)
		add_interop_hashes(builder, (InteropHash[]){hash_integer(layout, key)}, 1);

	ByteSource source = make_memory_source(flush_interop_builder(builder), layout->size);

	for (int64_t key = 1; key <= PROBE_COUNT; key++)
		found_count += probe_interop_hash(layout, &source, hash_integer(layout, -key));
	return found_count / PROBE_COUNT;
}

static void
test_rate_estimate(RateCase rate_case)
{
	InteropBuilder builder;
	double measured = measure_rate(rate_case, rate_case.key_count, &builder);
	uint64_t set_bit_count = count_interop_set_bits(&builder);
	double estimated = estimate_interop_rate(&builder.layout, set_bit_count);
	uint64_t capacity = choose_interop_capacity(
		builder.layout.addressing,
		estimate_max_key_count(&builder.layout, set_bit_count, 100 * rate_case.key_count),
		rate_case.rate);
	double corrected = measure_rate(rate_case, capacity, &builder);

	report_test(
		estimated < 2 * measured && measured < 2 * estimated && corrected <= rate_case.rate,
		"%s version %u, %d keys at %g: measured %.2g, estimated %.2g, with capacity %d %.2g",
		INTEROP_FORMATS[rate_case.format].name, rate_case.version, (int) rate_case.key_count,
		rate_case.rate, measured, estimated, (int) capacity, corrected);
	free_all_allocations();
}

int
main(void)
{
	static const RateCase options[] = {{.key_count = 10, .rate = 1e-5},
									   {.key_count = 100, .rate = 1e-4},
									   {.key_count = 1000, .rate = 0.01}};

	test_murmur();
	test_modulo();
	test_decimal_keys();
	test_sizing();
	for (size_t i = 0; i < lengthof(options); i++)
	{
		int64_t key_count = options[i].key_count;
		double rate = options[i].rate;

		test_rate_estimate((RateCase){INTEROP_GUAVA, GUAVA_STRATEGY_64, key_count, rate});
		test_rate_estimate((RateCase){INTEROP_SPARK, SPARK_VERSION_1, key_count, rate});
		test_rate_estimate((RateCase){INTEROP_SPARK, SPARK_VERSION_2, key_count, rate});
	}
	return finish_tests();
}
