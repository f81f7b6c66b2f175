/* From those bytes back to costs. They go straight to the reports, so all that those rely on is checked here. */
#include "profile/branches.h"
#include "profile/stored.h"

#define NOTICES_MAX 4096
#define NOTICES_KEPT 32 /* those that carry a figure differ from one interval to the next */
#define VALUE_MAX (UINT64_C(1) << 62)
#define NS_MAX (UINT64_C(1) << 62)

struct loaded_line {
	uint64_t id;
	size_t depth;
};

struct loading {
	struct cursor *in;
	struct profile *profile;
	const struct sample_filter *filter;
	strings texts;
	VEC(uint64_t) functions;
	VEC(struct loaded_line) lines;
	VEC(double *) predictions; /* of each branch; NULL for one that is left out */
	double samples;            /* that passed the filter */
	bool has_unsure;           /* of which the filter could not tell */
};

/* Borrowed; or NULL. */
static char *get_text(struct loading *loading)
{
	size_t number = wire_get(loading->in, loading->texts.n);

	if (number && number <= loading->texts.n)
		return loading->texts.at[number - 1];

	char *text = wire_get_optional_text(loading->in);

	wire_check(loading->in, !text || strlen(text) <= 2 * (size_t)PATH_MAX);
	return *vec_push(&loading->texts) = text;
}

static uint64_t get_function(struct loading *loading)
{
	size_t number = wire_get(loading->in, loading->functions.n);

	if (number && number <= loading->functions.n)
		return loading->functions.at[number - 1];

	const char *name = get_text(loading), *path = get_text(loading);

	wire_check(loading->in, name && path);
	return *vec_push(&loading->functions) =
	               functions_add(&loading->profile->resolver.functions, name ?: "", path ?: "");
}

static uint64_t get_line(struct loading *loading)
{
	size_t number = wire_get(loading->in, loading->lines.n);
	struct loaded_line last = number ? loading->lines.at[number - 1] : (struct loaded_line){ 0 };

	for (size_t n = wire_get(loading->in, INLINED_DEPTH_MAX - last.depth); n > 0; n--) {
		struct source_line line = { .caller = last.id };

		line.function = get_text(loading);
		line.file = get_text(loading);
		line.range = get_text(loading);
		line.number = wire_get(loading->in, line.file ? UINT32_MAX : UINT64_MAX);
		line.built = wire_get(loading->in, INT64_MAX);
		if (!wire_check(loading->in, !line.file != !line.range))
			return 0;
		last = (struct loaded_line){ source_lines_add(&loading->profile->resolver.lines, &line),
			                     last.depth + 1 };
		*vec_push(&loading->lines) = last;
	}
	return last.id;
}

static void get_stack(struct loading *loading, int group, int type)
{
	struct cursor *in = loading->in;
	struct sample_origin origin = { .group = group, .type = type };
	struct location frames[STACK_DEPTH_MAX];
	double values[STACK_COUNTS + GROUP_MEMBERS_MAX];

	origin.pid = (int32_t)wire_get(in, UINT32_MAX);
	origin.tid = (int32_t)wire_get(in, UINT32_MAX);
	origin.cpu = (int64_t)wire_get(in, CPUS_MAX) - 1;
	origin.program = wire_get(in, 1) ? get_function(loading) : 0;

	size_t depth = wire_get(in, STACK_DEPTH_MAX);

	for (size_t i = depth; i--;) {
		frames[i] = (struct location){ .function = get_function(loading) };
		frames[i].line = get_line(loading);
	}
	values[STACK_SAMPLES] = (double)wire_get(in, VALUE_MAX);
	for (size_t i = STACK_NS; i < profile_values(loading->profile, group); i++)
		values[i] = (double)wire_get(in, VALUE_MAX);
	if (!wire_check(in, depth > 0))
		return;

	const struct sample_filter *filter = loading->filter;
	enum sample_verdict verdict = filter ? filter->judge(filter->context, &origin) : SAMPLE_WANTED;

	if (filter && filter->see)
		filter->see(filter->context, loading->profile, &origin, frames, depth, values);
	loading->has_unsure |= verdict == SAMPLE_UNSURE;
	if (verdict != SAMPLE_WANTED)
		return;
	loading->samples += origin.program ? values[STACK_SAMPLES] : 0;
	profile_add(loading->profile, &origin, frames, depth, values);
}

/* Branches are not kept by task, so no filter passes them. */
static void get_branch(struct loading *loading, int group)
{
	size_t n_values = branch_values(loading->profile->layout->groups.at[group].n_members);
	uint64_t words[BRANCH_WORDS];

	words[BRANCH_FROM] = get_function(loading);
	words[BRANCH_FROM_OFFSET] = wire_get(loading->in, UINT64_MAX);
	words[BRANCH_TO] = get_function(loading);
	words[BRANCH_TO_OFFSET] = wire_get(loading->in, UINT64_MAX);

	double *sums = loading->filter ? NULL
	                               : hist_account(&loading->profile->branches,
	                                              (struct hist_key){ group, 0, words, BRANCH_WORDS },
	                                              n_values + PREDICTION_VALUES, BRANCHES_MAX);

	*vec_push(&loading->predictions) = sums ? sums + n_values : NULL;
	loading->profile->overflowed |= !sums && !loading->filter;
	for (size_t i = 0; i < n_values; i++) {
		double value = (double)wire_get(loading->in, VALUE_MAX);

		if (sums)
			sums[i] += value;
	}
}

static void get_predictions(struct loading *loading)
{
	vec_each(sums, &loading->predictions) {
		for (size_t i = 0; i < PREDICTION_VALUES && loading->in->at < loading->in->end; i++) {
			double value = (double)wire_get(loading->in, VALUE_MAX);

			if (*sums)
				(*sums)[i] += value;
		}
	}
}

static void add_ns(uint64_t *sum, struct cursor *in)
{
	uint64_t ns = wire_get(in, NS_MAX);

	*sum = MIN(*sum + ns, NS_MAX);
}

/* Returns the interval's own figures. */
static struct sample_stats get_tally(struct cursor *in, const struct layout *layout, struct profile_tally *tally)
{
	struct sample_stats stats;

	add_ns(&tally->elapsed_ns, in);
	tally->reading_ns = wire_get(in, NS_MAX);
	tally->times.has_gap |= wire_get(in, 1) != 0;
	stats.samples = wire_get(in, VALUE_MAX);
	stats.lost = wire_get(in, VALUE_MAX);
	stats.throttled = wire_get(in, VALUE_MAX);
	for (size_t n = wire_get(in, NOTICES_MAX); n > 0; n--) {
		enum notice_level level = (enum notice_level)wire_get(in, NOTICE_PROBLEM);
		char *text = wire_get_text(in);

		if (!in->failed && tally->notices.n < NOTICES_KEPT)
			notices_add(&tally->notices, level, "%s", text);
		free(text);
	}
	for (int type = 0; type < layout->n_types; type++) {
		add_ns(&tally->times.resident[type], in);
		for (size_t group = 0; group < layout->groups.n; group++)
			add_ns(&tally->times.missed[group][type], in);
	}
	return stats;
}

void profile_load(struct cursor *in, struct profile *profile, struct profile_tally *tally,
                  const struct sample_filter *filter)
{
	struct loading loading = { .in = in, .profile = profile, .filter = filter };
	struct sample_stats stats = get_tally(in, profile->layout, tally);

	for (int group = 0; group < (int)profile->layout->groups.n; group++) {
		for (int type = 0; type < profile->layout->n_types; type++)
			for (size_t n = wire_get(in, UINT32_MAX); n > 0 && !in->failed; n--)
				get_stack(&loading, group, type);
		for (size_t n = wire_get(in, UINT32_MAX); n > 0 && !in->failed; n--)
			get_branch(&loading, group);
	}
	/* The estimate of a throttled stretch comes with the sample after it, which may be in the next interval. */
	tally->times.was_throttled |= (in->at < in->end && wire_get(in, 1)) || stats.throttled;
	get_predictions(&loading);
	tally->stats.samples += filter ? (uint64_t)MIN(loading.samples, (double)stats.samples) : stats.samples;
	tally->stats.lost += stats.lost;
	tally->stats.throttled += stats.throttled;
	/* It is not known whose the lost samples were. */
	tally->times.has_gap |= filter && (stats.lost || stats.throttled);
	tally->times.has_gap |= loading.has_unsure;
	if (loading.has_unsure)
		notices_add(&tally->notices, NOTICE_INFO,
		            "the recording does not say whether some samples belong here, as when their thread changed "
		            "cgroup, so they are left out");
	if (filter)
		notices_add(&tally->notices, NOTICE_INFO,
		            "this part of the profile has only what its samples carried: [unsampled] is nobody's, and "
		            "is left out");
	strings_free(&loading.texts);
	vec_free(&loading.functions);
	vec_free(&loading.lines);
	vec_free(&loading.predictions);
}
