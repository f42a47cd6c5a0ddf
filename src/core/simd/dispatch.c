#include "core/simd/kernels.h"

/* clang-format off */
#define USED(bits, first, word) (((word) + LINE_WORDS - (first)) % LINE_WORDS < (bits))
#define WORDS(b, f) {USED(b, f, 0), USED(b, f, 1), USED(b, f, 2), USED(b, f, 3), \
					 USED(b, f, 4), USED(b, f, 5), USED(b, f, 6), USED(b, f, 7)}
#define STARTS(b) {WORDS(b, 0), WORDS(b, 1), WORDS(b, 2), WORDS(b, 3), \
				   WORDS(b, 4), WORDS(b, 5), WORDS(b, 6), WORDS(b, 7)}
/* clang-format on */

const uint64_t WORD_MASKS[LINE_WORDS][LINE_WORDS][LINE_WORDS]
	__attribute__((aligned(LINE_BYTES))) = {
		STARTS(1), STARTS(2), STARTS(3), STARTS(4), STARTS(5), STARTS(6), STARTS(7), STARTS(8),
};

const Kernels *const all_kernels[] = {
#if defined(__x86_64__)
	&avx512_kernels,
	&avx2_kernels,
#elif defined(__aarch64__)
	&neon_kernels,
#endif
	&portable_kernels,
	NULL,
};

const Kernels *kernels = &portable_kernels;

void
choose_kernels(void)
{
	for (const Kernels *const *candidate = all_kernels; *candidate; candidate++)
		if ((*candidate)->is_supported())
		{
			kernels = *candidate;
			return;
		}
}
