// SPDX-License-Identifier: BSD-3-Clause
/* Loops whose length is the case's size, which show where a queue or a table of the core ends. */
#include <string.h>
#include <sys/mman.h>

#include "../kernels.h"

#define MOST_CODE_BYTES (4L << 20)
#define JUMP_BYTES 40
#define HANDLERS 32L
#define HANDLER_BYTES 76
#define MOST_OPERATIONS 16384
#define LONG_NOP "\x0f\x1f\x84\x00\x00\x00\x00\x00"
#define CHAIN_BYTES (256L << 20)

/* RDI counts the rounds. RSI points to two links, and then to a word to spare. */
static union {
	char *bytes;
	void (*run)(long rounds, void **links);
} code;
static char *end, *loop;
static void *links[16];

#define EMIT(bytes) emit(bytes, sizeof(bytes) - 1, 1)
#define REPEAT(bytes, times) emit(bytes, sizeof(bytes) - 1, times)

static void emit(const void *bytes, long length, long times)
{
	require(end + length * times < code.bytes + MOST_CODE_BYTES, "the loop is too long");
	while (times--)
		end = mempcpy(end, bytes, length);
}

static void begin_loop(int advice)
{
	allocate(MOST_CODE_BYTES, advice);
	end = code.bytes = memory;
	EMIT("\x48\x8b\x06\x48\x8b\x56\x08"); /* mov rax, [rsi]; mov rdx, [rsi + 8] */
	REPEAT("\x90", LINE_BYTES - (end - memory));
	loop = end;
}

static void emit_offset_to(const char *target)
{
	int32_t offset = (int32_t)(target - end - (long)sizeof(offset));

	emit(&offset, sizeof(offset), 1);
}

static void jump_to(const char *target)
{
	EMIT("\xe9");
	emit_offset_to(target);
}

static void end_loop(void)
{
	EMIT("\x48\xff\xcf\x0f\x8f"); /* dec rdi; jg */
	emit_offset_to(loop);
	EMIT("\x48\x89\x06\x48\x89\x56\x08\xc3"); /* the links go back; ret */
	require(!mprotect(memory, MOST_CODE_BYTES, PROT_READ | PROT_EXEC), "cannot run the loop");
}

/* They need no port, so only the front end and dispatch limit them. */
static void make_zeroings(void)
{
	begin_loop(MADV_HUGEPAGE);
	REPEAT("\x31\xc9\x45\x31\xc0", size / 2); /* xor ecx, ecx; xor r8d, r8d */
	end_loop();
}

static void make_jumps(void)
{
	begin_loop(MADV_HUGEPAGE);
	REPEAT("\xeb\x0e\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90", size - 1);
	end_loop();
}

/* Each target is one NOP before the end of a line, and its jump is in the next. */
static void make_straddling_jumps(void)
{
	long before = sizeof(LONG_NOP) - 1;

	begin_loop(MADV_HUGEPAGE);
	for (long i = 1; i < size; i++) {
		char *target = loop + (i + 1) * LINE_BYTES - before;

		jump_to(target);
		end = target;
		EMIT(LONG_NOP);
	}
	end_loop();
}

static void make_long_nops(void)
{
	begin_loop(MADV_HUGEPAGE);
	REPEAT(LONG_NOP, size);
	end_loop();
}

/* As real code has them: apart, and in no order. */
static void emit_jumps(long apart)
{
	long *order = shuffled(size);
	char *slots = loop + LINE_BYTES;

	for (long i = 0; i < size; i++) {
		jump_to(slots + order[i] * apart);
		end = slots + order[i] * apart;
	}
	jump_to(slots + size * apart);
	end = slots + size * apart;
	end_loop();
	free(order);
}

static void make_scattered_jumps(void)
{
	begin_loop(MADV_HUGEPAGE);
	emit_jumps(JUMP_BYTES);
}

static void make_page_jumps(void)
{
	begin_loop(MADV_NOHUGEPAGE);
	emit_jumps(PAGE_BYTES + LINE_BYTES);
}

/* An interpreter's one indirect jump, through a program of `size` random operations. */
static void make_dispatch(void)
{
	static char *program[MOST_OPERATIONS];
	char *handlers, *next;

	require(size <= MOST_OPERATIONS, "the program is too long");
	begin_loop(MADV_HUGEPAGE);
	handlers = loop + LINE_BYTES;
	for (long i = 0; i < size; i++)
		program[i] = handlers + (next_noise() >> 32) % HANDLERS * HANDLER_BYTES;
	EMIT("\x48\xb9"); /* mov rcx, the program */
	emit(&(char **){ program }, sizeof(char **), 1);
	EMIT("\x41\xb8"); /* mov r8d, its length */
	emit(&(int32_t){ (int32_t)size }, sizeof(int32_t), 1);
	next = end;
	EMIT("\x41\xff\xc8\x0f\x88"); /* dec r8d; js */
	emit_offset_to(handlers + HANDLERS * HANDLER_BYTES);
	EMIT("\x42\xff\x24\xc1"); /* jmp [rcx + 8 * r8] */
	for (long i = 0; i < HANDLERS; i++) {
		end = handlers + i * HANDLER_BYTES;
		jump_to(next);
	}
	end = handlers + HANDLERS * HANDLER_BYTES;
	end_loop();
}

/*
 * A random branch, `size` jumps, and then a jump whose target may follow from that branch. Those
 * between are indirect, since some cores keep a direct jump out of their history.
 */
static void emit_correlation(char stride)
{
	char *targets;

	begin_loop(MADV_HUGEPAGE);
	EMIT("\x69\xcf\xb1\x79\x37\x9e\x0f\xc9");     /* imul ecx, edi, a prime; bswap ecx */
	EMIT("\x69\xc9\xb1\x79\x37\x9e\xc1\xe9\x1f"); /* imul ecx, ecx, the same; shr ecx, 31 */
	EMIT("\x74\x01\x90");			      /* jz past the nop */
	for (long i = 0; i < size; i++) {
		EMIT("\x4c\x8d\x05\x19\x00\x00\x00\x41\xff\xe0"); /* lea r8, [rip + 25]; jmp r8 */
		end += 22;
	}
	targets = end + LINE_BYTES;
	EMIT("\x6b\xc9"); /* imul ecx, ecx, the stride */
	emit(&stride, 1, 1);
	EMIT("\x4c\x8d\x05"); /* lea r8, the targets */
	emit_offset_to(targets);
	EMIT("\x49\x01\xc8\x41\xff\xe0"); /* add r8, rcx; jmp r8 */
	for (long i = 0; i < 2; i++) {
		end = targets + i * LINE_BYTES;
		jump_to(targets + 2L * LINE_BYTES);
	}
	end = targets + 2L * LINE_BYTES;
	end_loop();
}

static void make_correlated_jump(void)
{
	emit_correlation(LINE_BYTES);
}

static void make_steady_jump(void)
{
	emit_correlation(0);
}

/*
 * A chain through `size` stores, each loaded again by another base register. They are an odd number
 * of bytes apart, or they would collide in a table that is indexed by address.
 */
static void make_forwards(void)
{
	begin_loop(MADV_HUGEPAGE);
	EMIT("\x49\x89\xf0"); /* mov r8, rsi */
	for (long i = 0; i < size; i++) {
		EMIT("\x48\x89\x4e\x40\x49\x8b\x48\x40"); /* mov [rsi + 64], rcx; mov rcx, [r8 + 64]
							   */
		EMIT("\x48\xff\xc1");			  /* inc rcx */
		REPEAT("\x48\x0f\xaf\xc9", 2);		  /* imul rcx, rcx */
	}
	end_loop();
}

/* A chain through the first of `size` stores. The multiplies outlast the others. */
static void make_far_forward(void)
{
	begin_loop(MADV_HUGEPAGE);
	EMIT("\x48\x89\x4e\x40");	      /* mov [rsi + 64], rcx */
	REPEAT("\x48\x89\x46\x48", size - 1); /* mov [rsi + 72], rax */
	EMIT("\x48\x8b\x4e\x40");	      /* mov rcx, [rsi + 64] */
	REPEAT("\x48\x0f\xaf\xc9", 12);	      /* imul rcx, rcx */
	end_loop();
}

/* Two chains of misses, with fillers between. They overlap only if the core holds the fillers. */
static void begin_window(void)
{
	if (!links[0]) {
		char *chain = aligned_alloc(2L << 20, CHAIN_BYTES);

		require(chain && !madvise(chain, CHAIN_BYTES, MADV_HUGEPAGE),
			"cannot map the chains");
		links[0] = link_pairs(chain, CHAIN_BYTES / 2);
		links[1] = link_pairs(chain + CHAIN_BYTES / 2, CHAIN_BYTES / 2);
	}
	warm_count = 1;
	begin_loop(MADV_HUGEPAGE);
	EMIT("\x48\x8b\x00"); /* mov rax, [rax] */
}

static void end_window(const char *filler, long length)
{
	emit(filler, length, size);
	EMIT("\x48\x8b\x12\x0f\xae\xe8"); /* mov rdx, [rdx]; lfence */
	end_loop();
}

static void make_window(const char *filler, long length)
{
	begin_window();
	end_window(filler, length);
}

static void make_reorder_window(void)
{
	/* A second NOP could share the first one's entry. */
	make_window("\x90\x0f\x28\xc1", 4); /* nop; movaps xmm0, xmm1 */
}

static void make_load_window(void)
{
	make_window("\x8b\x4e\x40", 3); /* mov ecx, [rsi + 64] */
}

static void make_store_window(void)
{
	make_window("\x89\x4e\x40", 3); /* mov [rsi + 64], ecx */
}

static void make_scheduler_window(void)
{
	make_window("\x8d\x48\x01", 3); /* lea ecx, [rax + 1] */
}

static void make_address_window(void)
{
	begin_window();
	EMIT("\x44\x6b\xc0\x00");	       /* imul r8d, eax, 0 */
	end_window("\x42\x8b\x4c\x06\x40", 5); /* mov ecx, [rsi + r8 + 64] */
}

/* Each round is a new chain of `size` adds. As many overlap as the scheduler holds. */
static void make_short_chains(void)
{
	begin_loop(MADV_HUGEPAGE);
	EMIT("\x31\xc9");	  /* xor ecx, ecx */
	REPEAT("\x01\xf1", size); /* add ecx, esi */
	end_loop();
}

static void run_operations(long count)
{
	code.run(count / size, links);
}

static void run_rounds(long count)
{
	code.run(count, links);
}

const struct kernel generated_kernels[] = {
	{ "zeroings", run_operations, make_zeroings },
	{ "jumps", run_operations, make_jumps },
	{ "straddling-jumps", run_operations, make_straddling_jumps },
	{ "long-nops", run_operations, make_long_nops },
	{ "scattered-jumps", run_operations, make_scattered_jumps },
	{ "page-jumps", run_operations, make_page_jumps },
	{ "dispatch", run_operations, make_dispatch },
	{ "correlated-jump", run_rounds, make_correlated_jump },
	{ "steady-jump", run_rounds, make_steady_jump },
	{ "many-forwards", run_operations, make_forwards },
	{ "far-forward", run_rounds, make_far_forward },
	{ "reorder-window", run_rounds, make_reorder_window },
	{ "load-window", run_rounds, make_load_window },
	{ "store-window", run_rounds, make_store_window },
	{ "scheduler-window", run_rounds, make_scheduler_window },
	{ "address-window", run_rounds, make_address_window },
	{ "short-chains", run_rounds, make_short_chains },
	{ NULL },
};
