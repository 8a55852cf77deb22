/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TRAPSIM_SECPOD_TOOLS_H
#define TRAPSIM_SECPOD_TOOLS_H

/* The tools that secpod_tools= names, for the secure space to load. */
const struct tool_bundle *secpod_tool_bundle(void);

#endif
