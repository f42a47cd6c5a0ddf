#include "core/sparse/layer.h"

#include <math.h>

#include "core/format.h"
#include "core/sparse/layout.h"
#include "core/sparse/probe.h"

/* A prefix takes at least a byte, so a value has fewer than 2^MAX_COUNT_BITS. */
#define MAX_COUNT_BITS 29

_Static_assert(MAX_VALUE_BYTES < (size_t) 1 << MAX_COUNT_BITS,
			   "prefixes are too short for the size limit");

int
choose_prefix_bits(double rate)
{
	return MAX_COUNT_BITS - ilogb(rate);
}

static size_t
get_size(LayerDescriptor descriptor)
{
	return descriptor.count * sizeof(Word);
}

static bool
is_descriptor_valid(LayerDescriptor descriptor)
{
	SparseLayout layout = get_sparse_layout(descriptor);

	return descriptor.parameters[2] == 0 && layout.prefix_bits <= MAX_PREFIX_BITS &&
		   layout.partition_bits <= MAX_PARTITION_BITS &&
		   get_remainder_bits(layout) >= MIN_REMAINDER_BITS &&
		   get_size(descriptor) >=
			   get_padded_size(get_directory_offset(get_partition_count(layout) + 1));
}

static bool
is_partition_valid(SparseLayout layout, const uint8_t *partition, size_t size)
{
	size_t count = count_partition_prefixes(layout, size);
	size_t unary_bits = SEPARATOR_BITS + count;
	size_t padding_bits = size * 8 - unary_bits - count * (size_t) get_remainder_bits(layout);
	size_t index = 0;
	size_t previous_position = 0;
	uint64_t previous_remainder = 0;
	bool is_sorted = true;

	/* The first and last separators, and the padding after the last, are zero. */
	if (get_partition_size(layout, count) != size || (partition[0] & 1) != 0 ||
		(load_bits(partition, unary_bits - 1) & ((2U << padding_bits) - 1)) != 0)
		return false;
	for (size_t first_bit = 0; first_bit < unary_bits; first_bit += 64)
		for (uint64_t word = load_unary_word(partition, first_bit, unary_bits); word != 0;
			 word &= word - 1)
		{
			if (index == count)
				return false;

			size_t position = first_bit + (size_t) __builtin_ctzll(word);
			uint64_t remainder = load_remainder(layout, partition, size, index);

			is_sorted &= (index++ == 0) | (position > previous_position + 1) |
						 (remainder > previous_remainder);
			previous_position = position;
			previous_remainder = remainder;
		}
	return is_sorted && index == count;
}

static ValidationResult
validate_layer(Layer layer, size_t offset)
{
	SparseLayout layout = get_sparse_layout(layer.descriptor);
	size_t size = get_size(layer.descriptor);
	size_t start = get_directory_offset(get_partition_count(layout) + 1);
	size_t prefix_count = 0;

	RETURN_IF_INVALID(validate_field("Sparse directory", offset + get_directory_offset(0),
									 get_partition_offset(layer.data, 0) == start));
	for (size_t partition = 0; partition < get_partition_count(layout); partition++)
	{
		size_t end = get_partition_offset(layer.data, partition + 1);

		host_check_interrupts();
		if (end < start + MIN_PARTITION_BYTES || get_padded_size(end) > size)
			return validate_field("Sparse directory", offset + get_directory_offset(partition + 1),
								  false);
		if (!is_partition_valid(layout, layer.data + start, end - start))
			return validate_field("Sparse partition", offset + start, false);
		prefix_count += count_partition_prefixes(layout, end - start);
		start = end;
	}

	static const uint8_t ZEROS[SPARSE_PADDING_BYTES + sizeof(Word)];

	RETURN_IF_INVALID(validate_field("Sparse padding", offset + start,
									 get_padded_size(start) == size &&
										 memcmp(layer.data + start, ZEROS, size - start) == 0));
	return validate_field("Sparse prefix count", offset,
						  prefix_count > 0 && prefix_count == get_prefix_count(layer));
}

static int
get_prefix_bits(LayerDescriptor descriptor)
{
	return get_sparse_layout(descriptor).prefix_bits;
}

static double
compute_rate(Layer layer)
{
	return ldexp((double) get_prefix_count(layer), -get_prefix_bits(layer.descriptor));
}

/* Corrects for keys that share a prefix. */
static double
estimate_key_count(Layer layer)
{
	return ldexp(-log1p(-fmin(compute_rate(layer), 0.999)), get_prefix_bits(layer.descriptor));
}

const LayerMethods SPARSE_LAYER_METHODS = {
	.name = "sparse",
	.format_version = 2,
	.position = 1,
	.is_descriptor_valid = is_descriptor_valid,
	.validate_layer = validate_layer,
	.get_size = get_size,
	.get_prefix_bits = get_prefix_bits,
	.probe_hash = probe_sparse_hash,
	.probe_batch = probe_sparse_batch,
	.probe_slices = probe_sparse_slices,
	.estimate_rate = compute_rate,
	.estimate_key_count = estimate_key_count,
};
