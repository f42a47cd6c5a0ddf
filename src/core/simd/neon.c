#include "core/simd/kernels.h"

#ifdef __aarch64__

#include <arm_neon.h>

#define KERNELS neon_kernels
#define KERNELS_NAME "neon"
#define SELECT_BIT select_bit_broadword
#define TARGET

/* NEON is part of every arm64 CPU. */
static bool
is_supported(void)
{
	return true;
}

/* The pattern's bits for words `word` and `word` + 1. */
CORE_INLINE uint64x2_t
get_pair_mask(uint64_t pattern, unsigned bits, int64_t word)
{
	int64x2_t right_shifts = {-6 * word, -6 * (word + 1)};
	uint64x2_t positions = vshlq_u64(vdupq_n_u64(pattern), right_shifts);

	return vshlq_u64(vld1q_u64(get_word_mask(pattern, bits) + word),
					 vreinterpretq_s64_u64(vandq_u64(positions, vdupq_n_u64(63))));
}

CORE_INLINE uint64x2_t
load_pair(const uint8_t *line, int64_t word)
{
	return vreinterpretq_u64_u8(vld1q_u8(line + word * 8));
}

CORE_INLINE bool
test_line(const uint8_t *line, uint64_t pattern, unsigned bits)
{
	uint64x2_t missing = vdupq_n_u64(0);

	for (int64_t word = 0; word < LINE_WORDS; word += 2)
		missing = vorrq_u64(missing,
							vbicq_u64(get_pair_mask(pattern, bits, word), load_pair(line, word)));
	return vmaxvq_u32(vreinterpretq_u32_u64(missing)) == 0;
}

CORE_INLINE unsigned
set_line(uint8_t *line, uint64_t pattern, unsigned bits)
{
	uint64x2_t newly_set = vdupq_n_u64(0);

	for (int64_t word = 0; word < LINE_WORDS; word += 2)
	{
		uint64x2_t before = load_pair(line, word);
		uint64x2_t new_bits = vbicq_u64(get_pair_mask(pattern, bits, word), before);

		vst1q_u8(line + word * 8, vreinterpretq_u8_u64(vorrq_u64(before, new_bits)));
		newly_set = vsubq_u64(newly_set, vtstq_u64(new_bits, new_bits));
	}
	return (unsigned) vaddvq_u64(newly_set);
}

#include "core/simd/scalar_group.h"
#include "core/simd/template.h"

#endif
