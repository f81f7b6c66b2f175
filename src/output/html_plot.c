/* One chart as SVG. */
#include "output/html_parts.h"

#include "base/clock.h"
#include "base/text.h"

#include <math.h>

#define PLOT_WIDTH 1000
#define PLOT_HEIGHT 200

struct scale {
	uint64_t start_ns, span_ns;
	double low, high;
};

static long x_of(const struct scale *scale, const struct series *series, size_t bin)
{
	double ns = (double)since(series->start_ns + bin * series->width_ns, scale->start_ns);

	return lround(fmin(ns / (double)scale->span_ns, 1) * PLOT_WIDTH);
}

static long y_of(const struct scale *scale, double value)
{
	return lround((scale->high - value) / (scale->high - scale->low) * PLOT_HEIGHT);
}

/* Out along the highs, and back along the lows. Where those are the same, that is a line. */
static void put_stretch(FILE *out, const struct scale *scale, const struct series *series, size_t first, size_t end)
{
	long y = y_of(scale, series->bins.at[first].high);

	fprintf(out, "M%ld %ld", x_of(scale, series, first), y);
	for (size_t step = 0; step < 2 * (end - first); step++) {
		bool is_out = step < end - first;
		size_t bin = is_out ? first + step : 2 * end - first - 1 - step;
		long next = y_of(scale, is_out ? series->bins.at[bin].high : series->bins.at[bin].low);

		if (next != y || step == end - first)
			fprintf(out, "H%ldV%ld", x_of(scale, series, is_out ? bin : bin + 1), y = next);
	}
	fprintf(out, "H%ldZ", x_of(scale, series, first));
}

static void put_series(FILE *out, const struct scale *scale, const struct series *series, int type)
{
	fprintf(out, "<path class=\"type%d\" d=\"", type);
	for (size_t first = 0, end; first < series->bins.n; first = end + 1) {
		for (end = first; end < series->bins.n && series->bins.at[end].has_value;)
			end++;
		if (end > first)
			put_stretch(out, scale, series, first, end);
	}
	fputs("\"/>", out);
}

#define DATES_FROM_NS (NS_PER_SECOND * 3600 * 12)

/* A file of perf's may lack the time of day. */
static struct number time_text(const struct charts *charts, uint64_t time_ns)
{
	uint64_t wall_ns = charts_wall_at(charts, time_ns);

	if (!wall_ns)
		return number_clock(time_ns);
	return charts->end_ns - charts->start_ns > DATES_FROM_NS ? number_day_and_time(wall_ns)
	                                                         : number_time_of_day(wall_ns);
}

void chart_put(FILE *out, const struct charts *charts, const struct chart *chart, const struct report *report,
               const char *title)
{
	const struct cell_format format = { .glyphs = &glyphs_unicode };
	struct scale scale = { charts->start_ns, MAX(since(charts->end_ns, charts->start_ns), 1), 0, 0 };
	uint64_t peak_ns = 0;

	for (int i = 0; i < chart->n_series; i++) {
		struct series_bin all = series_between(&chart->series[i], 0, UINT64_MAX);

		peak_ns = all.high > scale.high ? all.high_ns : peak_ns;
		scale.low = fmin(scale.low, all.low);
		scale.high = fmax(scale.high, all.high);
	}
	fputs("<figure><figcaption>", out);
	html_put_element(out, "b", title);
	fprintf(out, "<span>%s to ", scale.low < 0 ? cell_number(report, chart->column, scale.low, &format).text : "0");
	text_put_html(out, chart->state > COUNT_COUNTED ? cell_mark(chart->state, &glyphs_unicode) : "");
	fprintf(out, "%s%s%s</span></figcaption>", cell_number(report, chart->column, scale.high, &format).text,
	        peak_ns ? ", at " : "", peak_ns ? time_text(charts, peak_ns).text : "");
	scale.high = scale.high > scale.low ? scale.high : scale.low + 1;
	fprintf(out, "<svg class=\"plot\" viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\" role=\"img\">", PLOT_WIDTH,
	        PLOT_HEIGHT);
	html_put_element(out, "title", title);
	for (int i = chart->n_series; i--;)
		put_series(out, &scale, &chart->series[i], chart->n_series == report->layout->n_types ? i : TYPES_MAX);
	fprintf(out, "</svg><div class=\"axis\"><span>%s</span><span>%s</span></div></figure>\n",
	        time_text(charts, charts->start_ns).text, time_text(charts, charts->end_ns).text);
}
