#include "core/bloom/layer.h"

#include <math.h>

#include "core/bloom/sizing.h"
#include "core/simd/kernels.h"

/* The rate of a larger array is estimated from this many pages, to within about 1%. */
#define SAMPLED_PAGES 256

static bool
is_descriptor_valid(LayerDescriptor descriptor)
{
	BloomLayout layout = get_descriptor_layout(descriptor);

	return layout.page_lines >= 1 && layout.page_lines <= MAX_PAGE_LINES && layout.key_lines >= 1 &&
		   layout.key_lines <= MAX_KEY_LINES && layout.line_bits >= 1 &&
		   layout.line_bits <= LINE_WORDS;
}

static size_t
get_size(LayerDescriptor descriptor)
{
	return get_array_size(get_descriptor_layout(descriptor));
}

static bool
probe_hash(Layer layer, uint64_t hash)
{
	return kernels->probe_array_hash(get_descriptor_layout(layer.descriptor), layer.data, hash);
}

static void
probe_batch(Layer layer, const Word *hashes, size_t count, bool *found)
{
	kernels->probe_array_batch(get_descriptor_layout(layer.descriptor), layer.data, hashes, count,
							   found);
}

static bool
probe_slices(LayerDescriptor descriptor, const ByteSource *source, size_t offset, uint64_t hash)
{
	BloomLayout layout = get_descriptor_layout(descriptor);
	uint64_t patterns[MAX_KEY_LINES];
	size_t first = SIZE_MAX;
	size_t last = 0;

	for (int i = 0; i < layout.key_lines; i++)
	{
		patterns[i] = derive_pattern(i ? patterns[i - 1] : hash);
		first = min_size(first, get_line_offset(layout, hash, patterns[i]));
		last = max_size(last, get_line_offset(layout, hash, patterns[i]));
	}

	const uint8_t *slice = read_source(source, offset + first, last - first + LINE_BYTES);

	for (int i = 0; i < layout.key_lines; i++)
		if (!kernels->test_line(slice + (get_line_offset(layout, hash, patterns[i]) - first),
								patterns[i], layout.line_bits))
			return false;
	return true;
}

/* Without a population count instruction, the builtin is a call that no loop can vectorize. */
static inline int32_t
count_word_bits(uint64_t word)
{
	word -= word >> 1 & 0x5555555555555555;
	word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
	word = (word + (word >> 4)) & 0x0F0F0F0F0F0F0F0F;
	word += word >> 8;
	word += word >> 16;
	return (int32_t) ((word + (word >> 32)) & 0x7F);
}

/* The probability that a line has all the bits of a random pattern. */
static double
compute_line_match_rate(const uint8_t *line, int bits)
{
	float fill[2 * LINE_WORDS];
	float all_set[LINE_WORDS]; /* for each first word of the pattern */
	float sum = 0;

	for (int word = 0; word < LINE_WORDS; word++)
		all_set[word] = fill[word] = fill[word + LINE_WORDS] =
			(float) count_word_bits(((const Word *) line)[word]) / 64;
	for (int i = 1; i < bits; i++)
		for (int first = 0; first < LINE_WORDS; first++)
			all_set[first] *= fill[first + i];
	for (int first = 0; first < LINE_WORDS; first++)
		sum += all_set[first];
	return (double) sum / LINE_WORDS;
}

/* Measures the bits themselves, so it is also right for an array that is unevenly filled. */
static double
estimate_rate(Layer layer)
{
	BloomLayout layout = get_descriptor_layout(layer.descriptor);
	size_t pages = min_size(layout.pages, SAMPLED_PAGES);
	double sum = 0;

	for (size_t i = 0; i < pages; i++)
	{
		const uint8_t *page =
			layer.data + i * layout.pages / pages * layout.page_lines * LINE_BYTES;
		double page_sum = 0;

		for (size_t line = 0; line < layout.page_lines; line++)
			page_sum += compute_line_match_rate(page + line * LINE_BYTES, layout.line_bits);
		sum += pow(page_sum / layout.page_lines, layout.key_lines);
	}
	return sum / (double) pages;
}

static double
estimate_key_count(Layer layer)
{
	BloomLayout layout = get_descriptor_layout(layer.descriptor);

	return estimate_array_key_count(layout, count_bits(layer.data, get_line_count(layout)));
}

const LayerMethods ARRAY_LAYER_METHODS = {
	.name = "bit array",
	.format_version = 1,
	.position = 3,
	.is_repeatable = true,
	.is_descriptor_valid = is_descriptor_valid,
	.get_size = get_size,
	.probe_hash = probe_hash,
	.probe_batch = probe_batch,
	.probe_slices = probe_slices,
	.estimate_rate = estimate_rate,
	.estimate_key_count = estimate_key_count,
};
