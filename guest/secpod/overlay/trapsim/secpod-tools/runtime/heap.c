// SPDX-License-Identifier: GPL-2.0-only
/* First fit over a row of blocks. Free neighbours merge when a search passes them. */
#include "internal.h"

struct block {
	size_t units; /* of this header's size, itself included */
	size_t is_used;
};

static struct block *first, *end;

void heap_init(void *start, size_t bytes)
{
	first = start;
	end = first + bytes / sizeof(*first);
	if (first < end)
		*first = (struct block){ .units = end - first };
}

static void absorb_free_successors(struct block *block)
{
	while (block + block->units < end && !block[block->units].is_used)
		block->units += block[block->units].units;
}

void *malloc(size_t bytes)
{
	size_t units = 1 + bytes / sizeof(*first) + (bytes % sizeof(*first) != 0);

	for (struct block *block = first; block < end; block += block->units) {
		if (block->is_used)
			continue;
		absorb_free_successors(block);
		if (block->units < units)
			continue;
		if (block->units > units)
			block[units] = (struct block){ .units = block->units - units };
		*block = (struct block){ .units = units, .is_used = true };
		return block + 1;
	}
	return NULL;
}

void free(void *memory)
{
	if (memory)
		((struct block *)memory)[-1].is_used = false;
}
