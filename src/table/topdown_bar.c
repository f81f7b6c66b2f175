#include "table/topdown_bar.h"

#include <math.h>

static const struct {
	const char *name;
	enum style style;
} shares[TOPDOWN_SHARES] = {
	{ "retiring", STYLE_GOOD },
	{ "bad_spec", STYLE_BAD },
	{ "fe_bound", STYLE_ACCENT },
	{ "be_bound", STYLE_WARN },
};

static const struct metric *find_share(const metrics *bound, int group, int share)
{
	vec_each(metric, bound)
		if (metric->group == group && !metric->hidden && strcmp(metric->name, shares[share].name) == 0)
			return metric;
	return NULL;
}

int topdown_share_of(const metrics *bound, const struct metric *metric)
{
	int place = -1;

	for (int share = 0; share < TOPDOWN_SHARES; share++) {
		const struct metric *found = find_share(bound, metric->group, share);

		if (!found)
			return -1;
		place = found == metric ? share : place;
	}
	return place;
}

/* What they leave of 100, as another thread of the core can, stays blank. */
void topdown_bar_add(struct line *line, const struct report *report, const struct row *row, struct column_id column,
                     const struct glyphs *glyphs, int width)
{
	double ends[TOPDOWN_SHARES], sum = 0;

	for (int share = 0; share < TOPDOWN_SHARES; share++) {
		double value =
			metric_evaluate(report, row, find_share(report->metrics, column.index, share), column.type)
				.value;

		if (!isfinite(value))
			return;
		ends[share] = sum += fmax(value, 0);
	}
	for (int share = 0, drawn = 0; share < TOPDOWN_SHARES; share++)
		for (; drawn < lround(width * ends[share] / fmax(sum, 100)); drawn++)
			line_add(line, shares[share].style, glyphs->shades[share]);
}
