/* What the profiler is to sample: the scope that is allowed, the groups, and how to sample each. */
#include "profile/profiler_state.h"

#include "event/perf.h"
#include "scope/targets.h"

#include <errno.h>
#include <unistd.h>

/* Any other member would be an estimate, and take room from the names. */
#define WITH_PMU "{cycles,instructions}"
#define WITHOUT_PMU "cpu-clock"

static int fail_denied(const struct machine *machine, int code, bool whole_cpus, struct error *error)
{
	char *advice = perf_advise_denied(machine, code, whole_cpus);

	error_set(error, EACCES, "cannot profile: %s", advice);
	free(advice);
	return -EACCES;
}

static int settle_scope(struct profiler *profiler, struct error *error)
{
	struct scope *scope = &profiler->scope;
	int status = perf_try_self();

	if (status < 0)
		return fail_denied(profiler->machine, status, false, error);
	if (scope_names_tasks(scope) || (scope->has_user && scope->user == getuid()))
		return 0;
	status = perf_try_cpus(profiler->machine);
	if (!perf_is_denial(status))
		return 0;
	if (scope->has_user)
		return fail_denied(profiler->machine, status, true, error);

	char *advice = perf_advise_denied(profiler->machine, status, true);

	notices_add(&profiler->standing, NOTICE_INFO, "only your own processes are sampled: %s", advice);
	free(advice);
	scope->has_user = true;
	scope->user = getuid();
	return 0;
}

int profiler_build_setup(struct setup *setup, const struct selection *asked, struct machine *machine, notices *said,
                         struct error *error)
{
	struct selection selection = selection_copy(asked);
	bool has_pmu = perf_has_pmu(machine);
	bool is_default = !asked->events.n && !asked->presets.n && !asked->td_level;

	vec_each(metric, &asked->metrics)
		is_default &= metric->optional;
	if (is_default) {
		strings_add(&selection.events, has_pmu ? WITH_PMU : WITHOUT_PMU);
		selection.group_reads = false;
	}

	int status = setup_build(setup, &selection, machine, SETUP_SAMPLING, error);

	if (status == 0 && !is_default && !plan_needs_perf(&setup->plan)) {
		setup_free(setup);
		notices_add(
			said, NOTICE_INFO,
			"times and waits cannot be sampled, so the default events are; the off-CPU profile has waits");
		status = profiler_build_setup(setup, &(struct selection){ 0 }, machine, said, error);
	} else if (status == 0 && !has_pmu && !plan_has_slot(&setup->plan)) {
		setup_free(setup);
		strings_add(&selection.events, WITHOUT_PMU);
		notices_add(said, NOTICE_INFO, "without a hardware PMU, cpu-clock samples");
		status = setup_build(setup, &selection, machine, SETUP_SAMPLING, error);
	}
	selection_free(&selection);
	return status;
}

void sample_configs_free(struct sample_configs *configs)
{
	for (int i = 0; i < configs->n_groups * configs->n_types; i++)
		sample_config_free(&configs->all[i]);
	free(configs->all);
	*configs = (struct sample_configs){ 0 };
}

int profiler_make_configs(const struct profiler *profiler, struct sample_configs *configs, notices *said,
                          struct error *error)
{
	const struct plan *plan = &profiler->setup.plan;

	*configs = (struct sample_configs){ (int)plan->groups.n, profiler->machine->n_types,
		                            .follows_switches = profiler->header.kind->follows_switches,
		                            .follows_wakers = profiler->header.kind->follows_wakers,
		                            .fits_copies = profiler->options.call_graph == CALL_GRAPH_AUTO };
	configs->all = mem_alloc(plan->groups.n * (size_t)configs->n_types, sizeof(struct sample_config));
	for (int i = 0; i < configs->n_groups * configs->n_types; i++) {
		struct sample_config *config = &configs->all[i];

		*config = (struct sample_config){ .group = i / configs->n_types, .type = i % configs->n_types };

		struct sample_config_request request = { profiler->machine, &plan->groups.at[config->group],
			                                 &profiler->options, profiler->wanted[config->group],
			                                 !scope_names_tasks(&profiler->scope) &&
			                                         !profiler->scope.has_user };

		if (sample_config_make(config, &request, said, error) < 0) {
			sample_configs_free(configs);
			return -EINVAL;
		}
	}
	return 0;
}

static void append_problems(struct error *error, const notices *list)
{
	vec_each(notice, list)
		if (notice->level == NOTICE_PROBLEM)
			error_set(error, 0, "%s\n  %s", error->text, notice->text);
}

static int check_configs(const struct profiler *profiler, struct error *error)
{
	bool samples = false, branches = false;

	for (int group = 0; group < profiler->configs.n_groups; group++) {
		struct group_sampling sampling = group_sampling_of(&profiler->configs, group, 0);

		samples |= sampling.is_sampled;
		branches |= sampling.has_branches;
	}
	if (!samples)
		error_set(error, ENODEV, "nothing that was asked for can be sampled");
	else if (profiler->options.branch_filter && !branches)
		error_set(error, ENODEV,
		          "cannot record branches: -j needs hardware events, on a PMU with branch records");
	else
		return 0;
	append_problems(error, &profiler->setup.plan.notices);
	append_problems(error, &profiler->choices);
	return -ENODEV;
}

static int make_header(struct profiler *profiler, const struct profile_kind *kind, struct error *error)
{
	struct profile_header *header = &profiler->header;
	const struct plan *plan = &profiler->setup.plan;
	char *scope = scope_describe(&profiler->scope);
	metrics bound;

	header->layout = layout_from_plan(plan, profiler->machine, scope);
	free(scope);
	metric_defs_extend(&header->metrics, &profiler->setup.metrics);
	header->groups = mem_alloc(plan->groups.n, sizeof(*header->groups));
	profiler->wanted = mem_alloc(plan->groups.n, sizeof(*profiler->wanted));
	for (size_t group = 0; group < plan->groups.n; group++)
		profiler->wanted[group] = plan->groups.at[group].sampler;
	header->kind = kind;
	profiler->profile.has_wakers = kind->follows_wakers;
	if (kind->describe)
		kind->describe(header);
	header->marks_stacks = profiler->options.call_graph != CALL_GRAPH_NONE;

	int status = metrics_bind(&bound, &header->metrics, header->layout, false, error);

	if (status < 0)
		return status;
	vec_each(metric, &bound)
		if (metric->crosses_groups)
			notices_add(&profiler->standing, NOTICE_INFO,
			            "%s is left out of the profile: its inputs are in different groups", metric->name);
	metrics_free(&bound);
	return 0;
}

int profiler_plan(struct profiler *profiler, const struct profile_request *request, struct error *error)
{
	const struct profile_kind *kind = request->kind;
	char *event = (char *)kind->event;
	const struct selection own = { .events = { &event, 1, 1 } };
	int status = sampling_options_parse(&profiler->options, request->call_graph,
	                                    kind->event ? NULL : request->branch_filter, error);

	profiler->options.frequency = request->frequency;
	profiler->options.default_frequency = request->default_frequency;
	profiler->is_unseen = request->is_unseen;
	profiler->scope = scope_copy(request->target);
	if (request->debuginfod && !*(getenv("DEBUGINFOD_URLS") ?: ""))
		notices_add(&profiler->standing, NOTICE_PROBLEM,
		            "--debuginfod has no server to ask: put its URL in DEBUGINFOD_URLS");
	status = status ?: machine_open(&profiler->machine, request->root ?: "/", error);
	status = status ?: machine_use_tables(profiler->machine, request->tables, error);
	/* Of the tasks that have been counted, any may have exited since. */
	if (status == 0 && !request->target->origin)
		status = targets_check(request->target, profiler->machine, error);
	status = status
	                 ?: profiler_build_setup(&profiler->setup, kind->event ? &own : request->selection,
	                                         profiler->machine, &profiler->standing, error);
	status = status ?: settle_scope(profiler, error);
	status = status ?: make_header(profiler, kind, error);
	status = status ?: profiler_make_configs(profiler, &profiler->configs, &profiler->choices, error);
	if (status == 0 && kind->check)
		status = kind->check(profiler, error);
	status = status ?: check_configs(profiler, error);
	if (status == 0) {
		profiler->header.kind->describe_sampling(profiler);
		profiler_bind(profiler);
	}
	return status;
}
