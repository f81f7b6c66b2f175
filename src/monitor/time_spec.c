#include "monitor/time_spec.h"

#include "base/clock.h"

#include <ctype.h>
#include <math.h>

#define SECONDS_A_DAY 86400
#define SLIP_NS 3600e9 /* an end so little before its start is a slip, and not the next day's */

static int count_colons(const char *text)
{
	int n = 0;

	for (; *text; text++)
		n += *text == ':';
	return n;
}

double time_spec_seconds(const char *text)
{
	double seconds = 0;
	char *end;

	for (int part = 0; part < 3 && isdigit((unsigned char)text[*text == '.']); part++, text = end + 1) {
		seconds = 60 * seconds + strtod(text, &end);
		if (strcspn(text, "xXeE") < (size_t)(end - text))
			break;
		if (*end != ':')
			return *end ? NAN : seconds;
	}
	return NAN;
}

/* Seconds since midnight from "14:05" or "14:05:30.5". */
static double seconds_of_day(const char *text)
{
	double seconds = time_spec_seconds(text) * (count_colons(text) == 1 ? 60 : 1);

	return count_colons(text) && seconds < SECONDS_A_DAY ? seconds : NAN;
}

static double on_day(struct tm day, double seconds, struct run_span run)
{
	if (isnan(seconds))
		return NAN;
	day.tm_hour = (int)seconds / 3600;
	day.tm_min = (int)seconds / 60 % 60;
	day.tm_sec = (int)seconds % 60;
	day.tm_isdst = -1;
	return ((double)mktime(&day) + fmod(seconds, 1)) * (double)NS_PER_SECOND - (double)run.wall_ns;
}

static double distance(double ns, struct run_span run)
{
	return ns < 0 ? -ns : fmax(ns - (double)run.end_ns, 0);
}

/* Its first occurrence within the run, or else the nearest. In a folder, near_ns chooses among those within. */
static bool is_better_day(double ns, double best, struct run_span run)
{
	double near = run.near_ns;

	if (run.is_after_near)
		return ns > near - SLIP_NS && best <= near - SLIP_NS;
	if (run.is_folder && distance(ns, run) == 0 && distance(best, run) == 0)
		return fabs(ns - near) < fabs(best - near);
	return distance(ns, run) < distance(best, run);
}

static double time_of_day(const char *text, struct run_span run)
{
	time_t near = (time_t)(((double)run.wall_ns + run.near_ns) / NS_PER_SECOND);
	double best = NAN;
	struct tm day;

	if (!localtime_r(&near, &day))
		return NAN;
	day.tm_mday--;
	for (int i = 0; i < 3; i++, day.tm_mday++) {
		double ns = on_day(day, seconds_of_day(text), run);

		best = isnan(best) || is_better_day(ns, best, run) ? ns : best;
	}
	return best;
}

/* Of what follows a date. */
static double seconds_after_date(const char *rest)
{
	if (!*rest)
		return 0;
	return strchr(" Tt", *rest) ? seconds_of_day(rest + 1) : NAN;
}

struct time_spec time_spec_parse(const char *text, struct run_span run)
{
	struct tm day = { 0 };
	const char *rest = strptime(text, "%Y-%m-%d", &day);

	if (rest)
		return (struct time_spec){ on_day(day, seconds_after_date(rest), run), true };

	struct time_spec offset = { time_spec_seconds(text) * (double)NS_PER_SECOND, false };
	struct time_spec clock = { time_of_day(text, run), true };
	struct time_spec first = count_colons(text) == 2 ? clock : offset, second = first.is_clock ? offset : clock;

	if (isnan(first.ns) || isnan(second.ns))
		return offset;
	if (run.is_folder)
		return clock;
	return run.end_ns && distance(first.ns, run) > 0 && distance(second.ns, run) == 0 ? second : first;
}
