#include "scope/task_exits.h"

#include "scope/tasks.h"

/* A table is swept once it has grown by one part in so many, which keeps the cost of each new task constant. */
#define SWEEP_GROWTH_PARTS 4

bool task_has_exited(pid_t pid, pid_t tid)
{
	return pid ? !procfs_has_thread(pid, tid) : !procfs_exists(tid);
}

bool task_is_replaced(const struct scope *scope, struct task_id id)
{
	return scope_read_start(scope, id.pid, id.tid) > id.tid_start;
}

bool task_is_replaced_since(pid_t pid, pid_t tid, uint64_t start_ticks)
{
	struct proc_stat stat;

	return procfs_stat(pid, tid, &stat) == 0 && stat.start_ticks > start_ticks;
}

/* BPF sees a birth a moment after the time that /proc gives for it, so that start may be a tick later. */
bool task_is_there(const struct scope *scope, struct task_id id)
{
	int64_t start = scope_read_start(scope, id.pid, id.tid);

	return start >= 0 && start <= id.tid_start;
}

bool task_sweep_is_due(size_t n_tasks, size_t n_after_last_sweep)
{
	return n_tasks > n_after_last_sweep + n_after_last_sweep / SWEEP_GROWTH_PARTS;
}
