/* SPDX-License-Identifier: BSD-3-Clause */
/* Guests in real mode and in 32-bit protected mode, under nested paging. */
#include "../bare.h"

/* A real-mode guest's pages: the vectors and its stack, its code, its data, and one it lacks. */
enum { LOW_PAGE, CODE_PAGE, DATA_PAGE, MISSING_PAGE };

#define REAL(before, subject, after) CODE(".code16; " before, subject, after)
#define PROTECTED(before, subject, after) CODE(".code32; " before, subject, after)
#define HANDLED_VECTOR 0x21

static uint32_t directory_32[PAGE / 4] PAGE_ALIGNED, table_32[PAGE / 4] PAGE_ALIGNED;
static uint64_t pae_pointers[4] __attribute__((aligned(32)));
static uint64_t idt_32[VECTORS];

static struct segment real_segment(uint16_t page_number, uint16_t attributes)
{
	const uint32_t base = page_number * PAGE;

	return (struct segment){ base / 16, attributes, 0xffff, base };
}

static void prepare_legacy(struct code code, uint64_t cr0)
{
	prepare_nested(code);
	vmcb.efer = EFER_SVME;
	vmcb.cr0 = cr0;
	vmcb.cr3 = vmcb.cr4 = 0;
}

static void prepare_real(struct code code)
{
	prepare_legacy(code, CR0_ET);
	nested_space.directory[0] = address_of(nested_space.window) | OPEN;
	nested_space.window[LOW_PAGE] = address_of(frames[0]) | OPEN;
	nested_space.window[CODE_PAGE] = (code.start & -PAGE) | OPEN;
	nested_space.window[DATA_PAGE] = address_of(frames[2]) | OPEN;
	vmcb.cs = real_segment(CODE_PAGE, 0x9b);
	vmcb.ds = vmcb.es = vmcb.ss = real_segment(LOW_PAGE, 0x93);
	vmcb.idtr = (struct segment){ 0, 0, 0x3ff, 0 };
	vmcb.rip %= PAGE;
	origin %= PAGE;
	vmcb.rsp = PAGE;
}

/* The subject is 2 bytes long. Its handler pops the return address into BX, and CS into AX. */
static void real_interrupt(const char *name, uint64_t injected)
{
	prepare_real(REAL("", "int " TEXT(HANDLED_VECTOR), "vmmcall; pop bx; pop ax"));
	((uint32_t *)frames[0])[HANDLED_VECTOR] = (uint32_t)vmcb.cs.selector << 16 | (origin + 5);
	vmcb.injected_event = injected;
	run_guest();
	registers.rbx -= origin;
	report(name, EXIT | RIP | RAX | RBX);
}

static void real_mode(void)
{
	prepare_real(REAL("", "mov bx, 0x200; mov ds, bx; mov ax, [0]; add ax, 0xff31", ""));
	vmcb.rax = 0x70000;
	run_guest();
	begin_line("real.segments", "");
	show(EXIT | RAX | CR0);
	field("ds_base", vmcb.ds.base);
	end_line();

	prepare_real(REAL("", "cpuid", ""));
	intercept(EXIT_CPUID);
	run_case("real.cpuid", INSTRUCTION);

	prepare_real(REAL("mov bx, 0x300; mov es, bx", "mov es:[0x24], ax", ""));
	run_case("real.npf", EXIT | RIP | INFO_1 | INFO_2);

	real_interrupt("real.int", 0);
	real_interrupt("real.injected", EVENT_EXTERNAL | HANDLED_VECTOR);

	prepare_real(REAL("mov eax, cr0; or al, 1; mov cr0, eax", "jmp fword ptr [bx]",
			  ".code32; 9: mov eax, 0x12345678"));
	/* To the flat address of the instruction after the jump, which is 3 bytes long. */
	frames[0][0] = (uint64_t)KERNEL_CODE_32 << 32 | (CODE_PAGE * PAGE + origin + 3);
	run_guest();
	begin_line("real.to_protected", "");
	show(EXIT | RAX | CR0);
	field("cs", vmcb.cs.selector);
	end_line();
}

/* RBX points to the window, whose first guest-physical page is frame 3. */
static void prepare_protected(struct code code)
{
	prepare_legacy(code, CR0_ET | CR0_PE);
	vmcb.cs = (struct segment){ KERNEL_CODE_32, 0xc9b, UINT32_MAX, 0 };
	vmcb.idtr = (struct segment){ 0, 0, sizeof(idt_32) - 1, address_of(idt_32) };
	nested_space.window[0] = address_of(frames[3]) | OPEN;
	registers.rbx = WINDOW;
}

static void protected_mode(void)
{
	uint64_t handler;

	prepare_protected(PROTECTED("", "mov eax, [ebx]", "inc eax"));
	run_case("protected.flat", EXIT | RAX);

	prepare_protected(PROTECTED("", "mov eax, [ebx + 0x1008]", ""));
	run_case("protected.npf", EXIT | RIP | INFO_1 | INFO_2);

	prepare_protected(PROTECTED("", "mov cr4, ecx", ""));
	intercept(EXIT_WRITE_CR + 4);
	run_case("protected.cr4_write", INSTRUCTION | INFO_1);

	prepare_protected(PROTECTED("mov ecx, 0x1230", "mov ds, ecx", "vmmcall; pop eax; pop ebx"));
	handler = origin + 5;
	idt_32[GP] = (handler & 0xffff) | KERNEL_CODE_32 << 16 | 0x8eUL << 40 | handler >> 16 << 48;
	run_guest();
	registers.rbx = (uint32_t)registers.rbx - origin;
	report("protected.exception", EXIT | RIP | RAX | RBX);
}

/* Each turns paging on, and reads the window's second page, which it maps to the first. */
static void paging_modes(void)
{
	const struct code read = PROTECTED("", "mov cr0, ecx", "mov eax, [ebx + 0x1000]");

	prepare_protected(read);
	for (uint32_t at = 0; at < MEMORY; at += 2 * LARGE_PAGE)
		directory_32[at >> 22] = at | OPEN | LARGE;
	directory_32[WINDOW >> 22] = address_of(table_32) | OPEN;
	table_32[1] = WINDOW | OPEN;
	vmcb.cr3 = address_of(directory_32);
	vmcb.cr4 = CR4_PSE;
	registers.rcx = CR0_USUAL;
	run_case("protected.two_levels", EXIT | RAX);

	prepare_protected(read);
	pae_pointers[0] = address_of(guest_space.directory) | PRESENT;
	pae_pointers[WINDOW >> 30] = address_of(guest_space.window_directory) | PRESENT;
	guest_space.window[1] = WINDOW | OPEN;
	vmcb.cr3 = address_of(pae_pointers);
	vmcb.cr4 = CR4_PAE;
	registers.rcx = CR0_USUAL;
	run_case("protected.pae", EXIT | RAX);

	prepare_protected(
		PROTECTED("", "mov cr0, ecx",
			  "push " TEXT(KERNEL_CODE) "; push offset 9f; retf; .code64; "
						    "9: mov eax, [ebx + 0x1000]; bts rax, 40"));
	guest_space.window[1] = WINDOW | OPEN;
	vmcb.efer |= EFER_LME;
	vmcb.cr3 = address_of(&guest_space);
	vmcb.cr4 = CR4_PAE;
	registers.rcx = CR0_USUAL;
	run_guest();
	begin_line("protected.to_long", "");
	show(EXIT | RAX);
	field("efer", vmcb.efer);
	end_line();
}

void legacy_cases(void)
{
	real_mode();
	protected_mode();
	paging_modes();
}
