// Times the core's batch add and probe, and Boost.Bloom's filters if they are installed.
// Prints for each: name, ns per added key, ns per probed key, bits per key, measured rate.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <string>
#include <vector>

#ifdef WITH_BOOST
#include <boost/bloom.hpp>
#endif

extern "C"
{
#include "core/bloom/filter.h"
}

namespace
{
constexpr double RATE = 0.01;
constexpr int RUN_COUNT = 7;

using Keys = std::vector<int64_t>;
using Clock = std::chrono::steady_clock;

// Both sides get huge pages, which the extension requests in a server.
void *
request_huge_pages(void *memory, size_t size)
{
	size_t page_offset = reinterpret_cast<uintptr_t>(memory) % static_cast<size_t>(getpagesize());

	if (size >= size_t{2} << 20)
		madvise(static_cast<char *>(memory) - page_offset, page_offset + size, MADV_HUGEPAGE);
	return memory;
}

struct Timing
{
	std::string name;
	double add_ns = 1e9;
	double probe_ns = 1e9;
	double bits_per_key = 0;
	double rate = 0;
};

std::vector<Timing> best_timings;

Timing &
find_timing(const std::string &name)
{
	for (Timing &timing : best_timings)
		if (timing.name == name)
			return timing;
	return best_timings.emplace_back(Timing{name});
}

// build_filter returns a filter of the keys, and count_found counts the keys that it contains.
template <typename Build, typename Count>
void
time_filter(const std::string &name, const Keys &present, const Keys &absent, Build build_filter,
			Count count_found)
{
	auto get_ns_per_key = [&](Clock::duration time)
	{ return std::chrono::duration<double, std::nano>(time).count() / double(present.size()); };
	Timing &timing = find_timing(name);
	size_t bytes = 0;
	auto start = Clock::now();
	auto filter = build_filter(present, bytes);
	auto built = Clock::now();

	timing.rate = double(count_found(filter, absent)) / double(absent.size());
	timing.probe_ns = std::min(timing.probe_ns, get_ns_per_key(Clock::now() - built));
	timing.add_ns = std::min(timing.add_ns, get_ns_per_key(built - start));
	timing.bits_per_key = 8.0 * double(bytes) / double(present.size());
	if (count_found(filter, present) != present.size())
		std::abort();
}

struct CoreFilter
{
	BloomFilter filter{};
	FilterView view{};

	CoreFilter(const Keys &keys, size_t &bytes)
	{
		uint64_t hashes[BATCH_KEYS];

		init_bloom_filter(&filter, nullptr, FilterOptions{keys.size(), RATE, EXPLICIT_CAPACITY},
						  "numeric");
		for (size_t done = 0; done < keys.size(); done += BATCH_KEYS)
		{
			size_t batch = min_size(BATCH_KEYS, keys.size() - done);

			kernels->hash_integers(&keys[done], batch, hashes);
			add_bloom_hashes(&filter, hashes, batch);
		}
		get_bloom_view(&filter, &view);
		bytes = get_view_size(&view);
	}

	CoreFilter(const CoreFilter &) = delete;

	~CoreFilter()
	{
		free_bloom_filter(&filter);
	}
};

size_t
count_core_matches(const CoreFilter &core, const Keys &keys)
{
	uint64_t hashes[BATCH_KEYS];
	bool found[BATCH_KEYS];
	size_t found_count = 0;

	for (size_t done = 0; done < keys.size(); done += BATCH_KEYS)
	{
		size_t batch = min_size(BATCH_KEYS, keys.size() - done);
		auto *flags = reinterpret_cast<const uint8_t *>(found);

		kernels->hash_integers(&keys[done], batch, hashes);
		probe_view(&core.view, hashes, batch, found);
		found_count += std::accumulate(flags, flags + batch, 0U);
	}
	return found_count;
}

#ifdef WITH_BOOST
template <typename T> struct HugePageAllocator : std::allocator<T>
{
	template <typename U> struct rebind
	{
		using other = HugePageAllocator<U>;
	};

	T *
	allocate(size_t count)
	{
		return static_cast<T *>(
			request_huge_pages(std::allocator<T>::allocate(count), count * sizeof(T)));
	}
};

template <typename Subfilter>
void
time_boost(const std::string &name, const Keys &present, const Keys &absent)
{
	using Peer = boost::bloom::filter<int64_t, 1, Subfilter, 0, boost::hash<int64_t>,
									  HugePageAllocator<unsigned char>>;

	time_filter(
		"boost " + name, present, absent,
		[](const Keys &keys, size_t &bytes)
		{
			Peer filter(keys.size(), RATE);

			filter.insert(keys.begin(), keys.end());
			bytes = filter.capacity() / 8;
			return filter;
		},
		[](const Peer &filter, const Keys &keys)
		{
			size_t found_count = 0;

			filter.may_contain(keys.begin(), keys.end(),
							   [&](int64_t, bool found) { found_count += found; });
			return found_count;
		});
}
#endif

void
time_all_filters(const Keys &present, const Keys &absent)
{
	for (const Kernels *const *set = all_kernels; *set; set++)
		if ((kernels = *set)->is_supported())
			time_filter(
				kernels->name, present, absent,
				[](const Keys &keys, size_t &bytes) { return CoreFilter(keys, bytes); },
				count_core_matches);
#ifdef WITH_BOOST
	time_boost<boost::bloom::fast_multiblock32<7>>("fast_multiblock32<7>", present, absent);
	time_boost<boost::bloom::fast_multiblock32<8>>("fast_multiblock32<8>", present, absent);
	time_boost<boost::bloom::fast_multiblock64<8>>("fast_multiblock64<8>", present, absent);
	time_boost<boost::bloom::block<uint64_t, 5>>("block<uint64_t, 5>", present, absent);
#endif
}
} // namespace

void *
host_alloc(Arena *, size_t size)
{
	return request_huge_pages(std::malloc(size), size);
}

void *
host_realloc(void *memory, size_t size)
{
	return request_huge_pages(std::realloc(memory, size), size);
}

void
host_free(void *memory)
{
	std::free(memory);
}

void
host_fail(Failure)
{
	std::abort();
}

void
host_check_interrupts()
{
}

int
main(int, char **arguments)
{
	Keys present(std::stoul(arguments[1]));
	Keys absent(present.size());

	std::iota(present.begin(), present.end(), 0);
	std::iota(absent.begin(), absent.end(), present.size());

	// Interleaved runs expose every filter to the same noise.
	for (int run = 0; run < RUN_COUNT; run++)
		time_all_filters(present, absent);
	for (const Timing &timing : best_timings)
		std::printf("%s\t%f\t%f\t%f\t%f\n", timing.name.c_str(), timing.add_ns, timing.probe_ns,
					timing.bits_per_key, timing.rate);
}
