#include "metric/vendor.h"

#include "machine/pmu.h"

#include <strings.h>

#define CHILDREN "_group"
#define PRECISE "_PS"

static int stated_level(const struct catalog_metric *metric)
{
	static const char *const prefixes[] = { "TopdownL", "Topdown_L", "PipelineL" };

	vec_each(group, &metric->groups) {
		for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
			size_t length = strlen(prefixes[i]);
			int level = strncmp(*group, prefixes[i], length) == 0 ? (*group)[length] - '0' : 0;

			if (level >= 1 && level <= TOPDOWN_LEVELS_MAX && !(*group)[length + 1])
				return level;
		}
	}
	return 0;
}

bool vendor_has_tree(const struct machine *machine, int type)
{
	const struct catalog *catalog = machine_catalog(machine, type);

	for (size_t i = 0; catalog && i < catalog->metrics.n; i++) {
		const struct catalog_metric *metric = &catalog->metrics.at[i];

		if (!metric->sysfs_event && stated_level(metric) == 1 && vendor_metric_is_for(machine, type, metric))
			return true;
	}
	return false;
}

/* With no PMU there is no telling which core type this is, and nothing will be counted anyway. */
bool vendor_metric_is_for(const struct machine *machine, int type, const struct catalog_metric *metric)
{
	struct pmu_alias alias;

	if (metric->sysfs_event)
		return !vendor_has_tree(machine, type) &&
		       pmu_read_alias(machine, machine->types[type].name, metric->sysfs_event, &alias);
	return !metric->pmu || !catalog_is_core(metric->pmu) ||
	       strcmp(metric->pmu, machine->has_pmu ? machine->types[type].name : "cpu_core") == 0;
}

const struct catalog_metric *vendor_metric_find(const struct machine *machine, int type, const char *name)
{
	const struct catalog *catalog = machine_metric_catalog(machine, type);

	for (size_t i = 0; catalog && i < catalog->metrics.n; i++)
		if (strcasecmp(catalog->metrics.at[i].name, name) == 0 &&
		    vendor_metric_is_for(machine, type, &catalog->metrics.at[i]))
			return &catalog->metrics.at[i];
	return NULL;
}

bool vendor_metric_is_called(const struct catalog_metric *metric, const char *name)
{
	vec_each(group, &metric->groups)
		if (strcasecmp(*group, name) == 0)
			return true;
	return strcasecmp(metric->name, name) == 0;
}

static const struct catalog_metric *find_parent(const struct machine *machine, int type,
                                                const struct catalog_metric *metric)
{
	const struct catalog_metric *parent = NULL;

	vec_each(group, &metric->groups) {
		size_t length = strlen(*group) - MIN(strlen(*group), strlen(CHILDREN));

		if (parent || strcmp(*group + length, CHILDREN) != 0)
			continue;

		char *name = mem_strndup(*group, length);

		parent = vendor_metric_find(machine, type, name);
		parent = parent && stated_level(parent) && stated_level(parent) < stated_level(metric) ? parent : NULL;
		free(name);
	}
	return parent;
}

/* 0 for one that no path from the first level reaches. */
static int level_of(const struct machine *machine, int type, const struct catalog_metric *metric)
{
	int level = stated_level(metric);
	const struct catalog_metric *parent = level > 1 ? find_parent(machine, type, metric) : NULL;

	return level <= 1 || (parent && level_of(machine, type, parent)) ? level : 0;
}

bool vendor_metric_is_within(const struct machine *machine, int type, const struct catalog_metric *metric, int levels)
{
	return stated_level(metric) <= levels && level_of(machine, type, metric);
}

int vendor_tree_levels(const struct machine *machine)
{
	int levels = 0;

	for (int type = 0; type < machine->n_types; type++) {
		const struct catalog *catalog = machine_metric_catalog(machine, type);

		for (size_t i = 0; catalog && i < catalog->metrics.n; i++) {
			const struct catalog_metric *metric = &catalog->metrics.at[i];

			if (stated_level(metric) > levels && vendor_metric_is_for(machine, type, metric))
				levels = MAX(levels, level_of(machine, type, metric));
		}
	}
	return levels;
}

static bool has_children(const struct machine *machine, int type, const struct catalog_metric *metric)
{
	char *group = mem_printf("%s" CHILDREN, metric->name);
	bool found = false;

	vec_each(other, &machine_metric_catalog(machine, type)->metrics)
		found = found || (strings_has(&other->groups, group) && vendor_metric_is_for(machine, type, other) &&
		                  find_parent(machine, type, other) == metric);
	free(group);
	return found;
}

struct metric_def vendor_metric_define(const struct machine *machine, int type, const struct catalog_metric *metric)
{
	int level = level_of(machine, type, metric);

	return metric_def_copy(&(struct metric_def){
		.name = metric->name,
		.formula = metric->formula,
		.only_type = machine->n_types > 1 ? machine->types[type].name : NULL,
		.optional = true,
		.threshold = metric->threshold,
		.scale_unit = metric->scale_unit,
		.description = level ? metric->description : metric->summary,
		.is_vendor = true,
		.level = level,
		.parent = level > 1 ? find_parent(machine, type, metric)->name : NULL,
		.has_children = level && has_children(machine, type, metric),
	});
}

static bool can_sample(const struct machine *machine, int type, const char *name)
{
	struct pmu_alias alias;

	return pmu_read_vendor_alias(machine, machine->types[type].name, name, &alias) &&
	       strcmp(alias.name, "topdown.slots") != 0;
}

char *vendor_event_sampled(const struct machine *machine, int type, const char *name, bool is_precise)
{
	if (!can_sample(machine, type, name))
		return NULL;
	is_precise |= pmu_find_vendor_event_on(machine, machine->types[type].name, name)->is_precise;
	/* Both try each precision from the highest down. With ppp the profile says so if the kernel gives less. */
	return mem_printf("%s:%s", name, is_precise ? "ppp" : "P");
}

/* Intel writes _PS after an event that is to be sampled precisely. */
char *vendor_metric_sampled(const struct machine *machine, int type, const struct catalog_metric *metric, bool inherits)
{
	const struct catalog_metric *parent = inherits ? find_parent(machine, type, metric) : NULL;

	vec_each(name, &metric->sample_with) {
		size_t length = strlen(*name) - MIN(strlen(*name), strlen(PRECISE));
		bool is_precise = strcmp(*name + length, PRECISE) == 0;
		char *event = is_precise && !can_sample(machine, type, *name) ? mem_strndup(*name, length)
		                                                              : mem_strdup(*name);
		char *sampled = vendor_event_sampled(machine, type, event, is_precise);

		free(event);
		if (sampled)
			return sampled;
	}
	return parent ? vendor_metric_sampled(machine, type, parent, true) : NULL;
}

static char *describe_catalog(const struct machine *machine, const struct catalog *catalog)
{
	size_t n_metrics = 0;

	vec_each(metric, &catalog->metrics)
		n_metrics += strncmp(metric->file, catalog->folder, strlen(catalog->folder)) == 0;
	return mem_printf("%s has %zu events and %zu metrics", catalog->folder + strlen(machine->catalogs->folder) + 1,
	                  catalog->events.n, n_metrics);
}

char *vendor_describe_tables(const struct machine *machine)
{
	char *text = machine_why_no_catalog(machine);
	int levels = vendor_tree_levels(machine);
	bool has_tree = false;

	for (int type = 0; type < machine->n_types; type++) {
		const struct catalog *catalog = machine_catalog(machine, type);
		char *own = catalog ? describe_catalog(machine, catalog) : NULL;

		if (own && !(text && strstr(text, own)))
			mem_append(&text, "%s%s", text ? ", " : "", own);
		has_tree |= vendor_has_tree(machine, type);
		free(own);
	}
	if (levels)
		mem_append(&text, "; %s top-down tree ends at level %d", has_tree ? "the" : "from sysfs, the", levels);
	else if (machine_catalog(machine, 0))
		mem_append(&text, ", and no top-down tree");
	return text;
}
