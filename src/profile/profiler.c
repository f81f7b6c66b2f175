/* The profiler's life: opening, draining, ageing and changing leader. */
#include "profile/profiler_state.h"

#include "base/clock.h"

#include <errno.h>
#include <math.h>

#define FOLLOW_EVERY_NS (20 * NS_PER_MS)
#define HALF_LIFE_NS (3.0 * NS_PER_SECOND)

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
		                           .changes = profiler->sampled->by_task ? &profiler->changes : NULL,
		                           .notices = &profiler->choices,
		                           .hooks = profiler->hooks,
		                           .avoid_inheritance = profiler->avoid_inheritance };

	if (samples_kernel(&profiler->configs) && !profiler->sampled->resolver.kallsyms.sought)
		kallsyms_load(&profiler->sampled->resolver.kallsyms);

	int status = sampler_open(&profiler->sampler, &request, error);

	if (status == 0 && profiler->header.kind->start)
		profiler->header.kind->start(profiler->hooks.context);
	profiler->scope.before_exec = false;
	scope_begin(&profiler->scope);
	return status;
}

/* Mappings go unrecorded in between. */
static int restart_sampler(struct profiler *profiler, struct error *error)
{
	sampler_close(profiler->sampler);
	profiler->sampler = NULL;
	maps_table_free(&profiler->sampled->resolver.maps_table);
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
	profiler->sampled = request->is_stored ? mem_alloc(1, sizeof(struct profile)) : &profiler->profile;
	profiler->sampled->layout = profiler->profile.layout = profiler->header.layout;
	profiler->sampled->by_task = request->is_stored;
	profiler->sampled->skips_lines = request->skips_lines;
	profiler->lender = request->symbols;
	if (profiler->lender)
		resolver_move_symbols(&profiler->sampled->resolver, profiler->lender);
	profiler->sampled->resolver.dsos.wants_cfi = profiler->options.stack_copy > 0;
	profiler->sampled->resolver.dsos.debuginfod = request->debuginfod;
	profiler->profile.adds_comm = request->adds_comm;
	if (!status)
		profiler->hooks = request->kind->open(profiler);
	status = status ?: start_sampler(profiler, error);
	if (status < 0) {
		profiler_close(profiler);
		return status;
	}
	profiler->opened_at = profiler->interval_start = clock_now();
	profiler_explain(profiler, &profiler->profile, &profiler->notices);
	*opened = profiler;
	return 0;
}

void profiler_close(struct profiler *profiler)
{
	if (!profiler)
		return;
	sampler_close(profiler->sampler);
	if (profiler->hooks.context && profiler->header.kind->close)
		profiler->header.kind->close(profiler->hooks.context);
	if (profiler->lender)
		resolver_move_symbols(profiler->lender, &profiler->sampled->resolver);
	if (profiler->sampled && profiler->sampled->by_task) {
		profile_free(profiler->sampled);
		free(profiler->sampled);
	}
	profile_free(&profiler->profile);
	profiler_unbind(profiler);
	profile_header_free(&profiler->header);
	notices_free(&profiler->loaded.notices);
	thread_changes_free(&profiler->changes);
	vec_free(&profiler->loaded_header);
	metric_defs_free(&profiler->formulas);
	free(profiler->wanted);
	sample_configs_free(&profiler->configs);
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
	profiler->sampled->resolver.round++;
	sampler_drain(profiler->sampler);
	if (profiler->header.kind->after_drain)
		profiler->header.kind->after_drain(profiler->hooks.context);
	if (clock_now() >= profiler->sweep_due) {
		profile_sweep(profiler->sampled);
		profiler->sweep_due = clock_now() + NS_PER_SECOND;
	}
}

bool profiler_has_ended(const struct profiler *profiler)
{
	return profiler->sampled && (!profiler->sampler || sampler_has_ended(profiler->sampler));
}

static void start_again(struct profiler *profiler)
{
	struct error error;

	profiler->times.has_gap = true;
	if (!profiler_has_ended(profiler) && scope_has_any_cpu(&profiler->scope, &profiler->machine->online) &&
	    restart_sampler(profiler, &error) < 0)
		notices_add(&profiler->choices, NOTICE_PROBLEM, "%.*s", (int)strcspn(error.text, "\n"), error.text);
}

/* Returns whether the sampler's events still cover the scope's CPUs and cgroup. */
static bool follow_machine(struct profiler *profiler)
{
	machine_refresh(profiler->machine);
	profiler->follow_due = clock_now() + FOLLOW_EVERY_NS;
	return sampler_follow(profiler->sampler);
}

void profiler_drain(struct profiler *profiler)
{
	if (!profiler->sampler)
		return;

	/* Before the samples, which need their CPU's type. */
	bool is_whole = clock_now() < profiler->follow_due || follow_machine(profiler);

	drain_rings(profiler);
	if (is_whole)
		return;
	sampler_measure(profiler->sampler);
	start_again(profiler);
}

double ageing_factor(enum ageing ageing, uint64_t elapsed_ns)
{
	return ageing == AGEING_FADE ? exp2(-(double)elapsed_ns / HALF_LIFE_NS) : ageing == AGEING_KEEP;
}

void profiler_end_interval(struct profiler *profiler, enum ageing ageing)
{
	profiler->follow_due = 0;
	if (profiler->sampler)
		sampler_hasten_chores(profiler->sampler);
	profiler_drain(profiler);

	uint64_t now = clock_now(), end = sample_clock_now();
	bool is_whole = !profiler->sampler || sampler_measure(profiler->sampler);

	/* A CPU may have come, or the cgroup been made again, during the drains. */
	if (profiler->sampler && !follow_machine(profiler)) {
		profiler->times.has_gap = true;
		is_whole = false;
	}
	/* After the drains, which may have had symbols to load: the interval ends when the groups are read. */
	if (profiler->sampler && !profiler->header.kind->flush)
		now = profiler->times.read_at;

	uint64_t elapsed = now - profiler->interval_start;

	profiler->interval_start = now;
	profiler->reading_ns = clock_now() - now;
	profiler->snapshot_ns += elapsed;
	profiler->time_ns = now - profiler->opened_at;
	profiler->wall_ns = clock_read(CLOCK_REALTIME) - (clock_now() - now);
	profiler->times.has_gap |= !profiler->sampler;
	if (profiler->sampler && profiler->header.kind->flush) {
		profiler->header.kind->flush(profiler->hooks.context, end);
		profiler->header.kind->describe_sampling(profiler);
	}
	profile_settle(profiler->sampled, ageing_factor(ageing, elapsed), elapsed, &profiler->times);
	memset(&profiler->times, 0, sizeof(profiler->times));
	if (!is_whole)
		start_again(profiler);
}

void profiler_tick(struct profiler *profiler, enum ageing ageing)
{
	if (profiler->is_final && ageing == AGEING_FADE) {
		profiler->interval_start = clock_now();
		return;
	}
	if (profiler->sampled == &profiler->profile)
		profiler_end_interval(profiler, ageing);
	else
		profiler_settle_loaded(profiler, ageing);
	profiler->is_final = profiler_has_ended(profiler);
	if (profiler->sampled)
		profiler_explain(profiler, &profiler->profile, &profiler->notices);
}

int profiler_set_leader(struct profiler *profiler, int group, int member, struct error *error)
{
	const struct plan_group *planned = &profiler->setup.plan.groups.at[group];
	int before = profiler->wanted[group];
	struct sample_configs configs;
	notices choices = { 0 };

	if (profiler_has_ended(profiler))
		return error_set(error, ESRCH, "the target has exited");
	if (profiler->header.kind->event)
		return error_set(error, EOPNOTSUPP, "no member samples in the %s", profiler->header.kind->noun);
	profiler->wanted[group] = member;

	int status = profiler_make_configs(profiler, &configs, &choices, error);

	if (status == 0 && !configs_sample_with(&configs, group, member))
		status = error_set(error, EOPNOTSUPP, "%s cannot sample here", planned->members.at[member].name);
	if (status < 0) {
		profiler->wanted[group] = before;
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
	profiler->header.kind->describe_sampling(profiler);
	memset(&profiler->times, 0, sizeof(profiler->times));
	profile_clear(profiler->sampled);
	profiler_unload(profiler);
	status = restart_sampler(profiler, error);
	profiler->interval_start = clock_now();
	profiler_explain(profiler, &profiler->profile, &profiler->notices);
	return status;
}
