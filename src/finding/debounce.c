#include "finding/debounce.h"

#include "base/clock.h"

/* A finding is shown once it was seen in so many intervals and for so long, and goes once it is missed likewise. */
#define SEEN_LEAST 2
#define SEEN_LEAST_NS NS_PER_SECOND
#define MISSED_MOST 3
#define MISSED_MOST_NS (2 * NS_PER_SECOND)
#define SMOOTHING 0.5 /* the weight of the newest interval in a stake */
#define LEAD 1.5      /* one finding passes another once it has so many times its stake */

/* Whether it says anew what a known one said of its first row. */
static bool covers(const struct finding *finding, const struct steady_finding *known)
{
	vec_each(tid, &finding->tids)
		if (*tid == known->finding.task.tid)
			return finding->rule == known->finding.rule;
	return false;
}

/* The cause may become known, or pass between like tasks; and the row with most at stake may change. */
static struct steady_finding *find_same(const struct debounce *debounce, const struct finding *finding)
{
	struct steady_finding *of_same_row = NULL;

	vec_each(known, &debounce->all) {
		if (known->finding.rule != finding->rule || !known->missed)
			continue;
		if (known->finding.cause_key == finding->cause_key)
			return known;
		if (!of_same_row && covers(finding, known))
			of_same_row = known;
	}
	return of_same_row;
}

static struct steady_finding *take(struct debounce *debounce, const struct finding *finding, uint64_t interval_ns)
{
	struct steady_finding *known = find_same(debounce, finding);
	double stake = finding->time_ns / (double)interval_ns;

	if (!known) {
		known = vec_push(&debounce->all);
		known->serial = ++debounce->last_serial;
		known->stake = (1 - SMOOTHING) * stake;
	}
	finding_free(&known->finding);
	known->finding = finding_copy(finding);
	known->seen++;
	known->seen_ns += interval_ns;
	known->missed = 0;
	known->missed_ns = 0;
	known->stake += SMOOTHING * stake;
	known->is_shown |= known->seen >= SEEN_LEAST && known->seen_ns >= SEEN_LEAST_NS;
	return known;
}

static bool passes(const struct steady_finding *lower, const struct steady_finding *upper)
{
	if (lower->is_shown != upper->is_shown)
		return lower->is_shown;
	return lower->stake > LEAD * upper->stake;
}

/* Drops those that are over, and puts the rest in order. */
static void settle(struct debounce *debounce, unsigned missed_most, uint64_t missed_most_ns)
{
	size_t n = 0;

	debounce->n_shown = 0;
	vec_each(each, &debounce->all) {
		struct steady_finding known = *each;
		size_t at = n;

		if (known.missed >= missed_most && known.missed_ns >= missed_most_ns) {
			finding_free(&known.finding);
			continue;
		}
		for (n++; at && passes(&known, &debounce->all.at[at - 1]); at--)
			debounce->all.at[at] = debounce->all.at[at - 1];
		debounce->all.at[at] = known;
		debounce->n_shown += known.is_shown;
	}
	debounce->all.n = n;
}

static void age(struct debounce *debounce, uint64_t interval_ns)
{
	vec_each(known, &debounce->all) {
		known->missed++;
		known->missed_ns += interval_ns;
		known->stake *= 1 - SMOOTHING;
	}
}

/* Two findings may have become one. */
static void drop_covered(struct debounce *debounce, const struct finding *finding)
{
	for (size_t at = debounce->all.n; at--;) {
		if (debounce->all.at[at].missed && covers(finding, &debounce->all.at[at])) {
			finding_free(&debounce->all.at[at].finding);
			vec_remove(&debounce->all, at);
		}
	}
}

void debounce_add(struct debounce *debounce, const struct findings *findings, uint64_t interval_ns)
{
	age(debounce, interval_ns);
	vec_each(finding, &findings->list)
		take(debounce, finding, interval_ns);
	vec_each(finding, &findings->list)
		drop_covered(debounce, finding);
	settle(debounce, MISSED_MOST, MISSED_MOST_NS);
}

static int compare_stakes(const void *left, const void *right)
{
	const struct steady_finding *a = left, *b = right;

	return COMPARE(b->stake, a->stake) ?: COMPARE(a->serial, b->serial);
}

void debounce_reset(struct debounce *debounce, const struct findings *findings, uint64_t interval_ns)
{
	age(debounce, interval_ns);
	vec_each(finding, &findings->list) {
		struct steady_finding *known = take(debounce, finding, interval_ns);

		known->is_shown = true;
		known->stake = finding->time_ns / (double)interval_ns;
	}
	settle(debounce, 1, 0);
	vec_sort(&debounce->all, compare_stakes);
}

void debounce_free(struct debounce *debounce)
{
	vec_each(known, &debounce->all)
		finding_free(&known->finding);
	vec_free(&debounce->all);
	debounce->n_shown = 0;
}
