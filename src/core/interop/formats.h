/*
 * The table of foreign formats.  Each is one entry here and one file beside this one.
 *
 * The table is constant, so a caller that names its entry makes direct calls.
 */
#ifndef BLOOMFILTER_CORE_INTEROP_FORMATS_H
#define BLOOMFILTER_CORE_INTEROP_FORMATS_H

#include "core/interop/layout.h"

/* The largest header that write_header writes. */
#define MAX_WRITTEN_HEADER_BYTES 16

/* Guava's strategies MURMUR128_MITZ_32, which it no longer creates, and MURMUR128_MITZ_64. */
#define GUAVA_STRATEGY_32 0
#define GUAVA_STRATEGY_64 1

#define SPARK_VERSION_1 1
#define SPARK_VERSION_2 2

/* Fills reader->layout, except its size, or leaves an error in the reader. */
typedef void ParseHeaderFunction(HeaderReader *reader);

/* Returns the number of bytes written. */
typedef size_t WriteHeaderFunction(uint8_t *output, uint32_t version, uint32_t hash_count,
								   uint32_t word_count);

typedef InteropHash HashBytesFunction(const InteropLayout *layout, const uint8_t *bytes,
									  size_t length);

/* Encodes a 64-bit integer key as the format's own clients do, and hashes it. */
typedef InteropHash HashIntegerFunction(const InteropLayout *layout, int64_t key);

typedef struct InteropFormatMethods
{
	const char *name;
	const char *serializer;	   /* what produces the bytes, for error messages */
	const char *version_field; /* the format's name for InteropLayout.version */
	bool takes_funnel;		   /* the caller names the key encoding, as Guava's does */
	ParseHeaderFunction *parse_header;
	HashBytesFunction *hash_bytes;
	HashIntegerFunction *hash_integer;

	/* NULL and 0 for a format that is only read. */
	WriteHeaderFunction *write_header;
	uint32_t default_version;
} InteropFormatMethods;

typedef enum InteropFormat
{
	INTEROP_GUAVA,
	INTEROP_SPARK,
	INTEROP_REDIS,
	INTEROP_FORMAT_COUNT,
} InteropFormat;

extern ParseHeaderFunction parse_guava_header, parse_spark_header, parse_redis_header;
extern HashBytesFunction hash_guava_bytes, hash_spark_bytes, hash_redis_bytes;
extern HashIntegerFunction hash_guava_integer, hash_spark_integer, hash_redis_integer;
extern WriteHeaderFunction write_guava_header, write_spark_header;

static const InteropFormatMethods INTEROP_FORMATS[INTEROP_FORMAT_COUNT] = {
	[INTEROP_GUAVA] =
		{
			.name = "Guava",
			.serializer = "BloomFilter.writeTo or bf_guava_agg",
			.version_field = "strategy",
			.takes_funnel = true,
			.parse_header = parse_guava_header,
			.hash_bytes = hash_guava_bytes,
			.hash_integer = hash_guava_integer,
			.write_header = write_guava_header,
			.default_version = GUAVA_STRATEGY_64,
		},
	[INTEROP_SPARK] =
		{
			.name = "Spark",
			.serializer = "BloomFilter.writeTo or bf_spark_agg",
			.version_field = "version",
			.parse_header = parse_spark_header,
			.hash_bytes = hash_spark_bytes,
			.hash_integer = hash_spark_integer,
			.write_header = write_spark_header,
			.default_version = SPARK_VERSION_2,
		},
	[INTEROP_REDIS] =
		{
			.name = "RedisBloom",
			.serializer = "all BF.SCANDUMP replies",
			.version_field = "options",
			.parse_header = parse_redis_header,
			.hash_bytes = hash_redis_bytes,
			.hash_integer = hash_redis_integer,
		},
};

#endif
