/* SPDX-License-Identifier: BSD-3-Clause */
/* A virtual machine sends the first on its console, and then waits for the second. */
#ifndef TRAPSIM_MEETING_H
#define TRAPSIM_MEETING_H

#define TRAPSIM_ARRIVED '\026'
#define TRAPSIM_GO '\n'

#endif
