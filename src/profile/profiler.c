/* The profiler's life: opening, draining, ageing and changing leader. */
#include "profile/profiler_state.h"

#include "base/clock.h"

#include <errno.h>
#include <math.h>

#define HALF_LIFE_NS (3.0 * NS_PER_SECOND)

static int start_sampler(struct profiler *profiler, bool on_exec, struct error *error)
{
	struct sampler_request request = { .machine = profiler->machine,
		                           .scope = &profiler->scope,
		                           .recipes = &profiler->recipes,
		                           .resolver = &profiler->profile.resolver,
		                           .tally = &profiler->tally,
		                           .notices = &profiler->choices,
		                           .visit = profile_charge,
		                           .context = &profiler->profile,
		                           .avoid_inheritance = profiler->avoid_inheritance,
		                           .on_exec = on_exec };

	return sampler_open(&profiler->sampler, &request, error);
}

/* Mappings go unrecorded in between. */
static int restart_sampler(struct profiler *profiler, struct error *error)
{
	sampler_close(profiler->sampler);
	profiler->sampler = NULL;
	spaces_free(&profiler->profile.resolver.spaces);
	return start_sampler(profiler, false, error);
}

int profiler_open(struct profiler **opened, const struct settings *settings, const struct scope *target, unsigned flags,
                  struct error *error)
{
	if (!HAVE_DW)
		return error_set(error, ENOTSUP,
		                 "the profile needs libdw, and this grouptop was built without it\n"
		                 "  Install libdw-dev (or elfutils-devel) and build again.");

	struct profiler *profiler = mem_alloc(1, sizeof(*profiler));
	int status = profiler_plan(profiler, settings, target, error);

	profiler->avoid_inheritance = settings->attribution == ATTRIBUTION_THREAD;
	profiler->profile.layout = profiler->layout;
	profiler->profile.resolver.objects.wants_cfi = profiler->options.call_graph == CALL_GRAPH_DWARF;
	profiler->profile.resolver.objects.debuginfod = settings->debuginfod;
	status = status ?: start_sampler(profiler, (flags & PROFILER_HELD) && target->command, error);
	if (status < 0) {
		profiler_close(profiler);
		return status;
	}
	profiler->last_tick = clock_now();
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
	recipes_free(&profiler->recipes);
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

void profiler_drain(struct profiler *profiler)
{
	if (profiler->sampler)
		sampler_drain(profiler->sampler);
}

bool profiler_has_ended(const struct profiler *profiler)
{
	return !profiler->sampler || sampler_has_ended(profiler->sampler);
}

/* Where only tasks are followed, events stay through a CPU's absence, and opening them anew would lose orphans. */
static bool cpus_changed(struct profiler *profiler)
{
	return machine_refresh(profiler->machine) &&
	       (!scope_names_tasks(&profiler->scope) || !sampler_covers_cpus(profiler->sampler));
}

void profiler_tick(struct profiler *profiler, enum ageing ageing)
{
	struct tap_times times = { 0 };
	struct error error;
	uint64_t now = clock_now(), elapsed = now - profiler->last_tick;
	double factor = ageing == AGEING_FADE ? exp2(-(double)elapsed / HALF_LIFE_NS) : ageing == AGEING_KEEP;

	profiler->last_tick = now;
	if (profiler->is_final && ageing == AGEING_FADE)
		return;
	profiler_drain(profiler);

	bool is_whole = !profiler->sampler || sampler_measure(profiler->sampler, &times);

	profile_settle(&profiler->profile, factor, elapsed, &times);
	if (!profiler_has_ended(profiler) && (cpus_changed(profiler) || !is_whole) &&
	    scope_has_any_cpu(&profiler->scope, &profiler->machine->online) && restart_sampler(profiler, &error) < 0)
		notices_add(&profiler->choices, NOTICE_PROBLEM, "%.*s", (int)strcspn(error.text, "\n"), error.text);
	profiler->is_final = profiler_has_ended(profiler);
	profiler_explain(profiler);
}

bool recipes_sample_with(const struct recipes *recipes, int group, int member)
{
	for (int type = 0; type < recipes->n_types; type++) {
		const struct recipe *recipe = recipes_get(recipes, group, type);

		if (recipe->slots.n && recipe->slots.at[recipe->sampler].member == member)
			return true;
	}
	return false;
}

int profiler_set_leader(struct profiler *profiler, int group, int member, struct error *error)
{
	const struct plan_group *planned = &profiler->setup.plan.groups.at[group];
	int before = profiler->groups[group].wanted;
	struct recipes recipes;
	notices choices = { 0 };

	if (profiler_has_ended(profiler))
		return error_set(error, ESRCH, "the target has exited");
	profiler->groups[group].wanted = member;

	int status = profiler_make_recipes(profiler, &recipes, &choices, error);

	if (status == 0 && !recipes_sample_with(&recipes, group, member))
		status = error_set(error, EOPNOTSUPP, "%s cannot sample here", planned->members.at[member].name);
	if (status < 0) {
		profiler->groups[group].wanted = before;
		recipes_free(&recipes);
		notices_free(&choices);
		return status;
	}
	sampler_close(profiler->sampler);
	profiler->sampler = NULL;
	recipes_free(&profiler->recipes);
	notices_free(&profiler->choices);
	profiler->recipes = recipes;
	profiler->choices = choices;
	profiler->tally = (struct sample_tally){ 0 };
	profile_clear(&profiler->profile);
	status = restart_sampler(profiler, error);
	profiler->last_tick = clock_now();
	profiler_explain(profiler);
	return status;
}
