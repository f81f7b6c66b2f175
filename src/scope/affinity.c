#include "scope/affinity.h"

#include "base/file.h"
#include "machine/cgroups.h"
#include "scope/tasks.h"

static void add_affinity(struct cpuset *cpus, pid_t tid)
{
	struct cpuset affinity = cpuset_affinity(tid);

	cpuset_add_all(cpus, &affinity);
}

/* Threads are listed only as long as some of `possible` is still lacking. */
static void add_affinities(struct cpuset *cpus, const struct scope *scope, const struct cpuset *possible)
{
	vec_each(pid, &scope->pids)
		add_affinity(cpus, *pid);
	if (cpuset_has_all(cpus, possible))
		return;

	scope_threads threads = scope_list_threads(scope, true);

	vec_each(thread, &threads)
		add_affinity(cpus, thread->tid);
	vec_free(&threads);
}

static struct cpuset possible_cpus(const struct scope *scope, const struct machine *machine)
{
	int mount = scope->cgroup ? cgroups_open() : -1;
	struct cpuset of_cgroup, possible = { 0 };
	bool has_cpuset = mount >= 0 && cgroups_cpus(mount, scope->cgroup, &of_cgroup);

	file_close(&mount);
	cpuset_each(cpu, &machine->online)
		if (scope_has_cpu(scope, cpu) && (!has_cpuset || cpuset_has(&of_cgroup, cpu)))
			cpuset_add(&possible, cpu);
	return possible;
}

struct cpuset scope_allowed_cpus(const struct scope *scope, const struct machine *machine)
{
	struct cpuset possible = possible_cpus(scope, machine), chosen = { 0 }, allowed = { 0 };

	if (scope->before_exec || (!scope_names_tasks(scope) && !scope->cgroup))
		return possible;
	cpuset_each(cpu, &possible)
		if (((!scope->pids.n && !scope->tids.n) || cpuset_has(&scope->visited, cpu)) &&
		    !cpuset_has(&machine->isolated, cpu))
			cpuset_add(&chosen, cpu);
	add_affinities(&chosen, scope, &possible);
	cpuset_each(cpu, &possible)
		if (cpuset_has(&chosen, cpu))
			cpuset_add(&allowed, cpu);
	return allowed;
}

bool scope_spares_isolated_cpus(const struct scope *scope)
{
	return !scope_names_tasks(scope) && !scope->cgroup && !scope->has_cpus;
}

void scope_note_cpus(struct scope *scope, const struct frame *frame)
{
	vec_each(slice, &frame->slices)
		if (slice->key.kind == SLICE_TASK && slice->key.cpu >= 0)
			cpuset_add(&scope->visited, slice->key.cpu);
}
