#include "sample/attach.h"

#include "base/file.h"
#include "event/perf.h"
#include "machine/cgroups.h"
#include "machine/privilege.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

static struct enrolled *find(const struct tapped *tapped, pid_t tid)
{
	size_t at = index_find(&tapped->index, &tid, sizeof(tid));

	return at == INDEX_NONE ? NULL : &tapped->threads.at[at];
}

bool tapped_has(const struct tapped *tapped, pid_t tid)
{
	return find(tapped, tid);
}

void tapped_add(struct tapped *tapped, pid_t tid, uint32_t serial)
{
	size_t at = index_add(&tapped->index, &tid, sizeof(tid), tapped->threads.n);

	if (at == tapped->threads.n)
		(void)vec_push(&tapped->threads);
	tapped->threads.at[at] = (struct enrolled){ .tid = tid, .serial = serial, .seen = true };
}

bool tapped_accepts(struct tapped *tapped, pid_t tid, uint32_t serial)
{
	struct enrolled *thread = find(tapped, tid);

	if (!thread)
		return true;
	thread->serial = MAX(thread->serial, serial);
	return thread->serial == serial && !thread->has_left;
}

void tapped_review(struct tapped *tapped, const scope_threads *listed, bool by_rule)
{
	size_t n = 0;

	vec_each(target, listed) {
		struct enrolled *thread = find(tapped, target->tid);

		if (thread)
			thread->seen = true;
	}
	index_free(&tapped->index);
	vec_each(thread, &tapped->threads) {
		if (!thread->seen && !procfs_exists(thread->tid))
			continue;
		thread->has_left = by_rule && !thread->seen;
		thread->seen = false;
		index_add(&tapped->index, &thread->tid, sizeof(thread->tid), n);
		tapped->threads.at[n++] = *thread;
	}
	tapped->threads.n = n;
}

void tapped_free(struct tapped *tapped)
{
	vec_free(&tapped->threads);
	index_free(&tapped->index);
}

#define DESCRIPTORS_MAX 65536 /* each event takes over a KiB of the kernel's memory */
#define LISTING_TRIES 10

static void index_tap(struct taps *taps, size_t at)
{
	vec_each(channel, &taps->all.at[at].channels)
		index_add(&taps->by_event, &channel->ids[channel->recipe->sampler], sizeof(uint64_t), at);
}

const struct channel *taps_find(const struct taps *taps, uint64_t event, const struct tap **tap)
{
	size_t at = index_find(&taps->by_event, &event, sizeof(event));

	if (at == INDEX_NONE)
		return NULL;
	*tap = &taps->all.at[at];
	vec_each(channel, &(*tap)->channels)
		if (channel->ids[channel->recipe->sampler] == event)
			return channel;
	return NULL;
}

/* On every CPU that is not away, or on none. */
static int tap_everywhere(struct taps *taps, pid_t tid, struct tap_request request)
{
	size_t first = taps->all.n;
	int status = 0;

	request.recipes = taps->recipes;
	taps->serial++;
	for (size_t i = 0; i < taps->outlets->all.n && status == 0; i++) {
		const struct outlet *outlet = &taps->outlets->all.at[i];
		struct tap tap = { .cpu = outlet->cpu, .type = outlet->type, .tid = tid, .serial = taps->serial };

		request.ring = outlet->fd;
		status = tap_open(&tap, &request);
		if (status == 0) {
			*vec_push(&taps->all) = tap;
		} else if (tid < 0 && perf_cpu_is_away(status)) {
			cpuset_add(&taps->away, outlet->cpu);
			status = 0;
		}
	}
	while (status < 0 && taps->all.n > first)
		tap_close(&taps->all.at[--taps->all.n]);
	for (size_t i = first; i < taps->all.n; i++) {
		index_tap(taps, i);
		if (!request.on_exec)
			tap_enable(&taps->all.at[i]);
	}
	return status;
}

static int tap_thread(struct taps *taps, const struct scope_thread *thread)
{
	struct tap_request request = { .cgroup = -1,
		                       .heirs = taps->inherits ? thread->heirs : HEIRS_NONE,
		                       .on_exec = taps->scope->before_exec };
	struct perf_event_attr dummy = recipe_dummy();
	/* While it has an event that is not inherited, a half-built group cannot pass to a new child for good. */
	int anchor = request.heirs == HEIRS_NONE ? -1 : perf_open(&dummy, thread->tid, -1, -1);
	int status = tap_everywhere(taps, thread->tid, request);

	file_close(&anchor);
	return status;
}

static size_t threads_tapped(const struct taps *taps)
{
	return taps->all.n / taps->outlets->all.n;
}

void taps_extend(struct taps *taps, scope_threads *listed)
{
	pid_t self = getpid();
	size_t n = 0;

	tapped_review(&taps->tapped, listed, !scope_names_tasks(taps->scope));
	/* Samples of the profiler would only give it more to do. */
	vec_each(thread, listed)
		if (thread->pid != self && !tapped_has(&taps->tapped, thread->tid))
			listed->at[n++] = *thread;
	listed->n = n;
	if (threads_tapped(taps) < taps->threads_max && threads_tapped(taps) + n > taps->threads_max)
		scope_threads_sort_by_time(listed);
	taps->is_settled = n == 0;
	taps->left_out = 0;
	vec_each(thread, listed) {
		if (tapped_has(&taps->tapped, thread->tid))
			continue;
		privilege_raise();
		int status = threads_tapped(taps) < taps->threads_max ? tap_thread(taps, thread) : -EMFILE;
		privilege_lower();
		if (status == -EMFILE || status == -ENFILE) {
			taps->left_out++;
			continue;
		}
		tapped_add(&taps->tapped, thread->tid, status == 0 ? taps->serial : 0);
		if (status == 0) {
			taps->hooks->attached(taps->hooks->context, thread->pid, thread->tid);
		} else if (status != -ESRCH) {
			taps->refused++;
			taps->refusal = status;
		}
	}
}

/* For how many threads the descriptors last. */
static size_t make_room(const struct taps *taps)
{
	size_t budget = (size_t)MAX(MIN(perf_fd_budget(), DESCRIPTORS_MAX), 0), each = 0;

	vec_each(outlet, &taps->outlets->all) {
		each++;
		for (int group = 0; group < taps->recipes->n_groups; group++)
			each += recipes_get(taps->recipes, group, outlet->type)->slots.n;
	}
	return MAX(budget / MAX(each, 1), 1);
}

static int tap_cpus(struct taps *taps)
{
	struct tap_request request = { .cgroup = -1 };

	if (taps->scope->cgroup) {
		int mount = cgroups_open();

		request.cgroup = mount < 0 ? mount : cgroups_open_path(mount, taps->scope->cgroup);
		file_close(&mount);
		if (request.cgroup < 0)
			return -ENOENT;
	}

	int status = tap_everywhere(taps, -1, request);

	file_close(&request.cgroup);
	return status;
}

int taps_open(struct taps *taps)
{
	taps->threads_max = make_room(taps);
	if (!taps->by_thread) {
		int status = tap_cpus(taps);

		/* The perf_event controller is on a version 1 hierarchy, or no controller was ever enabled above it. */
		if (status != -ENOENT || !taps->scope->cgroup)
			return status;
		taps->by_thread = true;
	}

	/* Short-lived threads may all have given way to others by the time that their turn comes. */
	for (int try = 0; try < LISTING_TRIES && !taps->all.n && !taps->is_settled; try++) {
		scope_threads listed = scope_list_threads(taps->scope, true);

		taps_extend(taps, &listed);
		vec_free(&listed);
	}
	if (taps->all.n)
		return 0;
	if (taps->refused || taps->left_out)
		return taps->refusal ?: -EMFILE;
	return scope_names_tasks(taps->scope) ? -ESRCH : 0;
}

void taps_note_ended(struct taps *taps)
{
	struct pollfd *fds = mem_alloc(taps->all.n, sizeof(*fds));

	for (size_t i = 0; i < taps->all.n; i++)
		fds[i].fd = taps->all.at[i].tracker.at[0];
	if (poll(fds, taps->all.n, 0) > 0)
		for (size_t i = 0; i < taps->all.n; i++)
			taps->all.at[i].ended = fds[i].revents & POLLHUP;
	free(fds);
}

void taps_close_ended(struct taps *taps, struct tap_times *times)
{
	size_t n = 0;

	vec_each(tap, &taps->all) {
		if (tap->ended) {
			tap_measure(tap, times);
			tap_close(tap);
		} else {
			taps->all.at[n++] = *tap;
		}
	}
	if (n == taps->all.n)
		return;
	taps->all.n = n;
	index_free(&taps->by_event);
	for (size_t i = 0; i < n; i++)
		index_tap(taps, i);
}

void taps_close(struct taps *taps)
{
	vec_each(tap, &taps->all)
		tap_close(tap);
	vec_free(&taps->all);
	index_free(&taps->by_event);
	tapped_free(&taps->tapped);
}
