#include "source/tick_check.h"

#include "base/clock.h"
#include "frame/grain.h"
#include "machine/procfs.h"

static struct checked_process *add_process(struct tick_check *check, pid_t pid)
{
	size_t at = index_add(&check->index, &pid, sizeof(pid), check->processes.n);

	if (at == check->processes.n)
		*vec_push(&check->processes) = (struct checked_process){ .pid = pid };
	return &check->processes.at[at];
}

void tick_check_start(struct tick_check *check, pid_t pid)
{
	struct checked_process *process = add_process(check, pid);

	if (process->ran_ns)
		return;
	process->ticked_ns = procfs_ticked_time(pid);
	process->ran_ns = procfs_cpu_time(pid);
}

uint64_t tick_check_in_step_ns(struct tick_check *check, const struct frame *frame, pid_t pid)
{
	struct checked_process *process = add_process(check, pid);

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

static void forget_reaped(struct tick_check *check)
{
	size_t kept = 0;

	index_free(&check->index);
	vec_each(process, &check->processes) {
		if (!procfs_exists(process->pid))
			continue;
		index_add(&check->index, &process->pid, sizeof(process->pid), kept);
		check->processes.at[kept++] = *process;
	}
	check->processes.n = kept;
	check->sweep_at = 2 * kept;
}

void tick_check_next(struct tick_check *check)
{
	vec_each(process, &check->processes)
		process->is_current = false;
	if (check->processes.n > check->sweep_at)
		forget_reaped(check);
}

void tick_check_free(struct tick_check *check)
{
	vec_free(&check->processes);
	index_free(&check->index);
}
