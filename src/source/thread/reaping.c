#include "source/thread/reaping.h"

#include "base/clock.h"

/* User and system time are each rounded down to a tick. */
#define GRAIN_NS ((int64_t)(20 * NS_PER_MS))

void reaping_read(struct reaping *reaping, struct process *process)
{
	struct proc_stat stat;

	if (process->gone || procfs_stat(process->pid, process->pid, &stat) < 0)
		return;

	uint64_t ns = stat.reaped_user_ns + stat.reaped_system_ns;
	/* Any child, however brief, has taken a page fault. */
	bool reaped = stat.reaped_faults != process->reaped_faults;

	*(process->in_scope ? &reaping->own_ns : &reaping->foreign_ns) += (int64_t)since(ns, process->reaped_ns);
	*(process->in_scope ? &reaping->reaped : &reaping->foreign_reaped) |= reaped;
	process->reaps = (process->reaps || (reaped && process->in_scope)) && stat.state != 'Z';
	process->reaped_ns = ns;
	process->reaped_faults = stat.reaped_faults;
}

void reaping_end(struct reaping *reaping, const struct process *process, int64_t cpu_ns)
{
	*(process->in_scope ? &reaping->own_ns : &reaping->foreign_ns) -= cpu_ns + (int64_t)process->reaped_ns;
	*(process->in_scope ? &reaping->ended : &reaping->foreign_ended) = true;
	/* What it reaped since the last look went with it. */
	reaping->uncertain |= process->reaps;
}

uint64_t reaping_settle(struct reaping *reaping)
{
	int64_t own_ns = reaping->own_ns, all_ns = own_ns + reaping->foreign_ns;
	/* A child of a parent outside the scope may have been inside it, as those of cron and sudo are. */
	bool unseen_foreign = reaping->foreign_reaped && !reaping->foreign_ended && !reaping->ended;
	bool uncertain =
		reaping->uncertain || (reaping->reaped && !reaping->ended) || unseen_foreign || all_ns > GRAIN_NS;

	/* Credit for a process whose parent is not followed must not hide later gaps. */
	*reaping = (struct reaping){ .own_ns = own_ns > GRAIN_NS || uncertain ? 0 : MAX(own_ns, -GRAIN_NS) };
	return own_ns > GRAIN_NS ? (uint64_t)own_ns : uncertain;
}
