/* A launched command: forked first, and held before exec until its counters are ready. */
#pragma once

#include "base/error.h"

#include <sys/resource.h>
#include <sys/types.h>

enum child_output {
	CHILD_INHERITS,
	CHILD_TO_STDERR, /* stdout is taken by grouptop's own output */
	CHILD_CAPTURED,  /* the terminal is taken: no input, and output is kept for child_replay_output */
};

struct child {
	pid_t pid; /* 0: there is none */
	int gate, captured;
	bool released, ended;
	int status; /* as a shell gives it */
	struct rusage usage;
	const char *name; /* borrowed */
};

/* First thing in main: notes the signal settings and limits that a command should start with. */
void child_remember_origin(void);
int child_fork(struct child *child, char *const *argv, enum child_output output, struct error *error);
/* Lets it exec. If that fails the child has ended, with status 126 or 127. */
int child_release(struct child *child, struct error *error);
/* Reaps it if it has exited. */
bool child_has_ended(struct child *child);
/* Ends a command that still runs, with SIGTERM and after two seconds SIGKILL; one never released does not run. */
void child_stop(struct child *child);
void child_replay_output(struct child *child, int fd);
