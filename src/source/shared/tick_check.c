#include "source/shared/tick_check.h"

#include "base/clock.h"
#include "frame/grain.h"
#include "scope/task_exits.h"

void tick_check_start(struct tick_check *check, pid_t pid)
{
	struct checked_process *process = keyed_add(&check->processes, pid);

	if (process->ran_ns)
		return;
	process->ticked_ns = procfs_ticked_time(pid);
	process->ran_ns = procfs_cpu_time(pid);
}

uint64_t tick_check_in_step_ns(struct tick_check *check, const struct frame *frame, pid_t pid)
{
	struct checked_process *process = keyed_add(&check->processes, pid);

	if (process->is_current)
		return process->in_step_ns;

	uint64_t ticked_ns = procfs_ticked_time(pid), ran_ns = procfs_cpu_time(pid);

	/* The process has been reaped, or another has its id. */
	if (ran_ns < process->ran_ns || ticked_ns < process->ticked_ns)
		process->ran_ns = process->ticked_ns = 0;

	uint64_t ran_since_ns = ran_ns - process->ran_ns;
	bool is_in_step = grain_is_in_step(frame, ticked_ns - process->ticked_ns, ran_since_ns);

	*process = (struct checked_process){ .pid = pid,
		                             .ticked_ns = ticked_ns,
		                             .ran_ns = ran_ns,
		                             .in_step_ns = is_in_step ? ran_since_ns : 0,
		                             .is_current = true };
	return process->in_step_ns;
}

static bool is_alive(void *item, void *unused)
{
	const struct checked_process *process = item;

	(void)unused;
	return !task_has_exited(process->pid, process->pid);
}

void tick_check_next(struct tick_check *check)
{
	vec_each(process, &check->processes)
		process->is_current = false;
	if (task_sweep_is_due(check->processes.n, check->n_after_sweep)) {
		keyed_sweep(&check->processes, is_alive, NULL);
		check->n_after_sweep = check->processes.n;
	}
}

void tick_check_free(struct tick_check *check)
{
	keyed_free(&check->processes);
}
