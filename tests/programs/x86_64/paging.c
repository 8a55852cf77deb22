// SPDX-License-Identifier: BSD-3-Clause
/* What a process can see of paging and of traps. It prints whether each named check holds. */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <x86intrin.h>

#define PAGE 4096L
#define HUGE_PAGE (512 * PAGE)
/* More than one batch of updates holds. */
#define PAGES 300
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS)

typedef volatile char *memory;

static sigjmp_buf after_fault;

static void need(bool has_worked, const char *what)
{
	if (!has_worked) {
		perror(what);
		exit(1);
	}
}

static memory map(long bytes, int flags, int file)
{
	void *start = mmap(NULL, bytes, READ_WRITE, flags, file, 0);

	need(start != MAP_FAILED, "mmap");
	return start;
}

static int empty_file(const char *path, long bytes)
{
	int file = open(path, O_RDWR | O_CREAT, 0600);

	need(file >= 0 && !ftruncate(file, bytes), path);
	return file;
}

static memory map_aligned(void)
{
	return (memory)(((uintptr_t)map(2 * HUGE_PAGE, PRIVATE, -1) + HUGE_PAGE - 1) & -HUGE_PAGE);
}

static void advise(memory start, long pages, int advice)
{
	need(!madvise((void *)start, pages * PAGE, advice), "madvise");
}

static void protect(memory start, long pages, int rights)
{
	need(!mprotect((void *)start, pages * PAGE, rights), "mprotect");
}

static void fill(memory start, long pages, char value)
{
	for (long i = 0; i < pages; i++)
		start[i * PAGE] = value;
}

static bool holds(const volatile char *start, long pages, char value)
{
	for (long i = 0; i < pages; i++)
		if (start[i * PAGE] != value)
			return false;
	return true;
}

static void on_fault(int signal)
{
	siglongjmp(after_fault, signal);
}

static bool store_faults(memory place)
{
	if (sigsetjmp(after_fault, 1))
		return true;
	*place = *place;
	return false;
}

/* The parent writes first, and then the child. */
static bool is_copied_on_write(memory start, long pages)
{
	int status, go[2];
	char byte = 0;

	fill(start, pages, 1);
	need(!pipe(go), "pipe");
	if (!fork()) {
		bool is_intact = read(go[0], &byte, 1) == 1 && holds(start, pages, 1);

		fill(start, pages, 3);
		_exit(!is_intact);
	}
	fill(start, pages / 2, 2);
	need(write(go[1], &byte, 1) == 1 && wait(&status) > 0, "wait");
	return !status && holds(start, pages / 2, 2) &&
	       holds(start + pages / 2 * PAGE, pages / 2, 1);
}

static bool copy_on_write(void)
{
	return is_copied_on_write(map(PAGES * PAGE, PRIVATE, -1), PAGES);
}

static bool protection(void)
{
	memory start = map(PAGES * PAGE, PRIVATE, -1), last = start + (PAGES - 1) * PAGE;
	bool is_read_only, is_writable_again;

	fill(start, PAGES, 1);
	protect(start, PAGES, PROT_READ);
	is_read_only = store_faults(last) && holds(start, PAGES, 1);
	protect(start, PAGES, READ_WRITE);
	is_writable_again = !store_faults(last);
	need(!munmap((void *)start, PAGES * PAGE), "munmap");
	return is_read_only && is_writable_again && store_faults(last);
}

/* Of two pages given up, reclaim keeps the one whose dirty bit a later store set. */
static bool dirty_bit(void)
{
	memory start = map(2 * PAGE, PRIVATE, -1);

	fill(start, 2, 1);
	advise(start, 2, MADV_COLD);
	advise(start, 2, MADV_FREE);
	start[0] = 2;
	advise(start, 2, MADV_PAGEOUT);
	return start[0] == 2 && start[PAGE] == 0;
}

/* A store after each write-back reaches the disk. The page cache is emptied before it is read. */
static bool write_back(void)
{
	int file = empty_file("/disk/written", PAGE);
	memory start = map(PAGE, MAP_SHARED, file);
	char stored = 0;

	for (char value = 1; value <= 3; value++) {
		start[0] = value;
		need(!msync((void *)start, PAGE, MS_SYNC), "msync");
	}
	need(!munmap((void *)start, PAGE) && !posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED),
	     "drop");
	return pread(file, &stored, 1, 0) == 1 && stored == 3;
}

/* An aligned move takes the whole table along. */
static bool moved_table(void)
{
	memory from = map_aligned(), to = map_aligned();

	fill(from, 8, 1);
	need(mremap((void *)from, HUGE_PAGE, HUGE_PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, to) == to,
	     "mremap");
	return holds(to, 8, 1) && store_faults(from);
}

static long faults(void)
{
	struct rusage usage;

	need(!getrusage(RUSAGE_SELF, &usage), "getrusage");
	return usage.ru_minflt;
}

static bool is_resident(memory place)
{
	unsigned char state = 0;

	need(!mincore((void *)place, PAGE, &state), "mincore");
	return state & 1;
}

/* A file larger than memory passes through. Reclaim takes the idle page, and not the busy one. */
static bool accessed_bit(void)
{
	const long bytes = 2 * sysconf(_SC_PHYS_PAGES) * PAGE, step = 256 * PAGE;
	memory busy = map(PAGE, MAP_SHARED, empty_file("/disk/busy", PAGE));
	memory idle = map(PAGE, MAP_SHARED, empty_file("/disk/idle", PAGE));
	int large = empty_file("/disk/large", bytes);
	long refaults = 0;

	need(holds(busy, 1, 0) && holds(idle, 1, 0), "read");
	for (long at = 0; at < bytes; at += step) {
		need(!readahead(large, at, step), "readahead");
		refaults += !is_resident(busy) || !holds(busy, 1, 0);
	}
	return !refaults && !is_resident(idle);
}

/* Few faults show that the page is huge. The fork then splits it. */
static bool huge_page(void)
{
	memory start = map_aligned();
	long before = faults();

	advise(start, HUGE_PAGE / PAGE, MADV_HUGEPAGE);
	fill(start, HUGE_PAGE / PAGE, 1);
	return faults() - before < 8 && is_copied_on_write(start, 8) &&
	       holds(start + 8 * PAGE, HUGE_PAGE / PAGE - 8, 1);
}

static bool reading_tsc_faults(void)
{
	if (sigsetjmp(after_fault, 1))
		return true;
	return !__rdtsc();
}

/* Each request makes the kernel write CR4. */
static bool control_register(void)
{
	bool is_forbidden;

	need(!prctl(PR_SET_TSC, PR_TSC_SIGSEGV), "prctl");
	is_forbidden = reading_tsc_faults();
	need(!prctl(PR_SET_TSC, PR_TSC_ENABLE), "prctl");
	return is_forbidden && !reading_tsc_faults();
}

/* The kernel counts page faults only once it has patched its own code to do so. */
static bool static_key(void)
{
	struct perf_event_attr event = { .type = PERF_TYPE_SOFTWARE,
					 .size = sizeof(event),
					 .config = PERF_COUNT_SW_PAGE_FAULTS };
	int counter = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
	long counted = 0;

	need(counter >= 0, "perf_event_open");
	fill(map(8 * PAGE, PRIVATE, -1), 8, 1);
	return read(counter, &counted, sizeof(counted)) == sizeof(counted) && counted >= 8;
}

static const struct {
	const char *name;
	bool (*holds)(void);
} checks[] = {
	{ "copy-on-write", copy_on_write }, { "protection", protection },
	{ "dirty-bit", dirty_bit },	    { "write-back", write_back },
	{ "moved-table", moved_table },	    { "accessed-bit", accessed_bit },
	{ "huge-page", huge_page },	    { "control-register", control_register },
	{ "static-key", static_key },
};

int main(int argc, char **argv)
{
	signal(SIGSEGV, on_fault);
	for (int named = 1; named < argc; named++) {
		for (size_t i = 0; i < sizeof(checks) / sizeof(*checks); i++)
			if (!strcmp(argv[named], checks[i].name))
				printf("%s %s\n", argv[named],
				       checks[i].holds() ? "holds" : "is broken");
		fflush(stdout);
	}
}
