#include "source/bpf/unreported_waits.h"

#include "base/clock.h"
#include "machine/thread_wait.h"

void unreported_waits_read(struct unreported_waits *last, struct task_id id, uint64_t start, uint64_t end,
                           unsigned members, struct task_stats *stats)
{
	struct unreported_waits before = *last;
	struct proc_stat stat;

	/* The kernel adds a wait for a CPU up only when it ends, so the clocks are whole only while the thread sleeps.
	 */
	if (procfs_schedstat(id.pid, id.tid, &last->clocks) < 0 || procfs_stat(id.pid, id.tid, &stat) < 0 ||
	    stat.state == 'R')
		return;
	last->read_for = end;

	uint64_t ran_ns = since(last->clocks.run_ns, before.clocks.run_ns);
	uint64_t waited_ns = since(last->clocks.wait_ns, before.clocks.wait_ns);
	enum wait_state reason = WAIT_UNSURE;

	if (before.read_for != start || ran_ns + waited_ns > end - start)
		return;
	if (!ran_ns && (members & MEMBERS_OF_REASONS))
		reason = MIN(thread_wait_read(id.pid, id.tid, &stat).state, WAIT_UNSURE);
	*stats = (struct task_stats){ .lacking = waited_ns ? MEMBERS_OF_SINGLE_WAITS : 0 };
	task_stats_add_wait(stats, WAIT_RUNQUEUE, waited_ns);
	task_stats_add_wait(stats, reason, end - start - ran_ns - waited_ns);
}
