/* The program's one wait: a deadline, signals and descriptors, in a single poll. */
#pragma once

#include "base/error.h"

enum wake {
	WAKE_TIME = 1,    /* the deadline has passed */
	WAKE_INPUT = 2,   /* the keyboard is readable */
	WAKE_DATA = 4,    /* another descriptor is */
	WAKE_CHILD = 8,   /* SIGCHLD */
	WAKE_QUIT = 16,   /* SIGINT, SIGTERM, SIGHUP, SIGQUIT, or the terminal hung up */
	WAKE_RESIZE = 32, /* SIGWINCH */
	WAKE_STOP = 64,   /* SIGTSTP: restore the terminal, then call waiter_suspend */
	WAKE_RESUME = 128,
	/* Added by monitor_wait: */
	WAKE_FRAME = 256, /* there is a new frame */
	WAKE_ENDED = 512, /* no more will come */
};

#define WAIT_FOREVER UINT64_MAX

struct waiter {
	int signals;
	int quits; /* borrowed from quit_catch */
};

/* Calls quit_catch, blocks the other signals above unless they were ignored, and ignores SIGPIPE and SIGXFSZ. */
int waiter_open(struct waiter *waiter, struct error *error);
/* The deadline is on the monotonic clock; keyboard may be -1. Returns `enum wake` bits. */
unsigned waiter_wait(struct waiter *waiter, uint64_t deadline_ns, int keyboard, const int *data, size_t n_data);
/* Stops as SIGTSTP would have, and returns once continued. After a signal to quit it returns at once. */
void waiter_suspend(void);
void waiter_close(struct waiter *waiter);
