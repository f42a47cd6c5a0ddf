/*
 * A most-significant-digit radix sort.  In-place partitioning splits a long
 * array until each part fits in the CPU cache.  A counting sort then leaves
 * each hash within a few positions of its final index, and a branch-free
 * insertion sort finishes.
 */
#include "core/exact/sort.h"

#include "core/host.h"

#define MAX_INSERTION_HASHES 8
#define MAX_COUNTING_HASHES 16384
#define MIN_PARTITION_BITS 4
#define MAX_PARTITION_BITS 10

/* Partitioning prefetches two cache lines ahead in each group. */
#define PREFETCH_HASHES 16

/* Above this mean number of moves per hash, partitioning is faster than insertion. */
#define MAX_MEAN_MOVES 16

/* The bits of a hash by which one pass groups it. */
typedef struct Radix
{
	int shift;
	size_t digit_count;
} Radix;

/* The `bits` bits after the `shared_bits` leading bits that all the hashes have in common. */
CORE_INLINE Radix
make_radix(int shared_bits, int bits)
{
	return (Radix){shared_bits + bits < 64 ? 64 - shared_bits - bits : 0, (size_t) 1 << bits};
}

CORE_INLINE size_t
get_digit(Radix radix, uint64_t hash)
{
	return (hash >> radix.shift) & (radix.digit_count - 1);
}

CORE_INLINE int
get_bit_length(size_t value)
{
	return 64 - __builtin_clzll(value);
}

/* Inserts `hash` into the `count` sorted hashes.  Returns how many it moved. */
CORE_INLINE size_t
insert_hash(uint64_t *sorted, size_t count, uint64_t hash)
{
	size_t index = count;

	for (; index > 0 && sorted[index - 1] > hash; index--)
		sorted[index] = sorted[index - 1];
	sorted[index] = hash;
	return count - index;
}

CORE_INLINE void
compare_and_exchange(uint64_t *low, uint64_t *high)
{
	uint64_t minimum = *low < *high ? *low : *high;

	*high = *low < *high ? *high : *low;
	*low = minimum;
}

/*
 * An insertion sort that keeps the three largest hashes in registers, so only
 * a hash that moves further takes a branch.  Returns false after too many
 * moves, with `output` incomplete.
 */
static bool
copy_nearly_sorted(uint64_t *output, const uint64_t *input, size_t count)
{
	uint64_t third = input[0];
	uint64_t second = input[1];
	uint64_t first = input[2];
	uint64_t fourth = 0;
	size_t move_count = 0;

	compare_and_exchange(&third, &second);
	compare_and_exchange(&second, &first);
	compare_and_exchange(&third, &second);
	for (size_t i = 3; i < count; i++)
	{
		uint64_t hash = input[i];

		compare_and_exchange(&hash, &first);
		compare_and_exchange(&hash, &second);
		compare_and_exchange(&hash, &third);
		if (__builtin_expect(hash >= fourth, 1))
			output[i - 3] = fourth = hash;
		else if ((move_count += insert_hash(output, i - 3, hash)) > MAX_MEAN_MOVES * count)
			return false;
	}
	output[count - 3] = third;
	output[count - 2] = second;
	output[count - 1] = first;
	return true;
}

/*
 * Returns false, with the hashes unsorted, if their count is out of range or
 * they are far from uniform.  Not inlined, to keep 160 kB out of the recursion.
 */
static __attribute__((noinline)) bool
try_counting_sort(uint64_t *hashes, size_t count, int shared_bits)
{
	uint64_t scattered[MAX_COUNTING_HASHES];
	uint16_t next[MAX_COUNTING_HASHES];
	Radix radix = make_radix(shared_bits, get_bit_length(count - 1));
	uint64_t total = 0;

	if (count <= MAX_INSERTION_HASHES || count > MAX_COUNTING_HASHES)
		return false;
	memset(next, 0, radix.digit_count * sizeof(next[0]));
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		next[get_digit(radix, hashes[i])]++;

	/* Exclusive prefix sums, of four 16-bit counts per multiplication. */
	for (Word *counts = (Word *) next; counts < (Word *) (next + radix.digit_count); counts++)
	{
		uint64_t sums = *counts * UINT64_C(0x0001000100010001);

		*counts = (sums << 16) + total * UINT64_C(0x0001000100010001);
		total += sums >> 48;
	}
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		scattered[next[get_digit(radix, hashes[i])]++] = hashes[i];
	if (copy_nearly_sorted(hashes, scattered, count))
		return true;
	memcpy(hashes, scattered, count * sizeof(uint64_t));
	return false;
}

/* Groups the hashes by digit, in place, and sets ends[digit] to the end of each group. */
static __attribute__((noinline)) void
partition_hashes(uint64_t *hashes, size_t count, Radix radix, size_t *ends)
{
	size_t next[1 << MAX_PARTITION_BITS];
	size_t start = 0;

	memset(ends, 0, radix.digit_count * sizeof(size_t));
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		ends[get_digit(radix, hashes[i])]++;
	for (size_t digit = 0; digit < radix.digit_count; digit++)
	{
		next[digit] = start;
		start += ends[digit];
		ends[digit] = start;
	}

	/* Each swap moves one hash to its group.  Sweeps overlap cache misses, unlike cycles. */
	for (size_t moved_count = 0; moved_count < count;)
		for (size_t digit = 0; digit < radix.digit_count; digit++)
		{
			size_t first = next[digit];
			size_t end = ends[digit];

#pragma GCC unroll 4
			for (size_t i = first; i < end; i++)
			{
				uint64_t hash = hashes[i];
				size_t target = next[get_digit(radix, hash)]++;

				__builtin_prefetch(hashes + target + PREFETCH_HASHES);
				hashes[i] = hashes[target];
				hashes[target] = hash;
			}
			moved_count += end - first;
			if (end > first)
				host_check_interrupts();
		}
}

/* Leaves groups that fit a counting sort with some margin, with the same fan-out at each level. */
static int
choose_partition_bits(size_t count)
{
	int bits = get_bit_length((count + count / 8) / MAX_COUNTING_HASHES | 1);
	int level_count = (bits + MAX_PARTITION_BITS - 1) / MAX_PARTITION_BITS;

	bits = (bits + level_count - 1) / level_count;
	return bits > MIN_PARTITION_BITS ? bits : MIN_PARTITION_BITS;
}

static bool
is_sorted(const uint64_t *hashes, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (hashes[i - 1] > hashes[i])
			return false;
	return true;
}

/* The number of leading bits that unequal hashes share.  It is known to be at least `minimum`. */
static int
count_shared_bits(const uint64_t *hashes, size_t count, int minimum)
{
	uint64_t differences = 0;

	for (size_t done = 0; done < count && (differences << minimum) >> 63 == 0; done += 64)
		for (size_t i = done; i < min_size(done + 64, count); i++)
			differences |= hashes[i] ^ hashes[0];
	return __builtin_clzll(differences);
}

static void
sort_range(uint64_t *hashes, size_t count, int shared_bits)
{
	if (count <= MAX_INSERTION_HASHES)
	{
		for (size_t i = 1; i < count; i++)
			insert_hash(hashes, i, hashes[i]);
		return;
	}
	if (is_sorted(hashes, count))
		return;
	shared_bits = count_shared_bits(hashes, count, shared_bits);
	if (try_counting_sort(hashes, count, shared_bits))
		return;

	int bits = choose_partition_bits(count);
	Radix radix = make_radix(shared_bits, bits);
	size_t ends[1 << MAX_PARTITION_BITS];

	partition_hashes(hashes, count, radix, ends);
	for (size_t digit = 0, start = 0; digit < radix.digit_count; start = ends[digit++])
	{
		host_check_interrupts();
		sort_range(hashes + start, ends[digit] - start, shared_bits + bits);
	}
}

void
sort_hashes(uint64_t *hashes, size_t count)
{
	sort_range(hashes, count, 0);
}
