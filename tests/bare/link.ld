/* SPDX-License-Identifier: BSD-3-Clause */
ENTRY(start)

PHDRS {
	code PT_LOAD FLAGS(5);
	data PT_LOAD FLAGS(6);
	note PT_NOTE FLAGS(4);
}

SECTIONS {
	. = 16M;
	.text : { *(.text.start) *(.text*) } :code
	.note : { *(.note.pvh) } :code :note
	.rodata : { *(.rodata*) } :code
	/* The zeros are in the file, so that neither a loader nor the program has to write them. */
	.data ALIGN(4K) : { *(.data*) *(.bss*) } :data
	/DISCARD/ : { *(.note*) *(.comment) *(.eh_frame) }
}
