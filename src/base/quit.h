/*
 * The signals that end a run. They wake the waiter, and the run winds up in its own time. If it is blocked instead, on
 * a pipe, a terminal or a server, it is given up: the rescues run, and the process dies by the signal within a second.
 */
#pragma once

#include <stdint.h>

/* In the order that they run. */
enum rescue {
	RESCUE_TERMINAL,
	RESCUE_COMMAND,
	RESCUE_COUNT,
};

/*
 * Catches SIGINT, and SIGTERM, SIGHUP and SIGQUIT unless they are ignored. Gives a descriptor that each makes readable,
 * an eventfd that stays open; or -1 and errno.
 */
int quit_catch(void);
/* Does as if the signal had been caught. */
void quit_request(int number);
/* When the first one came, on the monotonic clock; 0 until then. */
uint64_t quit_requested_at(void);
/* The signal that came first; 0 until then. */
int quit_signal(void);
/* A rescue runs in a signal handler, where a call that blocks soon fails with EINTR. NULL takes it back. */
void quit_set_rescue(enum rescue which, void (*rescue)(void));
/* For rescues: a line on stderr. */
void quit_say(const char *text);
/* All is written, so giving up from now on is only a quicker way to exit with this status. Returns it. */
int quit_settle(int status);
