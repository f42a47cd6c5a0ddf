#include "core/bloom/prefix_reader.h"

#include <assert.h>

#include "core/simd/kernels.h"
#include "core/sparse/codec.h"

size_t
count_layer_prefixes(Layer layer)
{
	assert(layer.descriptor.kind == LAYER_EXACT || layer.descriptor.kind == LAYER_SPARSE);
	return layer.descriptor.kind == LAYER_EXACT ? layer.descriptor.count : get_prefix_count(layer);
}

size_t
read_prefixes(PrefixReader *reader, const Word **prefixes)
{
	Layer layer = reader->layer;

	host_check_interrupts();
	if (layer.descriptor.kind == LAYER_EXACT)
	{
		size_t count = min_size(BATCH_KEYS, layer.descriptor.count - reader->position);

		*prefixes = (const Word *) layer.data + reader->position;
		reader->position += count;
		return count;
	}

	size_t partition_count = get_partition_count(get_sparse_layout(layer.descriptor));

	reader->buffer.count = 0;
	for (; reader->position < partition_count && reader->buffer.count < BATCH_KEYS / 2;
		 reader->position++)
		decode_partitions(layer, reader->position, reader->position + 1, &reader->buffer,
						  reader->arena);
	*prefixes = reader->buffer.hashes;
	return reader->buffer.count;
}

void
close_prefix_reader(PrefixReader *reader)
{
	free_hash_set(&reader->buffer);
}
