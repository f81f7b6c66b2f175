/* --profile in batch mode. */
#include "cli/run.h"

#include "base/clock.h"
#include "base/waiter.h"
#include "output/profile.h"
#include "profile/profiler.h"
#include "scope/child.h"

#include <errno.h>
#include <strings.h>

#define BRANCHES_WRITTEN 1000

struct run {
	const struct settings *settings;
	struct waiter waiter;
	struct child child;
	struct profiler *profiler;
	FILE *out;
	bool is_whole; /* one record for the whole run */
	int folded_group, folded_member;
	uint64_t start_ns, written_ns;
	struct sample_tally written;
	notices inexact, said;
};

static int find_member(const struct layout *layout, const char *name, struct error *error)
{
	char *known = NULL;

	for (int by_canonical = 0; by_canonical < 2; by_canonical++)
		vec_each(member, &layout->members)
			if (strcasecmp(by_canonical ? member->canonical : member->name, name) == 0)
				return (int)(member - layout->members.at);
	vec_each(member, &layout->members)
		mem_append(&known, "%s%s", known ? ", " : "", member->name);
	error_set(error, EINVAL, "--member '%.80s' is not among the events\n  They are: %s", name, known);
	free(known);
	return -EINVAL;
}

/* Without --member, the leader of the first group that is sampled. */
static int choose_folded_member(struct run *run, struct error *error)
{
	const struct layout *layout = profiler_layout(run->profiler);

	if (!run->settings->member) {
		while (!profiler_has_group(run->profiler, run->folded_group))
			run->folded_group++;

		int group = run->folded_group;

		run->folded_member = profiler_leader(run->profiler, group);
		for (int i = 0; run->folded_member < 0; i++)
			if (profiler_is_estimate(run->profiler, group, i) ||
			    i + 1 == layout->groups.at[group].n_members)
				run->folded_member = i;
		return 0;
	}

	int member = find_member(layout, run->settings->member, error);

	if (member < 0)
		return member;
	run->folded_group = layout_group_of(layout, member);
	run->folded_member = member - layout->groups.at[run->folded_group].first;
	if (profiler_leader(run->profiler, run->folded_group) != run->folded_member &&
	    !profiler_is_estimate(run->profiler, run->folded_group, run->folded_member))
		return error_set(error, ENODEV, "%s cannot be counted here", layout->members.at[member].name);
	return 0;
}

static int check_hybrid(const struct run *run, struct error *error)
{
	const struct layout *layout = profiler_layout(run->profiler);
	const char *hybrid = run->settings->hybrid;
	bool known = !hybrid || strcasecmp(hybrid, "split") == 0 || strcasecmp(hybrid, "merge") == 0;

	for (int type = 0; type < layout->n_types && !known; type++)
		known = strcasecmp(hybrid, layout->types[type]) == 0;
	return known ? 0
	             : error_set(error, EINVAL, "--hybrid '%.80s' is not split, merge or a core PMU such as %s", hybrid,
	                         layout->types[0]);
}

static int run_open(struct run *run, struct error *error)
{
	const struct settings *settings = run->settings;
	struct scope target = settings->scope;

	if (settings->format == FORMAT_CSV || settings->format == FORMAT_PROMETHEUS)
		return error_set(error, EINVAL, "a profile is written with --format text, json or folded");

	int status = waiter_open(&run->waiter, error);

	if (status == 0 && settings->command)
		status = child_fork(&run->child, settings->command,
		                    run_writes_file(settings) ? CHILD_INHERITS : CHILD_TO_STDERR, error);
	if (!scope_is_given(&target))
		target.command = run->child.pid;
	status = status ?: profiler_open(&run->profiler, settings, &target, PROFILER_HELD, error);
	status = status ?: choose_folded_member(run, error);
	status = status ?: check_hybrid(run, error);
	if (status == 0 && !(run->out = run_open_output(settings, error)))
		return -EIO;
	return status;
}

/* An interval in which the target slept is no fault. */
static void judge(struct run *run, const struct report *report, int member)
{
	enum count_state state = report_count(report, &report->total, member, TYPE_ALL)->state;

	if (state > COUNT_COUNTED)
		notices_add(&run->inexact, NOTICE_PROBLEM, "--strict: %s is %s (%s)",
		            report->layout->members.at[member].name, count_state_name(state),
		            count_state_meaning(state));
}

static void take_group(struct run *run, int index, struct profile_group *group)
{
	int n_members = profiler_layout(run->profiler)->groups.at[index].n_members;

	*group = (struct profile_group){ .report = profiler_report(run->profiler, index, NULL),
		                         .is_sampled = profiler_has_group(run->profiler, index),
		                         .leader = profiler_leader(run->profiler, index),
		                         .estimates = mem_alloc((size_t)n_members, sizeof(bool)),
		                         .has_branches = profiler_has_branches(run->profiler, index),
		                         .branches = profiler_branches(run->profiler, index, BRANCHES_WRITTEN) };
	for (int i = 0; i < n_members; i++) {
		group->estimates[i] = profiler_is_estimate(run->profiler, index, i);
		if (run->settings->strict)
			judge(run, group->report, i);
	}
}

static void print(const struct run *run, const struct profile_snapshot *snapshot)
{
	folded_stacks stacks = { 0 };

	if (run->settings->format == FORMAT_JSON) {
		profile_print_json(run->out, snapshot);
	} else if (run->settings->format == FORMAT_FOLDED) {
		profiler_each_stack(run->profiler, run->folded_group, run->folded_member, folded_add, &stacks);
		folded_print(run->out, &stacks);
	} else {
		profile_print_text(run->out, snapshot, run->settings->hybrid);
	}
}

static int write_record(struct run *run, uint64_t now)
{
	struct sample_tally tally = profiler_tally(run->profiler);
	const struct layout *layout = profiler_layout(run->profiler);
	struct profile_snapshot snapshot = {
		.layout = layout,
		.groups = mem_alloc(layout->groups.n, sizeof(struct profile_group)),
		.time_ns = now - run->start_ns,
		.interval_ns = now - run->written_ns,
		.wall_ns = clock_read(CLOCK_REALTIME),
		.tally = { tally.samples - run->written.samples, tally.lost - run->written.lost,
		           tally.throttled - run->written.throttled },
		.notices = profiler_notices(run->profiler),
	};

	for (size_t i = 0; i < layout->groups.n; i++)
		take_group(run, (int)i, &snapshot.groups[i]);
	print(run, &snapshot);
	for (size_t i = 0; i < layout->groups.n; i++) {
		report_free(snapshot.groups[i].report);
		branch_report_free(&snapshot.groups[i].branches);
		free(snapshot.groups[i].estimates);
	}
	free(snapshot.groups);
	run->written = tally;
	run->written_ns = now;
	return run_flush_output(run->out, run->settings);
}

/* Keeps the rings drained until the deadline. False if the run is over before then. */
static bool wait_until(struct run *run, uint64_t deadline)
{
	while (clock_now() < deadline) {
		unsigned wake = waiter_wait(&run->waiter, MIN(deadline, profiler_deadline(run->profiler)), -1, NULL, 0);

		if (wake & WAKE_STOP)
			waiter_suspend();
		profiler_drain(run->profiler);
		if ((wake & WAKE_QUIT) || (run->child.pid && child_has_ended(&run->child)))
			return false;
		/* A command that is itself the target lets go of its events early if it execs a setuid program. */
		if (profiler_has_ended(run->profiler) && (!run->child.pid || scope_is_given(&run->settings->scope)))
			return false;
	}
	return true;
}

static int run_intervals(struct run *run)
{
	const struct settings *settings = run->settings;
	uint64_t due = run->start_ns;
	int status = 0;

	for (uint64_t n = 1, goes_on = true; goes_on && status == 0; n++) {
		due += settings->interval_ns;
		if (due <= clock_now())
			due = clock_now() + settings->interval_ns;
		goes_on = wait_until(run, due) && n != settings->iterations;

		uint64_t now = clock_now();

		profiler_tick(run->profiler, run->is_whole ? AGEING_KEEP : AGEING_DROP);
		run_say(profiler_notices(run->profiler), &run->said);
		if (!run->is_whole || !goes_on)
			status = write_record(run, now);
	}
	return status;
}

static int run_target(struct run *run)
{
	struct error error;

	run_say(profiler_notices(run->profiler), &run->said);
	run->start_ns = run->written_ns = clock_now();
	if (run->child.pid && child_release(&run->child, &error) < 0) {
		run_fail(-ENOEXEC, &error);
		return run->child.status;
	}

	int status = run_intervals(run);

	if (run->waiter.quit_signal && run->child.pid)
		child_stop(&run->child);
	if (status == 0 && run->child.pid && child_has_ended(&run->child))
		status = run->child.status;
	run_say(&run->inexact, &run->said);
	return status == 0 && run->inexact.n ? EXIT_NOT_STRICT : status;
}

int run_profile(struct settings *settings)
{
	/* Flame graph tools read one set of stacks. */
	struct run run = { .settings = settings,
		           .waiter.signals = -1,
		           .is_whole = settings->summary || settings->format == FORMAT_FOLDED };
	struct error error;
	int status = run_open(&run, &error);

	status = status < 0 ? run_fail(status, &error) : run_target(&run);
	if (run.child.pid)
		child_stop(&run.child);
	if (run.out && run.out != stdout)
		fclose(run.out);
	profiler_close(run.profiler);
	notices_free(&run.inexact);
	notices_free(&run.said);
	waiter_close(&run.waiter);
	return status;
}
