// SPDX-License-Identifier: BSD-3-Clause
/* ghost-run PROGRAM ARGUMENT...: runs an installed program in ghost memory. It is not trusted. */
#include <err.h>
#include <unistd.h>

#include <trapsim/ghost_abi.h>

int main(int count, char **arguments)
{
	if (count < 2)
		errx(2, "usage: ghost-run PATH-OF-PROGRAM ARGUMENT...");
	syscall(SVA_CALL, SVA_BEGIN, arguments + 1);
	err(1, "the SVA layer is off, or has all the applications that it can hold");
}
