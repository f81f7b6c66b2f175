#include "scope/scope.h"

#include <pwd.h>

bool scope_names_tasks(const struct scope *scope)
{
	return scope->pids.n || scope->tids.n || scope->command;
}

bool scope_can_be_entered(const struct scope *scope)
{
	return scope->has_user || scope->cgroup;
}

bool scope_is_whole_cpus(const struct scope *scope)
{
	return !scope_names_tasks(scope) && !scope_can_be_entered(scope);
}

bool scope_is_given(const struct scope *scope)
{
	return scope->all || scope->has_cpus || scope->pids.n || scope->tids.n || scope->has_user || scope->cgroup;
}

bool scope_has_cpu(const struct scope *scope, int cpu)
{
	return !scope->has_cpus || cpuset_has(&scope->cpus, cpu);
}

bool scope_has_any_cpu(const struct scope *scope, const struct cpuset *cpus)
{
	cpuset_each(cpu, cpus)
		if (scope_has_cpu(scope, cpu))
			return true;
	return false;
}

static const char *comma(const char *text)
{
	return text ? ", " : "";
}

static void describe_ids(char **text, const char *kind, const pid_t *ids, size_t n)
{
	if (n > 3)
		mem_append(text, "%s%zu %ss", comma(*text), n, kind);
	for (size_t i = 0; i < n && n <= 3; i++) {
		if (i == 0)
			mem_append(text, "%s%s", comma(*text), kind);
		mem_append(text, "%s%d", i ? "," : " ", ids[i]);
	}
}

char *scope_describe(const struct scope *scope)
{
	char *text = NULL;

	if (scope->command)
		mem_append(&text, "command %d", scope->command);
	describe_ids(&text, "pid", scope->pids.at, scope->pids.n);
	describe_ids(&text, "tid", scope->tids.at, scope->tids.n);
	if (scope->has_user) {
		const struct passwd *account = getpwuid(scope->user);

		if (account)
			mem_append(&text, "%sprocesses of %s", comma(text), account->pw_name);
		else
			mem_append(&text, "%sprocesses of uid %u", comma(text), scope->user);
	}
	if (scope->cgroup)
		mem_append(&text, "%scgroup %s", comma(text), scope->cgroup);
	if (scope->has_cpus) {
		char *list = cpuset_format(&scope->cpus);

		mem_append(&text, "%sCPU%s %s", comma(text), cpuset_count(&scope->cpus) > 1 ? "s" : "", list);
		free(list);
	}
	return text ?: mem_strdup("all processes");
}

struct scope scope_copy(const struct scope *scope)
{
	struct scope copy = *scope;

	copy.pids = copy.tids = copy.strangers = (pid_list){ 0 };
	copy.descendants = (struct scope){ 0 }.descendants;
	pid_list_extend(&copy.pids, &scope->pids);
	pid_list_extend(&copy.tids, &scope->tids);
	pid_list_extend(&copy.strangers, &scope->strangers);
	vec_each(id, &scope->descendants)
		*vec_push(&copy.descendants) = *id;
	copy.cgroup = mem_strdup(scope->cgroup);
	return copy;
}

void scope_free(struct scope *scope)
{
	vec_free(&scope->pids);
	vec_free(&scope->tids);
	vec_free(&scope->strangers);
	vec_free(&scope->descendants);
	free(scope->cgroup);
	scope->cgroup = NULL;
}
