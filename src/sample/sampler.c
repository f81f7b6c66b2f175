/* Opens the events of a scope, drains their rings, and keeps up with its threads and CPUs. */
#include "sample/sampler_state.h"

#include "base/clock.h"
#include "base/file.h"
#include "event/perf.h"
#include "machine/cgroups.h"
#include "machine/tracefs.h"

#include <errno.h>

#define CHORES_NS NS_PER_SECOND
#define FOLLOW_NS (10 * NS_PER_MS)     /* how soon a new thread is attached to, where it inherits nothing */
#define UNTHROTTLE_NS (10 * NS_PER_MS) /* the longest tick, which is how soon the kernel would do it */
#define WAKEUP "sched:sched_wakeup"
#define WAKING "sched:sched_waking" /* a moment earlier, and always in the waker */

/*
 * A ring tells of a loss only once there is room again, which may be never, and counts records that are no samples,
 * such as those of other programs' BPF. The events know their own at once, from Linux 6.0.
 */
static void count_losses(struct sampler *sampler)
{
	const struct sample_configs *configs = sampler->request.configs;

	sampler->lost_by_events += sampler->request.times->lost;
	sampler->request.times->lost = 0;

	uint64_t records = MAX(sampler->lost_by_records, sampler->lost_by_events);
	bool only_samples = sampler->events_count_losses && !configs->follows_switches;

	sampler->request.times->has_losses |= records > sampler->known_losses;
	sampler->known_losses = records;
	sampler->request.stats->lost = sampler->lost_before + (only_samples ? sampler->lost_by_events : records);
}

static bool needs_listing(const struct sampler *sampler, bool chores)
{
	const struct attach *attach = &sampler->attach;

	if (!attach->by_thread || sampler_has_ended(sampler))
		return false;
	if (attach->left_out)
		return chores;
	/* With inheritance, threads born of those that had no events yet remain to be found. */
	if (attach->inherits)
		return !attach->is_settled || sampler->saw_birth || (chores && !scope_names_tasks(attach->scope));
	return chores || (scope_names_tasks(attach->scope) && (!attach->is_settled || sampler->saw_birth));
}

static scope_threads list_threads(const struct sampler *sampler)
{
	const struct scope *scope = sampler->attach.scope;

	if (!scope->pids.n || scope->childless)
		return scope_list_threads(scope, true);

	struct scope family = scope_copy(scope);

	attached_add_descendants(&sampler->attach.attached, &family);

	scope_threads listed = scope_list_threads(&family, true);

	scope_free(&family);
	return listed;
}

static bool target_runs(const struct sampler *sampler)
{
	const struct scope *scope = sampler->attach.scope;
	bool runs = scope->command && procfs_has_memory(scope->command);

	vec_each(pid, &scope->pids)
		runs |= procfs_has_memory(*pid);
	vec_each(tid, &scope->tids)
		runs |= procfs_has_memory(*tid);
	return runs;
}

/* Just before the rings are read, for moves since the drain began. */
static void note_moves(struct sampler *sampler)
{
	sampler->has_moves |= cgroup_moves_detour(sampler->moves, 0) != DETOUR_NONE;
}

static void drain_until(struct sampler *sampler, uint64_t time)
{
	note_moves(sampler);
	rings_drain(sampler->cpu_rings.rings, sampler->cpu_rings.all.n, time, sampler_ring_visitor(sampler));
}

void sampler_drain(struct sampler *sampler)
{
	uint64_t now = clock_now();
	bool had_ended = sampler_has_ended(sampler);

	sampler->has_moves = cgroup_moves_next(sampler->moves) || sampler->saw_new_leader;
	sampler->saw_new_leader = false;

	bool chores = now >= sampler->chores_due || sampler->has_moves, lists = needs_listing(sampler, chores);
	scope_threads listed = lists ? list_threads(sampler) : (scope_threads){ 0 };
	uint64_t listed_ticks = procfs_ticks_now();

	if (sampler->attach.by_thread && (chores || sampler->exit_checks))
		attach_note_ended(&sampler->attach);
	sampler->exit_checks -= sampler->exit_checks > 0;
	sampler->saw_birth &= !lists;
	note_moves(sampler);
	cpu_rings_drain(&sampler->cpu_rings, sampler_ring_visitor(sampler));
	attached_forget_gone(&sampler->attach.attached);
	attach_close_ended(&sampler->attach, sampler->request.times);
	count_losses(sampler);
	/* Twice, since the first spares those that were born since the last. */
	if (sampler->has_moves)
		attached_review(&sampler->attach.attached, &listed, true);
	sampler->request.times->lacks_counts |= sampler->has_moves;
	if (lists) {
		attach_extend(&sampler->attach, &listed, listed_ticks);
		sampler->request.times->has_gap |= !sampler->attach.is_settled;
	}
	if (attached_take_hung_up(&sampler->attach.attached)) {
		sampler->request.times->has_gap = true;
		sampler->attach.is_settled = false;
	}
	if (!had_ended && sampler_has_ended(sampler))
		sampler->was_shaken_off = target_runs(sampler);
	if (chores) {
		if (!lists)
			attached_review(&sampler->attach.attached, &listed, false);
		streams_sweep(&sampler->streams);
		task_rates_sweep(&sampler->task_rates);
		sampler->chores_due = now + CHORES_NS;
	}
	vec_free(&listed);

	bool follows = sampler->attach.by_thread && !sampler->attach.inherits;
	uint64_t period_ns = MIN(sampler->cpu_rings.period_ns, follows ? FOLLOW_NS : UINT64_MAX);

	vec_each(events, &sampler->attach.all)
		if (sample_events_unthrottle(events))
			sampler->unthrottles_until = now + CHORES_NS;
	if (now < sampler->unthrottles_until)
		period_ns = MIN(period_ns, UNTHROTTLE_NS);
	sampler->deadline = now + period_ns;
}

void sampler_hasten_chores(struct sampler *sampler)
{
	if (sampler->attach.by_thread && !scope_names_tasks(sampler->attach.scope))
		sampler->chores_due = 0;
}

uint64_t sampler_deadline(const struct sampler *sampler)
{
	return sampler_has_ended(sampler) ? UINT64_MAX : sampler->deadline;
}

/* Without inheritance a thread has no events from its birth, or from an exec that shook them off, until it is found. */
static bool awaits_listing(const struct sampler *sampler)
{
	const struct attach *attach = &sampler->attach;

	if (!attach->by_thread || sampler_has_ended(sampler))
		return false;
	return sampler->saw_birth || (!attach->inherits && (!attach->is_settled || attach->attached.hung_up_checks));
}

/* Whether descendants ran that were never found, such as a daemon whose parent had gone before the next look. */
static bool family_ran_unsampled(struct sampler *sampler)
{
	struct inherited_clock *clock = &sampler->family_clock;

	for (int type = 0; type < TYPES_MAX; type++)
		clock->unexplained_ns -= (int64_t)sampler->request.times->resident[type];

	bool is_ahead = inherited_clock_is_ahead(clock);

	/* The groups are read later, and what they are ahead by now they are behind by next time. */
	if (is_ahead || sampler->request.times->has_gap)
		inherited_clock_rebase(clock);
	clock->unexplained_ns = MIN(clock->unexplained_ns, 0);
	return is_ahead;
}

bool sampler_measure(struct sampler *sampler)
{
	const struct attach *attach = &sampler->attach;
	bool whole = cpuset_next(&attach->away, 0) < 0;

	suspend_watch_begin_read(&sampler->suspend);

	/* What was sampled during the last drain belongs to the interval that ends here. */
	drain_until(sampler, UINT64_MAX);

	uint64_t end = sample_clock_now();

	sampler->request.times->read_at = clock_now();
	inherited_clock_read(&sampler->family_clock);
	vec_each(events, &sampler->attach.all)
		whole &= sample_events_measure(events, sampler->request.times, &sampler->request.hooks);
	sampler->request.times->has_gap |= family_ran_unsampled(sampler);
	/* And so does what was sampled during this one, which may have been long. */
	drain_until(sampler, end);
	count_losses(sampler);
	if (suspend_watch_spoilt_read(&sampler->suspend)) {
		sampler->request.times->lacks_counts = true;
		notices_add(sampler->request.notices, NOTICE_INFO,
		            "the machine was suspended, and what was counted across that is left out");
		/* Counters on whole CPUs may have lost their settings. A task's get them at every switch. */
		whole &= attach->by_thread;
	}
	sampler->request.times->was_read = true;
	/* A task that was moved in during the last drain has no events yet. */
	sampler->request.times->lacks_counts |= attach->attached.any_left || sampler->has_moves;
	sampler->request.times->has_gap |= !whole || attach->left_out || attach->refused || sampler->was_shaken_off ||
	                                   sampler->hidden || awaits_listing(sampler);
	return whole;
}

static void leave_cpu(struct sampler *sampler, struct cpu_ring *cpu_ring)
{
	if (!cpu_ring->is_offline)
		drain_until(sampler, UINT64_MAX);
	cpu_ring->is_offline = true;
	vec_each(events, &sampler->attach.all)
		if (events->cpu == cpu_ring->cpu)
			sample_events_leave_cpu(events, sampler->request.times, &sampler->request.hooks);
}

/* Events that follow a task wait on offline CPUs too, and opening them anew would lose orphans. */
static bool follow_cpus(struct sampler *sampler)
{
	const struct machine *machine = sampler->request.machine;
	struct cpuset covered = { 0 };
	bool whole = true;

	vec_each(cpu_ring, &sampler->cpu_rings.all) {
		cpuset_add(&covered, cpu_ring->cpu);
		/* Each time, since a CPU leaves its PMU only some time after it has gone offline. */
		if (!cpuset_has(&machine->online, cpu_ring->cpu) && sampler->attach.by_thread &&
		    sampler->attach.inherits)
			leave_cpu(sampler, cpu_ring);
		if (!cpu_ring->is_offline || !cpuset_has(&machine->online, cpu_ring->cpu))
			continue;
		cpu_ring->is_offline = false;
		cpu_ring->type = machine->cpus[cpu_ring->cpu].type;
		vec_each(events, &sampler->attach.all) {
			if (events->cpu != cpu_ring->cpu || events->only_tracks)
				continue;
			sample_events_set_type(events, sampler->request.configs, cpu_ring->type);
			whole &= !events->lacks_groups;
		}
	}
	for (int cpu = 0; cpu < machine->cpu_limit; cpu++)
		whole &= !scope_has_cpu(sampler->attach.scope, cpu) || cpuset_has(&covered, cpu) ||
		         (!cpuset_has(&machine->online, cpu) && !cpuset_has(&machine->returned, cpu));
	return whole;
}

bool sampler_follow(struct sampler *sampler)
{
	int mount = sampler->attach.by_thread || !sampler->attach.cgroup ? -1 : cgroups_open();
	uint64_t cgroup = mount < 0 ? 0 : cgroups_id(mount, sampler->attach.scope->cgroup);

	/* While no directory has the path, one may come and go unseen. */
	sampler->request.times->has_gap |= mount >= 0 && !cgroup;
	file_close(&mount);
	return follow_cpus(sampler) && (!cgroup || cgroup == sampler->attach.cgroup);
}

bool sampler_has_ended(const struct sampler *sampler)
{
	return scope_names_tasks(sampler->attach.scope) && sampler->attach.all.n == 0;
}

void sampler_explain(const struct sampler *sampler, notices *list)
{
	attach_explain(&sampler->attach, list);
	if (sampler->hidden)
		notices_add(list, NOTICE_PROBLEM, "the total is short: %s", sampler->hidden);
	if (sampler->was_shaken_off)
		notices_add(list, NOTICE_PROBLEM,
		            "sampling has stopped, as it does when the target execs a setuid or unreadable program");
}

static int explain_failure(const struct sampler_request *request, int code, struct error *error)
{
	char *scope = scope_describe(request->scope);

	if (code == -ESRCH)
		error_set(error, ESRCH, "cannot profile %s: no such task is running", scope);
	else if (code == -EMFILE)
		error_set(error, EMFILE, "cannot profile %s: too few descriptors\n  Raise ulimit -n.", scope);
	else if (perf_is_denial(code))
		error_set(
			error, EACCES,
			"cannot profile %s: permission denied\n  Another user's process, or one that is not dumpable, "
			"takes root or CAP_PERFMON.",
			scope);
	else
		error_set(error, EIO, "cannot profile %s: %s", scope, strerror(-code));
	free(scope);
	return code == -EINVAL ? -EIO : code;
}

/* The ids in a tracepoint's data are those of the first PID namespace. */
static bool watch_wakeups(struct sampler *sampler)
{
	const struct sample_configs *configs = sampler->request.configs;
	const char *name = configs->follows_wakers ? WAKING : WAKEUP;
	struct perf_event_attr attr = sample_dummy_attr();
	int events = procfs_in_first_pid_namespace() ? tracefs_open(sampler->request.machine) : -1;
	long offset = events < 0 ? -1 : tracefs_field_offset(events, name, "pid");
	uint64_t id = 0;
	bool is_there = offset >= 0 && tracefs_read_id(events, name, &id) == 0;

	file_close(&events);
	attr.type = PERF_TYPE_TRACEPOINT;
	attr.config = id;
	attr.sample_period = attr.ksymbol = 1;
	attr.exclude_kernel = 0;
	attr.sample_type |= PERF_SAMPLE_RAW;
	if (configs->follows_wakers) {
		const struct perf_event_attr *switches = sample_config_attr(configs->all);

		attr.sample_type |= switches->sample_type &
		                    (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
		attr.sample_regs_user = switches->sample_regs_user;
		attr.sample_stack_user = switches->sample_stack_user;
	}
	sampler->wakeups = attr;
	if (is_there && cpu_rings_watch(&sampler->cpu_rings, &attr) == 0)
		sampler->woken_at = (size_t)offset;
	return sampler->woken_at;
}

/* Others wake the scope's threads, and load BPF programs that run in them. Both are seen only where that is allowed. */
static void watch_others(struct sampler *sampler)
{
	struct perf_event_attr attr = sample_dummy_attr();

	attr.ksymbol = 1;
	if (!(sampler->request.configs->follows_switches && watch_wakeups(sampler)) &&
	    !scope_is_whole_cpus(sampler->request.scope))
		cpu_rings_watch(&sampler->cpu_rings, &attr);
}

static int open_events(struct sampler *sampler, struct error *error)
{
	const struct sampler_request *request = &sampler->request;
	int status = cpu_rings_open(&sampler->cpu_rings, request->machine, request->scope, sampler->attach.by_thread,
	                            request->configs, request->notices, error);

	if (status < 0)
		return status;
	watch_others(sampler);
	status = attach_open(&sampler->attach);
	return status < 0 ? explain_failure(request, status, error) : 0;
}

int sampler_open(struct sampler **opened, const struct sampler_request *request, struct error *error)
{
	struct sampler *sampler = mem_alloc(1, sizeof(*sampler));
	const struct scope *scope = request->scope;

	sampler->request = *request;
	sampler->lost_before = request->stats->lost;
	sampler->events_count_losses = sample_read_format() & FORMAT_LOST;
	suspend_watch_init(&sampler->suspend);
	sampler->attach = (struct attach){ .scope = scope,
		                           .configs = request->configs,
		                           .cpu_rings = &sampler->cpu_rings,
		                           .hooks = &sampler->request.hooks,
		                           .by_thread = scope_names_tasks(scope) || scope->has_user,
		                           .avoids_inheritance = request->avoid_inheritance,
		                           .inherits = !request->avoid_inheritance && sample_events_can_inherit() };

	int status = open_events(sampler, error);

	/* The perf_event controller is on a version 1 hierarchy, or no controller was ever enabled above the cgroup. */
	if (status == -ENOENT && scope->cgroup && !sampler->attach.by_thread) {
		cpu_rings_close(&sampler->cpu_rings);
		sampler->attach.by_thread = true;
		status = open_events(sampler, error);
	}
	if (status < 0) {
		sampler_close(sampler);
		return status;
	}
	if (!sampler->attach.inherits && !scope->childless)
		inherited_clock_open(&sampler->family_clock, scope);
	sampler->suspend.spoils_counts = suspend_spoils_counts(&sampler->attach);
	sampler->hidden = sampler->attach.by_thread ? scope_hidden_tasks(scope) : NULL;
	sampler->moves = sampler->attach.by_thread && scope->cgroup ? cgroup_moves_new(scope) : NULL;
	*opened = sampler;
	return 0;
}

void sampler_close(struct sampler *sampler)
{
	if (!sampler)
		return;
	attach_close(&sampler->attach);
	cpu_rings_close(&sampler->cpu_rings);
	streams_free(&sampler->streams);
	task_rates_free(&sampler->task_rates);
	inherited_clock_close(&sampler->family_clock);
	cgroup_moves_free(sampler->moves);
	free(sampler);
}
