/* Fits a preset to a machine: each core type takes the common lines, and the first section that is meant for it. */
#include "frame/formula.h"
#include "monitor/preset_body.h"

#include <errno.h>

struct application {
	const struct preset_body *body;
	const struct machine *machine;
	struct plan *plan;
	metric_defs *defs;
	struct error *error;
};

static unsigned all_types(const struct machine *machine)
{
	return (1U << machine->n_types) - 1;
}

static unsigned types_fitting(const struct preset_section *section, const struct machine *machine)
{
	int type = machine_find_type(machine, section->argument);

	if (section->kind == SECTION_CORE)
		return type == TYPE_ALL ? 0 : 1U << type;
	if (section->kind == SECTION_VENDOR && strcasecmp(section->argument, machine->vendor) != 0)
		return 0;
	if (section->kind == SECTION_HAS && !plan_knows(machine, section->argument))
		return 0;
	return all_types(machine);
}

static int fail_at(const struct application *application, int line)
{
	return error_set(application->error, EINVAL, "%s:%d: %s", application->body->file, line,
	                 application->error->text);
}

static int add_section(const struct application *application, const struct preset_section *section,
                       const char *only_type)
{
	metric_defs *defs = application->defs;
	size_t first = defs->n;

	vec_each(events, &section->events) {
		struct plan_request request = { .events = events->text,
			                        .lenient = true,
			                        .only_type = only_type,
			                        .preset = application->body->reference };

		if (plan_add(application->plan, application->machine, &request, application->error))
			return fail_at(application, events->line);
	}
	metric_defs_extend(defs, &section->metrics);
	for (size_t i = first; i < defs->n; i++)
		defs->at[i].only_type = mem_strdup(only_type);
	return 0;
}

static int add_for_types(const struct application *application, const struct preset_section *section, unsigned types)
{
	const struct machine *machine = application->machine;

	if (types == all_types(machine))
		return add_section(application, section, NULL);
	for (int type = 0; type < machine->n_types; type++)
		if (types >> type & 1 && add_section(application, section, machine->types[type].name))
			return -EINVAL;
	return 0;
}

static bool is_input(const void *context, const char *name, struct suggestion *suggestion)
{
	const struct plan *plan = context;

	vec_each(group, &plan->groups)
		vec_each(member, &group->members)
			if (suggestion)
				suggestion_offer(suggestion, member->name);
	return plan_find_member(plan, name) || strcasecmp(name, "elapsed") == 0 || strcasecmp(name, "cpu_time") == 0;
}

static int check_metric(const struct application *application, const struct metric_def *def)
{
	struct formula formula;

	if (def->formula) {
		if (formula_parse(&formula, def->formula, is_input, application->plan, application->error))
			return -EINVAL;
		formula_free(&formula);
		return 0;
	}
	vec_each(section, &application->body->sections)
		vec_each(other, &section->metrics)
			if (other->formula && strcasecmp(other->name, def->name) == 0)
				return 0;
	return metric_known_events(def->name) ? 0
	                                      : error_set(application->error, EINVAL, "unknown metric '%s'", def->name);
}

/* A member that cannot be counted here is a member all the same, so a name that is none is a mistake. */
static int check_metrics(const struct application *application, const struct preset_section *section)
{
	/* A common formula may well be about members that only some sections bring. */
	bool has_variants = section->kind == SECTION_COMMON && application->body->sections.n > 1;

	for (size_t i = 0; i < section->metrics.n; i++) {
		const struct metric_def *def = &section->metrics.at[i];

		if (!(has_variants && def->formula) && check_metric(application, def))
			return fail_at(application, section->metric_lines.at[i]);
	}
	return 0;
}

int preset_apply(const struct preset *preset, const struct machine *machine, struct plan *plan, metric_defs *defs,
                 struct error *error)
{
	struct application application = { preset->body, machine, plan, defs, error };
	unsigned open = all_types(machine);
	size_t had = plan->groups.n;

	vec_each(section, &preset->body->sections)
		if (section->kind == SECTION_COMMON &&
		    (add_section(&application, section, NULL) || check_metrics(&application, section)))
			return -EINVAL;
	vec_each(section, &preset->body->sections) {
		unsigned types = section->kind == SECTION_COMMON || !open ? 0 : open & types_fitting(section, machine);

		open &= ~types;
		if (types && (add_for_types(&application, section, types) || check_metrics(&application, section)))
			return -EINVAL;
	}
	if (plan->groups.n == had)
		return error_set(error, EINVAL, "%s: no section with events fits this machine", preset->body->file);
	return 0;
}
