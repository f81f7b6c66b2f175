/* What /proc says of tasks and CPUs. Failures are negative errno. */
#pragma once

#include "base/mem.h"

#include <sys/types.h>

#define PROC_NAME_SIZE 16
#define INIT_PID 1

typedef VEC(pid_t) pid_list;

bool pid_list_has(const pid_list *list, pid_t id);
void pid_list_extend(pid_list *list, const pid_list *more);
/* For qsort and bsearch, also of structures that start with their id. */
int pid_compare(const void *a, const void *b);

/* From /proc/PID/task/TID/stat; with a tid of 0, from /proc/PID/stat, where times are those of all threads. */
struct proc_stat {
	char name[PROC_NAME_SIZE];
	char state;
	bool is_exiting;
	bool is_kernel; /* it never runs in user mode */
	bool is_reclaiming;
	bool ignores_children; /* SIGCHLD, so the kernel reaps them and drops their totals */
	bool is_forked;        /* and has made no exec since */
	pid_t ppid;
	int cpu;              /* where it last ran */
	uint64_t start_ticks; /* since boot */
	uint64_t user_ns, system_ns;
	uint64_t reaped_user_ns, reaped_system_ns; /* of the children that its process waited for */
	uint64_t reaped_faults;
	uint64_t rss_bytes, n_threads; /* of its process */
};

/* From /proc/ID/status, which takes a pid or a tid. */
struct proc_status {
	pid_t pid, ppid;
	pid_t inner_id; /* in its own PID namespace, if that is below ours; else 0 */
	uid_t uid;      /* real */
	uid_t effective_uid;
};

/* From /proc/PID/task/TID/schedstat. */
struct proc_schedstat {
	uint64_t run_ns, wait_ns;
	uint64_t time_slices;
};

/* A task's folder. The kernel gives it a new inode number whenever the id is another task's, and now and then besides.
 */
struct proc_folder {
	pid_t id;
	uint64_t inode;
};

typedef VEC(struct proc_folder) proc_folders;

/* One line of /proc/stat. */
struct proc_cpu {
	bool online;
	uint64_t user_ns, system_ns, idle_ns, steal_ns;
};

/* Both replace what the list held, and sort it. */
int procfs_processes(pid_list *pids);
int procfs_threads(pid_t pid, pid_list *tids);
/* The same: those of a process's threads, or with a pid of 0 those of all processes. */
int procfs_folders(pid_t pid, proc_folders *folders);
/* As many as procfs_threads would list, for the price of one stat(). */
int procfs_thread_count(pid_t pid);
int procfs_children(pid_t pid, pid_t tid, pid_list *children); /* appends */

/* Whether the id is in use, by a zombie too. Far cheaper than a look into /proc. */
bool procfs_exists(pid_t id);
/* The same for a thread of this process. */
bool procfs_has_thread(pid_t pid, pid_t tid);
/* False for a kernel thread, and from early in a task's exit: before its events hang up. */
bool procfs_has_memory(pid_t tid);
/* A hash of this boot's id; 0 if that cannot be read. */
uint64_t procfs_boot(void);
int procfs_name(pid_t pid, pid_t tid, char name[PROC_NAME_SIZE]);
int procfs_stat(pid_t pid, pid_t tid, struct proc_stat *stat);
int procfs_status(pid_t id, struct proc_status *status);
int procfs_schedstat(pid_t pid, pid_t tid, struct proc_schedstat *schedstat);
/* How often it was moved to another CPU. Some kernels do not say. */
int procfs_migrations(pid_t pid, pid_t tid, uint64_t *migrations);
/* To and from storage; with a tid of 0, of all its threads and the children that it has reaped. */
int procfs_io(pid_t pid, pid_t tid, uint64_t *read_bytes, uint64_t *write_bytes);
/* How often it has left a CPU because it could not go on. */
int procfs_voluntary_switches(pid_t tid, uint64_t *switches);
/* CPU time of all threads, living and dead; 0 once the process is reaped. Running threads lag by up to a tick. */
uint64_t procfs_cpu_time(pid_t pid);
/* The same as the timer's ticks have it, each of which is charged whole to the task that it meets. */
uint64_t procfs_ticked_time(pid_t pid);
/* Its path on the unified hierarchy from our cgroup namespace's root, to be freed; or NULL. */
char *procfs_cgroup(pid_t pid, pid_t tid);
/* The pid or tid that was given out last: while it stands still, no task was born. */
long procfs_last_pid(void);
/* Of the whole machine. */
long procfs_task_count(void);
/* Fills in cpus[0..limit), and how many tasks the machine has started. */
int procfs_cpus(struct proc_cpu *cpus, int limit, uint64_t *forks);
/* Fills in counts[0..limit), for offline CPUs too. A CPU cannot come online without raising its count. */
void procfs_softirqs(uint64_t *counts, int limit);
/* A time since boot, in the unit of start_ticks; and now in that unit. */
uint64_t procfs_ticks(uint64_t boot_ns);
uint64_t procfs_ticks_now(void);
uint64_t procfs_tick_ns(void);
/* What our time namespace adds to one of the kernel's clocks: "boottime" or "monotonic". */
int64_t procfs_clock_offset(const char *clock);
/* Whether /proc is mounted, and for our own PID namespace: any other's has strangers under our ids. */
bool procfs_is_ours(void);
/* Whether it is mounted with hidepid, so that other users' processes are hidden from us. */
bool procfs_hides_processes(void);
/* Whether ids here are the kernel's own, as BPF sees them. */
bool procfs_in_first_pid_namespace(void);
