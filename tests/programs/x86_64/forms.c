// SPDX-License-Identifier: BSD-3-Clause
/*
 * Runs each form of tests/instruction_forms.py on the same seeded operands, and prints a digest of
 * what it leaves. An argument names a form to show in full.
 */
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define ROUNDS 36
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

struct form {
	void (*code)(void);
	const char *text;
	uint64_t defined_flags;
};

extern const struct form forms[];

struct state {
	uint64_t xmm[4], memory[12];
	uint64_t rax, rbx, rcx, rdx, flags, faulted;
} __attribute__((aligned(16)));

struct state now;

static uint64_t draw(void)
{
	static uint64_t seed;

	seed = seed * 6364136223846793005UL + 1442695040888963407UL;
	return seed ^ seed >> 29;
}

static uint64_t integer(void)
{
	static const uint64_t edges[] = { 0, 1, 0x80, 0x8000, 1UL << 31, 1UL << 32, 1UL << 63 };

	return draw() % 2 ? draw() : edges[draw() % COUNT(edges)] - draw() % 2;
}

/* One double, or two floats. */
static uint64_t floating(int is_double)
{
	static const double edges[] = { 0, -0.0, 1, 2.5, -3.5, 0.75, 3e9, -1e19, INFINITY, NAN };
	double values[2];
	uint64_t word;

	for (size_t i = 0; i < COUNT(values); i++)
		values[i] = draw() % 2 ? edges[draw() % COUNT(edges)] : (int32_t)draw() / 1024.0;
	if (is_double)
		memcpy(&word, values, sizeof(word));
	else
		memcpy(&word, (float[]){ (float)values[0], (float)values[1] }, sizeof(word));
	return word;
}

static struct state operands(int round)
{
	struct state state = { .rax = integer(), .rbx = integer(), .rcx = integer() };

	for (size_t i = 0; i < COUNT(state.memory); i++) {
		state.memory[i] = round % 3 ? floating(round % 3 == 1) : integer();
		state.xmm[i % COUNT(state.xmm)] = round % 3 ? floating(round % 3 == 1) : integer();
	}
	state.rdx = integer();
	state.flags = draw() & 0x8d5;
	return state;
}

static void run(const struct form *form, struct state *state)
{
	uint64_t *memory = &state->memory[4];

	__asm__ volatile("movdqa (%[xmm]), %%xmm0; movdqa 16(%[xmm]), %%xmm1; sub $128, %%rsp\n"
			 "push %[flags]; popf; call *%[code]; pushf; pop %[flags]\n"
			 "add $128, %%rsp; movdqa %%xmm0, (%[xmm]); movdqa %%xmm1, 16(%[xmm])"
			 : "+a"(state->rax), "+b"(state->rbx), "+c"(state->rcx), "+d"(state->rdx),
			   "+S"(memory), [flags] "+r"(state->flags)
			 : [xmm] "r"(state->xmm), [code] "r"(form->code)
			 : "rdi", "xmm0", "xmm1", "xmm2", "memory", "cc");
	state->flags &= form->defined_flags;
}

static sigjmp_buf before;

static void on_fault(int signal)
{
	siglongjmp(before, signal);
}

static void attempt(const struct form *form, struct state *state)
{
	if (sigsetjmp(before, 0))
		state->faulted = 1;
	else
		run(form, state);
}

static void show(const char *title, const struct state *state)
{
	printf("%s a=%lx b=%lx c=%lx d=%lx flags=%lx xmm0=%lx:%lx xmm1=%lx:%lx memory=%lx:%lx\n",
	       title, state->rax, state->rbx, state->rcx, state->rdx, state->flags, state->xmm[1],
	       state->xmm[0], state->xmm[3], state->xmm[2], state->memory[5], state->memory[4]);
}

int main(int count, char **arguments)
{
	static struct state inputs[ROUNDS];
	const struct sigaction action = { .sa_handler = on_fault, .sa_flags = SA_NODEFER };

	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGILL, &action, NULL);
	sigaction(SIGFPE, &action, NULL);
	for (int round = 0; round < ROUNDS; round++)
		inputs[round] = operands(round);
	for (const struct form *form = forms; form->code; form++) {
		uint64_t digest = 0, words[sizeof(struct state) / sizeof(uint64_t)];
		int is_shown = 0;

		for (int i = 1; i < count; i++)
			is_shown |= !strcmp(arguments[i], form->text);
		for (int round = 0; round < ROUNDS; round++) {
			now = inputs[round];
			attempt(form, &now);
			memcpy(words, &now, sizeof(words));
			for (size_t i = 0; i < COUNT(words); i++)
				digest = (digest ^ digest >> 31 ^ words[i]) * 0x9e3779b97f4a7c15UL;
			if (is_shown) {
				show("from", &inputs[round]);
				show("  to", &now);
			}
		}
		printf("%016lx %s\n", digest, form->text);
	}
	return 0;
}
