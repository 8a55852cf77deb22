// SPDX-License-Identifier: BSD-3-Clause
/*
 * Times the creation and the destruction of a virtual machine, from its host.
 *
 * Usage: lifecycle MACHINES
 *
 * A creation runs from the VMM's start until the guest has booted and used its memory. A
 * destruction runs from there, through the guest's shutdown, until the VMM is gone. One more
 * machine comes first, untimed.
 */
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../../guest/init/x86_64/meeting.h"
#include "../common.h"

#define START_VM "/trapsim/start-vm"

struct machine {
	pid_t vmm;
	int console;
};

static struct machine create(void)
{
	int ends[2];
	pid_t vmm;
	char next;

	require(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), "socketpair");
	vmm = fork();
	require(vmm >= 0, "fork");
	if (!vmm) {
		dup2(ends[1], STDIN_FILENO);
		dup2(ends[1], STDOUT_FILENO);
		execl(START_VM, START_VM, NULL);
		err(1, "cannot run %s", START_VM);
	}
	close(ends[1]);
	while (read(ends[0], &next, 1) == 1) {
		if (next == TRAPSIM_ARRIVED)
			return (struct machine){ vmm, ends[0] };
		putchar(next);
	}
	errx(1, "the virtual machine stopped before it was up");
}

static void destroy(struct machine machine)
{
	int status;

	require(write(machine.console, &(char){ TRAPSIM_GO }, 1) == 1, "write");
	require(waitpid(machine.vmm, &status, 0) == machine.vmm, "wait");
	close(machine.console);
	if (status)
		errx(1, "the VMM failed");
}

int main(int count, char **arguments)
{
	long machines;

	if (count != 2)
		errx(1, "usage: lifecycle MACHINES");
	machines = positive_number(arguments[1], "MACHINES");
	/* Until it has run a guest, the simulator does not count this kernel as a hypervisor. */
	destroy(create());
	for (long i = 0; i < machines; i++) {
		struct machine machine;

		/* Let the host finish what the last one left to its workers. Idle time is free. */
		sleep(1);
		trapsim_begin("vm-create");
		machine = create();
		trapsim_end(1);
		trapsim_begin("vm-destroy");
		destroy(machine);
		trapsim_end(1);
	}
	printf("lifecycle: %ld created and destroyed\n", machines);
	return 0;
}
