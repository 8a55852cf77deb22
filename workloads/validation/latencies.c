// SPDX-License-Identifier: BSD-3-Clause
/*
 * Micro-benchmarks that time themselves, so that one static binary runs in a guest and on a host.
 *
 * Usage: latencies guest|host NAME KERNEL SIZE COUNT...
 *
 * For each case it prints its name and the nanoseconds of one of its COUNT operations. That is the
 * quickest of several tries, since an interrupt may fall in one. In a guest each case is a region.
 * On a host a marker is illegal.
 */
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../src/common.h"

#define GUEST_TRIES 2
#define HOST_TRIES 15
#define HUGE_PAGE_BYTES (2L << 20)
#define LINE_BYTES 64
#define LINES_A_PAGE (PAGE_BYTES / LINE_BYTES)
#define ENTRIES_A_LINE 8
#define MOST_WARM_LOADS 300000
#define UNROLL 200 /* the .rept below */

#ifdef __x86_64__
#define ADD(n) "add %" #n ", %" #n ";"
#define MULTIPLY "imul %0, %0;"
#else
#define ADD(n) "add %" #n ", %" #n ", %" #n ";"
#define MULTIPLY "mul %0, %0, %0;"
#endif

static long size, mapped_bytes;
static char *mapping, *memory;
static void **node;
static uint64_t noise = 88172645463325252UL;

static uint64_t next_noise(void)
{
	noise ^= noise << 13;
	noise ^= noise >> 7;
	return noise ^= noise << 17;
}

static void allocate(long bytes, int advice)
{
	mapped_bytes = bytes + 2 * HUGE_PAGE_BYTES;
	mapping = mmap(NULL, mapped_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		       0);
	require(mapping != MAP_FAILED, "cannot map a case's memory");
	require(!madvise(mapping, mapped_bytes, advice), "cannot choose a page size");
	memory = mapping + -(uintptr_t)mapping % HUGE_PAGE_BYTES;
}

static void link_nodes(const long *offsets, long count)
{
	for (long i = 0; i < count; i++)
		*(void **)(memory + offsets[i]) = memory + offsets[(i + 1) % count];
	node = (void **)(memory + offsets[0]);
}

/* Every line of `size` bytes, in large pages so that no TLB misses. */
static void link_lines(void)
{
	long count = size / LINE_BYTES;
	long *offsets = shuffled(count);

	allocate(size, MADV_HUGEPAGE);
	for (long i = 0; i < count; i++)
		offsets[i] *= LINE_BYTES;
	link_nodes(offsets, count);
	free(offsets);
}

/* One line in each of `size` pages. Those whose entries share a line come together. */
static void link_pages(void)
{
	long *groups = shuffled(size / ENTRIES_A_LINE);
	long *within = shuffled(ENTRIES_A_LINE);
	long *offsets = calloc(size, sizeof(*offsets));

	require(offsets && size % ENTRIES_A_LINE == 0, "pages must come in eights");
	allocate(size * PAGE_BYTES, MADV_NOHUGEPAGE);
	for (long i = 0; i < size; i++) {
		long page =
			groups[i / ENTRIES_A_LINE] * ENTRIES_A_LINE + within[i % ENTRIES_A_LINE];
		long line = (page + page / LINES_A_PAGE) % LINES_A_PAGE;

		offsets[i] = page * PAGE_BYTES + line * LINE_BYTES;
	}
	link_nodes(offsets, size);
	free(groups);
	free(within);
	free(offsets);
}

static void fill(void)
{
	allocate(size, MADV_NOHUGEPAGE);
	for (long at = 0; at < size; at += sizeof(double))
		*(double *)(memory + at) = (double)(next_noise() % 1000);
}

static void chase(long count)
{
	void **at = node;

	while (count--)
		at = *(void *volatile *)at;
	node = at;
}

static void dependent_adds(long count)
{
	for (long a = 1; count > 0; count -= UNROLL)
		__asm__ volatile(".rept 200;" ADD(0) ".endr" : "+r"(a));
}

static void independent_adds(long count)
{
	for (long a = 1, b = 1, c = 1, d = 1, e = 1, f = 1, g = 1, h = 1; count > 0;
	     count -= UNROLL)
		__asm__ volatile(
			".rept 25;" ADD(0) ADD(1) ADD(2) ADD(3) ADD(4) ADD(5) ADD(6) ADD(7) ".endr"
			: "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f), "+r"(g), "+r"(h));
}

static void multiplies(long count)
{
	for (long a = 3; count > 0; count -= UNROLL)
		__asm__ volatile(".rept 200;" MULTIPLY ".endr" : "+r"(a));
}

static void branch_on(long count, uint64_t mask)
{
	for (; count > 0; count -= 64) {
		uint64_t word = next_noise() & mask;

#pragma GCC unroll 64
		for (int bit = 0; bit < 64; bit++) {
			if (word >> bit & 1)
				__asm__ volatile("nop");
		}
	}
}

static void random_branches(long count)
{
	volatile uint64_t mask = ~0UL;

	branch_on(count, mask);
}

static void steady_branches(long count)
{
	volatile uint64_t mask = 0;

	branch_on(count, mask);
}

static void system_calls(long count)
{
	while (count--)
		syscall(SYS_getppid);
}

#ifdef __x86_64__
static void identify(long count)
{
	for (int leaf = 0; count--; leaf = 0)
		__asm__ volatile("cpuid" : "+a"(leaf) : : "rbx", "rcx", "rdx");
}
#endif

static int by_value(const void *first, const void *second)
{
	return (*(double *)first > *(double *)second) - (*(double *)first < *(double *)second);
}

static void sort(long count)
{
	double *values = (double *)memory;
	long length = size / (long)sizeof(*values);

	while (count--) {
		for (long i = 0; i < length; i++)
			values[i] = (double)(next_noise() >> 32);
		qsort(values, length, sizeof(*values), by_value);
	}
}

static void multiply_matrices(long count)
{
	double *left = (double *)memory;
	long side = 1;

	while (3 * (side + 1) * (side + 1) * (long)sizeof(*left) <= size)
		side++;
	for (double *right = left + side * side, *product = right + side * side; count--;) {
		for (long cell = 0; cell < side * side; cell++) {
			double sum = 0;

			for (long k = 0; k < side; k++)
				sum += left[cell / side * side + k] * right[k * side + cell % side];
			product[cell] = sum;
		}
	}
}

static const struct kernel {
	const char *name;
	void (*run)(long count);
	void (*prepare)(void);
} kernels[] = {
	{ "dependent-adds", dependent_adds },
	{ "independent-adds", independent_adds },
	{ "multiplies", multiplies },
	{ "lines", chase, link_lines },
	{ "pages", chase, link_pages },
	{ "random-branches", random_branches },
	{ "steady-branches", steady_branches },
	{ "system-calls", system_calls },
#ifdef __x86_64__
	{ "cpuid", identify },
#endif
	{ "sort", sort, fill },
	{ "matrices", multiply_matrices, fill },
};

static const struct kernel *kernel_named(const char *name)
{
	for (size_t i = 0; i < sizeof(kernels) / sizeof(*kernels); i++) {
		if (!strcmp(kernels[i].name, name))
			return &kernels[i];
	}
	errx(1, "there is no kernel called '%s'", name);
}

static double time_once(const struct kernel *kernel, long count)
{
	double began = nanoseconds();

	kernel->run(count);
	return (nanoseconds() - began) / (double)count;
}

/* A cycle too long to go round is one that no cache holds. */
static void warm_up(const struct kernel *kernel, long count)
{
	long round = kernel->prepare == link_lines ? size / LINE_BYTES : size;
	long loads = 2 * round < MOST_WARM_LOADS ? 2 * round : MOST_WARM_LOADS;

	time_once(kernel, kernel->run == chase ? loads : count / 4 + 1);
}

static double measure(const char *name, const struct kernel *kernel, long count, int is_guest)
{
	double least = INFINITY;

	if (is_guest)
		trapsim_warm();
	warm_up(kernel, count);
	if (is_guest)
		trapsim_begin(name);
	for (int tries = is_guest ? GUEST_TRIES : HOST_TRIES; tries; tries--) {
		double next = time_once(kernel, count);

		least = next < least ? next : least;
	}
	if (is_guest)
		trapsim_end(count * GUEST_TRIES);
	return least;
}

int main(int count, char **arguments)
{
	if (count < 6 || count % 4 != 2)
		errx(1, "usage: latencies guest|host NAME KERNEL SIZE COUNT...");
	for (char **word = arguments + 2; *word; word += 4) {
		const struct kernel *kernel = kernel_named(word[1]);

		size = positive_number(word[2], "size");
		if (kernel->prepare)
			kernel->prepare();
		printf("%s %.5f\n", word[0],
		       measure(word[0], kernel, positive_number(word[3], "count"),
			       !strcmp(arguments[1], "guest")));
		if (kernel->prepare)
			munmap(mapping, mapped_bytes);
	}
	return 0;
}
