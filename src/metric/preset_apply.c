/* Fits a preset to a machine: each core type takes the common lines, and the first section that is meant for it. */
#include "machine/cpuid.h"
#include "machine/pmu.h"
#include "metric/constants.h"
#include "metric/import.h"
#include "metric/link.h"
#include "metric/preset.h"

#include <errno.h>

struct application {
	const struct preset_body *body;
	const struct machine *machine;
	struct plan *plan;
	metric_defs *defs;
	strings *wanted;
	struct error *error;
};

static unsigned all_types(const struct machine *machine)
{
	return (1U << machine->n_types) - 1;
}

static unsigned types_of_cpus(const struct preset_section *section, const struct machine *machine)
{
	strings patterns = preset_section_cpus(section);
	unsigned types = 0;

	for (int type = 0; type < machine->n_types; type++)
		vec_each(pattern, &patterns)
			types |= (unsigned)cpuid_matches(&machine->types[type], *pattern) << type;
	strings_free(&patterns);
	return types;
}

static bool has_alias(const struct machine *machine, const char *name)
{
	struct pmu_alias alias;

	for (int type = 0; type < machine->n_types; type++)
		if (pmu_read_alias(machine, machine->types[type].name, name, &alias))
			return true;
	return false;
}

/* Takes the types that the section is for out of those that have none yet. */
static unsigned claim_types(const struct preset_section *section, const struct machine *machine, unsigned *open)
{
	int type = machine_find_type(machine, section->argument);
	unsigned types = *open;

	if (section->kind == SECTION_COMMON || !types ||
	    (section->kind == SECTION_VENDOR && strcasecmp(section->argument, machine->vendor) != 0) ||
	    (section->kind == SECTION_SYSFS && !has_alias(machine, section->argument)) ||
	    (section->kind == SECTION_HAS && !plan_knows(machine, section->argument)))
		return 0;
	if (section->kind == SECTION_CORE)
		types &= type == TYPE_ALL ? 0 : 1U << type;
	if (section->kind == SECTION_CPU)
		types &= types_of_cpus(section, machine);
	*open &= ~types;
	return types;
}

/* A copy that shares all with it. A built-in preset needs no tables, so it spares a run the reading of them. */
static struct machine machine_for(const struct preset *preset, const struct machine *machine)
{
	struct machine own = *machine;

	if (preset->body->is_builtin)
		own.catalogs = NULL;
	return own;
}

char *preset_help(const struct preset *preset, const struct machine *machine)
{
	struct machine own = machine ? machine_for(preset, machine) : (struct machine){ 0 };
	unsigned open = machine ? all_types(machine) : 0;
	char *help = mem_strdup("");

	vec_each(section, &preset->body->sections)
		if ((section->kind == SECTION_COMMON || (open && claim_types(section, &own, &open))) && section->help)
			mem_append(&help, "%s%s", *help ? "\n" : "", section->help);
	return help;
}

static int fail_at(const struct application *application, int line)
{
	return error_set(application->error, EINVAL, "%s:%d: %s", application->body->file, line,
	                 application->error->text);
}

static int add_section(const struct application *application, const struct preset_section *section, char *only_type)
{
	vec_each(events, &section->events) {
		struct plan_request request = { .events = events->text,
			                        .lenient = true,
			                        .only_type = only_type,
			                        .preset = application->body->reference,
			                        .reason = section->reason,
			                        .weak = application->body->is_builtin };

		if (events->is_optional && !plan_knows(application->machine, events->text))
			continue;
		if (plan_add(application->plan, application->machine, &request, application->error))
			return fail_at(application, events->line);
	}
	vec_each(def, &section->metrics) {
		struct metric_def own = *def;

		own.only_type = only_type;
		metric_defs_add(application->defs, &own);
	}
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

static bool is_defined(const struct application *application, const char *name)
{
	vec_each(section, &application->body->sections)
		if (metric_defs_find(&section->metrics, name))
			return true;
	return known_metric_find(name);
}

static bool knows(const void *context, const char *name, struct suggestion *suggestion)
{
	const struct application *application = context;
	const struct plan *plan = application->plan;

	vec_each(group, &plan->groups)
		vec_each(member, &group->members)
			if (suggestion)
				suggestion_offer(suggestion, member->name);
	if (suggestion)
		constants_offer(suggestion);
	return plan_find_member(plan, name) || metric_tool_input(name, false) != INPUT_MISSING ||
	       is_defined(application, name) || constant_exists(name) ||
	       (!strchr(name, '-') && import_knows(application->machine, name));
}

static char *define_nothing(void *context, const char *name, bool *is_vendor)
{
	(void)context, (void)name;
	*is_vendor = false;
	return NULL;
}

static int check_metric(const struct application *application, const struct metric_def *def)
{
	struct link_names names = { (void *)application, knows, define_nothing };
	struct expr formula;

	if (def->formula) {
		int status = expr_link(&formula, def->formula, false, &names, application->error);

		expr_free(&formula);
		return status;
	}
	if (is_defined(application, def->name))
		return 0;
	if (import_knows(application->machine, def->name)) {
		strings_add(application->wanted, def->name);
		return 0;
	}
	error_set(application->error, EINVAL, "unknown metric '%s'", def->name);
	machine_advise_tables(application->machine, application->error);
	return -EINVAL;
}

/* A member that cannot be counted here is a member all the same, so a name that is none is a mistake. */
static int check_metrics(const struct application *application, const struct preset_section *section)
{
	/* A common formula may well be about members that only some sections bring. */
	bool has_variants = section->kind == SECTION_COMMON && application->body->sections.n > 1;

	vec_each(events, &section->events)
		has_variants |= events->is_optional;
	for (size_t i = 0; i < section->metrics.n; i++) {
		const struct metric_def *def = &section->metrics.at[i];

		if (!(has_variants && def->formula) && check_metric(application, def))
			return fail_at(application, section->metric_lines.at[i]);
	}
	return 0;
}

int preset_apply(const struct preset *preset, const struct machine *machine, struct plan *plan, metric_defs *defs,
                 strings *wanted, struct error *error)
{
	struct machine own = machine_for(preset, machine);
	struct application application = { preset->body, &own, plan, defs, wanted, error };
	unsigned open = all_types(machine);
	size_t had = plan->groups.n;

	vec_each(section, &preset->body->sections)
		if (section->kind == SECTION_COMMON &&
		    (add_section(&application, section, NULL) || check_metrics(&application, section)))
			return -EINVAL;
	vec_each(section, &preset->body->sections) {
		unsigned types = claim_types(section, &own, &open);

		if (types && (add_for_types(&application, section, types) || check_metrics(&application, section)))
			return -EINVAL;
	}
	if (plan->groups.n == had && !wanted->n)
		return error_set(error, EINVAL, "%s: no section with events fits this machine", preset->body->file);
	return 0;
}
