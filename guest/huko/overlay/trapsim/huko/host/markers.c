// SPDX-License-Identifier: GPL-2.0-only
/* Apart from the rest, because objtool cannot decode a marker. */
#include <trapsim/marker.h>

#include "markers.h"

void huko_count(enum counter counter)
{
	trapsim_count_one(counter);
}

void huko_count_exit(enum counter times, enum counter cycles)
{
	trapsim_count_one(times);
	trapsim_clock_exit(cycles);
}

void huko_start_clock(enum counter counter)
{
	trapsim_start_clock(counter);
}

void huko_stop_clock(enum counter counter)
{
	trapsim_stop_clock(counter);
}

void huko_mark_alarm(const char *name)
{
	trapsim_alarm(name);
}
