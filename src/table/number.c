#include "table/number.h"

#include "base/clock.h"
#include "base/mem.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

/* What would round up to four figures. */
#define FOUR_FIGURES 999.5

static struct number three_figures(double value, const char *suffix)
{
	struct number number;
	double size = fabs(value);

	snprintf(number.text, sizeof(number.text), "%.*f%s", size < 9.995 ? 2 : size < 99.95 ? 1 : 0, value, suffix);
	return number;
}

/* One figure and an exponent, for what no prefix reaches: "3e-5", "2e40". */
static struct number one_figure(double value)
{
	struct number number;

	snprintf(number.text, sizeof(number.text), "%.0e", value);

	char *exponent = strchr(number.text, 'e');

	if (exponent)
		snprintf(exponent + 1, sizeof("-308"), "%ld", MAX(strtol(exponent + 1, NULL, 10), -99));
	return number;
}

struct number number_ratio(double value)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T", "P", "E" };
	double scaled = value;

	if (value != 0 && fabs(value) < 0.005)
		return one_figure(value);
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (fabs(scaled) < FOUR_FIGURES)
			return three_figures(value == 0 ? 0 : scaled, prefixes[i]);
		scaled /= 1000;
	}
	return one_figure(value);
}

struct number number_count(double value)
{
	struct number number;

	if (fabs(value) >= FOUR_FIGURES || value != rint(value))
		return number_ratio(value);
	snprintf(number.text, sizeof(number.text), "%d", (int)value);
	return number;
}

struct number number_time(double ns)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = { { "us", 1e3 }, { "ms", 1e6 }, { "s", 1e9 }, { "m", 60e9 }, { "h", 3600e9 }, { "d", 86400e9 } };
	struct number number;

	if (ns < FOUR_FIGURES) {
		snprintf(number.text, sizeof(number.text), "%.0f%s", ns, ns > 0 ? "ns" : "");
		return number;
	}
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (ns / units[i].ns < FOUR_FIGURES)
			return three_figures(ns / units[i].ns, units[i].name);
	number = number_ratio(ns / 86400e9);
	memcpy(number.text + strlen(number.text), "d", sizeof("d"));
	return number;
}

struct number number_bytes(double bytes)
{
	const char *unit = "KMGTPE";
	struct number number;

	for (bytes /= 1024; bytes >= FOUR_FIGURES && unit[1]; unit++)
		bytes /= 1024;
	snprintf(number.text, sizeof(number.text), "%.*f%c", bytes < 9.95, bytes, *unit);
	return number;
}

struct number number_percent(double percent)
{
	struct number number;

	if (percent >= 99999.5)
		return number_ratio(percent);
	snprintf(number.text, sizeof(number.text), "%.*f", percent < 999.95, percent);
	return number;
}

struct number number_within(struct number number, double error)
{
	size_t length = strspn(number.text, "-0123456789."), point = strcspn(number.text, ".");
	const char *suffix = number.text + length;
	struct number digits = number;

	digits.text[length] = '\0';

	double value = strtod(digits.text, NULL);

	if (!value || !(error > 0) || *suffix == 'e')
		return number;

	int place = (int)floor(log10(fabs(value) * fmin(error, 1)));

	if (place <= (point < length ? (int)(point + 1 - length) : 0))
		return number;
	snprintf(digits.text, sizeof(digits.text), "%.*f%.8s", MAX(-place, 0),
	         round(value / pow(10, place)) * pow(10, place), suffix);
	return digits;
}

struct number number_error(double error)
{
	struct number number;

	snprintf(number.text, sizeof(number.text), "%.*f%%", error < 0.00995 ? 2 : error < 0.0995,
	         fmin(fmax(100 * error, 0.01), 999));
	return number;
}

int number_share(double share)
{
	if (share <= 0 || share >= 1)
		return share <= 0 ? 0 : 100;
	return (int)fmin(fmax(round(100 * share), 1), 99);
}

struct number number_clock(uint64_t ns)
{
	struct number number;
	uint64_t seconds = ns / NS_PER_SECOND;
	int minute = (int)(seconds / 60 % 60), second = (int)(seconds % 60);

	if (seconds >= 3600)
		snprintf(number.text, sizeof(number.text), "%" PRIu64 ":%02d:%02d", seconds / 3600, minute, second);
	else
		snprintf(number.text, sizeof(number.text), "%d:%02d", minute, second);
	return number;
}

struct number number_date(uint64_t wall_ns)
{
	time_t seconds = (time_t)(wall_ns / NS_PER_SECOND);
	struct number number = { "" };
	struct tm local;

	if (localtime_r(&seconds, &local))
		strftime(number.text, sizeof(number.text), "%Y-%m-%d %H:%M:%S", &local);
	return number;
}

struct number number_day_and_time(uint64_t wall_ns)
{
	struct number date = number_date(wall_ns);

	return number_printf("%s", strchr(date.text, '-') ? strchr(date.text, '-') + 1 : "");
}

struct number number_time_of_day(uint64_t wall_ns)
{
	struct number date = number_date(wall_ns), number = { "" };

	snprintf(number.text, sizeof(number.text), "%s", strchr(date.text, ' ') ? strchr(date.text, ' ') + 1 : "");
	return number;
}

struct number number_printf(const char *format, ...)
{
	struct number number;
	va_list args;

	va_start(args, format);
	vsnprintf(number.text, sizeof(number.text), format, args);
	va_end(args);
	return number;
}
