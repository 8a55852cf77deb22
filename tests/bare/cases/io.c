/* SPDX-License-Identifier: BSD-3-Clause */
/* The intercept of ports, and its map. Nothing answers the ports that are used. */
#include "../bare.h"

#define PORT 0x1230
#define SHORT_PORT 0xe4
/* EXITINFO1's address size and segment, which have cases of their own. */
#define ADDRESS_SIZE 0x380
#define SEGMENT 0x1c00

static void run_with_bit(struct code code, unsigned int port, unsigned int marked)
{
	prepare(code);
	intercept(EXIT_IO);
	registers.rcx = 3;
	registers.rdx = port;
	registers.rsi = registers.rdi = address_of(frames[0]);
	io_map[marked / 8] = 1U << marked % 8;
	run_guest();
	io_map[marked / 8] = 0;
}

static void intercepted(const char *name, struct code code, unsigned int port, unsigned int marked)
{
	run_with_bit(code, port, marked);
	begin_line(name, "");
	show(INSTRUCTION);
	field("info1", vmcb.exit_info_1 & ~(ADDRESS_SIZE | SEGMENT));
	field("info2", vmcb.exit_info_2 - origin);
	field("rcx", registers.rcx);
	end_line();
}

static void string_detail(const char *name, struct code code, uint64_t mask)
{
	run_with_bit(code, PORT, PORT);
	begin_line(name, "");
	field("info1", vmcb.exit_info_1 & mask);
	end_line();
}

static void exits(void)
{
	intercepted("io.in8", ONLY("in al, dx"), PORT, PORT);
	intercepted("io.in16", ONLY("in ax, dx"), PORT, PORT);
	intercepted("io.in32", ONLY("in eax, dx"), PORT, PORT);
	intercepted("io.out8", ONLY("out dx, al"), PORT, PORT);
	intercepted("io.out16", ONLY("out dx, ax"), PORT, PORT);
	intercepted("io.out32", ONLY("out dx, eax"), PORT, PORT);
	intercepted("io.in_immediate", ONLY("in al, " TEXT(SHORT_PORT)), PORT, SHORT_PORT);
	intercepted("io.out_immediate", ONLY("out " TEXT(SHORT_PORT) ", eax"), PORT, SHORT_PORT);
	intercepted("io.insb", ONLY("insb"), PORT, PORT);
	intercepted("io.outsw", ONLY("outsw"), PORT, PORT);
	intercepted("io.rep_insd", ONLY("rep insd"), PORT, PORT);
	intercepted("io.rep_outsb", ONLY("rep outsb"), PORT, PORT);
	intercepted("io.last_byte_marked", ONLY("in eax, dx"), PORT, PORT + 3);
	intercepted("io.across_map_bytes", ONLY("in ax, dx"), PORT + 7, PORT + 8);
	intercepted("io.past_the_last_port", ONLY("in ax, dx"), 0xffff, 0x10000);
	string_detail("io.address_size64", ONLY("outsb"), ADDRESS_SIZE);
	string_detail("io.address_size32", ONLY("addr32 outsb"), ADDRESS_SIZE);
	string_detail("io.segment", ONLY("outsb"), SEGMENT);
}

static void passes(void)
{
	run_with_bit(ONLY("in ax, dx"), PORT, PORT + 2);
	report("io.next_port_marked", EXIT | RAX);

	run_with_bit(ONLY("out dx, al"), PORT, PORT - 1);
	report("io.previous_port_marked", EXIT);

	run_with_bit(CODE("mov rbx, rdi", "rep insb", "mov rax, [rbx]; mov rbx, rcx"), PORT, 0);
	report("io.rep_insb.unmarked", EXIT | RAX | RBX);

	prepare(ONLY("in al, dx"));
	registers.rdx = PORT;
	io_map[PORT / 8] = 0xff;
	run_case("io.off", EXIT | RAX);
	io_map[PORT / 8] = 0;
}

void io_cases(void)
{
	exits();
	passes();
}
