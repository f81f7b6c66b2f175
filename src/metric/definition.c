/* Metrics as they are written down, before there is a layout to bind them to. */
#include "metric/metric.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

#define NAME_LENGTH_MAX 64

const struct known_metric known_metrics[] = {
	{ "ipc", "IPC", "instructions", "cycles", 1, "{cycles,instructions}" },
	{ "branch_miss_pct", "BrMiss%", "branch-misses", "branches", 100, "{branches,branch-misses}" },
	{ "cache_miss_pct", "Miss%", "cache-misses", "cache-references", 100, "{cache-references,cache-misses}" },
	{ "l1d_miss_pct", "L1dMiss%", "L1-dcache-load-misses", "L1-dcache-loads", 100,
	  "{L1-dcache-loads,L1-dcache-load-misses}" },
	{ "llc_miss_pct", "LLCMiss%", "LLC-load-misses", "LLC-loads", 100, "{LLC-loads,LLC-load-misses}" },
	{ "dtlb_miss_pct", "dTLBMiss%", "dTLB-load-misses", "dTLB-loads", 100, "{dTLB-loads,dTLB-load-misses}" },
	{ "itlb_miss_pct", "iTLBMiss%", "iTLB-load-misses", "iTLB-loads", 100, "{iTLB-loads,iTLB-load-misses}" },
	{ 0 },
};

const struct known_metric *known_metric_find(const char *name)
{
	for (const struct known_metric *known = known_metrics; known->name; known++)
		if (strcasecmp(known->name, name) == 0)
			return known;
	return NULL;
}

int metric_tool_input(const char *name)
{
	if (strcasecmp(name, "elapsed") == 0)
		return INPUT_ELAPSED;
	return strcasecmp(name, "cpu_time") == 0 ? INPUT_CPU_TIME : INPUT_MISSING;
}

static char *trimmed(const char *text, size_t length)
{
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	for (; length && isspace((unsigned char)*text); length--)
		text++;
	return mem_strndup(text, length);
}

static int check_name(const char *name, struct error *error)
{
	size_t length = 0;

	while (name[length] && (isalnum((unsigned char)name[length]) || strchr("_.%/-", name[length])))
		length++;
	if (!length || length > NAME_LENGTH_MAX || name[length] || strchr(".%/-", *name))
		return error_set(error, EINVAL,
		                 "'%.80s' cannot name a metric: write NAME=FORMULA, with up to %d letters, digits and "
		                 "_.%%/- in NAME",
		                 name, NAME_LENGTH_MAX);
	return 0;
}

static int check_formula(const struct metric_def *def, struct error *error)
{
	struct expr formula;

	if (!def->formula)
		return 0;
	if (expr_parse(&formula, def->formula, NULL, NULL, error) < 0)
		return error_set(error, EINVAL, "formula '%s': %s", def->name, error->text);
	expr_free(&formula);
	return 0;
}

static void metric_def_free(struct metric_def *def)
{
	free(def->name);
	free(def->formula);
	free(def->only_type);
}

int metric_defs_parse(metric_defs *defs, const char *text, struct error *error)
{
	const char *equals = strchrnul(text, '=');
	struct metric_def def = { .name = trimmed(text, (size_t)(equals - text)) };

	if (*equals)
		def.formula = trimmed(equals + 1, strlen(equals + 1));

	int status = check_name(def.name, error) ?: check_formula(&def, error);

	if (!status && defs->n >= METRICS_MAX)
		status = error_set(error, EINVAL, "there may be %d metrics at most", METRICS_MAX);
	if (status)
		metric_def_free(&def);
	else
		*vec_push(defs) = def;
	return status;
}

void metric_defs_add(metric_defs *defs, const struct metric_def *def)
{
	struct metric_def *copy = vec_push(defs);

	*copy = *def;
	copy->name = mem_strdup(def->name);
	copy->formula = mem_strdup(def->formula);
	copy->only_type = mem_strdup(def->only_type);
}

void metric_defs_extend(metric_defs *defs, const metric_defs *more)
{
	vec_each(def, more)
		metric_defs_add(defs, def);
}

const struct metric_def *metric_defs_find(const metric_defs *defs, const char *name)
{
	vec_each(def, defs)
		if (def->formula && strcasecmp(def->name, name) == 0)
			return def;
	return NULL;
}

void metric_defs_free(metric_defs *defs)
{
	vec_each(def, defs)
		metric_def_free(def);
	vec_free(defs);
}
