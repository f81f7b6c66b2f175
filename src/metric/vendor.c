#include "metric/vendor.h"

#include "machine/pmu.h"

#include <strings.h>

#define CHILDREN "_group"
#define PRECISE "_PS"

/* With no PMU there is no telling which core type this is, and nothing will be counted anyway. */
bool vendor_metric_is_for(const struct machine *machine, int type, const struct catalog_metric *metric)
{
	return !metric->pmu || !catalog_is_core(metric->pmu) ||
	       strcmp(metric->pmu, machine->has_pmu ? machine->types[type].name : "cpu_core") == 0;
}

const struct catalog_metric *vendor_metric_find(const struct machine *machine, int type, const char *name)
{
	const struct catalog *catalog = machine_catalog(machine, type);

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

static bool has_children(const struct machine *machine, int type, const struct catalog_metric *metric)
{
	char *group = mem_printf("%s" CHILDREN, metric->name);
	bool found = false;

	vec_each(other, &machine_catalog(machine, type)->metrics)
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

bool vendor_event_can_sample(const struct machine *machine, int type, const char *name)
{
	struct pmu_alias alias;

	return pmu_read_vendor_alias(machine, machine->types[type].name, name, &alias) &&
	       strcmp(alias.name, "topdown.slots") != 0;
}

/* Intel writes _PS after an event that is to be sampled precisely. */
char *vendor_metric_sampled(const struct machine *machine, int type, const struct catalog_metric *metric, bool inherits)
{
	const struct catalog_metric *parent = inherits ? find_parent(machine, type, metric) : NULL;

	vec_each(name, &metric->sample_with) {
		size_t length = strlen(*name) - MIN(strlen(*name), strlen(PRECISE));
		bool is_whole = strcmp(*name + length, PRECISE) != 0 || vendor_event_can_sample(machine, type, *name);
		char *event = is_whole ? mem_strdup(*name) : mem_strndup(*name, length);

		if (vendor_event_can_sample(machine, type, event))
			return event;
		free(event);
	}
	return parent ? vendor_metric_sampled(machine, type, parent, true) : NULL;
}
