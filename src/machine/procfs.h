/* What /proc says of tasks and CPUs. Failures are negative errno. */
#pragma once

#include "base/mem.h"

#include <sys/types.h>

#define PROC_NAME_SIZE 16

typedef VEC(pid_t) pid_list;

bool pid_list_has(const pid_list *list, pid_t id);
void pid_list_extend(pid_list *list, const pid_list *more);
/* For qsort and bsearch, also of structures that start with their id. */
int pid_compare(const void *a, const void *b);

/* From /proc/PID/task/TID/stat; with a tid of 0, from /proc/PID/stat, where times are those of all threads. */
struct proc_stat {
	char name[PROC_NAME_SIZE];
	char state;
	pid_t ppid;
	int cpu; /* where it last ran */
	uint64_t user_ns, system_ns;
	uint64_t reaped_user_ns, reaped_system_ns; /* of the children that its process waited for */
	uint64_t reaped_faults;
};

/* From /proc/ID/status, which takes a pid or a tid. */
struct proc_status {
	pid_t pid, ppid;
	pid_t inner_id; /* in its own PID namespace, if that is below ours; else 0 */
	uid_t uid;      /* real */
};

/* From /proc/PID/task/TID/schedstat. */
struct proc_schedstat {
	uint64_t run_ns, wait_ns;
};

/* One line of /proc/stat. */
struct proc_cpu {
	bool online;
	uint64_t user_ns, system_ns, idle_ns;
};

/* Both replace what the list held, and sort it. */
int procfs_processes(pid_list *pids);
int procfs_threads(pid_t pid, pid_list *tids);
/* As many as procfs_threads would list, for the price of one stat(). */
int procfs_thread_count(pid_t pid);
int procfs_children(pid_t pid, pid_t tid, pid_list *children); /* appends */

/* Whether the id is in use, by a zombie too. Far cheaper than a look into /proc. */
bool procfs_exists(pid_t id);
/* False for a kernel thread, and from early in a task's exit: before its events hang up. */
bool procfs_has_memory(pid_t tid);
int procfs_name(pid_t pid, pid_t tid, char name[PROC_NAME_SIZE]);
int procfs_stat(pid_t pid, pid_t tid, struct proc_stat *stat);
int procfs_status(pid_t id, struct proc_status *status);
int procfs_schedstat(pid_t pid, pid_t tid, struct proc_schedstat *schedstat);
/* CPU time of all threads, living and dead; 0 once the process is reaped. Running threads lag by up to a tick. */
uint64_t procfs_cpu_time(pid_t pid);
/* Its path on the unified hierarchy, to be freed; or NULL. */
char *procfs_cgroup(pid_t pid, pid_t tid);
/* The pid or tid that was given out last: while it stands still, no task was born. */
long procfs_last_pid(void);
/* Fills in cpus[0..limit). */
int procfs_cpus(struct proc_cpu *cpus, int limit);
/* Whether ids here are the kernel's own, as BPF sees them. */
bool procfs_in_first_pid_namespace(void);
