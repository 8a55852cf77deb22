/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HYPERMI_INSTRUCTIONS_H
#define HYPERMI_INSTRUCTIONS_H

#include <trapsim/hypermi_abi.h>

/* Sends the host's privileged instructions to the world from now on. Returns where they are. */
const struct hypermi_scan *hypermi_forward_instructions(void);

#endif
