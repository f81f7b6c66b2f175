/* The options that give a part of a recording, and what a folder keeps. */
#include "base/clock.h"
#include "cli/option_setters.h"
#include "monitor/time_spec.h"

#include <errno.h>
#include <math.h>
#include <strings.h>

#define KEEP_LEAST_NS NS_PER_SECOND
#define KEEP_LEAST_BYTES (UINT64_C(64) << 10)
#define AMOUNT_MOST 0x1p62

struct unit {
	const char *names; /* each with a space before it */
	double size;
};

static const struct unit time_units[] = {
	{ " s sec second seconds", 1e9 }, { " m min minute minutes", 60e9 },    { " h hour hours", 3600e9 },
	{ " d day days", 24 * 3600e9 },   { " w week weeks", 7 * 24 * 3600e9 }, { 0 },
};

static const struct unit size_units[] = {
	{ " k kb kib", 0x1p10 }, { " m mb mib", 0x1p20 }, { " g gb gib", 0x1p30 }, { " t tb tib", 0x1p40 }, { 0 },
};

static bool has_name(const struct unit *unit, const char *name)
{
	for (const char *at = unit->names; (at = strchr(at, ' ')); at++)
		if (strcspn(at + 1, " ") == strlen(name) && strncasecmp(at + 1, name, strlen(name)) == 0)
			return true;
	return false;
}

/* "14d", "1.5 G". 0 for anything else: a bare number too, since a wrong guess at its unit would delete recordings. */
static uint64_t parse_amount(const char *text, const struct unit *units)
{
	size_t digits = strspn(text, "0123456789.");
	char *end;
	double number = strtod(text, &end);

	if (!digits || end != text + digits)
		return 0;
	for (end += strspn(end, " "); units->names; units++)
		if (has_name(units, end))
			return (uint64_t)fmin(number * units->size, AMOUNT_MOST);
	return 0;
}

int set_keep(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	uint64_t ns = options->settings.record.keep.ns = parse_amount(argument, time_units);

	(void)row;
	if (strcmp(argument + strspn(argument, "0123456789. "), "M") == 0)
		return error_set(error, EINVAL,
		                 "--keep %.40s could be minutes, months or a size\n  Write 30min, 30d, or "
		                 "--keep-size 30M.",
		                 argument);
	if (ns < KEEP_LEAST_NS)
		return error_set(error, EINVAL,
		                 "--keep takes a time of 1s or more with its unit, such as 12h or 14d, not '%.40s'",
		                 argument);
	return 0;
}

int set_keep_size(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	uint64_t size = options->settings.record.keep.bytes = parse_amount(argument, size_units);

	(void)row;
	if (size < KEEP_LEAST_BYTES)
		return error_set(
			error, EINVAL,
			"--keep-size takes a size of 64K or more with its unit, such as 500M or 2G, not '%.40s'",
			argument);
	return 0;
}

static int take_time(const char **time, const char **earlier, const struct option_row *row, const char *argument,
                     struct error *error)
{
	*earlier = *time;
	*time = argument;
	if (!isnan(time_spec_parse(argument, (struct run_span){ 0 }).ns))
		return 0;
	return error_set(error, EINVAL,
	                 "--%s takes seconds from the start, m:ss or a time of day, not '%.40s'\n"
	                 "  For example: 90, 1:30, 14:05:30 or '2026-12-30 14:05'.",
	                 row->name, argument);
}

int set_from(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	return take_time(&options->settings.replay.from, &options->settings.replay.earlier_from, row, argument, error);
}

int set_to(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	return take_time(&options->settings.replay.to, &options->settings.replay.earlier_to, row, argument, error);
}
