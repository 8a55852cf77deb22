// SPDX-License-Identifier: BSD-3-Clause
/* What the synthetic applications share. */
#ifndef TRAPSIM_WORKLOADS_SYNTHETIC_H
#define TRAPSIM_WORKLOADS_SYNTHETIC_H

#include "common.h"

/* Keeps a call a call: the compiler may neither inline it nor learn its result. */
#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif

/* The scale comes from the environment, so that no shell has to start inside the region. */
static inline long scaled(long count)
{
	const char *percent = getenv("percent");

	return (count * positive_number(percent ? percent : "100", "percent") + 99) / 100;
}

/* Every pass does the same work, so one known checksum verifies a run of any length. */
static inline void repeat_passes(const char *name, long (*pass)(void), long passes)
{
	long checksum = pass();
#ifdef __x86_64__
	/* With this variable set, the passes alone are a region, as UnixBench times them. */
	int is_marked = getenv("mark_passes") != NULL;

	if (is_marked) {
		trapsim_warm();
		for (long i = 0; i < passes / 16; i++)
			pass();
		trapsim_begin(name);
	}
#endif

	for (long i = 1; i < passes; i++) {
		if (pass() != checksum)
			errx(1, "pass %ld gave another result than the first", i);
	}
#ifdef __x86_64__
	if (is_marked)
		trapsim_end(0);
#endif
	printf("%s equivalent: %ld passes, checksum %ld\n", name, passes, checksum);
}

#endif
