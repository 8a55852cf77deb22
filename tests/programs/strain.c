// SPDX-License-Identifier: BSD-3-Clause
/* The less common ways in which a program makes the kernel change page tables, or its own code. */
#include <err.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096L
#define HUGE (2L << 20)
#define COLLAPSE 25 /* MADV_COLLAPSE */
#define PLACE(n) ((char *)((64L + (n)) << 30))

#define REQUIRE(condition) require(condition, #condition)

static sigjmp_buf recovery;

static void require(int holds, const char *what)
{
	if (!holds)
		err(1, "%s", what);
}

static char *fill(char *place, long bytes, int advice)
{
	char *start = mmap(place, bytes, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);

	REQUIRE(start == place && !madvise(start, bytes, advice));
	for (long at = 0; at < bytes; at += PAGE)
		start[at] = (char)(at / PAGE);
	return start;
}

static int is_filled(const char *start, long bytes)
{
	for (long at = 0; at < bytes; at += PAGE) {
		if (start[at] != (char)(at / PAGE))
			return 0;
	}
	return 1;
}

static void recover(int number)
{
	siglongjmp(recovery, number);
}

static int write_faults(volatile char *address)
{
	signal(SIGSEGV, recover);
	if (sigsetjmp(recovery, 1))
		return 1;
	*address = 0;
	return 0;
}

/* Whole tables move, with their entries. */
static void move_tables(void)
{
	char *old = fill(PLACE(0), 2 * HUGE, MADV_NORMAL);
	char *moved = mremap(old, 2 * HUGE, 2 * HUGE, MREMAP_MAYMOVE | MREMAP_FIXED, PLACE(1));

	REQUIRE(moved == PLACE(1) && is_filled(moved, 2 * HUGE) && write_faults(old));
}

static void split_and_collapse(void)
{
	char *huge = fill(PLACE(2), 2 * HUGE, MADV_HUGEPAGE);

	REQUIRE(!mprotect(huge + PAGE, PAGE, PROT_READ) && write_faults(huge + PAGE));
	REQUIRE(!mprotect(huge + PAGE, PAGE, PROT_READ | PROT_WRITE));
	REQUIRE(!madvise(huge, HUGE, COLLAPSE) && is_filled(huge, 2 * HUGE));
}

#ifdef __aarch64__
/* Sixteen entries with the contiguous hint. */
static void use_64k_pages(void)
{
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB | 16 << MAP_HUGE_SHIFT;
	FILE *pool = fopen("/sys/kernel/mm/hugepages/hugepages-64kB/nr_hugepages", "we");
	char *pages;

	REQUIRE(pool && fputs("4", pool) >= 0 && !fclose(pool));
	pages = mmap(NULL, 32 * PAGE, PROT_READ | PROT_WRITE, flags, -1, 0);
	REQUIRE(pages != MAP_FAILED);
	pages[17 * PAGE] = 1;
	REQUIRE(!mprotect(pages, 32 * PAGE, PROT_READ) && write_faults(&pages[18 * PAGE]));
	REQUIRE(pages[17 * PAGE] == 1 && !munmap(pages, 32 * PAGE));
}
#endif

static void copy_on_write(void)
{
	char *shared = fill(PLACE(3), HUGE, MADV_NORMAL);
	int status;

	if (!fork()) {
		for (long at = 0; at < HUGE; at += PAGE)
			shared[at] = PLACE(2)[at] = -1;
		_exit(0);
	}
	REQUIRE(wait(&status) > 0 && !status && is_filled(shared, HUGE) &&
		is_filled(PLACE(2), HUGE));
}

static void *discard(void *unused)
{
	char *pages = fill(PLACE(4), 64 * PAGE, MADV_NORMAL);

	REQUIRE(!madvise(pages, 64 * PAGE, MADV_COLD) && !madvise(pages, 32 * PAGE, MADV_FREE));
	REQUIRE(!madvise(pages, 64 * PAGE, MADV_DONTNEED) && !pages[PAGE]);
	return unused;
}

/* The first socket to want time stamps flips a static key. */
static void patch_kernel(void)
{
	const int on = 1;
	int datagrams = socket(AF_INET, SOCK_DGRAM, 0);

	REQUIRE(!setsockopt(datagrams, SOL_SOCKET, SO_TIMESTAMP, &on, sizeof(on)));
	usleep(50000);
	close(datagrams);
	usleep(50000);
}

int main(void)
{
	pthread_t thread;

	move_tables();
	split_and_collapse();
#ifdef __aarch64__
	use_64k_pages();
#endif
	copy_on_write();
	REQUIRE(!pthread_create(&thread, NULL, discard, NULL) && !pthread_join(thread, NULL));
	patch_kernel();
	puts("all strains held");
	return 0;
}
