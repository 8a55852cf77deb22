/* SPDX-License-Identifier: BSD-3-Clause */
/* A tiny SVM hypervisor that runs every case in one boot, and prints a line for each. */
#include "bare.h"

int main(void)
{
	load_descriptors();
	build_spaces();
	load_control_registers(CR0_USUAL, address_of(&host_space), CR4_USUAL);
	enable_apic();
	enable_svm();

#ifdef ONLY_CASES
	ONLY_CASES();
#else
	state_cases();
	register_cases();
	instruction_cases();
	io_cases();
	msr_cases();
	exception_cases();
	interrupt_cases();
	injection_cases();
	nested_cases();
	legacy_cases();
	privilege_cases();
	asid_cases();
	cpuid_cases();
#endif
	finish(0);
}
