#include "core/simd/kernels.h"

#define KERNELS portable_kernels
#define KERNELS_NAME "portable"
#define SELECT_BIT select_bit_broadword
#define TARGET

static bool
is_supported(void)
{
	return true;
}

CORE_INLINE bool
test_line(const uint8_t *line, uint64_t pattern, unsigned bits)
{
	uint64_t missing = 0;

	for (unsigned i = 0; i < bits; i++)
	{
		unsigned word = (get_first_word(pattern) + i) % LINE_WORDS;

		missing |= get_pattern_bit(pattern, word) & ~((const Word *) line)[word];
	}
	return missing == 0;
}

CORE_INLINE unsigned
set_line(uint8_t *line, uint64_t pattern, unsigned bits)
{
	unsigned newly_set = 0;

	for (unsigned i = 0; i < bits; i++)
	{
		unsigned word = (get_first_word(pattern) + i) % LINE_WORDS;
		uint64_t bit = get_pattern_bit(pattern, word);

		newly_set += (((Word *) line)[word] & bit) == 0;
		((Word *) line)[word] |= bit;
	}
	return newly_set;
}

#include "core/simd/scalar_group.h"
#include "core/simd/template.h"
