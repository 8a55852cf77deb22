/* SPDX-License-Identifier: GPL-2.0-only */
/* The parts of the secure space that are SecPod's alone. */
#ifndef SECPOD_SERVICES_H
#define SECPOD_SERVICES_H

#include <trapsim/secpod_abi.h>

#include "space.h"
#include "tools.h"

/* In the order of system.toml. */
enum counter {
	CROSSINGS,
	UPDATES,
	UP_CALLS,
	SWITCHES,
	FLUSHES,
	BATCHES_OF_1,
	BATCHES_OF_2_TO_7,
	BATCHES_OF_8_TO_63,
	BATCHES_OF_64_UP,
};

/* traps.c */
const char *start_trapping(void);
void handle_up_call(void);

#endif
