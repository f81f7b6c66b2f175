/* Texts, functions and lines are each written out where they first occur, and go by their number from then on. */
#include "profile/stored.h"

#include "frame/short_lived.h"
#include "profile/branches.h"

#include <math.h>

struct numbering {
	struct index index;
	size_t n;
};

/* The same few callers are in most stacks. */
struct found_line {
	struct location location;
	uint64_t id;
};

struct storing {
	bytes *out;
	struct profile *profile;
	const struct strangers *strangers;
	const struct frame *frame;
	struct index folded; /* of its tasks */
	uint64_t no_line;    /* the id of what stands for every line where they are skipped */
	struct numbering texts, functions, lines;
	KEYED(struct found_line, location) found;
};

/* Writes its number; or 0 if it is new, and so has to follow. */
static bool put_known(bytes *out, struct numbering *numbering, uint64_t id)
{
	size_t at = index_add(&numbering->index, &id, sizeof(id), numbering->n);
	bool is_known = at < numbering->n;

	numbering->n += !is_known;
	wire_put(out, is_known ? at + 1 : 0);
	return is_known;
}

static void put_text(struct storing *storing, const char *text)
{
	if (!put_known(storing->out, &storing->texts, text ? hash_bytes(text, strlen(text)) | 1 : 0))
		wire_put_text(storing->out, text);
}

static void put_function(struct storing *storing, uint64_t id)
{
	const struct function *function = resolver_function(&storing->profile->resolver, id);

	if (!put_known(storing->out, &storing->functions, function->id)) {
		put_text(storing, function->name);
		put_text(storing, function->path);
	}
}

/* The innermost line that is known, and then those that are not, each inlined at the one before. */
static void put_line(struct storing *storing, uint64_t id)
{
	const struct source_line *unknown[INLINED_DEPTH_MAX], *line;
	size_t n = 0, known = INDEX_NONE;

	while (n < INLINED_DEPTH_MAX && (line = source_lines_find(&storing->profile->resolver.lines, id)) &&
	       (known = index_find(&storing->lines.index, &id, sizeof(id))) == INDEX_NONE) {
		unknown[n++] = line;
		id = line->caller;
	}
	wire_put(storing->out, known == INDEX_NONE ? 0 : known + 1);
	wire_put(storing->out, n);
	while (n--) {
		index_add(&storing->lines.index, &unknown[n]->id, sizeof(id), storing->lines.n++);
		put_text(storing, unknown[n]->function);
		put_text(storing, unknown[n]->file);
		put_text(storing, unknown[n]->range);
		wire_put(storing->out, unknown[n]->number);
		wire_put(storing->out, unknown[n]->built);
	}
}

/* What rounding takes from one entry goes to the next, so that totals stay what the counters said. */
static void put_values(bytes *out, const struct hist_entry *entry, size_t n_values, double *carried)
{
	for (size_t i = 0; i < n_values; i++) {
		double value = fmin(fmax(round(entry->values[i] + carried[i]), 0), 0x1p62);

		carried[i] += entry->values[i] - value;
		wire_put(out, (uint64_t)value);
	}
}

static uint64_t line_of(struct storing *storing, const struct location *location)
{
	if (storing->profile->skips_lines)
		return storing->no_line;

	size_t known = storing->found.n;
	struct found_line *line = keyed_add(&storing->found, *location);

	if (storing->found.n > known)
		line->id = resolver_line(&storing->profile->resolver, location);
	return line->id;
}

static struct task_id task_of(const struct storing *storing, const struct sample_origin *origin)
{
	size_t folded = index_find(&storing->folded, &origin->tid, sizeof(origin->tid));

	if (strangers_have(storing->strangers, origin->pid, origin->tid))
		return (struct task_id){ .pid = TASK_UNKNOWN, .tid = TASK_UNKNOWN };
	if (folded != INDEX_NONE)
		return storing->frame->tasks.at[folded].fold;
	return (struct task_id){ .pid = origin->pid, .tid = origin->tid };
}

static void put_stack(struct storing *storing, const struct hist_entry *entry)
{
	const struct task_stack *stack = (const void *)entry->words;
	struct task_id task = task_of(storing, &stack->origin);

	wire_put(storing->out, (uint32_t)task.pid);
	wire_put(storing->out, (uint32_t)task.tid);
	wire_put(storing->out, (uint64_t)(stack->origin.cpu + 1));
	wire_put(storing->out, stack->origin.program != 0);
	if (stack->origin.program)
		put_function(storing, stack->origin.program);
	wire_put(storing->out, task_stack_depth(entry));
	for (size_t i = task_stack_depth(entry); i--;) {
		put_function(storing, stack->frames[i].function);
		put_line(storing, line_of(storing, &stack->frames[i]));
	}
}

static void put_branch(struct storing *storing, const struct hist_entry *entry)
{
	put_function(storing, entry->words[BRANCH_FROM]);
	wire_put(storing->out, entry->words[BRANCH_FROM_OFFSET]);
	put_function(storing, entry->words[BRANCH_TO]);
	wire_put(storing->out, entry->words[BRANCH_TO_OFFSET]);
}

static void put_entries(struct storing *storing, const struct hist *hist, int group, int type, size_t n_values,
                        void (*put_key)(struct storing *storing, const struct hist_entry *entry))
{
	double *carried = mem_alloc(branch_values(GROUP_MEMBERS_MAX), sizeof(double));
	size_t n = 0;

	vec_each(entry, &hist->entries)
		n += (*entry)->group == group && (*entry)->type == type;
	wire_put(storing->out, n);
	vec_each(entry, &hist->entries) {
		if ((*entry)->group == group && (*entry)->type == type) {
			put_key(storing, *entry);
			put_values(storing->out, *entry, n_values, carried);
		}
	}
	free(carried);
}

/* In the order in which the branches were put. */
static void put_predictions(bytes *out, const struct profile *profile)
{
	for (int group = 0; group < (int)profile->layout->groups.n; group++)
		vec_each(entry, &profile->branches.entries)
			for (size_t i = (*entry)->n_values - PREDICTION_VALUES;
			     (*entry)->group == group && i < (*entry)->n_values; i++)
				wire_put(out, cost_scaled((*entry)->values[i], 1));
}

static void put_tally(bytes *out, const struct profile *profile, const struct profile_tally *tally)
{
	wire_put(out, (uint64_t)profile->elapsed_ns);
	wire_put(out, tally->reading_ns);
	wire_put(out, profile_has_gap(profile));
	wire_put(out, tally->stats.samples);
	wire_put(out, tally->stats.lost);
	wire_put(out, tally->stats.throttled);
	wire_put(out, tally->notices.n);
	vec_each(notice, &tally->notices) {
		wire_put(out, notice->level);
		wire_put_text(out, notice->text);
	}
	for (int type = 0; type < profile->layout->n_types; type++) {
		wire_put(out, (uint64_t)profile->resident_ns[type]);
		for (size_t group = 0; group < profile->layout->groups.n; group++)
			wire_put(out, (uint64_t)profile->missed_ns[group][type]);
	}
}

/* What goes wrong with that is among the notices, which come first. */
static void find_lines(struct storing *storing)
{
	vec_each(entry, &storing->profile->stacks.entries)
		for (size_t i = 0; i < task_stack_depth(*entry); i++)
			line_of(storing, &((const struct task_stack *)(*entry)->words)->frames[i]);
}

void profile_store(bytes *out, const struct frame *frame, struct profile *profile, struct profile_tally *tally)
{
	struct storing storing = { .out = out,
		                   .profile = profile,
		                   .strangers = &tally->strangers,
		                   .frame = frame,
		                   .folded = frame_index_folded_tasks(frame) };

	if (profile->skips_lines)
		storing.no_line =
			source_lines_add(&profile->resolver.lines, &(struct source_line){ .range = "(not recorded)" });
	find_lines(&storing);
	notices_extend(&tally->notices, &profile->resolver.notices);
	put_tally(out, profile, tally);
	for (int group = 0; group < (int)profile->layout->groups.n; group++) {
		for (int type = 0; type < profile->layout->n_types; type++)
			put_entries(&storing, &profile->stacks, group, type, profile_values(profile, group), put_stack);
		put_entries(&storing, &profile->branches, group, 0,
		            branch_values(profile->layout->groups.at[group].n_members), put_branch);
	}
	if (profile_was_throttled(profile) || profile->branches.entries.n)
		wire_put(out, profile_was_throttled(profile));
	put_predictions(out, profile);
	keyed_free(&storing.found);
	index_free(&storing.folded);
	index_free(&storing.texts.index);
	index_free(&storing.functions.index);
	index_free(&storing.lines.index);
}

void profile_store_in_frame(struct frame *frame, const struct profile_header *header, struct profile *profile,
                            struct profile_tally *tally)
{
	bytes out = { 0 }, part = { 0 };

	profile_header_put(&part, header);
	wire_put_part(&out, 0, &part);
	profile_store(&out, frame, profile, tally);
	frame_add_profile(frame, out.at, out.n);
	vec_free(&out);
}
