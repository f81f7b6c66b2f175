/* The profiler's life: opening, draining, ageing and changing leader. */
#include "profile/profiler_state.h"

#include "base/clock.h"

#include <errno.h>
#include <math.h>

#define FOLLOW_EVERY_NS (20 * NS_PER_MS)
#define HALF_LIFE_NS (3.0 * NS_PER_SECOND)

static void follow_record(void *context, const struct perf_event_header *record)
{
	resolver_follow(&((struct profile *)context)->resolver, record);
}

/* Until the main thread has events, the process's mappings may have changed unrecorded. */
static void follow_attach(void *context, pid_t pid, pid_t tid)
{
	struct maps_table *maps_table = &((struct profile *)context)->resolver.maps_table;

	if (tid == pid)
		maps_table_reread(maps_table, pid);
	else
		maps_table_get(maps_table, pid);
}

static bool samples_kernel(const struct sample_configs *configs)
{
	for (int i = 0; i < configs->n_groups * configs->n_types; i++)
		if (configs->all[i].slots.n && !sample_config_attr(&configs->all[i])->exclude_kernel)
			return true;
	return false;
}

static int start_sampler(struct profiler *profiler, struct error *error)
{
	struct sampler_request request = { .machine = profiler->machine,
		                           .scope = &profiler->scope,
		                           .configs = &profiler->configs,
		                           .stats = &profiler->stats,
		                           .times = &profiler->times,
		                           .notices = &profiler->choices,
		                           .hooks = { &profiler->profile, profile_charge, profile_count, follow_record,
		                                      follow_attach },
		                           .avoid_inheritance = profiler->avoid_inheritance };

	if (samples_kernel(&profiler->configs))
		resolver_load_kernel(&profiler->profile.resolver);

	int status = sampler_open(&profiler->sampler, &request, error);

	profiler->scope.before_exec = false;
	scope_begin(&profiler->scope);
	return status;
}

/* Mappings go unrecorded in between. */
static int restart_sampler(struct profiler *profiler, struct error *error)
{
	sampler_close(profiler->sampler);
	profiler->sampler = NULL;
	maps_table_free(&profiler->profile.resolver.maps_table);
	return start_sampler(profiler, error);
}

int profiler_open(struct profiler **opened, const struct profile_request *request, struct error *error)
{
	if (!HAVE_DW)
		return error_set(error, ENOTSUP,
		                 "the profile needs libdw, and this grouptop was built without it\n"
		                 "  Install libdw-dev (or elfutils-devel) and build again.");

	struct profiler *profiler = mem_alloc(1, sizeof(*profiler));
	int status = profiler_plan(profiler, request, error);

	profiler->avoid_inheritance = request->avoid_inheritance || plan_has_uprobe(&profiler->setup.plan);
	profiler->profile.layout = profiler->layout;
	profiler->profile.resolver.dsos.wants_cfi = profiler->options.call_graph == CALL_GRAPH_DWARF;
	profiler->profile.resolver.dsos.debuginfod = request->debuginfod;
	status = status ?: start_sampler(profiler, error);
	if (status < 0) {
		profiler_close(profiler);
		return status;
	}
	profiler->opened_at = profiler->snapshot_at = profiler->last_tick = clock_now();
	profiler_explain(profiler);
	*opened = profiler;
	return 0;
}

void profiler_close(struct profiler *profiler)
{
	if (!profiler)
		return;
	sampler_close(profiler->sampler);
	profile_free(&profiler->profile);
	for (size_t group = 0; profiler->groups && group < profiler->layout->groups.n; group++) {
		metrics_free(&profiler->groups[group].metrics);
		layout_unref(profiler->groups[group].layout);
	}
	free(profiler->groups);
	sample_configs_free(&profiler->configs);
	layout_unref(profiler->layout);
	setup_free(&profiler->setup);
	scope_free(&profiler->scope);
	if (profiler->machine)
		machine_close(profiler->machine);
	notices_free(&profiler->standing);
	notices_free(&profiler->choices);
	notices_free(&profiler->notices);
	free(profiler);
}

uint64_t profiler_deadline(const struct profiler *profiler)
{
	return profiler->sampler ? sampler_deadline(profiler->sampler) : UINT64_MAX;
}

static void drain_rings(struct profiler *profiler)
{
	profiler->profile.resolver.round++;
	sampler_drain(profiler->sampler);
	if (clock_now() >= profiler->sweep_due) {
		resolver_sweep(&profiler->profile.resolver);
		profiler->sweep_due = clock_now() + NS_PER_SECOND;
	}
}

bool profiler_has_ended(const struct profiler *profiler)
{
	return !profiler->sampler || sampler_has_ended(profiler->sampler);
}

static void start_again(struct profiler *profiler)
{
	struct error error;

	profiler->times.has_gap = true;
	if (!profiler_has_ended(profiler) && scope_has_any_cpu(&profiler->scope, &profiler->machine->online) &&
	    restart_sampler(profiler, &error) < 0)
		notices_add(&profiler->choices, NOTICE_PROBLEM, "%.*s", (int)strcspn(error.text, "\n"), error.text);
}

void profiler_drain(struct profiler *profiler)
{
	bool is_whole = true;

	if (!profiler->sampler)
		return;
	/* Before the samples, which need their CPU's type. */
	if (clock_now() >= profiler->follow_due) {
		machine_refresh(profiler->machine);
		is_whole = sampler_follow(profiler->sampler);
		profiler->follow_due = clock_now() + FOLLOW_EVERY_NS;
	}
	drain_rings(profiler);
	if (is_whole)
		return;
	sampler_measure(profiler->sampler);
	start_again(profiler);
}

void profiler_tick(struct profiler *profiler, enum ageing ageing)
{
	bool stays = profiler->is_final && ageing == AGEING_FADE;

	profiler->follow_due = 0;
	if (!stays)
		profiler_drain(profiler);

	/* After the drain, which may have had symbols to load: the interval ends when the groups are read. */
	uint64_t now = clock_now(), elapsed = now - profiler->last_tick;
	double factor = ageing == AGEING_FADE ? exp2(-(double)elapsed / HALF_LIFE_NS) : ageing == AGEING_KEEP;

	profiler->last_tick = now;
	if (stays)
		return;

	bool is_whole = !profiler->sampler || sampler_measure(profiler->sampler);

	profiler->reading_ns = clock_now() - now;
	profiler->times.has_gap |= !profiler->sampler;
	profile_settle(&profiler->profile, factor, elapsed, &profiler->times);
	memset(&profiler->times, 0, sizeof(profiler->times));
	if (!is_whole)
		start_again(profiler);
	profiler->is_final = profiler_has_ended(profiler);
	profiler_explain(profiler);
}

bool configs_sample_with(const struct sample_configs *configs, int group, int member)
{
	for (int type = 0; type < configs->n_types; type++) {
		const struct sample_config *config = sample_configs_get(configs, group, type);

		if (config->slots.n && config->slots.at[config->sampler].member == member)
			return true;
	}
	return false;
}

int profiler_set_leader(struct profiler *profiler, int group, int member, struct error *error)
{
	const struct plan_group *planned = &profiler->setup.plan.groups.at[group];
	int before = profiler->groups[group].wanted;
	struct sample_configs configs;
	notices choices = { 0 };

	if (profiler_has_ended(profiler))
		return error_set(error, ESRCH, "the target has exited");
	profiler->groups[group].wanted = member;

	int status = profiler_make_configs(profiler, &configs, &choices, error);

	if (status == 0 && !configs_sample_with(&configs, group, member))
		status = error_set(error, EOPNOTSUPP, "%s cannot sample here", planned->members.at[member].name);
	if (status < 0) {
		profiler->groups[group].wanted = before;
		sample_configs_free(&configs);
		notices_free(&choices);
		return status;
	}
	sampler_close(profiler->sampler);
	profiler->sampler = NULL;
	sample_configs_free(&profiler->configs);
	notices_free(&profiler->choices);
	profiler->configs = configs;
	profiler->choices = choices;
	profiler->stats = (struct sample_stats){ 0 };
	memset(&profiler->times, 0, sizeof(profiler->times));
	profile_clear(&profiler->profile);
	status = restart_sampler(profiler, error);
	profiler->last_tick = clock_now();
	profiler_explain(profiler);
	return status;
}
