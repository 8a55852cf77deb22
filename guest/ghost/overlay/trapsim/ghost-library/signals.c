// SPDX-License-Identifier: BSD-3-Clause
/* Signal wrappers. The kernel knows one handler, the library's, which calls the program's. */
#include <signal.h>
#include <ucontext.h>

#include "library.h"

#define SIGNALS 64
#define HAS_RESTORER 0x04000000

/* The kernel's. */
struct action {
	void (*handler)(int, siginfo_t *, void *);
	unsigned long flags, restorer, mask;
};

static struct action actions[SIGNALS + 1];

static bool has_handler(const struct action *action)
{
	return (unsigned long)action->handler > (unsigned long)SIG_IGN;
}

long set_action(long signal, const void *action, void *old)
{
	struct buffer buffer = take_buffer();
	struct action *shown = action ? place(&buffer, NULL, sizeof(*shown)) : NULL;
	struct action *before = place(&buffer, NULL, sizeof(*before));
	struct action own, earlier;
	long error = -EINVAL;

	if (action) {
		own = *(const struct action *)action;
		*shown = (struct action){ has_handler(&own) ? (void *)signal_entry : own.handler,
					  (own.flags & ~SA_ONSTACK) | HAS_RESTORER, 0, own.mask };
	}
	if (signal > 0 && signal <= SIGNALS) {
		earlier = actions[signal];
		if (action && has_handler(&own))
			actions[signal] = own;
		error = kernel(SYS_rt_sigaction, signal, (long)shown, (long)before, sizeof(long));
	}
	/* A handler that the kernel names could be any address. */
	if (!error && old) {
		struct action told = *before;

		told.restorer = 0;
		*(struct action *)old = has_handler(&told) ? earlier : told;
	}
	give_buffer(&buffer);
	return error;
}

/* The interrupted registers stay with the layer, so the handler's context is empty. */
void run_handler(unsigned long cause, unsigned long sender)
{
	unsigned char signal = cause;
	siginfo_t information = { .si_signo = signal, .si_code = (short)(cause >> 8) };
	ucontext_t context = { 0 };

	information.si_status = cause >> 32;
	information.si_pid = sender;
	information.si_uid = sender >> 32;
	if (signal <= SIGNALS && has_handler(&actions[signal]))
		actions[signal].handler(signal, &information, &context);
}
