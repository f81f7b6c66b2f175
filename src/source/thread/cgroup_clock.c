#include "source/thread/cgroup_clock.h"

#include "base/clock.h"
#include "base/file.h"
#include "machine/cgroups.h"

#define GRAIN_NS 2000 /* two readings in whole microseconds */

void cgroup_clock_open(struct cgroup_clock *clock, const struct scope *scope)
{
	*clock = (struct cgroup_clock){ .mount = -1 };
	if (!scope->cgroup || scope_names_tasks(scope) || scope->has_user || scope->has_cpus)
		return;
	clock->mount = cgroups_open();
	clock->id = cgroups_id(clock->mount, scope->cgroup);
	if (cgroups_usage_ns(clock->mount, scope->cgroup, &clock->ns) || scope->cgroup[1])
		clock->path = scope->cgroup;
}

void cgroup_clock_read(struct cgroup_clock *clock)
{
	if (!clock->path)
		return;

	uint64_t ns = 0,
		 id = cgroups_usage_ns(clock->mount, clock->path, &ns) ? cgroups_id(clock->mount, clock->path) : 0;

	/* The end of a directory that was removed is lost. While none has the path, one may come and go. */
	clock->is_unknown = !id || id != clock->id;
	clock->unexplained_ns += (int64_t)(clock->is_unknown ? ns : since(ns, clock->ns));
	clock->id = id;
	clock->ns = ns;
}

/* The most that the threads can be ahead, for having been read later. */
static uint64_t ran_since_read(const struct cgroup_clock *clock)
{
	uint64_t ns = 0;

	return cgroups_usage_ns(clock->mount, clock->path, &ns) ? since(ns, clock->ns) : 0;
}

/* Threads that are ahead by less than they can be may have a lead that hides as much unseen time. */
static bool lead_may_hide_time(const struct cgroup_clock *clock)
{
	return clock->unexplained_ns < -GRAIN_NS && clock->unexplained_ns + (int64_t)ran_since_read(clock) > GRAIN_NS;
}

uint64_t cgroup_clock_settle(struct cgroup_clock *clock, uint64_t lag_ns, bool has_unseen_births)
{
	if (!clock->path)
		return 0;

	uint64_t unseen_ns = clock->unexplained_ns > GRAIN_NS ? (uint64_t)clock->unexplained_ns : clock->is_unknown;

	if (!unseen_ns && has_unseen_births)
		unseen_ns = lead_may_hide_time(clock);
	/* Unseen time hides their lead, which the next reading would take for more unseen time. */
	if (unseen_ns)
		clock->unexplained_ns = -(int64_t)ran_since_read(clock);
	clock->unexplained_ns = MAX(clock->unexplained_ns, -(int64_t)lag_ns);
	return unseen_ns;
}

void cgroup_clock_close(struct cgroup_clock *clock)
{
	file_close(&clock->mount);
}
