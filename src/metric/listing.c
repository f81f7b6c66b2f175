#include "metric/listing.h"

#include "metric/preset.h"
#include "metric/vendor.h"

static bool has(const listing *entries, const char *name)
{
	vec_each(entry, entries)
		if (strcasecmp(entry->name, name) == 0)
			return true;
	return false;
}

static void add_of_preset(listing *entries, const char *name)
{
	struct preset preset;
	struct error ignored;

	if (preset_load(&preset, name, &ignored))
		return;
	vec_each(section, &preset.body->sections)
		vec_each(def, &section->metrics)
			if (def->formula && !has(entries, def->name))
				listing_add(entries, def->name, METRIC_KIND,
				            mem_printf("Of the preset %s: %s", name, preset.title));
	preset_free(&preset);
}

static void add_of_vendor(listing *metrics_of_vendor, listing *groups, const struct machine *machine, int type)
{
	const struct catalog *catalog = machine_metric_catalog(machine, type);

	for (size_t i = 0; catalog && i < catalog->metrics.n; i++) {
		const struct catalog_metric *metric = &catalog->metrics.at[i];

		if (!vendor_metric_is_for(machine, type, metric))
			continue;
		listing_add_on(metrics_of_vendor, metric->name, METRIC_KIND, machine->types[type].name, metric->summary,
		               metric->description);
		vec_each(group, &metric->groups)
			listing_add_on(groups, *group, METRIC_GROUP_KIND, machine->types[type].name, "", metric->name);
	}
}

listing metric_listing(const struct machine *machine)
{
	listing entries = { 0 }, vendors[2] = { 0 };
	strings presets = preset_names();

	for (const struct known_metric *known = known_metrics; known->name; known++)
		listing_add(&entries, known->name, METRIC_KIND,
		            mem_printf("%s over %s", known->dividend, known->divisor));
	vec_each(preset, &presets)
		add_of_preset(&entries, *preset);
	strings_free(&presets);
	for (int type = 0; type < machine->n_types; type++)
		add_of_vendor(&vendors[0], &vendors[1], machine, type);
	vec_each(group, &vendors[1]) {
		free(group->description);
		group->description = group->details;
		group->details = NULL;
	}
	listing_take(&entries, &vendors[0]);
	listing_take(&entries, &vendors[1]);
	return entries;
}
