// SPDX-License-Identifier: GPL-2.0-only
/* trapsim_khz=N gives the kernel its clock rates, which it would otherwise spin to measure. */
#include <linux/init.h>
#include <linux/kstrtox.h>
#include <asm/apic.h>
#include <asm/cpufeature.h>
#include <asm/x86_init.h>

/* The local APIC counts nanoseconds, in QEMU and in KVM alike. */
#define APIC_TICKS_A_SECOND NSEC_PER_SEC

static unsigned long core_khz;

static unsigned long known_khz(void)
{
	return core_khz;
}

static int __init set_clock_rates(char *khz)
{
	if (kstrtoul(khz, 10, &core_khz))
		return -EINVAL;
	x86_platform.calibrate_cpu = known_khz;
	x86_platform.calibrate_tsc = known_khz;
	lapic_timer_period = APIC_TICKS_A_SECOND / HZ;
	setup_force_cpu_cap(X86_FEATURE_TSC_KNOWN_FREQ);
	setup_force_cpu_cap(X86_FEATURE_TSC_RELIABLE);
	setup_force_cpu_cap(X86_FEATURE_CONSTANT_TSC);
	setup_force_cpu_cap(X86_FEATURE_NONSTOP_TSC);
	return 0;
}
early_param("trapsim_khz", set_clock_rates);
