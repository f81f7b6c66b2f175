#include "frame/variation.h"

#include <math.h>

/* In fewer subintervals than these, a group's running time says too little; and so do a member's events. */
#define RUNNING_SPREAD_MIN 3.5
#define COUNT_SPREAD_MIN 2.5
/*
 * Of what was not counted. The PMU stands still while the kernel rotates, though running time goes on, and that is
 * the same in every subinterval.
 */
#define SYSTEMATIC_SHARE 0.01
#define WITNESS_SLACK 0.01

/* By subinterval. The last is what none of them holds. */
struct series {
	double of[RESIDUALS];
};

/* A member, or the witness. */
struct column {
	struct series all, pooled;
	struct residuals residuals; /* of the slices that speak for themselves */
	double scaled;              /* of those */
	double exact;               /* of the slices that need no scaling, and have no subintervals */
};

/*
 * A slice that ran in enough subintervals is held against its own rate. The others, such as short tasks, are pooled and
 * held against the rate of the pool.
 */
struct variation {
	const struct frame *frame;
	int group, first, n_members;
	struct series running; /* of the pool */
	double enabled;        /* likewise */
	double all_enabled;
	struct column columns[]; /* the witness's is last */
};

static size_t size_for(int n_members)
{
	return sizeof(struct variation) + ((size_t)n_members + 1) * sizeof(struct column);
}

struct variation *variation_new(const struct frame *frame, int group)
{
	const struct layout_group *members = &frame->layout->groups.at[group];
	struct variation *variation = mem_alloc(1, size_for(members->n_members));

	*variation = (struct variation){ frame, group, members->first, .n_members = members->n_members };
	return variation;
}

static double sum_of(const struct series *series)
{
	double sum = 0;

	for (int i = 0; i < RESIDUALS; i++)
		sum += series->of[i];
	return sum;
}

/* Over how many equal subintervals it would be spread as evenly: Kish's effective sample size. */
static double spread_of(const struct series *series)
{
	double sum = sum_of(series), squares = 0;

	for (int i = 0; i < RESIDUALS; i++)
		squares += series->of[i] * series->of[i];
	return squares ? sum * sum / squares : 0;
}

/* Student's t at 97.5%, by the Cornish-Fisher expansion. */
static double student_t(double degrees)
{
	return 1.95996 + (2.3723 + (2.8225 + (2.5558 + 1.5895 / degrees) / degrees) / degrees) / degrees;
}

/* The jackknife: how far the estimate moves when each subinterval is left out. */
static void add_residuals(struct residuals *residuals, const struct series *counts, const struct series *running,
                          double enabled)
{
	double count = sum_of(counts), time = sum_of(running), n = spread_of(running);
	double factor = student_t(n - 1) * sqrt((n - 1) / n) * enabled;

	for (int i = 0; time < enabled && i < RESIDUALS; i++)
		residuals->of[i] +=
			(float)(factor * (count / time - (count - counts->of[i]) / (time - running->of[i])));
}

/* Of a member of the group; with -1 of its running time, and with n_members of its witness. */
static struct series series_of(const struct variation *variation, const struct slice *slice, int column)
{
	const struct frame *frame = variation->frame;
	bool is_witness = column == variation->n_members;
	struct series series = { 0 };
	double running = (double)slice_times(frame, slice)[variation->group].running, held = 0;

	for (const struct subinterval *each = frame_subinterval(frame, slice->subinterval); each;
	     each = frame_subinterval(frame, each->next)) {
		const struct group_sample *sample = &subinterval_samples(frame, each)[variation->group];

		held += (double)sample->running;
		series.of[each->number] =
			(double)(column < 0   ? sample->running
		                 : is_witness ? sample->witness
		                              : subinterval_counts(frame, each)[variation->first + column]);
	}

	/* Only subintervals have the witness. */
	double whole = column < 0   ? running
	               : is_witness ? (held ? sum_of(&series) * running / held : 0)
	                            : (double)slice_counts(frame, slice)[variation->first + column];

	series.of[SUBINTERVALS] = fmax(whole - sum_of(&series), 0);
	return series;
}

static void add_series(struct series *sum, const struct series *more)
{
	for (int i = 0; i < RESIDUALS; i++)
		sum->of[i] += more->of[i];
}

void variation_add(struct variation *variation, const struct slice *slice)
{
	struct group_time time = slice_times(variation->frame, slice)[variation->group];
	struct series running = series_of(variation, slice, -1);
	double enabled = (double)MAX(time.enabled, time.running);
	bool is_pooled = spread_of(&running) < RUNNING_SPREAD_MIN;

	variation->all_enabled += enabled;
	if (!slice->subinterval && !slice->key.stratum && time.running >= time.enabled) {
		for (int i = 0; i < variation->n_members; i++)
			variation->columns[i].exact +=
				(double)slice_counts(variation->frame, slice)[variation->first + i];
		return;
	}
	if (is_pooled) {
		add_series(&variation->running, &running);
		variation->enabled += enabled;
	}
	for (int i = 0; i <= variation->n_members; i++) {
		struct column *column = &variation->columns[i];
		struct series counts = series_of(variation, slice, i);

		add_series(&column->all, &counts);
		if (is_pooled) {
			add_series(&column->pooled, &counts);
		} else {
			add_residuals(&column->residuals, &counts, &running, enabled);
			column->scaled += sum_of(&counts) * enabled / (double)time.running;
		}
	}
}

void variation_add_starved(struct variation *variation, uint64_t ns)
{
	variation->enabled += (double)ns;
	variation->all_enabled += (double)ns;
}

static double pool_estimate(const struct variation *variation, const struct column *column)
{
	double running = sum_of(&variation->running);

	return running ? sum_of(&column->pooled) * variation->enabled / running : 0;
}

struct error_bar variation_error(const struct variation *variation, int member, double value)
{
	const struct column *column = &variation->columns[member - variation->first];
	struct error_bar bar = { .residuals = column->residuals };

	value -= column->exact;

	double uncounted = fmax(value - sum_of(&column->all), 0), pool = pool_estimate(variation, column);

	/* Each slice of the pool is scaled by itself, and starved time by all of them. */
	double guessed = fabs(value - column->scaled - pool);

	if (spread_of(&variation->running) >= RUNNING_SPREAD_MIN) {
		add_residuals(&bar.residuals, &column->pooled, &variation->running, variation->enabled);
	} else {
		guessed = fmin(guessed + pool - sum_of(&column->pooled), uncounted);
		if (2 * variation->enabled > variation->all_enabled)
			bar.evidence = EVIDENCE_TOO_LITTLE;
	}
	if (spread_of(&column->all) < COUNT_SPREAD_MIN)
		bar.evidence = EVIDENCE_TOO_LITTLE;
	bar.margin = bar.evidence ? uncounted : guessed + SYSTEMATIC_SHARE * uncounted;
	return bar;
}

struct witness {
	double value, by_chance, margin;
};

/* False where it says too little. */
static bool read_witness(const struct variation *variation, struct witness *witness)
{
	if (!variation)
		return false;

	const struct column *column = &variation->columns[variation->n_members];
	double value = column->scaled + pool_estimate(variation, column);
	struct error_bar bar = variation_error(variation, variation->first + variation->n_members, value);

	*witness = (struct witness){ value, residuals_size(&bar.residuals), bar.margin + WITNESS_SLACK * value };
	return !bar.evidence;
}

/*
 * Of many estimates, the furthest two lie further apart by chance than any two do. With errors so many times as wide,
 * they fail to overlap as seldom as two. That is once in 200 times; the factor is fitted to simulated normal counts.
 */
static double widening_for(size_t witnesses)
{
	return witnesses > 2 ? 1 + 0.28 * log2((double)witnesses / 2) : 1;
}

double variation_bias(struct variation *const *groups, size_t n)
{
	double lowest = INFINITY, highest = 0, at_least = 0, at_most = INFINITY;
	struct witness *witnesses = mem_alloc(n, sizeof(*witnesses));
	size_t n_witnesses = 0;

	for (size_t g = 0; g < n; g++)
		n_witnesses += read_witness(groups[g], &witnesses[n_witnesses]);
	for (const struct witness *each = witnesses; each < witnesses + n_witnesses; each++) {
		double error = widening_for(n_witnesses) * each->by_chance + each->margin;

		lowest = fmin(lowest, each->value);
		highest = fmax(highest, each->value);
		at_least = fmax(at_least, each->value - error);
		at_most = fmin(at_most, each->value + error);
	}
	free(witnesses);
	return at_least > at_most ? 2 * (highest - lowest) / (highest + lowest) : 0;
}

void variation_clear(struct variation *variation)
{
	if (!variation || !variation->all_enabled)
		return;
	memset(variation->columns, 0, size_for(variation->n_members) - sizeof(*variation));
	variation->running = (struct series){ 0 };
	variation->enabled = variation->all_enabled = 0;
}
