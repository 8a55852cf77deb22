/* SPDX-License-Identifier: BSD-3-Clause */
/* Nested paging: its faults, the accessed and dirty bits, and read-only walks. */
#include "../bare.h"

/* The pages of the nested window that hold the guest's data, and its last-level table. */
enum { DATA = 2, TABLE = 5 };

#define READ_ONLY (PRESENT | USER)
#define TOUCHED (ACCESSED | DIRTY)
#define FAULT (EXIT | RIP | NEXT | INFO_1 | INFO_2 | CR2)

/* The guest's window has one page, its second, and RBX points into it. */
static void prepare_walk(struct code code, uint64_t data_rights, uint64_t table_rights)
{
	prepare_nested(code);
	guest_space.window_directory[0] = (WINDOW + TABLE * PAGE) | OPEN;
	guest_space.window[1] = (WINDOW + DATA * PAGE) | OPEN;
	nested_space.window[TABLE] = address_of(guest_space.window) | table_rights;
	nested_space.window[DATA] = address_of(frames[0]) | data_rights;
	frames[0][5] = 0xda7a;
	registers.rbx = WINDOW + PAGE + 0x28;
}

static void fault(const char *name, struct code code, uint64_t data_rights, uint64_t table_rights)
{
	prepare_walk(code, data_rights, table_rights);
	run_case(name, FAULT);
}

static void fetch_fault(const char *name, uint64_t data_rights, uint64_t table_rights)
{
	prepare_walk(ONLY("jmp rbx"), data_rights, table_rights);
	origin = registers.rbx;
	run_case(name, FAULT);
}

static void faults(struct code read, struct code write)
{
	fault("npf.absent.read", read, 0, OPEN);
	nested_space.window[DATA] |= OPEN;
	vmcb.tlb_control = KEEP;
	run_case("npf.mended", EXIT | RAX);

	fault("npf.absent.write", write, 0, OPEN);
	fault("npf.read_only", write, READ_ONLY, OPEN);
	fault("npf.supervisor", read, PRESENT | WRITABLE, OPEN);
	fault("npf.reserved", read, OPEN | RESERVED, OPEN);
	fetch_fault("npf.absent.fetch", 0, OPEN);
	fetch_fault("npf.no_execute", OPEN | NO_EXECUTE, OPEN);

	fault("npf.table.absent", read, OPEN, 0);
	fault("npf.table.read_only", read, OPEN, READ_ONLY);
	fault("npf.table.reserved", read, OPEN, OPEN | RESERVED);
	fetch_fault("npf.table.fetch", OPEN, 0);

	prepare_walk(read, READ_ONLY | NO_EXECUTE, OPEN | NO_EXECUTE);
	run_case("npf.none", EXIT | RAX);

	prepare_walk(CODE("mov rax, [rbx]", "mov [rbx], rax", ""), READ_ONLY, OPEN);
	run_case("npf.write_after_read", FAULT);

	/* The guest's own rights are checked before the final address is translated. */
	prepare_walk(write, 0, OPEN);
	guest_space.window[1] &= ~WRITABLE;
	intercept(EXIT_EXCEPTION + PF);
	run_case("npf.guest_fault_first", FAULT);
}

static void run_and_show_bits(const char *name)
{
	run_guest();
	begin_line(name, "");
	show(EXIT);
	field("guest_directory", guest_space.window_directory[0] & ACCESSED);
	field("guest", guest_space.window[1] & TOUCHED);
	field("nested_directory", nested_space.window_directory[0] & ACCESSED);
	field("nested", nested_space.window[DATA] & TOUCHED);
	field("nested_table", nested_space.window[TABLE] & TOUCHED);
	end_line();
}

static void bits(struct code read, struct code write)
{
	prepare_walk(read, OPEN, OPEN);
	run_and_show_bits("bits.read");

	prepare_walk(write, OPEN, OPEN);
	run_and_show_bits("bits.write");

	prepare_walk(CODE("mov rax, [rbx]", "mov [rbx], rax", ""), OPEN, OPEN);
	run_and_show_bits("bits.write_after_read");

	prepare_walk(read, OPEN, OPEN);
	guest_space.window[1] |= ACCESSED;
	run_and_show_bits("bits.already_accessed");

	prepare_walk(read, OPEN, OPEN);
	guest_space.window[1] |= ACCESSED;
	vmcb.nested_control |= READ_ONLY_WALKS;
	run_and_show_bits("bits.read_only_walk");
}

static void prepare_read_only(struct code code, uint64_t guest_bits, uint64_t table_rights)
{
	prepare_walk(code, OPEN, table_rights);
	guest_space.window[1] |= guest_bits;
	vmcb.nested_control |= READ_ONLY_WALKS;
}

static void read_only_walks(struct code read, struct code write)
{
	prepare_read_only(read, ACCESSED, READ_ONLY);
	run_case("read_only_walk.read", EXIT | RAX);

	prepare_read_only(write, TOUCHED, READ_ONLY);
	run_case("read_only_walk.write", EXIT);

	prepare_read_only(read, 0, READ_ONLY);
	run_case("read_only_walk.sets_accessed", FAULT);

	prepare_read_only(write, ACCESSED, READ_ONLY);
	run_case("read_only_walk.sets_dirty", FAULT);

	prepare_read_only(read, ACCESSED, 0);
	run_case("read_only_walk.absent", FAULT);

	prepare_read_only(read, 0, READ_ONLY);
	guest_space.window[1] = 0;
	intercept(EXIT_EXCEPTION + PF);
	run_case("read_only_walk.guest_fault", FAULT);

	prepare_read_only(read, TOUCHED, READ_ONLY);
	vmcb.nested_control &= ~READ_ONLY_WALKS;
	run_case("read_only_walk.off", FAULT);
}

void nested_cases(void)
{
	const struct code read = ONLY("mov rax, [rbx]"), write = ONLY("mov [rbx], rax");

	faults(read, write);
	bits(read, write);
	read_only_walks(read, write);
}
