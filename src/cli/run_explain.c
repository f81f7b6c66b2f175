/* --explain */
#include "cli/run.h"
#include "metric/selection.h"
#include "output/explain.h"
#include "scope/targets.h"

#include <errno.h>

/* The screen counts more than any other mode does with the same options. */
static struct table_memory tables_of_screen(const struct settings *settings, const struct machine *machine)
{
	struct table_memory memory = { 0 };
	struct setup setup;
	struct error ignored;

	if (setup_build(&setup, &settings->selection, machine, SETUP_SCREEN | (settings->command ? SETUP_COMMAND : 0),
	                &ignored) == 0) {
		struct layout *layout = layout_from_plan(&setup.plan, machine, "");

		memory = source_bpf_memory(&(struct source_setup){ .machine = machine,
		                                                   .plan = &setup.plan,
		                                                   .layout = layout,
		                                                   .scope = &settings->scope,
		                                                   .detailed = true,
		                                                   .map_entries = settings->live.bpf_entries,
		                                                   .max_overhead = SCREEN_MAX_OVERHEAD });
		layout_unref(layout);
	}
	setup_free(&setup);
	return memory;
}

static int write_diagnosis(const struct options *options, const struct machine *machine, const struct plan *plan,
                           const metrics *bound)
{
	struct source_wish wish = settings_source_wish(&options->settings, machine);
	struct diagnosis diagnosis;
	struct error error;
	struct output output;

	if (run_open_output(&output, options, true, &error))
		return run_fail(-EIO, &error);
	source_wish_add_plan(&wish, plan);
	diagnosis_make(&diagnosis, plan, bound, &wish);
	if (diagnosis.source == SOURCE_BPF && !options->settings.profile.kind)
		diagnosis.tables = tables_of_screen(&options->settings, machine);
	options->output.format->diagnosis(output.out, &diagnosis);
	diagnosis_free(&diagnosis);

	int status = run_commit_output(&output, options);

	run_close_output(&output);
	return status;
}

static int explain_setup(const struct options *options, const struct machine *machine, const struct setup *setup)
{
	struct layout *layout = layout_from_plan(&setup->plan, machine, "");
	struct error error;
	metrics bound;
	int status = metrics_bind(&bound, &setup->metrics, layout, false, &error);

	status = status ? run_fail(status, &error) : write_diagnosis(options, machine, &setup->plan, &bound);
	metrics_free(&bound);
	layout_unref(layout);
	return status;
}

int run_explain(struct options *options)
{
	const struct settings *settings = &options->settings;
	struct machine *machine;
	struct setup setup;
	notices remarks = { 0 };
	struct error error;
	int status = settings_open_machine(settings, &machine, &error);

	if (!status && scope_is_given(&settings->scope))
		status = targets_check(&settings->scope, machine, &error);
	if (status) {
		machine_close(machine);
		return run_fail(status, &error);
	}
	if (settings->profile.kind)
		status = profiler_build_setup(&setup, &settings->selection, machine, &remarks, &error);
	else
		status = setup_build(&setup, &settings->selection, machine, settings->needs.breakdown ? SETUP_WAITS : 0,
		                     &error);
	notices_extend(&setup.plan.notices, &remarks);
	notices_free(&remarks);
	status = status ? run_fail(status, &error) : explain_setup(options, machine, &setup);
	setup_free(&setup);
	machine_close(machine);
	return status;
}
