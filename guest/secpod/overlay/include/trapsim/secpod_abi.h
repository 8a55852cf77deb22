/* SPDX-License-Identifier: GPL-2.0-only */
/* What the guest's kernel, SecPod's secure space and KVM agree on. */
#ifndef SECPOD_ABI_H
#define SECPOD_ABI_H

/* The secure space sees its own memory here. */
#define SECPOD_BASE 0x200000

/* Offsets into that memory. The image starts with struct secpod_header. */
#define SECPOD_GATE_PAGE 0x1000
#define SECPOD_SHARED_PAGE 0x2000
#define SECPOD_SECURE_ROOT 0x3000
#define SECPOD_FIXED_ROOT 0x4000 /* the one top-level table of the normal space */
#define SECPOD_OWN_PUD 0x5000
#define SECPOD_OWN_PMD 0x6000
#define SECPOD_OWN_PTE 0x7000
#define SECPOD_CODE 0x8000
#define SECPOD_TOOLS 0x100000
#define SECPOD_TOOLS_END 0x140000
#define SECPOD_WINDOWS 0x140000
#define SECPOD_POOL 0x200000

/* Both spaces see the gates here, in a top-level slot that Linux leaves free. */
#define SECPOD_GATES 0xfffffe8000000000
#define SECPOD_SHARED (SECPOD_GATES + 0x1000)
/* The entry gate starts with PUSHF and CLI. */
#define SECPOD_PAST_FIRST_CLI (SECPOD_GATES + 2)
/* Where in their page the gates keep the secure root's address, then the fixed root's. */
#define SECPOD_GATE_ROOTS 0xff0

#define SECPOD_SIGNATURE 0x3130646f50636553 /* "SecPod01" */
#define SECPOD_BATCH_UPDATES 240

#if !defined(__ASSEMBLY__) && !defined(__ASSEMBLER__)

struct secpod_header {
	unsigned long signature;
	unsigned long unused; /* a probe may write here */
	/* Addresses in the secure space. The page at constants_end stays unmapped. */
	unsigned long code_end, constants_end, data_end;
	unsigned long second_cli;
};

/* The entry gate is a function of a service and two operands. Each commits the batch first. */
enum secpod_service {
	SECPOD_COMMIT,	      /* returns the accessed bit of the entry replaced last */
	SECPOD_FLUSH,	      /* the crossing is the flush */
	SECPOD_SWITCH,	      /* root */
	SECPOD_AGE,	      /* entry; clears its accessed bit, and returns it */
	SECPOD_PATCH_TEXT,    /* address, bytes; they are in the shared page */
	SECPOD_IS_EXECUTABLE, /* address */
	SECPOD_READ_FLAGS,    /* returns the RFLAGS that secure code runs with */
	SECPOD_UP_CALL,	      /* from KVM; struct secpod_trap is in the shared page */
	SECPOD_STOP,	      /* ends the guest */
	/* Once each, at boot. They return 0, or leave the reason in the shared page. */
	SECPOD_START,	  /* struct secpod_boot is in the shared page */
	SECPOD_LOCK_DOWN, /* what the design prepared: for SecPod, the tools' bundle */
	SECPOD_SERVICES,
};

/* In the low bits of an update's address. */
enum secpod_operation {
	SECPOD_SET,
	SECPOD_ADD_USER_TABLE, /* the value is its level: 1 for the last, 4 for a root */
	SECPOD_ADD_KERNEL_TABLE,
	SECPOD_DROP_TABLE,
	SECPOD_OPERATION_MASK = 7,
};

struct secpod_update {
	unsigned long address; /* physical, of an entry or a table of the kernel's own */
	unsigned long value;
};

struct secpod_range {
	unsigned long start, end;
};

struct secpod_page {
	unsigned long address, frame;
};

/* Trusted, because it is handed over once, before the first user process runs. */
struct secpod_boot {
	struct secpod_range secure_space; /* physical */
	unsigned long memory_end;
	unsigned long root;
	unsigned long is_enforcing;
	struct secpod_range linear_map, image_map; /* each maps physical memory from 0 */
	struct secpod_range text, constants, modules, jump_table;
	struct secpod_page gdt, idt;
};

enum secpod_instruction {
	SECPOD_LGDT,
	SECPOD_LLDT,
	SECPOD_LIDT,
	SECPOD_LTR,
	SECPOD_LMSW,
	SECPOD_MOV_CR0,
	SECPOD_MOV_CR3,
	SECPOD_MOV_CR4,
	SECPOD_MOV_CR8,
	SECPOD_WRMSR,
	SECPOD_SVM, /* VMRUN, VMLOAD, VMSAVE or SKINIT */
	SECPOD_INSTRUCTIONS,
};

struct secpod_trap {
	unsigned long instruction;
	unsigned long msr;
	unsigned long value; /* that a register would get */
	unsigned long address;
	unsigned long registers[16];
};

struct secpod_shared {
	unsigned int pending;
	unsigned int is_pool_exhausted;
	unsigned long padding;
	struct secpod_update batch[SECPOD_BATCH_UPDATES];
	union {
		struct secpod_boot boot;
		struct secpod_trap trap;
		unsigned char text[8];
		char failure[128];
	};
};

_Static_assert(sizeof(struct secpod_shared) <= 4096, "the shared page is one page");

/* VMMCALL with the call in RAX and operands in RBX, RCX and RDX. It returns 0 or an error. */
enum secpod_hypercall {
	SECPOD_TRAP_FROM_NOW = 0x53500000, /* secure space's start and end, the up-calls' entry */
	/* These repeat the trap's instruction, MSR and value, and return to the kernel. */
	SECPOD_ALLOW,
	SECPOD_SKIP,
};

#endif
#endif
