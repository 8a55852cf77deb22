// SPDX-License-Identifier: BSD-3-Clause
/*
 * Additions in one dependent chain, and in four independent ones.
 *
 * Usage: adds THOUSANDS
 */
#include "common.h"

#define ADDS_A_ROUND 1000

#ifdef __x86_64__
#define ADD_ONE(operand) "add $1, %" #operand ";"
#else
#define ADD_ONE(operand) "add %" #operand ", %" #operand ", #1;"
#endif

static void dependent(long rounds)
{
	long sum = 0;

	while (rounds--)
		__asm__ volatile(".rept 1000;" ADD_ONE(0) ".endr" : "+r"(sum));
}

static void independent(long rounds)
{
	long a = 0, b = 0, c = 0, d = 0;

	while (rounds--)
		__asm__ volatile(".rept 250;" ADD_ONE(0) ADD_ONE(1) ADD_ONE(2) ADD_ONE(3) ".endr"
				 : "+r"(a), "+r"(b), "+r"(c), "+r"(d));
}

static void measure(const char *region, void (*volatile add)(long), long rounds)
{
	double start, elapsed;

	trapsim_warm();
	add(10);
	nanoseconds();
	trapsim_begin(region);
	start = nanoseconds();
	add(rounds);
	elapsed = nanoseconds() - start;
	trapsim_end(rounds * ADDS_A_ROUND);
	printf("%s: %ld adds in %.0f ns\n", region, rounds * ADDS_A_ROUND, elapsed);
}

int main(int count, char **arguments)
{
	if (count != 2)
		errx(1, "usage: adds THOUSANDS");
	measure("dependent", dependent, positive_number(arguments[1], "thousands"));
	measure("independent", independent, positive_number(arguments[1], "thousands"));
	return 0;
}
