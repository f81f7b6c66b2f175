/* A profile's way into frames, and out of them. What is shown while it is recorded takes that way too. */
#include "base/clock.h"
#include "profile/open_waits.h"
#include "profile/profiler_state.h"

#define NOTICES_KEPT 32

struct profiler *profiler_new(const metric_defs *formulas, bool adds_comm)
{
	struct profiler *profiler = mem_alloc(1, sizeof(*profiler));

	metric_defs_extend(&profiler->formulas, formulas);
	profiler->profile.adds_comm = adds_comm;
	return profiler;
}

/* Gives the header's bytes, and leaves the cursor at the costs. */
static struct cursor split(const struct frame_profile *stored, struct cursor *costs)
{
	uint64_t tag;

	*costs = (struct cursor){ stored->bytes, stored->bytes + stored->size, false };
	return wire_get_part(costs, &tag);
}

void profiler_store(struct profiler *profiler, struct frame *frame, const struct scope *counted, uint64_t read_at)
{
	const struct sample_stats *now = &profiler->stats, *before = &profiler->stored_stats;
	struct profile_tally *tally = mem_alloc(1, sizeof(*tally));
	struct cursor costs;

	profiler->changes.counted_at = sample_clock_now() - (clock_now() - read_at);
	profiler_end_interval(profiler, AGEING_DROP);
	tally->strangers = strangers_find(&profiler->changes, frame, counted);
	/* It is shown as of the frame's end, which is when the counts were read. */
	tally->reading_ns = profiler->reading_ns + since(profiler->wall_ns, frame->wall_ns);
	profiler->reading_ns = tally->reading_ns;
	tally->stats = (struct sample_stats){ now->samples - before->samples, now->lost - before->lost,
		                              now->throttled - before->throttled };
	profiler->stored_stats = *now;
	profiler_explain(profiler, profiler->sampled, &tally->notices);
	profile_store_in_frame(frame, &profiler->header, profiler->sampled, tally);
	thread_changes_end_interval(&profiler->changes);
	profiler->sampled->overflowed = false;
	strangers_free(&tally->strangers);
	notices_free(&tally->notices);
	free(tally);
	split(&frame->profiles.at[frame->profiles.n - 1], &costs);
	if (!profiler->is_unseen)
		profile_load(&costs, &profiler->profile, &profiler->loaded, NULL);
	profiler->time_ns = frame->time_ns;
	profiler->wall_ns = frame->wall_ns;
}

void profiler_discard(struct profiler *profiler)
{
	profiler_end_interval(profiler, AGEING_DROP);
	thread_changes_end_interval(&profiler->changes);
	profiler->snapshot_stats = profiler->stored_stats = profiler->stats;
	profiler->snapshot_reading_ns = profiler->reading_ns;
	profiler->snapshot_ns = 0;
}

static bool is_known(const struct profiler *profiler, struct cursor header)
{
	const bytes *known = &profiler->loaded_header;

	return known->n && known->n == (size_t)(header.end - header.at) && memcmp(known->at, header.at, known->n) == 0;
}

static bool can_add(const struct profile_header *a, const struct profile_header *b)
{
	/* Each run of a command has another id. */
	bool has_same_scope = strcmp(a->layout->scope, b->layout->scope) == 0 ||
	                      (layout_is_of_command(a->layout) && layout_is_of_command(b->layout));

	if (!layout_equal(a->layout, b->layout) || !has_same_scope)
		return false;
	for (size_t g = 0; g < a->layout->groups.n; g++)
		if (a->groups[g].leader != b->groups[g].leader || a->groups[g].is_sampled != b->groups[g].is_sampled)
			return false;
	return a->kind == b->kind;
}

bool profiler_continues(const struct profiler *profiler, const struct frame_profile *stored)
{
	struct cursor costs, in = split(stored, &costs);

	if (!profiler->loaded_header.n || is_known(profiler, in))
		return true;

	struct profile_header header = profile_header_get(&in);
	bool continues = in.failed || can_add(&profiler->header, &header);

	profile_header_free(&header);
	return continues;
}

void profiler_unload(struct profiler *profiler)
{
	profile_clear(&profiler->profile);
	notices_free(&profiler->notices);
	notices_free(&profiler->loaded.notices);
	memset(&profiler->loaded, 0, sizeof(profiler->loaded));
	profiler->stats = profiler->snapshot_stats = profiler->stored_stats = (struct sample_stats){ 0 };
	profiler->snapshot_ns = profiler->loaded_header.n = 0;
}

static bool take_header(struct profiler *profiler, struct cursor in)
{
	const uint8_t *start = in.at;
	struct profile_header header = profile_header_get(&in);

	if (in.failed) {
		profile_header_free(&header);
		return false;
	}
	if (!profiler->loaded_header.n || !can_add(&profiler->header, &header))
		profiler_unload(profiler);
	/* What was an estimate once stays one in the sum. */
	for (size_t g = 0; profiler->loaded_header.n && g < header.layout->groups.n; g++)
		for (int i = 0; i < header.layout->groups.at[g].n_members; i++)
			header.groups[g].members[i].is_estimate |= profiler->header.groups[g].members[i].is_estimate;
	profiler_unbind(profiler);
	profile_header_free(&profiler->header);
	profiler->header = header;
	profiler->profile.has_wakers = header.kind->follows_wakers;
	profiler->profile.layout = header.layout;
	profiler_bind(profiler);
	profiler->loaded_header.n = 0;
	memcpy(bytes_reserve(&profiler->loaded_header, (size_t)(in.end - start)), start, (size_t)(in.end - start));
	profiler->loaded_header.n = (size_t)(in.end - start);
	return true;
}

static bool load(struct profiler *profiler, const struct frame_profile *stored, const struct sample_filter *filter)
{
	struct cursor costs, header = split(stored, &costs);
	bool has_header = is_known(profiler, header) || take_header(profiler, header);

	if (has_header)
		profile_load(&costs, &profiler->profile, &profiler->loaded, filter);
	open_waits_end_interval(&profiler->profile);
	for (size_t g = 0; has_header && filter && g < profiler->header.layout->groups.n; g++)
		profiler->header.groups[g].has_branches = false;
	if (has_header && !costs.failed)
		return true;
	profiler->loaded.times.has_gap = true;
	notices_add(&profiler->loaded.notices, NOTICE_PROBLEM,
	            "a part of the recorded profile makes no sense, and is left out");
	return false;
}

bool profiler_load(struct profiler *profiler, const struct frame *frame, const struct frame_profile *stored,
                   const struct sample_filter *filter)
{
	profiler->time_ns = frame->time_ns;
	profiler->wall_ns = frame->wall_ns;
	return load(profiler, stored, filter);
}

void profiler_settle_loaded(struct profiler *profiler, enum ageing ageing)
{
	struct profile_tally *loaded = &profiler->loaded;

	if (!profiler->header.layout)
		return;
	profile_settle(&profiler->profile, ageing_factor(ageing, loaded->elapsed_ns), loaded->elapsed_ns,
	               &loaded->times);
	if (!profiler->sampled) {
		profiler->snapshot_ns += loaded->elapsed_ns;
		profiler->reading_ns = loaded->reading_ns;
		profiler->stats.samples += loaded->stats.samples;
		profiler->stats.lost += loaded->stats.lost;
		profiler->stats.throttled += loaded->stats.throttled;
		if (ageing != AGEING_KEEP)
			notices_free(&profiler->notices);
		if (profiler->notices.n < NOTICES_KEPT)
			notices_extend(&profiler->notices, &loaded->notices);
		profile_explain_limits(&profiler->profile, &profiler->notices);
	}
	notices_free(&loaded->notices);
	memset(loaded, 0, sizeof(*loaded));
}

void profile_copy_part(struct frame *to, const struct frame_profile *stored, const struct sample_filter *filter,
                       const char *scope)
{
	struct profiler *part = profiler_new(&(metric_defs){ 0 }, false);

	part->profile.by_task = true;
	load(part, stored, filter);
	if (part->header.layout) {
		free(part->header.layout->scope);
		part->header.layout->scope = mem_strdup(scope);
		profile_settle(&part->profile, 0, part->loaded.elapsed_ns, &part->loaded.times);
		profile_store_in_frame(to, &part->header, &part->profile, &part->loaded);
	}
	profiler_close(part);
}
