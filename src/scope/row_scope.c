/* From a row of any view to the scope that it stands for. */
#include "scope/tasks.h"

#include "machine/cgroups.h"

#include <errno.h>

/* Under -t, a process's row is made of the threads that were named. */
static void add_process(struct scope *target, const struct scope *counted, pid_t pid)
{
	struct proc_status status;

	if (!counted->tids.n || pid_list_has(&counted->pids, pid)) {
		*vec_push(&target->pids) = pid;
		return;
	}
	vec_each(tid, &counted->tids)
		if (procfs_status(*tid, &status) == 0 && status.pid == pid)
			*vec_push(&target->tids) = *tid;
}

static void add_task(struct scope *target, const struct scope *counted, const struct row *row)
{
	if (row->exited || row->key.kind != ROW_PLAIN ||
	    task_is_replaced(counted, (struct task_id){ .pid = row->pid,
	                                                .tid = (pid_t)row->key.id,
	                                                .tid_start = (uint32_t)row->key.start }))
		return;
	target->named_start = MAX(target->named_start, (uint32_t)row->key.start);
	if (row->key.view == VIEW_THREAD)
		*vec_push(&target->tids) = (pid_t)row->key.id;
	else
		add_process(target, counted, (pid_t)row->key.id);
}

static void narrow_to_tasks(struct scope *target, const struct scope *counted, const struct report *report,
                            const struct row *row)
{
	*target = (struct scope){
		.has_cpus = counted->has_cpus, .cpus = counted->cpus, .origin = counted->origin, .childless = true
	};
	if (row->key.kind != ROW_FOLDED) {
		add_task(target, counted, row);
		return;
	}

	struct query query = { .view = row->key.view, .has_within = true, .within = row->key };
	struct report *unfolded = report_build(report->frame, report->metrics, &query);

	vec_each(part, &unfolded->rows)
		add_task(target, counted, part);
	report_free(unfolded);
}

static void narrow_to_cpus(struct scope *target, const struct row *row)
{
	struct cpuset cpus = { 0 };

	if (row->key.view == VIEW_CPU)
		cpuset_add(&cpus, (int)row->key.id);
	else if (row->detail)
		cpuset_parse(&cpus, row->detail);
	for (size_t i = 0; i < ARRAY_SIZE(cpus.words) && target->has_cpus; i++)
		cpus.words[i] &= target->cpus.words[i];
	target->cpus = cpus;
	target->has_cpus = true;
}

int scope_of_row(struct scope *target, const struct scope *counted, const struct report *report, const struct row *row,
                 struct error *error)
{
	bool is_task = row->key.view == VIEW_PROCESS || row->key.view == VIEW_THREAD;
	/* Such a row stands for a command and all its descendants. */
	bool is_all = row->key.kind == ROW_TOTAL || (report->frame && report->frame->source == SOURCE_LAUNCH);

	if (row->key.kind == ROW_IDLE || row->key.kind == ROW_OTHER || row->key.view == VIEW_SYMBOL)
		return error_set(error, ENOENT, "%s is no process, thread, CPU or cgroup", row->name);
	if (is_task && !is_all) {
		narrow_to_tasks(target, counted, report, row);
		return target->pids.n || target->tids.n ? 0 : error_set(error, ESRCH, "%s has exited", row->name);
	}
	*target = scope_copy(counted);
	if (!is_all && view_is_of_cpus(row->key.view)) {
		narrow_to_cpus(target, row);
	} else if (!is_all && row->detail && cgroups_contains(counted->cgroup ?: "/", row->detail)) {
		free(target->cgroup);
		target->cgroup = mem_strdup(row->detail);
	}
	return 0;
}
