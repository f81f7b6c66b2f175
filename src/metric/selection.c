#include "metric/selection.h"

#include "event/perf.h"
#include "metric/expr.h"
#include "metric/metric.h"
#include "metric/preset.h"

#include <errno.h>

#define DEFAULT_PRESET "overview"
#define SOFTWARE_PRESET "software"
#define IO_PRESET "io"

struct builder {
	struct setup *setup;
	const struct machine *machine;
	unsigned flags;
	struct error *error;
};

struct selection selection_copy(const struct selection *selection)
{
	struct selection copy = { .events = strings_copy(&selection->events),
		                  .group_reads = selection->group_reads,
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

static int add_preset(const struct builder *builder, const char *name)
{
	struct setup *setup = builder->setup;
	struct preset preset;

	if (has_preset(&setup->plan, name))
		return 0;
	if (preset_load(&preset, name, builder->error))
		return -EINVAL;

	int status = preset_apply(&preset, builder->machine, &setup->plan, &setup->metrics, builder->error);

	preset_free(&preset);
	return status;
}

static int add_events(const struct builder *builder, const char *events, bool as_group)
{
	struct plan_request request = { .events = events, .as_group = as_group };

	return plan_add(&builder->setup->plan, builder->machine, &request, builder->error);
}

/* Only a command's blocked time comes cheap: any other scope has sleeping threads that /proc must be asked about. */
static int add_default(const struct builder *builder)
{
	bool has_pmu = !builder->setup->plan.lacks_pmu, screen = builder->flags & SETUP_SCREEN;
	int status = has_pmu ? add_preset(builder, DEFAULT_PRESET) : 0;

	if (screen)
		status = status ?: add_preset(builder, builder->flags & SETUP_COMMAND ? WAITS_PRESET : TIMES_PRESET);
	if (!has_pmu) {
		struct advice advice = perf_advise_no_pmu(builder->machine);

		notices_add(&builder->setup->plan.notices, NOTICE_INFO, "%s: counting software events", advice.cause);
		advice_free(&advice);
		status = status ?: add_preset(builder, SOFTWARE_PRESET);
	}
	return screen ? status ?: add_preset(builder, IO_PRESET) : status;
}

static bool could_be_input(const void *context, const char *name, struct suggestion *suggestion)
{
	(void)suggestion;
	return metric_tool_input(name) != INPUT_MISSING || plan_knows(context, name);
}

/* A formula given with no -e brings its inputs as one group. Its mistakes are told when it is bound. */
static int add_inputs(const struct builder *builder, const char *text)
{
	struct expr formula;
	struct error ignored;
	char *events = NULL;
	bool lacking = false;

	if (expr_parse(&formula, text, could_be_input, builder->machine, &ignored))
		return 0;
	vec_each(input, &formula.inputs) {
		if (metric_tool_input(*input) != INPUT_MISSING)
			continue;
		mem_append(&events, "%s%s", events ? "," : "", *input);
		lacking |= !plan_find_member(&builder->setup->plan, *input);
	}

	int status = lacking ? add_events(builder, events, true) : 0;

	free(events);
	expr_free(&formula);
	return status;
}

/* -M NAME: a known ratio brings its two events, and a preset's metric its preset. */
static int add_named_metric(const struct builder *builder, const char *name)
{
	const struct known_metric *known = known_metric_find(name);
	const struct plan *plan = &builder->setup->plan;

	if (metric_defs_find(&builder->setup->metrics, name))
		return 0;
	if (known)
		return plan_find_member(plan, known->dividend) && plan_find_member(plan, known->divisor)
		               ? 0
		               : add_events(builder, known->events, false);

	char *preset = preset_with_metric(name);
	int status = preset ? add_preset(builder, preset) : 0;

	free(preset);
	return status;
}

static int add_selection(const struct builder *builder, const struct selection *selection)
{
	vec_each(name, &selection->presets)
		if (add_preset(builder, *name))
			return -EINVAL;
	vec_each(events, &selection->events)
		if (add_events(builder, *events, selection->group_reads))
			return -EINVAL;

	bool chosen = builder->setup->plan.groups.n;

	vec_each(def, &selection->metrics)
		if (!def->formula && !def->optional && add_named_metric(builder, def->name))
			return -EINVAL;
	if (!builder->setup->plan.groups.n && add_default(builder))
		return -EINVAL;
	vec_each(def, &selection->metrics)
		if (!chosen && def->formula && !def->optional && add_inputs(builder, def->formula))
			return -EINVAL;
	return 0;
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

	if (!def->optional || !def->formula || expr_parse(&formula, def->formula, NULL, NULL, &ignored))
		return false;
	vec_each(input, &formula.inputs) {
		const struct member *member = plan_find_member(plan, *input);

		user_only |= member && !member->kernel;
		cpu_time |= metric_tool_input(*input) == INPUT_CPU_TIME;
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

struct naming {
	const struct plan *plan;
	const struct machine *machine;
	struct error *why; /* for the name at which a formula stopped */
};

static bool names_something(const void *context, const char *name, struct suggestion *suggestion)
{
	const struct naming *naming = context;
	struct plan alone = { 0 };
	struct error ignored;
	bool known = metric_tool_input(name) != INPUT_MISSING || plan_find_member(naming->plan, name) ||
	             plan_add(&alone, naming->machine, &(struct plan_request){ .events = name },
	                      suggestion ? naming->why : &ignored) == 0;

	plan_free(&alone);
	return known;
}

/*
 * The user's standing formulas wait in silence for their events to be counted. One with an input that is no event
 * would wait for ever. It is no error, since that may be an event of another machine, or another run's name= term.
 */
static void tell_of_unknown_inputs(struct plan *plan, const metric_defs *defs, const struct machine *machine)
{
	struct error why, ignored;
	struct naming naming = { plan, machine, &why };
	struct expr formula;

	vec_each(def, defs) {
		if (!def->optional || !def->formula)
			continue;

		int status = expr_parse(&formula, def->formula, names_something, &naming, &ignored);
		const char *hint = status == -ENOENT ? strstr(why.text, "did you mean") : NULL;

		if (status == 0)
			expr_free(&formula);
		if (status == -ENOENT)
			notices_add(&plan->notices, NOTICE_PROBLEM, "metric '%s' is not shown: %.*s%s%s", def->name,
			            (int)strcspn(why.text, "\n"), why.text, hint ? "; " : "", hint ?: "");
	}
}

int setup_build(struct setup *setup, const struct selection *selection, const struct machine *machine, unsigned flags,
                struct error *error)
{
	struct builder builder = { setup, machine, flags, error };

	*setup = (struct setup){ .plan.lacks_pmu = !perf_has_pmu(machine) };
	/* First, so that the user's formula wins over a preset's of the same name. */
	metric_defs_extend(&setup->metrics, &selection->metrics);
	if (add_selection(&builder, selection)) {
		setup_free(setup);
		return -EINVAL;
	}

	size_t asked = setup->plan.groups.n;

	/* If it cannot be added, as when the plan is full, the screen does without. */
	if ((flags & SETUP_SCREEN) && needs_software_beside(&setup->plan))
		add_preset(&builder, SOFTWARE_PRESET);

	size_t added = setup->plan.groups.n - asked;

	tell_of_unknown_inputs(&setup->plan, &selection->metrics, machine);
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
			layout_add_group(layout, group->name, group->kind, group->members.at, (int)group->members.n);
	}
	return layout;
}

static bool has_inputs(const struct layout *layout, const metric_defs *all, const struct metric_def *def)
{
	struct metric_def alone = *(def->formula ? def : metric_defs_find(all, def->name) ?: def);
	struct error ignored;

	alone.optional = false;
	alone.only_type = NULL;
	return metrics_check(&(metric_defs){ &alone, 1, 1 }, layout, &ignored) == 0;
}

struct selection setup_without_group(const struct setup *setup, const struct selection *selection, int group)
{
	const char *broken = setup->plan.groups.at[group].preset;
	struct layout *layout = remaining_layout(setup, group);
	struct selection rest = { 0 };
	const metric_defs *defs = &selection->metrics;

	for (int i = 0; i < (int)setup->n_chosen; i++) {
		const struct plan_group *kept = &setup->plan.groups.at[i];

		if (i == group)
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
