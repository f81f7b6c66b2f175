/* A task's totals as /proc has them at one moment. */
#pragma once

#include "source/source.h"

#include <sys/resource.h>

struct proc_times {
	struct proc_stat stat;
	uint64_t wait_ns, run_ns; /* by the scheduler's clock; the first may be COUNT_UNKNOWN */
	uint64_t used_ns;         /* of a command: user and system time together, before they were rounded */
	uint64_t read_at;
	uint64_t read_bytes, write_bytes;
	bool lacks_io;
	bool lacks_children; /* of a command: some descendants' totals may be gone */
	bool is_running;     /* or ready to */
	bool runnable;       /* the same, where waits are wanted */
	uint64_t sleeps;     /* while it is runnable: its voluntary switches */
	uint64_t migrations; /* where they spoil wait_ns; COUNT_UNKNOWN if the kernel does not say */
};

struct proc_times_reader {
	const struct scope *scope;
	unsigned members;
	bool reads_command; /* the one task stands for a command and all its descendants */
	bool migrations_spoil_waits;
	struct rusage reaped_before; /* by grouptop itself */
};

struct proc_times_reader proc_times_reader_new(const struct scope *scope, unsigned members, bool reads_command);
/* False if the task is gone. Of one that sleeps and did not run, only that is found out. */
bool proc_times_read(const struct proc_times_reader *reader, struct task_id id, bool ran, struct proc_times *now);
