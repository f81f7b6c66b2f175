#include "frame/task_stats.h"

unsigned task_stats_wanted(const struct layout *layout)
{
	unsigned members = 0;

	vec_each(member, &layout->members)
		members |= MEMBER_BIT(member->kind);
	return members & MEMBERS_OF_TASKS;
}

void task_stats_add_wait(struct task_stats *stats, enum wait_state state, uint64_t ns)
{
	enum wait_state counted_as = state == WAIT_UNSURE ? WAIT_OTHER : state;

	if (!ns)
		return;
	for (enum member_kind kind = 0; kind < MEMBER_KINDS; kind++)
		if (member_kinds[kind].wait == counted_as)
			stats->of[kind] += ns;
	if (state < WAIT_RUNQUEUE)
		stats->of[MEMBER_BLOCKED_TIME] += ns;
	if (state == WAIT_UNSURE)
		stats->lacking |= MEMBERS_OF_KNOWN_REASONS;
	if (state == WAIT_UNREPORTED)
		stats->lacking |= MEMBERS_OF_WAITS;
}

void task_stats_split_run_time(struct task_stats *stats, uint64_t ran_ns, struct mode_times meanwhile,
                               struct mode_times life, bool is_kernel)
{
	struct mode_times ticks = meanwhile.user || meanwhile.system ? meanwhile : life;
	double share = ticks.system ? (double)ticks.user / ((double)ticks.user + (double)ticks.system) : !is_kernel;

	stats->of[MEMBER_USER_TIME] = MIN((uint64_t)(share * (double)ran_ns), ran_ns);
	stats->of[MEMBER_SYSTEM_TIME] = ran_ns - stats->of[MEMBER_USER_TIME];
}

void task_stats_keep(struct task_stats *stats, unsigned members)
{
	stats->lacking &= members;
	for (int kind = 0; kind < MEMBER_KINDS; kind++)
		if (!(members & MEMBER_BIT(kind)))
			stats->of[kind] = 0;
}

bool task_stats_say_anything(const struct task_stats *stats, unsigned members)
{
	unsigned said = stats->lacking;

	for (int kind = 0; kind < MEMBER_KINDS; kind++)
		said |= stats->of[kind] ? MEMBER_BIT(kind) : 0;
	return said & members;
}

void frame_add_stats(struct frame *frame, struct slice_key key, const struct task_stats *stats)
{
	uint64_t *counts = NULL;

	key.flags = 0;
	for (size_t m = 0; m < frame->layout->members.n; m++) {
		const struct member *member = &frame->layout->members.at[m];

		if (!member_is_task_stat(member) || !stats->of[member->kind])
			continue;
		counts = counts ?: slice_counts(frame, frame_add_slice(frame, key));
		counts[m] = member_combine(member, counts[m], stats->of[member->kind]);
	}
	frame_add_lacking(frame, key, stats->lacking);
}

static void add_bound(struct frame *frame, struct slice_key key, unsigned members, uint64_t most)
{
	for (size_t m = 0; most && m < frame->layout->members.n; m++) {
		const struct member *member = &frame->layout->members.at[m];

		if (!(members & MEMBER_BIT(member->kind)))
			continue;

		uint64_t *count = &slice_counts(frame, frame_add_slice(frame, key))[m];

		*count = member_combine(member, *count, most);
	}
}

void frame_add_loss(struct frame *frame, struct slice_key key, unsigned members, uint64_t most)
{
	key.flags = SLICE_UNSURE;
	add_bound(frame, key, members, most);
}

void frame_add_error(struct frame *frame, struct slice_key key, unsigned members, uint64_t most)
{
	key.flags = SLICE_ERROR;
	add_bound(frame, key, members, most);
}

/* In a slice of its own, so that a sum of intervals keeps what is known. */
void frame_add_lacking(struct frame *frame, struct slice_key key, unsigned members)
{
	key.flags = SLICE_MISSED;
	for (size_t m = 0; members && m < frame->layout->members.n; m++)
		if (members & MEMBER_BIT(frame->layout->members.at[m].kind))
			slice_counts(frame, frame_add_slice(frame, key))[m] = COUNT_UNKNOWN;
}
