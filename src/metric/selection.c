#include "metric/selection.h"

#include "event/perf.h"
#include "frame/task_stats.h"
#include "metric/import.h"
#include "metric/listing.h"
#include "metric/preset.h"
#include "metric/vendor.h"

#include <errno.h>

#define DEFAULT_PRESET "overview"
#define SOFTWARE_PRESET "software"
#define IO_PRESET "io"

struct builder {
	struct setup *setup;
	const struct machine *machine;
	unsigned flags;
	struct import *import;
	struct error *error;
};

struct selection selection_copy(const struct selection *selection)
{
	struct selection copy = { .events = strings_copy(&selection->events),
		                  .group_reads = selection->group_reads,
		                  .td_level = selection->td_level,
		                  .td_opens = selection->td_opens,
		                  .presets = strings_copy(&selection->presets) };

	metric_defs_extend(&copy.metrics, &selection->metrics);
	return copy;
}

void selection_free(struct selection *selection)
{
	strings_free(&selection->events);
	strings_free(&selection->presets);
	metric_defs_free(&selection->metrics);
}

static bool has_preset(const struct plan *plan, const char *name)
{
	vec_each(group, &plan->groups)
		if (group->preset && strcasecmp(group->preset, name) == 0)
			return true;
	return false;
}

/* Formulas that a preset gives for other machines name what this one lacks. That is no mistake. */
static void import_for_preset(const struct builder *builder, const struct preset *preset, size_t index)
{
	strings plain = { 0 };
	char *unknown;
	int status = import_formula(builder->import, index, preset->body->is_builtin ? IMPORT_CONSTANTS : IMPORT_EVENTS,
	                            &plain, &unknown);

	if (status == -ENOENT && unknown && expr_is_constant(unknown))
		notices_add(&builder->setup->plan.notices, NOTICE_PROBLEM,
		            "the value of %s is not known here, so preset '%s' lacks the metrics that need it", unknown,
		            preset->body->reference);
	strings_free(&plain);
	free(unknown);
}

static int add_preset(const struct builder *builder, const char *name)
{
	struct setup *setup = builder->setup;
	size_t first = setup->metrics.n;
	struct preset preset;
	strings wanted = { 0 };

	if (has_preset(&setup->plan, name))
		return 0;
	if (preset_load(&preset, name, builder->error))
		return -EINVAL;

	int status = preset_apply(&preset, builder->machine, &setup->plan, &setup->metrics, &wanted, builder->error);

	for (size_t i = first, end = setup->metrics.n; i < end && !status; i++)
		if (setup->metrics.at[i].formula)
			import_for_preset(builder, &preset, i);
	vec_each(metric, &wanted)
		status = status ?: import_metrics(builder->import, *metric);
	strings_free(&wanted);
	preset_free(&preset);
	return status;
}

static int add_events(const struct builder *builder, const char *events, bool as_group)
{
	struct plan_request request = { .events = events, .as_group = as_group };

	return plan_add(&builder->setup->plan, builder->machine, &request, builder->error);
}

/* Only a command's blocked time comes cheap: any other scope has sleeping threads that /proc must be asked about. */
static int add_times(const struct builder *builder)
{
	return add_preset(builder, builder->flags & (SETUP_COMMAND | SETUP_FOLDER) ? WAITS_PRESET : TIMES_PRESET);
}

/* The steps of a build are placed by their starts, which in a folder do not count from the command's. */
static int add_rest_of_screen(const struct builder *builder)
{
	bool has_steps = (builder->flags & SETUP_COMMAND) && !(builder->flags & SETUP_FOLDER);
	int status = add_times(builder) ?: add_preset(builder, IO_PRESET);

	return has_steps ? status ?: add_preset(builder, BUILD_PRESET) : status;
}

static int add_default(const struct builder *builder)
{
	struct plan *plan = &builder->setup->plan;
	bool has_pmu = !plan->lacks_pmu, screen = builder->flags & SETUP_SCREEN;
	int status = has_pmu ? add_preset(builder, DEFAULT_PRESET) : 0;

	if (screen)
		status = status ?: add_times(builder);
	if (!has_pmu) {
		struct advice advice = perf_advise_no_pmu(builder->machine);

		notices_add(&plan->notices, NOTICE_INFO, "%s: counting software events", advice.cause);
		advice_free(&advice);
		status = status ?: add_preset(builder, SOFTWARE_PRESET);
	}

	size_t shown = plan->groups.n;

	if (screen || (builder->flags & SETUP_RECORDING))
		status = status ?: add_rest_of_screen(builder);
	for (size_t g = shown; !screen && g < plan->groups.n; g++)
		plan->groups.at[g].is_for_recording = true;
	return status;
}

/* As one group, which is split only if it does not fit. */
static int add_inputs(const struct builder *builder, const strings *inputs)
{
	char *events = NULL;
	bool lacking = false;

	vec_each(input, inputs) {
		mem_append(&events, "%s%s", events ? "," : "", *input);
		lacking |= !plan_find_member(&builder->setup->plan, *input);
	}

	struct plan_request request = { .events = events, .as_group = true, .weak = true };
	int status = lacking ? plan_add(&builder->setup->plan, builder->machine, &request, builder->error) : 0;

	free(events);
	return status;
}

/*
 * The user's standing formulas wait in silence for their events to be counted. One with an input that is no event
 * would wait for ever. It is no error, since that may be an event of another machine, or another run's name= term.
 */
static void tell_of_unknown(const struct builder *builder, const char *metric, const char *unknown)
{
	struct plan alone = { 0 };
	struct error why = *builder->error;

	if (!expr_is_constant(unknown) &&
	    plan_add(&alone, builder->machine, &(struct plan_request){ .events = unknown }, &why) == 0) {
		plan_free(&alone);
		return;
	}

	char *hint = *why.suggestion ? mem_printf("; did you mean '%s'?", why.suggestion) : NULL;

	notices_add(&builder->setup->plan.notices, NOTICE_PROBLEM, "metric '%s' is not shown: %.*s%s", metric,
	            (int)strcspn(why.text, "\n"), why.text, hint ?: "");
	free(hint);
}

static bool add_preset_of(const struct builder *builder, const char *metric, int *status)
{
	char *preset = preset_with_metric(metric);
	bool is_new = preset && !has_preset(&builder->setup->plan, preset);

	*status = is_new ? add_preset(builder, preset) : 0;
	free(preset);
	return is_new;
}

/* A name that means nothing is told of when the formula is bound, beside the members that there are. */
static int add_formula(const struct builder *builder, size_t index, bool brings_inputs)
{
	const struct metric_def def = builder->setup->metrics.at[index];
	strings plain = { 0 };
	char *unknown;
	int status = import_formula(builder->import, index, def.optional ? IMPORT_REFERENCES : IMPORT_EVENTS, &plain,
	                            &unknown);
	bool lacks_name = status == -ENOENT && unknown;

	if (lacks_name && def.optional && !preset_has_metric(unknown))
		tell_of_unknown(builder, def.name, unknown);
	if (def.optional)
		status = 0;
	else if (lacks_name)
		status = add_preset_of(builder, unknown, &status) && !status
		                 ? add_formula(builder, index, brings_inputs)
		                 : status;
	else if (status)
		error_set(builder->error, EINVAL, "formula '%s': %s", def.name, builder->error->text);
	else if (brings_inputs)
		status = add_inputs(builder, &plain);
	strings_free(&plain);
	free(unknown);
	return status;
}

static int fail_unknown_metric(const struct builder *builder, const char *name)
{
	struct suggestion near = { .word = name };
	listing entries = metric_listing(builder->machine);

	vec_each(entry, &entries)
		suggestion_offer(&near, entry->name);
	error_set(builder->error, EINVAL,
	          "unknown metric '%s'%s%s%s\n  Write NAME=FORMULA, or one of those in '--list metric'.", name,
	          near.best[0] ? "; did you mean '" : "", near.best, near.best[0] ? "'?" : "");
	listing_free(&entries);
	machine_advise_tables(builder->machine, builder->error);
	return -EINVAL;
}

/* -M NAME: a known ratio brings its two events, a preset's metric its preset, and a vendor's its inputs. */
static int add_named_metric(const struct builder *builder, size_t index)
{
	const char *name = builder->setup->metrics.at[index].name;
	const struct known_metric *known = known_metric_find(name);
	const struct plan *plan = &builder->setup->plan;
	const struct metric_def *defined = metric_defs_find(&builder->setup->metrics, name);
	int status;

	if (defined && !defined->is_vendor)
		return 0;
	if (known)
		return plan_find_member(plan, known->dividend) && plan_find_member(plan, known->divisor)
		               ? 0
		               : add_events(builder, known->events, false);
	if (!defined && preset_has_metric(name)) {
		add_preset_of(builder, name, &status);
		return status;
	}
	if (!import_knows(builder->machine, name))
		return fail_unknown_metric(builder, name);
	/* That of a group is no metric's name. */
	builder->setup->metrics.at[index].optional = true;
	return import_metrics(builder->import, name);
}

static int fail_no_tree(const struct builder *builder)
{
	error_set(builder->error, EINVAL,
	          "there is no top-down tree for this CPU; --topdown alone gives the first level");
	if (machine_catalog(builder->machine, 0))
		error_set(builder->error, EINVAL,
		          "%s\n  The tables of a newer kernel may have one: see grouptop-get-tables.",
		          builder->error->text);
	machine_advise_tables(builder->machine, builder->error);
	return -EINVAL;
}

static void tell_of_shallow_tree(const struct builder *builder, int offered)
{
	char *why = machine_why_no_catalog(builder->machine);

	notices_add(&builder->setup->plan.notices, NOTICE_PROBLEM,
	            "the top-down tree ends at level %d, which is all that sysfs offers: %s", offered,
	            why ?: "the tables have no tree for this CPU");
	free(why);
}

/* With no tree in the tables, the first level alone is the preset's, which knows more CPUs than sysfs does. */
static int add_tree(const struct builder *builder, const struct selection *selection)
{
	int levels = (int)selection->td_level, offered = vendor_tree_levels(builder->machine);
	bool is_in_tables = import_has_tree(builder->machine);

	if (!offered && levels > 1)
		return fail_no_tree(builder);
	if (!is_in_tables && levels > MAX(offered, 1))
		tell_of_shallow_tree(builder, offered);
	if (!is_in_tables && (offered < 2 || (levels == 1 && !selection->td_opens)))
		return add_preset(builder, TOPDOWN_PRESET);
	import_tree(builder->import, levels);
	return packer_is_empty(builder->import->packer) ? add_preset(builder, TOPDOWN_PRESET) : 0;
}

/* The selection's metrics are the first of the set-up's, and stay where they are. */
static int add_selection(const struct builder *builder, const struct selection *selection)
{
	const struct plan *plan = &builder->setup->plan;
	int status = 0;

	vec_each(name, &selection->presets)
		status = status ?: add_preset(builder, *name);
	vec_each(events, &selection->events)
		status = status ?: add_events(builder, *events, selection->group_reads);

	bool chosen = plan->groups.n;

	if (selection->td_level)
		status = status ?: add_tree(builder, selection);
	for (size_t i = 0; i < selection->metrics.n; i++)
		if (!selection->metrics.at[i].formula && !selection->metrics.at[i].optional)
			status = status ?: add_named_metric(builder, i);
	if (!plan->groups.n && packer_is_empty(builder->import->packer))
		status = status ?: add_default(builder);
	for (size_t i = 0; i < selection->metrics.n; i++)
		if (selection->metrics.at[i].formula)
			status = status ?: add_formula(builder, i, !chosen);
	return status ?: import_pack(builder->import);
}

static bool needs_software_beside(const struct plan *plan)
{
	bool hardware = false;

	vec_each(group, &plan->groups)
		hardware |= group->kind == GROUP_CORE;
	return hardware && !has_preset(plan, SOFTWARE_PRESET) && plan->lacks_pmu;
}

/* Counts of user mode over the CPU time of both modes would give, say, a clock rate that the CPU never ran at. */
static bool mixes_modes(const struct plan *plan, const struct metric_def *def)
{
	struct expr formula;
	struct error ignored;
	bool user_only = false, cpu_time = false;

	if (!def->optional || !def->formula || def->is_vendor ||
	    expr_parse(&formula, def->formula, false, NULL, NULL, &ignored))
		return false;
	vec_each(input, &formula.inputs) {
		const struct member *member = plan_find_member(plan, input->name);

		user_only |= member && !member->kernel;
		cpu_time |= metric_tool_input(input->name, false) == INPUT_CPU_TIME;
	}
	expr_free(&formula);
	return user_only && cpu_time;
}

static void drop_mixed_metrics(struct setup *setup)
{
	metric_defs kept = { 0 };

	vec_each(def, &setup->metrics) {
		if (mixes_modes(&setup->plan, def))
			notices_add(
				&setup->plan.notices, NOTICE_PROBLEM,
				"'%s' is left out: it would set counts of user mode against the CPU time of both modes",
				def->name);
		else
			metric_defs_add(&kept, def);
	}
	metric_defs_free(&setup->metrics);
	setup->metrics = kept;
}

static bool has_waits(const struct plan *plan)
{
	vec_each(group, &plan->groups)
		vec_each(member, &group->members)
			if (MEMBER_BIT(member->kind) & MEMBERS_OF_WAITS)
				return true;
	return false;
}

int setup_build(struct setup *setup, const struct selection *selection, const struct machine *machine, unsigned flags,
                struct error *error)
{
	struct import import = { .machine = machine,
		                 .plan = &setup->plan,
		                 .defs = &setup->metrics,
		                 .packer = packer_new(machine),
		                 .keeps_upper_levels = selection->td_level && !(flags & SETUP_SAMPLING),
		                 .error = error };
	struct builder builder = { setup, machine, flags, &import, error };

	*setup = (struct setup){ .plan.lacks_pmu = !perf_has_pmu(machine) };
	/* First, so that the user's formula wins over a preset's of the same name. */
	metric_defs_extend(&setup->metrics, &selection->metrics);
	if (add_selection(&builder, selection)) {
		import_finish(&import);
		setup_free(setup);
		return -EINVAL;
	}

	if ((flags & SETUP_WAITS) && !has_waits(&setup->plan))
		add_preset(&builder, WAITS_PRESET);

	size_t asked = setup->plan.groups.n;

	/* If it cannot be added, as when the plan is full, the screen does without. */
	if ((flags & SETUP_SCREEN) && needs_software_beside(&setup->plan))
		add_preset(&builder, SOFTWARE_PRESET);

	size_t added = setup->plan.groups.n - asked;

	import_finish(&import);
	plan_probe(&setup->plan, machine, flags & SETUP_SAMPLING);
	setup->n_chosen = setup->plan.groups.n - added;
	if (setup->plan.user_only)
		drop_mixed_metrics(setup);
	return 0;
}

/* The remaining groups as a layout of one core type: enough to tell which formulas still have their inputs. */
static struct layout *remaining_layout(const struct setup *setup, int removed)
{
	struct layout *layout = layout_new();

	layout->types[layout->n_types++] = mem_strdup("cpu");
	for (int i = 0; i < (int)setup->n_chosen; i++) {
		const struct plan_group *group = &setup->plan.groups.at[i];

		if (i != removed)
			layout_add_planned(layout, group);
	}
	return layout;
}

static bool has_inputs(const struct layout *layout, const metric_defs *all, const struct metric_def *def)
{
	const struct metric_def *defined = def->formula ? def : metric_defs_find(all, def->name);
	struct metric_def alone = *(defined ?: def);
	struct error ignored;

	/* A vendor's metrics, and groups of them, bring their own. */
	if (defined ? defined->is_vendor : !known_metric_find(def->name))
		return !def->formula;
	alone.only_type = NULL;
	return metric_check(&alone, all, layout, &ignored) == 0;
}

struct selection setup_without_group(const struct setup *setup, const struct selection *selection, int group)
{
	const char *broken = setup->plan.groups.at[group].preset;
	struct layout *layout = remaining_layout(setup, group);
	struct selection rest = { .td_level = selection->td_level, .td_opens = selection->td_opens };
	const metric_defs *defs = &selection->metrics;

	for (int i = 0; i < (int)setup->n_chosen; i++) {
		const struct plan_group *kept = &setup->plan.groups.at[i];

		if (i == group || kept->is_packed)
			continue;
		if (kept->preset && (!broken || strcmp(kept->preset, broken) != 0)) {
			if (!strings_has(&rest.presets, kept->preset))
				strings_add(&rest.presets, kept->preset);
		} else if (*kept->text) {
			strings_add(&rest.events, kept->text);
			/* What is left of a preset goes on as plain events and formulas. */
			if (kept->preset)
				defs = &setup->metrics;
		}
	}
	vec_each(def, defs)
		if (has_inputs(layout, &setup->metrics, def))
			metric_defs_add(&rest.metrics, def);
	layout_unref(layout);
	return rest;
}

void setup_free(struct setup *setup)
{
	plan_free(&setup->plan);
	metric_defs_free(&setup->metrics);
}
