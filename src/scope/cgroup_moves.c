#include "scope/cgroup_moves.h"

#include "base/file.h"
#include "machine/cgroups.h"

#include <errno.h>
#include <sys/inotify.h>
#include <unistd.h>

#define ANYWHERE 0 /* in place of a cgroup, for moves that were not seen one by one */

struct watched {
	int watch;
	uint64_t id;
	char *path;
};

struct move {
	uint64_t to;
	bool is_outside;
};

struct cgroup_moves {
	const struct scope *scope;
	int inotify, mount;
	VEC(struct watched) watched; /* ascending, as the kernel numbers them */
	VEC(struct move) all;
	size_t n_old; /* how many were there at the start of this reading */
	bool failed;
};

static void add_move(struct cgroup_moves *moves, uint64_t to, const char *path)
{
	const char *top = moves->scope->cgroup;

	*vec_push(&moves->all) = (struct move){ to, top && (!path || !cgroups_contains(top, path)) };
}

static void watch(void *context, uint64_t id, const char *path)
{
	struct cgroup_moves *moves = context;
	char *folder = cgroups_folder(path);
	int number = inotify_add_watch(moves->inotify, folder, IN_MODIFY | IN_CREATE | IN_DELETE | IN_ONLYDIR);

	moves->failed |= number < 0 && errno == ENOSPC;
	if (number >= 0 && (!moves->watched.n || number > moves->watched.at[moves->watched.n - 1].watch))
		*vec_push(&moves->watched) = (struct watched){ number, id, mem_strdup(path) };
	free(folder);
}

/* A task may have been moved there before the watch began. */
static void watch_new(void *context, uint64_t id, const char *path)
{
	watch(context, id, path);
	add_move(context, id, path);
}

/* The kernel keeps a watch on a cgroup that is gone. */
static void unwatch(struct cgroup_moves *moves, const char *path)
{
	for (size_t at = moves->watched.n; at--;) {
		struct watched *watched = &moves->watched.at[at];

		if (strcmp(watched->path, path) != 0 || cgroups_id(moves->mount, path) == watched->id)
			continue;
		inotify_rm_watch(moves->inotify, watched->watch);
		free(watched->path);
		vec_remove(&moves->watched, at);
	}
}

static void take_event(struct cgroup_moves *moves, const struct inotify_event *event)
{
	const struct watched *watched =
		bsearch(&event->wd, moves->watched.at, moves->watched.n, sizeof(*watched), pid_compare);

	if (event->mask & IN_Q_OVERFLOW) {
		cgroups_walk(moves->mount, "/", watch, moves);
		add_move(moves, ANYWHERE, NULL);
		add_move(moves, ANYWHERE, NULL);
	} else if (event->len && (event->mask & IN_MODIFY)) {
		if (strcmp(event->name, "cgroup.procs") == 0 || strcmp(event->name, "cgroup.threads") == 0)
			add_move(moves, watched ? watched->id : ANYWHERE, watched ? watched->path : NULL);
	} else if (watched && event->len && (event->mask & IN_ISDIR)) {
		char *path = mem_printf("%s/%s", watched->path[1] ? watched->path : "", event->name);

		if (event->mask & IN_CREATE)
			cgroups_walk(moves->mount, path, watch_new, moves);
		else
			unwatch(moves, path);
		free(path);
	}
}

static void take_events(struct cgroup_moves *moves)
{
	_Alignas(struct inotify_event) char events[4096];

	for (ssize_t got; (got = read(moves->inotify, events, sizeof(events))) > 0;) {
		for (const char *at = events; at < events + got;) {
			const struct inotify_event *event = (const void *)at;

			take_event(moves, event);
			at += sizeof(*event) + event->len;
		}
	}
}

struct cgroup_moves *cgroup_moves_new(const struct scope *scope)
{
	struct cgroup_moves *moves = mem_alloc(1, sizeof(*moves));

	*moves = (struct cgroup_moves){ .scope = scope,
		                        .inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
		                        .mount = cgroups_open() };
	if (moves->inotify >= 0 && moves->mount >= 0)
		cgroups_walk(moves->mount, "/", watch, moves);
	if (moves->watched.n && !moves->failed)
		return moves;
	cgroup_moves_free(moves);
	return NULL;
}

bool cgroup_moves_next(struct cgroup_moves *moves)
{
	if (!moves)
		return false;
	/* Those that came during the last reading may have come after a thread was looked at. */
	moves->all.n -= moves->n_old;
	if (moves->all.n)
		memmove(moves->all.at, moves->all.at + moves->n_old, moves->all.n * sizeof(struct move));
	take_events(moves);
	moves->n_old = moves->all.n;
	return moves->all.n;
}

/* To be where it is after a detour, it was moved somewhere else and later there. */
enum detour cgroup_moves_detour(struct cgroup_moves *moves, uint64_t cgroup)
{
	enum detour so_far = DETOUR_NONE, detour = DETOUR_NONE;

	if (!moves)
		return DETOUR_NONE;
	take_events(moves);
	vec_each(move, &moves->all) {
		if (move->to == cgroup || move->to == ANYWHERE)
			detour = so_far;
		if (move->to != cgroup || move->to == ANYWHERE)
			so_far = MAX(so_far, move->is_outside ? DETOUR_OUTSIDE : DETOUR_INSIDE);
	}
	return cgroup ? detour : so_far;
}

bool cgroup_moves_into(const struct cgroup_moves *moves, uint64_t cgroup)
{
	for (size_t at = 0; moves && at < moves->all.n; at++)
		if (moves->all.at[at].to == cgroup || moves->all.at[at].to == ANYWHERE)
			return true;
	return false;
}

void cgroup_moves_free(struct cgroup_moves *moves)
{
	if (!moves)
		return;
	vec_each(watched, &moves->watched)
		free(watched->path);
	vec_free(&moves->watched);
	vec_free(&moves->all);
	file_close(&moves->inotify);
	file_close(&moves->mount);
	free(moves);
}
