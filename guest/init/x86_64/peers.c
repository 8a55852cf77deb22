// SPDX-License-Identifier: BSD-3-Clause
#include "peers.h"

#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

#include "meeting.h"

#define LONGEST_LINE 256

struct line {
	char text[LONGEST_LINE];
	int length;
};

/* The machine's console, or -1. */
static int start_machine(char **command)
{
	int ends[2];
	pid_t child;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) || (child = fork()) < 0)
		return -1;
	if (!child) {
		dup2(ends[1], STDIN_FILENO);
		dup2(ends[1], STDOUT_FILENO);
		execv(command[0], command);
		perror(command[0]);
		_exit(1);
	}
	close(ends[1]);
	return ends[0];
}

static void relay(long machine, struct line *line, char next)
{
	if (next != '\r' && next != '\n')
		line->text[line->length++] = next;
	if (next == '\n' || line->length == LONGEST_LINE) {
		printf("vm %ld: %.*s\n", machine, line->length, line->text);
		line->length = 0;
	}
}

static bool release(const struct pollfd *consoles, long count)
{
	for (long i = 0; i < count; i++) {
		if (write(consoles[i].fd, &(char){ TRAPSIM_GO }, 1) != 1)
			return false;
	}
	return true;
}

bool host_peers(char **const commands[], long count)
{
	struct pollfd consoles[count];
	struct line lines[count];
	long arrivals = 0;

	for (long i = 0; i < count; i++) {
		consoles[i] = (struct pollfd){ .fd = start_machine(commands[i]), .events = POLLIN };
		lines[i].length = 0;
		if (consoles[i].fd < 0)
			return false;
	}
	while (poll(consoles, count, -1) > 0) {
		for (long i = 0; i < count; i++) {
			char next;

			if (!consoles[i].revents)
				continue;
			if (read(consoles[i].fd, &next, 1) != 1)
				return true;
			if (next != TRAPSIM_ARRIVED)
				relay(i, &lines[i], next);
			else if (++arrivals % count == 0 && !release(consoles, count))
				return true;
		}
	}
	return false;
}

bool meet_peers(void)
{
	struct termios console;
	char answer;

	if (tcgetattr(STDIN_FILENO, &console))
		return false;
	if (console.c_lflag & ECHO) {
		console.c_lflag &= ~ECHO;
		tcsetattr(STDIN_FILENO, TCSADRAIN, &console);
	}
	return write(STDOUT_FILENO, &(char){ TRAPSIM_ARRIVED }, 1) == 1 &&
	       read(STDIN_FILENO, &answer, 1) == 1;
}
