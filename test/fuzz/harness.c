#include "harness.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/hash/xxh3.h"
#include "core/simd/kernels.h"

#define SIZE_BYTES sizeof(uint16_t)

/* Headers and lists of layers lie within this, and a large value's bits would hide them. */
#define STRUCTURE_BYTES 96

extern size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

typedef struct SlicedSource
{
	ByteSource source;
	const uint8_t *all_bytes;
	uint8_t *slice;
} SlicedSource;

void
report_failed_requirement(const char *condition, const char *file, int line)
{
	fprintf(stderr, "%s:%d: requirement failed: %s\n", file, line, condition);
	abort();
}

size_t
get_random_below(uint64_t *random, size_t limit)
{
	return get_next_random(random) % limit;
}

size_t
get_random_count(uint64_t *random, int max_bits)
{
	return get_random_below(random, (size_t) 1 << get_random_below(random, (size_t) max_bits + 1));
}

uint64_t *
create_random_hashes(uint64_t *random, size_t count)
{
	uint64_t *hashes = host_alloc(NULL, count * sizeof(uint64_t));

	for (size_t i = 0; i < count; i++)
		hashes[i] = get_next_random(random);
	return hashes;
}

FilterOptions
get_random_options(uint64_t *random)
{
	static const double RATES[] = {MAX_RATE, 0.1, DEFAULT_RATE, 1e-4, MIN_RATE};
	uint64_t capacity = 1 + get_random_count(random, 14);
	double rate = RATES[get_random_below(random, sizeof(RATES) / sizeof(RATES[0]))];

	return (FilterOptions){capacity, rate, (uint8_t) get_random_below(random, 4)};
}

size_t
compute_layered_size(const uint8_t *bytes,
					 size_t (*get_described_size)(const FilterHeader *, const uint8_t *descriptor))
{
	const FilterHeader *header = (const FilterHeader *) bytes;
	size_t descriptors = get_body_offset(header);
	size_t size = descriptors + header->layer_count * sizeof(Word);

	if (size > MAX_FUZZED_BYTES)
		return 0;
	for (size_t i = 0; i < header->layer_count; i++)
		size += get_described_size(header, bytes + descriptors + i * sizeof(Word));
	return size;
}

/* In an allocation of its own, so that the sanitizer sees a read past either end. */
static uint8_t *
copy_bytes(const uint8_t *bytes, size_t size, size_t extra_size)
{
	return memcpy(host_alloc(NULL, size + extra_size), bytes, size);
}

bool
is_valid_with_checksum(Value stored, const ValueFormat *format)
{
	uint8_t *external = copy_bytes(stored.bytes, stored.size, CHECKSUM_BYTES);

	*(Word *) (external + stored.size) = compute_checksum(external, stored.size);
	return validate_external_value(format, external, stored.size + CHECKSUM_BYTES).code ==
		   VALIDATION_OK;
}

static const uint8_t *
fetch_slice(const ByteSource *source, size_t offset, size_t length)
{
	SlicedSource *self = (SlicedSource *) source;

	require(offset <= source->size && length <= source->size - offset);
	if (self->slice)
		host_free(self->slice);
	return self->slice = copy_bytes(self->all_bytes + offset, length, 0);
}

const ByteSource *
create_sliced_source(Value value, size_t present_size)
{
	SlicedSource *self = host_alloc(NULL, sizeof(SlicedSource));

	present_size = min_size(present_size, value.size);
	*self = (SlicedSource){
		.source = {copy_bytes(value.bytes, present_size, 0), present_size, value.size, fetch_slice},
		.all_bytes = value.bytes,
	};
	return &self->source;
}

static void
split_input(const uint8_t *input, size_t size, Value values[2])
{
	uint16_t first = 0;
	size_t start = min_size(size, SIZE_BYTES);

	memcpy(&first, input, start);
	first = (uint16_t) min_size(first, size - start);
	values[0] = (Value){input + start, first};
	values[1] = (Value){input + start + first, size - start - first};
	for (int i = 0; i < 2; i++)
	{
		values[i].size = min_size(values[i].size, MAX_FUZZED_BYTES);
		values[i].bytes = copy_bytes(values[i].bytes, values[i].size, 0);
	}
}

/* Most changes to a header call for another length, which blind mutation would never find. */
static Value
mutate_value(Value value, uint64_t *random)
{
	uint8_t *bytes = host_alloc(NULL, MAX_FUZZED_BYTES);
	size_t size = value.size;

	memset(bytes, get_random_below(random, 2) ? 0 : 0xFF, MAX_FUZZED_BYTES);
	memcpy(bytes, value.bytes, size);
	if (size > STRUCTURE_BYTES && get_random_below(random, 2))
		LLVMFuzzerMutate(bytes, STRUCTURE_BYTES, STRUCTURE_BYTES);
	else
		size = LLVMFuzzerMutate(bytes, size, MAX_FUZZED_BYTES);

	size_t declared_size = target.get_declared_size(bytes);
	bool is_resized =
		declared_size > 0 && declared_size <= MAX_FUZZED_BYTES && get_random_below(random, 8) > 0;

	return (Value){bytes, is_resized ? declared_size : size};
}

size_t
LLVMFuzzerCustomMutator(uint8_t *input, size_t size, size_t max_size, unsigned seed)
{
	uint64_t random = seed;
	size_t chosen = get_random_below(&random, 2);
	Value values[2];

	split_input(input, size, values);
	if (get_random_below(&random, 32) == 0)
		values[chosen] = target.create_example(&random);
	else
		values[chosen] =
			mutate_value(values[get_random_below(&random, 8) ? chosen : !chosen], &random);

	if (values[chosen].size <= MAX_FUZZED_BYTES &&
		SIZE_BYTES + values[0].size + values[1].size <= max_size)
	{
		memcpy(input, &(uint16_t){(uint16_t) values[0].size}, SIZE_BYTES);
		memcpy(input + SIZE_BYTES, values[0].bytes, values[0].size);
		memcpy(input + SIZE_BYTES + values[0].size, values[1].bytes, values[1].size);
		size = SIZE_BYTES + values[0].size + values[1].size;
	}
	free_all_allocations();
	return size;
}

static void
choose_random_kernels(uint64_t *random)
{
	for (const Kernels *const *set = all_kernels; *set; set++)
		if ((*set)->is_supported() && (set[1] == NULL || get_random_below(random, 2)))
		{
			kernels = *set;
			return;
		}
}

static void
exercise_within_limits(Value a, Value b, uint64_t random)
{
	jmp_buf limit_reached;

	choose_random_kernels(&random);
	failure_jump_buffer = &limit_reached;
	if (setjmp(limit_reached) == 0)
		target.exercise(a, b, &random);
	failure_jump_buffer = NULL;
}

int
LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
	Value values[2];

	split_input(input, size, values);

	bool has_first = target.is_valid(values[0]);
	bool has_second = target.is_valid(values[1]);

	if (has_first || has_second)
		exercise_within_limits(values[!has_first], values[has_second],
							   compute_bytes_hash(input, size));
	free_all_allocations();
	return 0;
}
