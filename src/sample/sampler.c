#include "sample/sampler.h"

#include "base/clock.h"
#include "event/perf.h"
#include "sample/attach.h"

#include <errno.h>

#define CHORES_NS NS_PER_SECOND
#define FOLLOW_NS (10 * NS_PER_MS) /* how soon a new thread is tapped, where it inherits nothing */

struct sampler {
	struct sampler_request request;
	struct outlets outlets;
	struct taps taps;
	struct streams streams;
	struct tap_times times;
	uint64_t deadline, chores_due;
	uint64_t lost_before, lost_by_records, lost_by_events;
	bool saw_birth;
	bool was_shaken_off; /* the events have hung up, and the target runs on */
	int exit_checks;     /* an exit is recorded a moment before the thread's events hang up, so look twice */
};

struct throttle_record {
	struct perf_event_header header;
	uint64_t time, event, stream;
};

static void take_sample(struct sampler *sampler, const struct outlet *outlet, const struct perf_event_header *record)
{
	const struct tap *tap;
	const struct channel *channel = taps_find(&sampler->taps, ((const struct sample_head *)record)->event, &tap);
	struct sample sample;
	struct charge charge;

	charge.sample = &sample;
	if (!channel || !sample_parse(&sample, record, recipe_attr(channel->recipe)) ||
	    !streams_charge(&sampler->streams, &charge, tap, channel, outlet->lost_at) ||
	    !tapped_accepts(&sampler->taps.tapped, sample.head->tid, tap->serial))
		return;
	sampler->request.tally->samples++;
	sampler->request.hooks.charge(sampler->request.hooks.context, &charge);
}

static void take_birth(struct sampler *sampler, const struct fork_record *birth)
{
	if (sampler->taps.by_thread && sampler->taps.inherits)
		tapped_add(&sampler->taps.tapped, birth->tid, 0);
	else
		sampler->saw_birth = sampler->taps.by_thread;
}

static void take_record(void *context, size_t ring, const struct perf_event_header *record)
{
	struct sampler *sampler = context;
	struct outlet *outlet = &sampler->outlets.all.at[ring];

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		take_sample(sampler, outlet, record);
		return;
	case PERF_RECORD_LOST:
		sampler->lost_by_records += ((const struct lost_record *)record)->lost;
		outlet->lost_at = record_trailer(record)->time;
		break;
	case PERF_RECORD_THROTTLE:
		sampler->request.tally->throttled++;
		break;
	case PERF_RECORD_UNTHROTTLE:
		streams_throttle(&sampler->streams, ((const struct throttle_record *)record)->stream);
		break;
	case PERF_RECORD_FORK:
		take_birth(sampler, (const void *)record);
		break;
	case PERF_RECORD_EXIT:
		sampler->exit_checks = 2;
		break;
	default:
		break;
	}
	sampler->request.hooks.record(sampler->request.hooks.context, record);
}

/* A ring tells of a loss only once there is room again, which may be never; the events know at once, from Linux 6.0. */
static void count_losses(struct sampler *sampler)
{
	sampler->lost_by_events += sampler->times.lost;
	sampler->times.lost = 0;
	sampler->request.tally->lost = sampler->lost_before + MAX(sampler->lost_by_records, sampler->lost_by_events);
}

static bool needs_listing(const struct sampler *sampler, bool chores)
{
	const struct taps *taps = &sampler->taps;

	if (!taps->by_thread || sampler_has_ended(sampler))
		return false;
	if (!scope_names_tasks(taps->scope) || taps->left_out)
		return chores;
	/* With inheritance, only threads born of those that were not tapped yet remain to be found. */
	return taps->inherits ? !taps->is_settled : chores || sampler->saw_birth;
}

static bool target_runs(const struct sampler *sampler)
{
	const struct scope *scope = sampler->taps.scope;
	bool runs = scope->command && procfs_has_memory(scope->command);

	vec_each(pid, &scope->pids)
		runs |= procfs_has_memory(*pid);
	vec_each(tid, &scope->tids)
		runs |= procfs_has_memory(*tid);
	return runs;
}

void sampler_drain(struct sampler *sampler)
{
	uint64_t now = clock_now();
	bool had_ended = sampler_has_ended(sampler);
	bool chores = now >= sampler->chores_due, lists = needs_listing(sampler, chores);
	scope_threads listed = lists ? scope_list_threads(sampler->taps.scope, true) : (scope_threads){ 0 };

	if (sampler->taps.by_thread && (chores || sampler->exit_checks))
		taps_note_ended(&sampler->taps);
	sampler->exit_checks -= sampler->exit_checks > 0;
	sampler->saw_birth = false;
	outlets_drain(&sampler->outlets, take_record, sampler);
	taps_close_ended(&sampler->taps, &sampler->times);
	count_losses(sampler);
	if (lists)
		taps_extend(&sampler->taps, &listed);
	if (!had_ended && sampler_has_ended(sampler))
		sampler->was_shaken_off = target_runs(sampler);
	if (chores) {
		if (!lists)
			tapped_review(&sampler->taps.tapped, &listed, false);
		streams_sweep(&sampler->streams);
		sampler->chores_due = now + CHORES_NS;
	}
	vec_free(&listed);

	bool follows = sampler->taps.by_thread && !sampler->taps.inherits;

	sampler->deadline = now + MIN(sampler->outlets.period_ns, follows ? FOLLOW_NS : UINT64_MAX);
}

uint64_t sampler_deadline(const struct sampler *sampler)
{
	return sampler_has_ended(sampler) ? UINT64_MAX : sampler->deadline;
}

bool sampler_measure(struct sampler *sampler, struct tap_times *times)
{
	bool whole = cpuset_next(&sampler->taps.away, 0) < 0;

	vec_each(tap, &sampler->taps.all)
		whole &= tap_measure(tap, &sampler->times);
	count_losses(sampler);
	*times = sampler->times;
	memset(&sampler->times, 0, sizeof(sampler->times));
	return whole;
}

bool sampler_covers_cpus(const struct sampler *sampler)
{
	struct cpuset covered = { 0 };

	vec_each(outlet, &sampler->outlets.all)
		cpuset_add(&covered, outlet->cpu);
	cpuset_each(cpu, &sampler->request.machine->online)
		if (scope_has_cpu(sampler->taps.scope, cpu) && !cpuset_has(&covered, cpu))
			return false;
	return true;
}

bool sampler_has_ended(const struct sampler *sampler)
{
	return scope_names_tasks(sampler->taps.scope) && sampler->taps.all.n == 0;
}

void sampler_explain(const struct sampler *sampler, notices *list)
{
	const struct taps *taps = &sampler->taps;
	size_t tapped = taps->all.n / sampler->outlets.all.n;

	if (taps->left_out)
		notices_add(
			list, NOTICE_PROBLEM,
			"%zu of %zu threads sampled, the busiest: each takes a descriptor for every member and CPU. "
			"Narrow the scope, or raise ulimit -n",
			tapped, tapped + taps->left_out);
	cpuset_each(cpu, &taps->away)
		notices_add(list, NOTICE_PROBLEM, "CPU %d is not sampled while it goes offline or comes online", cpu);
	if (sampler->was_shaken_off)
		notices_add(list, NOTICE_PROBLEM,
		            "sampling has stopped, as it does when the target execs a setuid or unreadable program");
	if (taps->refused)
		notices_add(list, scope_names_tasks(taps->scope) ? NOTICE_PROBLEM : NOTICE_INFO,
		            "some threads cannot be sampled: %s", strerror(-taps->refusal));
	if (taps->by_thread && !taps->inherits)
		notices_add(list, NOTICE_INFO,
		            "new threads are sampled from when they are found, so short ones are missed%s",
		            sampler->request.avoid_inheritance ? "" : ": Linux 6.12 lets them inherit");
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

int sampler_open(struct sampler **opened, const struct sampler_request *request, struct error *error)
{
	struct sampler *sampler = mem_alloc(1, sizeof(*sampler));
	const struct scope *scope = request->scope;

	sampler->request = *request;
	sampler->lost_before = request->tally->lost;
	sampler->taps = (struct taps){ .scope = scope,
		                       .recipes = request->recipes,
		                       .outlets = &sampler->outlets,
		                       .hooks = &sampler->request.hooks,
		                       .by_thread = scope_names_tasks(scope) || scope->has_user,
		                       .inherits = !request->avoid_inheritance && tap_can_inherit() };

	int status =
		outlets_open(&sampler->outlets, request->machine, scope, request->recipes, request->notices, error);

	if (status == 0 && (status = taps_open(&sampler->taps)) < 0)
		status = explain_failure(request, status, error);
	if (status < 0) {
		sampler_close(sampler);
		return status;
	}
	*opened = sampler;
	return 0;
}

void sampler_close(struct sampler *sampler)
{
	if (!sampler)
		return;
	taps_close(&sampler->taps);
	outlets_close(&sampler->outlets);
	streams_free(&sampler->streams);
	free(sampler);
}
