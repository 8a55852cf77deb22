// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <stdlib.h>
#include <sys/mman.h>

#include "trapsim/marker.h"

#define PAGE_BYTES 4096L
#define LINE_BYTES 64L

/* A cycle through @count nodes, in an order that no prefetcher follows. */
static char *cycle_of(long count, long stride)
{
	char *pages = mmap(NULL, (count + 1) * stride, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	unsigned short state[3] = { 1, 2, 3 };
	char **nodes = calloc(count, sizeof(*nodes));

	for (long i = 0; i < count; i++) {
		long other = nrand48(state) % (i + 1);

		nodes[i] = nodes[other];
		nodes[other] = pages + i * stride + i * LINE_BYTES % stride;
	}
	for (long i = 0; i < count; i++)
		*(char **)nodes[i] = nodes[(i + 1) % count];
	free(nodes);
	return pages;
}
