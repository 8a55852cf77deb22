/* SPDX-License-Identifier: BSD-3-Clause */
/* The processor's registers and formats, and this program's layout. Assembly includes it too. */
#ifndef BARE_X86_H
#define BARE_X86_H

#define PAGE 0x1000
#define LARGE_PAGE 0x200000
#define MEMORY 0x4000000

#define CR0_PE 0x1
#define CR0_MP 0x2
#define CR0_EM 0x4
#define CR0_TS 0x8
#define CR0_ET 0x10
#define CR0_NE 0x20
#define CR0_WP 0x10000
#define CR0_AM 0x40000
#define CR0_NW 0x20000000
#define CR0_PG 0x80000000
#define CR0_USUAL (CR0_PG | CR0_WP | CR0_NE | CR0_ET | CR0_PE)

#define CR4_PSE 0x10
#define CR4_PAE 0x20
#define CR4_PGE 0x80
#define CR4_OSFXSR 0x200
#define CR4_PCIDE 0x20000
#define CR4_SMEP 0x100000
#define CR4_USUAL (CR4_PAE | CR4_PGE)

#define EFER_SCE 0x1
#define EFER_LME 0x100
#define EFER_LMA 0x400
#define EFER_NXE 0x800
#define EFER_SVME 0x1000
#define EFER_USUAL (EFER_SCE | EFER_LME | EFER_NXE | EFER_SVME)

#define FLAGS_FIXED 0x2
#define FLAGS_TF 0x100
#define FLAGS_IF 0x200
#define FLAGS_DF 0x400

#define MSR_TSC 0x10
#define MSR_SYSENTER_CS 0x174
#define MSR_EFER 0xc0000080
#define MSR_STAR 0xc0000081
#define MSR_LSTAR 0xc0000082
#define MSR_SFMASK 0xc0000084
#define MSR_FS_BASE 0xc0000100
#define MSR_GS_BASE 0xc0000101
#define MSR_KERNEL_GS_BASE 0xc0000102
#define MSR_TSC_AUX 0xc0000103
#define MSR_HOST_SAVE 0xc0010117

#define PRESENT 0x1
#define WRITABLE 0x2
#define USER 0x4
#define UNCACHED 0x18
#define ACCESSED 0x20
#define DIRTY 0x40
#define LARGE 0x80
#define GLOBAL 0x100
#define RESERVED (1UL << 51)
#define NO_EXECUTE (1UL << 63)
#define OPEN (PRESENT | WRITABLE | USER)

/* SYSRET dictates the order of the third to the fifth. */
#define KERNEL_CODE 0x08
#define KERNEL_DATA 0x10
#define KERNEL_CODE_32 0x18
#define USER_DATA 0x23
#define USER_CODE 0x2b
#define TASK 0x30
#define SPARE_TASK 0x40
#define LOCAL_TABLE 0x50
#define GDT_BYTES 0x60

#define VECTORS 64
#define STUB_BYTES 16

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PAGE_ALIGNED __attribute__((aligned(PAGE)))
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum vector { DE = 0, DB = 1, NMI = 2, BP = 3, UD = 6, NM = 7, DF = 8, GP = 13, PF = 14 };

/* Memory is mapped one to one, so this is a physical address too. */
static inline uint64_t address_of(const volatile void *object)
{
	return (uintptr_t)object;
}

static inline uint64_t read_msr(uint32_t msr)
{
	uint32_t low, high;

	__asm__ volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(msr));
	return (uint64_t)high << 32 | low;
}

static inline void write_msr(uint32_t msr, uint64_t value)
{
	__asm__ volatile("wrmsr" : : "c"(msr), "a"(value), "d"(value >> 32) : "memory");
}

static inline void load_control_registers(uint64_t cr0, uint64_t cr3, uint64_t cr4)
{
	__asm__ volatile("mov %0, %%cr0; mov %1, %%cr3; mov %2, %%cr4"
			 :
			 : "r"(cr0), "r"(cr3), "r"(cr4)
			 : "memory");
}

#endif
#endif
