/* The processes and threads of a scope, as far as /proc shows them, for the per-thread source. */
#pragma once

#include "machine/procfs.h"
#include "source/driver.h"
#include "source/shared/thread_counters.h"

/* Where a task was when it was last looked at. */
struct place {
	uint64_t cgroup; /* 0: not followed, or unknown */
	bool in_scope;
	bool is_stale; /* the task could not be seen, so this is from an earlier look */
};

struct thread {
	pid_t tid;
	uint32_t start;
	uint64_t inode; /* of its folder in /proc */
	struct place place;
	struct thread_counters counters;
	int refusal;          /* why it cannot be watched; 0 while that is worth a try */
	bool is_newborn;      /* it was born, and found, since the last reading */
	bool gone;            /* it is read one last time */
	bool done;            /* it has been */
	bool starting;        /* its counters have yet to be enabled */
	bool hot;             /* it has run lately */
	uint64_t run_ns;      /* by the scheduler's clock, as far as it is accounted for; or COUNT_UNKNOWN */
	uint64_t time_slices; /* all that it has had, as of then */
	uint64_t surplus_ns;  /* how far that clock last moved beyond what its counters saw */
	uint64_t missed_ns;   /* it ran so long before its counters started */
	uint64_t recent_ns;   /* in the last interval: the busiest are watched first */
	bool exits_last;      /* it was seen in its exit, and no thread is left to take its id */
};

struct process {
	pid_t pid;
	uint32_t start;
	uint64_t inode;
	struct place place; /* of its leader */
	bool chosen;        /* by -p, -t or descent; or the scope names no ids */
	bool in_scope;      /* and of the right user, with some thread in the right cgroup */
	bool partly;        /* only its threads named by -t */
	bool gone, was_busy;
	bool is_newborn;    /* it was born, and found, since the last reading */
	bool may_be_orphan; /* see orphans.h */
	bool is_exiting;    /* its leader ran into its exit in this interval */
	bool thread_ended;  /* in this interval, so that its clock explains the others' time only roughly */
	bool lost_thread;   /* one ended unnoticed, so another may have been born unnoticed */
	uint64_t clock_ns;  /* when its threads were last read */
	uint64_t cold_ns;   /* see idle_skip.c; 0: unknown */
	unsigned rest;      /* intervals until idle_skip.c tries again */
	size_t n_hot;
	uint64_t reaped_ns; /* CPU time of the children it has waited for */
	uint64_t reaped_faults;
	bool reaps;                 /* it has done so while we watched, and may again */
	int64_t unexplained_ns;     /* its clock less its threads' */
	VEC(struct thread) threads; /* ascending */
};

struct task_list {
	struct source_context *context;
	VEC(struct process) processes; /* ascending; those out of the scope too, so that new ones can be told */
	long last_pid;
	uint64_t forks;
	uint64_t births; /* of processes and threads that it has found since the start */
	int scans_owed;
	bool started, opened;
	bool has_new; /* threads were added; whoever watches them clears this */
};

static inline struct task_id thread_id(const struct process *process, const struct thread *thread)
{
	return (struct task_id){ process->pid, thread->tid, process->start, thread->start };
}

/* Adds the processes and threads that are new, and marks those that are gone. False, at once, while no task is born. */
bool task_list_scan(struct task_list *task_list);
/* For a process that ran: its user and cgroup may have changed, and threads may have ended. */
void task_list_review(struct task_list *task_list, struct process *process);
/* Where a thread of a process that has just been reviewed is now. One that is gone stays where it was. */
struct place task_list_place(const struct task_list *task_list, const struct process *process,
                             const struct thread *thread);
void task_list_place_leader(const struct task_list *task_list, struct process *process);
/* Looks for threads that were born, whatever their number says. */
void task_list_relist(struct task_list *task_list, struct process *process);
/* Forgets what is gone or has left the scope. */
void task_list_sweep(struct task_list *task_list, struct counters_plan *plan);
void task_list_free(struct task_list *task_list, struct counters_plan *plan);
