/* SPDX-License-Identifier: BSD-3-Clause */
/* Virtual machines that keep step, through their consoles and the host's init. */
#ifndef INIT_PEERS_H
#define INIT_PEERS_H

#include <stdbool.h>

/* In the host. True when a machine has stopped, and false, with errno, if one could not start. */
bool host_peers(char **const commands[], long count);

/* In a guest: wait until all have come this far. */
bool meet_peers(void);

#endif
