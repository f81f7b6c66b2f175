/* Metrics as they are written down, before there is a layout to bind them to. */
#include "metric/metric.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

#define NAME_LENGTH_MAX 128
#define UNIT_LENGTH_MAX 64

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

char *known_metric_formula(const struct known_metric *known, const char *dividend, const char *divisor, bool hits_only)
{
	return hits_only ? mem_printf("%d*%s/(%s + %s)", known->factor, dividend, dividend, divisor)
	                 : mem_printf("%d*%s/%s", known->factor, dividend, divisor);
}

int metric_tool_input(const char *name, bool is_vendor)
{
	if (strcasecmp(name, is_vendor ? "duration_time" : "elapsed") == 0)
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

static int check_formula(const char *name, const char *text, struct error *error)
{
	struct expr formula;

	if (!text)
		return 0;
	if (expr_parse(&formula, text, false, NULL, NULL, error) < 0)
		return error_set(error, EINVAL, "formula '%s': %s", name, error->text);
	expr_free(&formula);
	return 0;
}

void metric_def_free(struct metric_def *def)
{
	free(def->name);
	free(def->formula);
	free(def->only_type);
	free(def->threshold);
	free(def->scale_unit);
	free(def->description);
	free(def->parent);
	free(def->sample_with);
}

/* Up to a semicolon outside quotes. */
static size_t clause_length(const char *text)
{
	const char *end = text;

	while (*(end += strcspn(end, ";'\"")) && *end != ';')
		end = strchr(end + 1, *end) ? strchr(end + 1, *end) + 1 : end + strlen(end);
	return (size_t)(end - text);
}

static int take_unit(struct metric_def *def, const char *text, struct error *error)
{
	double scale;

	free(def->scale_unit);
	def->scale_unit = mem_printf("%s%s", *text && strchr("0123456789.-", *text) ? "" : "1 ", text);
	if (strlen(text) <= UNIT_LENGTH_MAX && catalog_split_unit(def->scale_unit, &scale))
		return 0;
	return error_set(error, EINVAL,
	                 "formula '%s': a unit is up to %d bytes, and may start with a factor above 0: 100%%",
	                 def->name, UNIT_LENGTH_MAX);
}

static int take_clause(struct metric_def *def, const char *text, size_t length, struct error *error)
{
	size_t key_length = MIN(strcspn(text, "="), length), skipped = MIN(key_length + 1, length);
	char *key = trimmed(text, key_length), *value = trimmed(text + skipped, length - skipped);
	int status = 0;

	if (strcasecmp(key, "unit") == 0) {
		status = take_unit(def, value, error);
	} else if (strcasecmp(key, "threshold") == 0) {
		free(def->threshold);
		def->threshold = mem_strdup(value);
		status = check_formula(def->name, value, error);
	} else if (*key || *value) {
		status = error_set(error, EINVAL,
		                   "formula '%s': after ';' comes unit=UNIT or threshold=FORMULA, not '%.40s'",
		                   def->name, key);
	}
	free(key);
	free(value);
	return status;
}

static int take_formula(struct metric_def *def, const char *text, struct error *error)
{
	size_t length = clause_length(text);

	def->formula = trimmed(text, length);

	int status = check_formula(def->name, def->formula, error);

	while (!status && text[length]) {
		text += length + 1;
		length = clause_length(text);
		status = take_clause(def, text, length, error);
	}
	return status;
}

static int parse_one(metric_defs *defs, const char *text, size_t name_length, struct error *error)
{
	struct metric_def def = { .name = trimmed(text, name_length) };
	int status = check_name(def.name, error);

	if (!status && text[name_length] == '=')
		status = take_formula(&def, text + name_length + 1, error);
	if (!status && defs->n >= METRICS_MAX)
		status = error_set(error, EINVAL, "there may be %d metrics at most", METRICS_MAX);
	if (status)
		metric_def_free(&def);
	else
		*vec_push(defs) = def;
	return status;
}

int metric_defs_parse(metric_defs *defs, const char *text, struct error *error)
{
	const char *ends = strchr(text, '=') ? "=" : ",";
	size_t had = defs->n, length = strcspn(text, ends);
	int status = parse_one(defs, text, length, error);

	while (!status && text[length] == ',') {
		text += length + 1;
		length = strcspn(text, ends);
		status = parse_one(defs, text, length, error);
	}
	while (status && defs->n > had)
		metric_def_free(&defs->at[--defs->n]);
	return status;
}

char *metric_def_text(const struct metric_def *def)
{
	char *text = mem_printf("%s%s%s", def->name, def->formula ? "=" : "", def->formula ?: "");

	if (def->scale_unit)
		mem_append(&text, "; unit=%s", def->scale_unit);
	if (def->threshold)
		mem_append(&text, "; threshold=%s", def->threshold);
	return text;
}

struct metric_def metric_def_copy(const struct metric_def *def)
{
	struct metric_def copy = *def;

	copy.name = mem_strdup(def->name);
	copy.formula = mem_strdup(def->formula);
	copy.only_type = mem_strdup(def->only_type);
	copy.threshold = mem_strdup(def->threshold);
	copy.scale_unit = mem_strdup(def->scale_unit);
	copy.description = mem_strdup(def->description);
	copy.parent = mem_strdup(def->parent);
	copy.sample_with = mem_strdup(def->sample_with);
	return copy;
}

bool metric_def_applies(const struct metric_def *def, const char *type)
{
	return !def->only_type || strcasecmp(def->only_type, type) == 0;
}

void metric_defs_add(metric_defs *defs, const struct metric_def *def)
{
	struct metric_def copy = metric_def_copy(def);

	*vec_push(defs) = copy;
}

void metric_defs_extend(metric_defs *defs, const metric_defs *more)
{
	vec_each(def, more)
		metric_defs_add(defs, def);
}

const struct metric_def *metric_defs_find(const metric_defs *defs, const char *name)
{
	vec_each(def, defs)
		if (def->formula && !def->is_helper && strcasecmp(def->name, name) == 0)
			return def;
	return NULL;
}

const struct metric_def *metric_defs_refer(const metric_defs *defs, const char *name, const char *type, bool is_vendor)
{
	vec_each(def, defs)
		if (def->formula && (def->is_vendor || !is_vendor) && strcasecmp(def->name, name) == 0 &&
		    metric_def_applies(def, type))
			return def;
	return NULL;
}

void metric_defs_free(metric_defs *defs)
{
	vec_each(def, defs)
		metric_def_free(def);
	vec_free(defs);
}
