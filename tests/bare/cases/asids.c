/* SPDX-License-Identifier: BSD-3-Clause */
/* Two guests with the same addresses: what each reads, and what the TLB keeps for each. */
#include <trapsim/marker.h>

#include "../bare.h"

static bool is_nested;
static uint64_t start;

/* The tables in which the guests differ: their own, or under nested paging the nested ones. */
static struct space *space_of(uint32_t asid)
{
	if (is_nested)
		return asid == 1 ? &nested_space : &other_nested_space;
	return asid == 1 ? &guest_space : &other_guest_space;
}

/* Each maps its whole window to one frame, whose index is its ASID. */
static void prepare_both(struct code code, uint64_t global)
{
	prepare(code);
	start = code.start;
	vmcb.nested_control = is_nested ? NESTED_PAGING : 0;
	for (uint64_t i = 0; i < WINDOW_PAGES; i++) {
		const uint64_t flags = OPEN | (is_nested ? 0 : global);

		guest_space.window[i] = (WINDOW + i * PAGE) | OPEN | global;
		space_of(1)->window[i] = address_of(frames[1]) | flags;
		space_of(2)->window[i] = address_of(frames[2]) | flags;
	}
}

static uint64_t run_as(uint32_t asid, enum tlb_control control)
{
	*(is_nested ? &vmcb.nested_cr3 : &vmcb.cr3) = address_of(space_of(asid));
	vmcb.asid = asid;
	vmcb.tlb_control = control;
	vmcb.rip = start;
	registers.rbx = WINDOW;
	run_guest();
	return vmcb.rax;
}

static void invalidate(uint64_t address, uint32_t asid)
{
	__asm__ volatile("invlpga" : : "a"(address), "c"(asid) : "memory");
}

/* With KEEP, the host uses INVLPGA instead. */
static void remap(const char *name, enum tlb_control control, uint64_t global)
{
	prepare_both(ONLY("mov rax, [rbx]"), global);
	begin_line(is_nested ? "asid.nested." : "asid.shadow.", name);
	field("first", run_as(1, FLUSH_ALL));
	field("second", run_as(2, KEEP));
	field("first_again", run_as(1, KEEP));
	space_of(1)->window[0] += 2UL * PAGE;
	if (control == KEEP)
		invalidate(WINDOW, 1);
	field("remapped", run_as(1, control));
	field("second_again", run_as(2, KEEP));
	end_line();
}

static void isolation(void)
{
	remap("flush_all", FLUSH_ALL, GLOBAL);
	remap("flush_asid", FLUSH_ASID, GLOBAL);
	if (is_nested) {
		remap("flush_root", FLUSH_ROOT, GLOBAL);
	} else {
		remap("flush_local", FLUSH_LOCAL, 0);
		remap("invlpga", KEEP, GLOBAL);
	}
}

/* The only data that it touches are the window's pages. */
static void fill_tlb(uint64_t global)
{
	prepare_both(CODE("mov ecx, " TEXT(WINDOW_PAGES), "mov rax, [rbx]",
			  "add rbx, " TEXT(PAGE) "; dec ecx; jnz 8b"),
		     global);
	run_as(1, FLUSH_ALL);
	run_as(2, KEEP);
}

/* In the region, ASID 2 runs and then ASID 1, each with its TLB_CONTROL. */
static void measure(const char *name, enum tlb_control second, enum tlb_control first)
{
	union trapsim_payload region = trapsim_text(is_nested ? "nested." : "shadow.");

	for (size_t at = sizeof("nested.") - 1; *name; at++)
		region.bytes[at] = *name++;
	trapsim_begin(region.bytes);
	run_as(2, second);
	run_as(1, first);
	trapsim_end(0);
}

static void retention(void)
{
	fill_tlb(0);
	measure("keep", KEEP, KEEP);
	fill_tlb(0);
	measure("flush_first", KEEP, FLUSH_ASID);
	fill_tlb(0);
	measure("flush_second", FLUSH_ASID, KEEP);
	fill_tlb(0);
	measure("flush_all", FLUSH_ALL, KEEP);
	fill_tlb(0);
	measure("flush_local", KEEP, FLUSH_LOCAL);
	fill_tlb(GLOBAL);
	measure("flush_local_of_global", KEEP, FLUSH_LOCAL);
	fill_tlb(GLOBAL);
	measure("flush_first_of_global", KEEP, FLUSH_ASID);
	fill_tlb(0);
	invalidate(WINDOW, 1);
	measure("invlpga", KEEP, KEEP);
	if (is_nested) {
		fill_tlb(0);
		measure("flush_root", KEEP, FLUSH_ROOT);
	}
}

void asid_cases(void)
{
	/* It keeps the model on between the regions inside it. */
	trapsim_begin("asids");
	for (int turn = 0; turn < 2; turn++) {
		is_nested = turn;
		isolation();
		retention();
	}
	trapsim_end(0);
}
