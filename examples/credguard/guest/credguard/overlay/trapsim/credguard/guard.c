// SPDX-License-Identifier: GPL-2.0-only
/* Remembers the caller's user across a system call, and puts it back if it has changed. */
#include <linux/cred.h>
#include <linux/init.h>
#include <asm/unistd.h>

#include <trapsim/credguard.h>
#include <trapsim/marker.h>

enum { CHECKS }; /* as the counters of credguard.toml */

DEFINE_STATIC_KEY_FALSE(credguard_key);

static bool may_change_user(int number)
{
	return number == __NR_setuid || number == __NR_setreuid || number == __NR_setresuid ||
	       number == __NR_execve || number == __NR_execveat;
}

long credguard_call(struct pt_regs *regs, syscall_fn_t call)
{
	bool is_checked = !may_change_user(regs->syscallno);
	kuid_t real = current_uid(), effective = current_euid();
	long result = call(regs);
	struct cred *now = (struct cred *)current_cred();

	if (!is_checked)
		return result;
	trapsim_count_one(CHECKS);
	if (!uid_eq(now->uid, real) || !uid_eq(now->euid, effective)) {
		trapsim_alarm("user-stays");
		now->uid = real;
		now->euid = effective;
	}
	return result;
}

static int __init enable(char *unused)
{
	static_branch_enable(&credguard_key);
	return 1;
}
__setup("credguard", enable);
