#include "source/bpf/unreported_waits.h"

#include "base/clock.h"
#include "machine/thread_wait.h"

/* Of `blocked_ns`, adds what the programs saw a reason for. Returns the rest. */
static uint64_t keep_reasons(struct task_stats *stats, const struct task_stats *seen, uint64_t blocked_ns)
{
	for (enum member_kind kind = 0; kind < MEMBER_KINDS; kind++) {
		uint64_t ns = MEMBER_BIT(kind) & MEMBERS_OF_KNOWN_REASONS ? MIN(seen->of[kind], blocked_ns) : 0;

		task_stats_add_wait(stats, member_kinds[kind].wait, ns);
		blocked_ns -= ns;
	}
	return blocked_ns;
}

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

	struct task_stats seen = *stats;

	*stats = (struct task_stats){ .lacking = (waited_ns ? MEMBERS_OF_SINGLE_WAITS : 0) |
		                                 (ran_ns ? MEMBERS_OF_KNOWN_REASONS : 0) };
	task_stats_add_wait(stats, WAIT_RUNQUEUE, waited_ns);
	task_stats_add_wait(stats, reason, keep_reasons(stats, &seen, end - start - ran_ns - waited_ns));
}
