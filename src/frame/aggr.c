#include "frame/aggr.h"

#include <ctype.h>
#include <stdio.h>

#define HEX "0123456789abcdef"
#define POD_ID_LENGTH 32 /* static pods; others have four dashes more */

static const char *last_part(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

/* systemd writes the dashes in a unit's name as \x2d. */
static char *unescaped(const char *name)
{
	char *plain = mem_strdup(name), *to = plain;

	for (; *name; name++) {
		bool dash = strncmp(name, "\\x2d", 4) == 0;

		*to++ = (char)(dash ? '-' : *name);
		name += dash ? 3 : 0;
	}
	*to = '\0';
	return plain;
}

bool aggr_container_of(const char *path, struct container_id *container)
{
	/* A runtime that is given systemd's form of a path, and does not use systemd, makes SLICE:RUNTIME:ID of it. */
	const char *name = last_part(path), *colon = strrchr(name, ':'), *separator = colon ?: strrchr(name, '-');
	const char *id = separator ? separator + 1 : name;

	*container = (struct container_id){ "container", "", false };
	if (strspn(id, HEX) == CONTAINER_ID_LENGTH) {
		const char *runtime = colon ? strchr(name, ':') + 1 : name;

		if (separator && separator - runtime > 4 && strncmp(runtime, "cri-", 4) == 0)
			runtime += 4;
		if (separator && separator > runtime)
			snprintf(container->runtime, sizeof(container->runtime), "%.*s", (int)(separator - runtime),
			         runtime);
		memcpy(container->id, id, CONTAINER_ID_LENGTH);
		return true;
	}
	for (const char *pod = name; (pod = strstr(pod, "pod")); pod++) {
		size_t length = strspn(pod + 3, HEX "-_");

		if (length < POD_ID_LENGTH)
			continue;
		*container = (struct container_id){ "pod", "", true };
		/* systemd's names have no dashes of their own. */
		for (size_t i = 0; i < MIN(length, CONTAINER_ID_LENGTH); i++)
			container->id[i] = (char)(pod[3 + i] == '_' ? '-' : pod[3 + i]);
		return true;
	}
	return false;
}

char *aggr_cgroup_name(const char *path)
{
	struct container_id container;

	if (aggr_container_of(path, &container))
		return mem_printf("%s:%.*s", container.runtime, container.is_pod ? 8 : 12, container.id);
	return unescaped(last_part(path));
}

void aggr_fold_name(char folded[TASK_NAME_SIZE], const char *name)
{
	size_t length = 0;

	memset(folded, 0, TASK_NAME_SIZE);
	for (; *name && length < TASK_NAME_SIZE - 1; name++) {
		if (!isdigit((unsigned char)*name))
			folded[length++] = *name;
		else if (!isdigit((unsigned char)name[1]))
			folded[length++] = '#';
	}
}

int32_t aggr_cpu_id(const struct cpu_place *place, enum view view)
{
	switch (view) {
	case VIEW_CORE:
		return place->core;
	case VIEW_LLC:
		return place->llc;
	case VIEW_NODE:
		return place->node;
	case VIEW_SOCKET:
		return place->socket;
	default:
		return place->cpu;
	}
}

uint64_t aggr_short_lived_id(const char *name)
{
	uint64_t hash = hash_bytes(name, strlen(name));

	return (hash & ~(uint64_t)UINT32_MAX) | (FOLDED_IDS + (uint32_t)hash % (CAUSE_OTHER - FOLDED_IDS));
}

struct row_key aggr_row_of(const struct frame *frame, const struct slice_key *slice, enum view view)
{
	struct row_key row = { .view = view, .kind = ROW_PLAIN };

	if (view_is_of_cpus(view)) {
		const struct frame_cpu *cpu = frame_cpu(frame, slice->cpu);

		if (cpu)
			row.id = (uint32_t)aggr_cpu_id(&cpu->place, view);
		else
			row.kind = ROW_OTHER;
		return row;
	}

	bool is_folded = view <= VIEW_THREAD && id_is_folded(view == VIEW_PROCESS ? slice->pid : slice->tid);
	const struct task *fold = is_folded ? frame_task(frame, slice_task(slice)) : NULL;

	if (fold)
		return (struct row_key){ aggr_short_lived_id(fold->name), view, ROW_FOLDED, SHORT_LIVED_ROW };
	if (view == VIEW_CGROUP) {
		const struct frame_cgroup *cgroup = frame_cgroup(frame, slice->cgroup);

		row.id = cgroup ? cgroup->path_hash : 0;
	} else if (view == VIEW_PROCESS) {
		row.id = (uint32_t)slice->pid;
		row.start = slice->pid_start;
	} else if (slice->kind == SLICE_TASK && frame->source != SOURCE_LAUNCH) {
		row.id = (uint32_t)slice->tid;
		row.start = slice->tid_start;
	}
	if (!row.id)
		row.kind = slice->kind == SLICE_IDLE ? ROW_IDLE : ROW_OTHER;
	return row;
}

const struct task *aggr_task(const struct frame *frame, const struct slice_key *slice, enum view view)
{
	const struct task *leader = view == VIEW_PROCESS ? frame_task(frame, task_leader(slice_task(slice))) : NULL;

	return leader ? leader : frame_task(frame, slice_task(slice));
}

uint64_t aggr_fold_id(const char *name)
{
	char folded[TASK_NAME_SIZE];

	aggr_fold_name(folded, name);
	return hash_bytes(folded, sizeof(folded));
}

bool aggr_is_within(const struct frame *frame, const struct slice_key *slice, struct row_key row)
{
	struct row_key own = aggr_row_of(frame, slice, row.view);

	if (row.kind == ROW_TOTAL || row_key_equal(own, row))
		return true;
	if (own.kind > ROW_FOLDED)
		return false;
	if (row.kind == ROW_FOLDED && row.start != SHORT_LIVED_ROW) {
		const struct task *task = aggr_task(frame, slice, row.view);

		return task && aggr_fold_id(task->name) == row.id;
	}
	if (row.view != VIEW_CGROUP || row.kind != ROW_PLAIN)
		return false;

	const struct frame_cgroup *cgroup = frame_cgroup(frame, slice->cgroup);

	for (int depth = 0; cgroup && cgroup->path_hash != row.id && depth < CGROUP_DEPTH_MAX; depth++)
		cgroup = frame_cgroup(frame, cgroup->parent);
	return cgroup && cgroup->path_hash == row.id;
}

void aggr_list_rows(row_keys *rows, const struct frame *frame, const struct slice_key *slice, enum view view)
{
	struct row_key own = aggr_row_of(frame, slice, view);
	const struct task *task = view <= VIEW_THREAD ? aggr_task(frame, slice, view) : NULL;
	const struct frame_cgroup *cgroup = view == VIEW_CGROUP ? frame_cgroup(frame, slice->cgroup) : NULL;

	rows->n = 0;
	*vec_push(rows) = (struct row_key){ .view = view, .kind = ROW_TOTAL };
	*vec_push(rows) = own;
	if (task && own.kind <= ROW_FOLDED)
		*vec_push(rows) = (struct row_key){ aggr_fold_id(task->name), view, ROW_FOLDED, 0 };
	for (int depth = 0; cgroup && depth < CGROUP_DEPTH_MAX; depth++)
		if ((cgroup = frame_cgroup(frame, cgroup->parent)))
			*vec_push(rows) = (struct row_key){ cgroup->path_hash, view, ROW_PLAIN, 0 };
}

bool aggr_has_gap(const struct frame *frame, enum view view)
{
	/* Time on no known CPU may be any CPU's. */
	for (size_t i = 0; view_is_of_cpus(view) && i < frame->slices.n; i++)
		if (frame->slices.at[i].key.cpu < 0 && frame->slices.at[i].cpu_ns)
			return true;
	return frame->gaps & (view_is_of_cpus(view) ? GAP_CPUS : view == VIEW_CGROUP ? GAP_CGROUPS : GAP_TASKS);
}

bool aggr_can_show(const struct frame *frame, enum view view)
{
	if (frame->source == SOURCE_BPF)
		return true;
	if (frame->source == SOURCE_PERF)
		return view <= VIEW_THREAD || (view == VIEW_CPU && frame->cpus.n);
	if (!view_is_of_cpus(view))
		return frame->source == SOURCE_THREAD || (frame->source == SOURCE_LAUNCH && view == VIEW_PROCESS);
	vec_each(slice, &frame->slices)
		if (slice->key.kind == SLICE_TASK && slice->key.cpu < 0 && slice->cpu_ns && !slice->key.flags)
			return false;
	return true;
}
