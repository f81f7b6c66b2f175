/* Estimates of a thread's waits in the stretches in which they were not followed: see task_waits_sampling.bpf.h. */
#include "source/bpf/waits_state.h"

#if HAVE_BPF

#include "frame/grain.h"

#include <math.h>

/* The kernel's clocks and the programs' agree to this share of the time. */
#define CLOCKS_SHARE 200
/* So much of the time that the two take differently is in doubt. */
#define WAKING_SHARE 2
/* The samples speak for as much blocked time as they add up to, give or take so many standard errors. */
#define EXPLAINED_SIGMAS 2

bool bpf_waits_were_sampled(const struct followed_thread *thread, const struct task_waits_times *times,
                            enum wait_state state)
{
	return state == WAIT_UNFOLLOWED || thread->sampled.is_in_stretch ||
	       times->ns[WAIT_UNFOLLOWED] != thread->shown[WAIT_UNFOLLOWED];
}

/* Threads that are sampled are rare, so this is gathered for the first. */
static uint64_t time_run(struct bpf_waits *waits, struct task_id id)
{
	if (!waits->run_times.n)
		vec_each(slice, &waits->source->frame->slices)
			if (slice->key.kind == SLICE_TASK)
				keyed_add(&waits->run_times, slice_task(&slice->key))->given_ns += slice->cpu_ns;

	const struct run_time *time = keyed_find(&waits->run_times, id);

	return time ? time->given_ns : 0;
}

/*
 * Of a stretch that goes on, the run-queue time so far. The kernel adds a wait up only when it ends, so for a thread
 * that is runnable the rest is in doubt; unless it has been so since the last reading, and has not run.
 */
static uint64_t read_open_stretch(const struct bpf_waits *waits, struct followed_thread *thread,
                                  const struct task_waits_times *times, uint64_t pending_ns)
{
	struct sampled_waits *sampled = &thread->sampled;
	bool has_not_run = times->since >> TASK_WAITS_STATE_BITS <= waits->before.reading;
	bool was_runnable = sampled->is_runnable;
	struct proc_schedstat clocks;
	struct proc_stat stat = { 0 };
	struct task_waits current;
	bool has_ended = bpf_load_current_waits(waits->source->load, thread->key.task, &current) == 0 &&
	                 current.times.since != times->since;

	sampled->doubt_ns = pending_ns;
	sampled->is_runnable = false;
	if (procfs_schedstat(thread->id.pid, thread->id.tid, &clocks) < 0 ||
	    (!has_ended && procfs_stat(thread->id.pid, thread->id.tid, &stat) < 0))
		return 0;

	uint64_t waited_ns = MIN(since(clocks.wait_ns, times->run_delay), pending_ns);

	sampled->ran_ns += MIN(since(clocks.run_ns, times->run_time), pending_ns - waited_ns);
	sampled->is_runnable = stat.state == 'R';
	if (sampled->is_runnable && was_runnable && has_not_run)
		return MIN(since(thread->shown[WAIT_RUNQUEUE], times->ns[WAIT_RUNQUEUE]) + waits->now.reading -
		                   waits->before.reading,
		           pending_ns);
	sampled->doubt_ns =
		sampled->is_runnable ? pending_ns - waited_ns : MIN(clock_now() - waits->now.reading, waited_ns);
	return waited_ns;
}

/* Shares it out as the samples since the last reading were. What they cannot account for may be of any reason. */
static void add_blocked_time(struct followed_thread *thread, const struct task_waits_sampling *now, uint64_t blocked_ns,
                             struct task_stats *stats, struct task_stats *errors)
{
	struct sampled_waits *before = &thread->sampled;
	double sum = 0, squares = ldexp((double)(now->squares - before->squares), 2 * TASK_WAITS_SQUARE_SHIFT);

	for (enum wait_state reason = 0; reason < WAIT_RUNQUEUE; reason++)
		sum += (double)(now->weighted_ns[reason] - before->weighted_ns[reason]);

	/* Kish's effective number. */
	double samples = squares ? fmax(sum * sum / squares, 1) : 1;
	double by_chance = sum * EXPLAINED_SIGMAS / sqrt(samples);
	double explained = fmin((double)blocked_ns, sum + by_chance / 2);
	double unsure = fmin(fmax((double)blocked_ns - (sum - by_chance), 0), (double)blocked_ns);
	uint64_t left_ns = blocked_ns;

	for (enum wait_state reason = 0; reason < WAIT_RUNQUEUE; reason++) {
		double share = sum > 0 ? (double)(now->weighted_ns[reason] - before->weighted_ns[reason]) / sum : 0;
		double error = grain_error_of_proportion(share, samples) * ((double)blocked_ns - unsure) + unsure +
		               share * (double)errors->of[MEMBER_BLOCKED_TIME];
		uint64_t ns = MIN((uint64_t)ceil(share * explained), left_ns);

		task_stats_add_wait(stats, reason, ns);
		left_ns -= ns;
		for (enum member_kind kind = 0; kind < MEMBER_KINDS; kind++)
			if (member_kinds[kind].wait == reason)
				errors->of[kind] = (uint64_t)ceil(error);
	}
	task_stats_add_wait(stats, WAIT_OTHER, left_ns);
}

/*
 * Each state's time in the interval. The kernel's clock may add to the run-queue time what was blocked time till then.
 */
static void take_changes(struct followed_thread *thread, const uint64_t *totals, uint64_t *changes)
{
	uint64_t excess_ns = 0;

	for (enum wait_state each = 0; each < WAIT_STATES; each++) {
		changes[each] = since(totals[each], thread->shown[each]);
		excess_ns += since(thread->shown[each], totals[each]);
		thread->shown[each] = totals[each];
	}

	uint64_t cut_ns = MIN(excess_ns, changes[WAIT_UNFOLLOWED]);

	changes[WAIT_UNFOLLOWED] -= cut_ns;
	changes[WAIT_RUNQUEUE] = since(changes[WAIT_RUNQUEUE], excess_ns - cut_ns);
}

bool bpf_waits_estimate(struct bpf_waits *waits, struct followed_thread *thread, const struct task_waits *known,
                        uint64_t *totals, uint64_t pending_ns, struct task_stats *stats, struct task_stats *errors)
{
	const struct task_waits_times *times = task_waits_times_at(known, waits->now.reading);
	struct sampled_waits *sampled = &thread->sampled;
	uint64_t changes[WAIT_STATES], doubt_ns = sampled->doubt_ns, ran_ns = time_run(waits, thread->id);
	uint64_t ran_before_ns = sampled->ran_ns;

	sampled->ran_ns = times->ran_ns;

	uint64_t waited_ns = pending_ns ? read_open_stretch(waits, thread, times, pending_ns) : 0;

	sampled->is_in_stretch = pending_ns;
	sampled->doubt_ns = pending_ns ? sampled->doubt_ns : 0;
	totals[WAIT_UNFOLLOWED] -= waited_ns;
	totals[WAIT_RUNQUEUE] += waited_ns;
	take_changes(thread, totals, changes);

	uint64_t unfollowed_ns = changes[WAIT_UNFOLLOWED] + changes[WAIT_RUNQUEUE];
	uint64_t blocked_ns = since(changes[WAIT_UNFOLLOWED] + changes[WAIT_RUNNING], ran_ns);
	bool is_asleep = pending_ns >= (waits->now.reading & ~UINT64_C(1)) - waits->before.reading && !ran_ns &&
	                 !sampled->is_runnable && !changes[WAIT_RUNQUEUE];

	/* The kernel takes a thread to run from when an idle CPU is woken for it, and the programs from the switch. */
	uint64_t waking_ns =
		MIN(since(since(sampled->ran_ns, ran_before_ns) + changes[WAIT_RUNNING], ran_ns), blocked_ns);

	changes[WAIT_RUNQUEUE] += waking_ns;
	blocked_ns -= waking_ns;
	doubt_ns += waking_ns / WAKING_SHARE;
	for (enum wait_state each = 0; each < WAIT_UNFOLLOWED; each++)
		task_stats_add_wait(stats, each, changes[each]);
	if (is_asleep) {
		task_stats_add_wait(stats, WAIT_UNSURE, blocked_ns);
		return true;
	}
	doubt_ns += sampled->doubt_ns + known->sampling.doubted_ns - sampled->doubted_ns;
	errors->of[MEMBER_RUNQUEUE_TIME] = errors->of[MEMBER_BLOCKED_TIME] =
		MIN(doubt_ns, unfollowed_ns) + unfollowed_ns / CLOCKS_SHARE +
		MIN(waits->source->flushing_ns[0] + waits->source->flushing_ns[1], ran_ns) + 1;
	add_blocked_time(thread, &known->sampling, blocked_ns, stats, errors);
	errors->lacking = MEMBERS_OF_SINGLE_WAITS;
	/* What it ran after an exec is under its leader's id. */
	stats->lacking |= (pid_t)known->tid != thread->id.tid ? MEMBERS_OF_BLOCKING : 0;
	sampled->doubted_ns = known->sampling.doubted_ns;
	sampled->squares = known->sampling.squares;
	memcpy(sampled->weighted_ns, known->sampling.weighted_ns, sizeof(sampled->weighted_ns));
	return false;
}

void bpf_waits_add_errors(struct bpf_waits *waits, const struct followed_thread *thread,
                          const struct task_stats *errors)
{
	struct frame *frame = waits->source->frame;
	struct slice_key key = bpf_waits_key(thread, thread->place);

	if (!thread->is_whole || !errors->lacking)
		return;
	frame_add_lacking(frame, key, errors->lacking & waits->members);
	key.stratum = 1;
	for (enum member_kind kind = 0; kind < MEMBER_KINDS; kind++)
		frame_add_error(frame, key, MEMBER_BIT(kind) & waits->members,
		                MIN(errors->of[kind], frame->interval_ns));
	bpf_source_note_sampling(waits->source);
}

#endif
