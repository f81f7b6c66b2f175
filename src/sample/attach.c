#include "sample/attach.h"

#include "base/clock.h"
#include "base/file.h"
#include "event/perf.h"
#include "machine/cgroups.h"
#include "machine/privilege.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define DESCRIPTORS_MAX 65536 /* each event takes over a KiB of the kernel's memory */
#define LISTING_TRIES 10
/* How long a fork may take: this much, and as much again for the page tables of each GiB. */
#define FORK_NS (10 * NS_PER_MS)

static void note_frequencies(struct attach *attach, const struct sample_events *events)
{
	vec_each(sampled, &events->groups)
		if (sampled->lowered_frequency &&
		    (!attach->lowest_frequency || sampled->lowered_frequency < attach->lowest_frequency))
			attach->lowest_frequency = sampled->lowered_frequency;
}

static void index_events(struct attach *attach, size_t at)
{
	vec_each(sampled, &attach->all.at[at].groups)
		index_add(&attach->by_event, &sampled->ids[sampled->config->sampler], sizeof(uint64_t), at);
}

struct sampled_group *attach_find(const struct attach *attach, uint64_t event, const struct sample_events **events)
{
	size_t at = index_find(&attach->by_event, &event, sizeof(event));

	if (at == INDEX_NONE)
		return NULL;
	*events = &attach->all.at[at];
	vec_each(sampled, &(*events)->groups)
		if (sampled->ids[sampled->config->sampler] == event)
			return sampled;
	return NULL;
}

/* On every CPU that is not away, or on none. */
static int attach_everywhere(struct attach *attach, pid_t tid, struct sample_events_request request)
{
	size_t first = attach->all.n;
	int status = 0;

	request.configs = attach->configs;
	attach->serial++;
	for (size_t i = 0; i < attach->cpu_rings->all.n && status == 0; i++) {
		const struct cpu_ring *cpu_ring = &attach->cpu_rings->all.at[i];
		struct sample_events events = { .cpu = cpu_ring->cpu,
			                        .type = cpu_ring->type,
			                        .tid = tid,
			                        .serial = attach->serial,
			                        .only_tracks = cpu_ring->only_tracks };

		request.ring = cpu_ring->fd;
		request.is_offline = cpu_ring->is_offline;
		status = sample_events_open(&events, &request);
		if (status == 0) {
			*vec_push(&attach->all) = events;
		} else if (tid < 0 && perf_cpu_is_away(status)) {
			cpuset_add(&attach->away, cpu_ring->cpu);
			status = 0;
		}
	}
	while (status < 0 && attach->all.n > first)
		sample_events_close(&attach->all.at[--attach->all.n]);
	for (size_t i = first; i < attach->all.n; i++) {
		index_events(attach, i);
		note_frequencies(attach, &attach->all.at[i]);
		if (!request.on_exec)
			sample_events_enable(&attach->all.at[i]);
	}
	return status;
}

static int attach_thread(struct attach *attach, const struct scope_thread *thread)
{
	struct sample_events_request request = { .cgroup = -1,
		                                 .inherit = attach->inherits ? thread->inherit : INHERIT_NONE,
		                                 .on_exec = attach->scope->before_exec };
	struct perf_event_attr dummy = sample_dummy_attr();
	/* While it has an event that is not inherited, a half-built group cannot pass to a new child for good. */
	int anchor = request.inherit == INHERIT_NONE ? -1 : perf_open(&dummy, thread->tid, -1, -1);
	int status = attach_everywhere(attach, thread->tid, request);

	file_close(&anchor);
	return status;
}

/* For a thread whose events have just been opened. */
static void note_start(struct attach *attach, const struct scope_thread *listed)
{
	struct attached_thread *thread = attached_find(&attach->attached, listed->tid);
	struct proc_stat stat;

	if (procfs_stat(listed->pid, listed->tid, &stat) < 0)
		stat = (struct proc_stat){ .state = 'S' };
	thread->pid = listed->pid;
	thread->start_ticks = stat.start_ticks;
	/* A fork copies the events at its start, and is recorded at its end by those that the parent has by then. */
	thread->forks_until = sample_clock_now();
	if (stat.state != 'S' && !attach->scope->before_exec)
		thread->forks_until += FORK_NS + FORK_NS * (stat.rss_bytes >> 20) / 1024;
}

static size_t threads_attached(const struct attach *attach)
{
	return attach->all.n / attach->cpu_rings->all.n;
}

void attach_extend(struct attach *attach, scope_threads *listed, uint64_t listed_ticks)
{
	pid_t self = getpid();
	size_t n = 0;

	attached_review(&attach->attached, listed, !scope_names_tasks(attach->scope));
	/* Samples of the profiler would only give it more to do. */
	vec_each(thread, listed)
		if (thread->pid != self && !attached_has(&attach->attached, thread->tid))
			listed->at[n++] = *thread;
	listed->n = n;
	if (threads_attached(attach) < attach->threads_max && threads_attached(attach) + n > attach->threads_max)
		scope_threads_sort_by_time(listed);
	attach->is_settled = n == 0;
	attach->left_out = 0;
	vec_each(thread, listed) {
		/* Closing events takes long enough for a listed id to go to a stranger. */
		if (attached_has(&attach->attached, thread->tid) ||
		    task_is_replaced_since(thread->pid, thread->tid, listed_ticks))
			continue;
		privilege_raise();
		int status = threads_attached(attach) < attach->threads_max ? attach_thread(attach, thread) : -EMFILE;
		privilege_lower();
		if (status == -EMFILE || status == -ENFILE) {
			attach->left_out++;
			continue;
		}
		attached_add(&attach->attached, thread->tid, status == 0 ? attach->serial : 0);
		note_start(attach, thread);
		if (status == 0) {
			attach->hooks->attached(attach->hooks->context, thread->pid, thread->tid);
		} else if (status != -ESRCH) {
			attach->refused++;
			attach->refusal = status;
		}
	}
}

/* For how many threads the descriptors last. */
static size_t make_room(const struct attach *attach)
{
	size_t budget = (size_t)MAX(MIN(perf_fd_budget(), DESCRIPTORS_MAX), 0), each = 0;

	vec_each(cpu_ring, &attach->cpu_rings->all) {
		each++;
		for (int group = 0; group < attach->configs->n_groups && !cpu_ring->only_tracks; group++)
			each += sample_configs_get(attach->configs, group, cpu_ring->type)->slots.n;
	}
	return MAX(budget / MAX(each, 1), 1);
}

static int attach_cpus(struct attach *attach)
{
	struct sample_events_request request = { .cgroup = -1 };

	if (attach->scope->cgroup) {
		int mount = cgroups_open();

		request.cgroup = mount < 0 ? mount : cgroups_open_path(mount, attach->scope->cgroup);
		attach->cgroup = cgroups_id(mount, attach->scope->cgroup);
		file_close(&mount);
		if (request.cgroup < 0)
			return -ENOENT;
	}

	int status = attach_everywhere(attach, -1, request);

	file_close(&request.cgroup);
	return status;
}

int attach_open(struct attach *attach)
{
	attach->threads_max = make_room(attach);
	if (!attach->by_thread)
		return attach_cpus(attach);

	/* Short-lived threads may all have given way to others by the time that they are reached. */
	for (int try = 0; try < LISTING_TRIES && !attach->all.n && !attach->is_settled; try++) {
		scope_threads listed = scope_list_threads(attach->scope, true);

		attach_extend(attach, &listed, procfs_ticks_now());
		vec_free(&listed);
	}
	if (attach->all.n)
		return 0;
	if (attach->refused || attach->left_out)
		return attach->refusal ?: -EMFILE;
	return scope_names_tasks(attach->scope) ? -ESRCH : 0;
}

void attach_note_ended(struct attach *attach)
{
	struct pollfd *fds = mem_alloc(attach->all.n, sizeof(*fds));

	for (size_t i = 0; i < attach->all.n; i++)
		fds[i].fd = attach->all.at[i].tracker.at[0];
	if (poll(fds, attach->all.n, 0) > 0)
		for (size_t i = 0; i < attach->all.n; i++)
			attach->all.at[i].ended = fds[i].revents & POLLHUP;
	free(fds);
}

void attach_close_ended(struct attach *attach, struct sample_times *times)
{
	size_t n = 0;

	vec_each(events, &attach->all) {
		if (events->ended) {
			sample_events_measure(events, times, attach->hooks);
			sample_events_close(events);
		} else {
			attach->all.at[n++] = *events;
		}
	}
	if (n == attach->all.n)
		return;
	attach->all.n = n;
	index_free(&attach->by_event);
	for (size_t i = 0; i < n; i++)
		index_events(attach, i);
}

void attach_close(struct attach *attach)
{
	vec_each(events, &attach->all)
		sample_events_close(events);
	vec_free(&attach->all);
	index_free(&attach->by_event);
	attached_free(&attach->attached);
}

void attach_explain(const struct attach *attach, notices *list)
{
	size_t attached = threads_attached(attach);

	if (attach->lowest_frequency)
		throttle_explain_frequency(attach->lowest_frequency, list);
	if (attach->left_out)
		notices_add(
			list, NOTICE_PROBLEM,
			"%zu of %zu threads sampled, the busiest: each takes a descriptor for every member and CPU. "
			"Narrow the scope, or have root raise the hard limit",
			attached, attached + attach->left_out);
	cpuset_each(cpu, &attach->away)
		notices_add(list, NOTICE_PROBLEM, "CPU %d is not sampled while it goes offline or comes online", cpu);
	if (attach->refused)
		notices_add(list, scope_names_tasks(attach->scope) ? NOTICE_PROBLEM : NOTICE_INFO,
		            "some threads cannot be sampled: %s", strerror(-attach->refusal));
	if (attach->by_thread && !attach->inherits)
		notices_add(list, NOTICE_INFO,
		            "new threads are sampled from when they are found, so short ones are missed%s",
		            attach->avoids_inheritance ? "" : ": Linux 6.12 lets them inherit");
}
