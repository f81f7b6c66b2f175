/*
 * The tasks of a recording that -p and -t stand for, as they do when counting: those that are named, and the
 * descendants that they had during the run. It grows frame by frame, since a child stays in after its parent has gone.
 */
#pragma once

#include "base/keyed.h"
#include "frame/frame.h"
#include "monitor/settings.h"

enum kinship {
	KIN_STRANGER,
	KIN_UNKNOWN, /* an orphan, of whom the recording does not say who made it */
	KIN_FAMILY,
};

struct relative {
	enum kinship kinship;
	int32_t parent;
	uint32_t start;
	size_t predecessor;  /* in `processes`: the one that had its id in this interval or the last; or INDEX_NONE */
	uint64_t last_frame; /* in which it is, by number */
	bool has_creator;    /* that is known */
	bool is_ancestor;    /* of one that is named, so it may adopt the family's orphans */
};

/* The last task that had an id. */
struct holder {
	int32_t tid;
	uint32_t start;
	bool has_exited;
};

/* Zeroed is empty. */
struct family {
	struct index by_task; /* of processes */
	VEC(struct relative) processes;
	struct index by_pid;       /* a place in `latest` */
	VEC(size_t) latest;        /* in `processes`: of the last process with that id */
	struct index named_starts; /* by an id of -p or -t, that of the first task which had it */
	KEYED(struct holder, tid) holders;
	bool may_have_orphans; /* one of it has ended, or some process came and went unseen */
	uint64_t read_until_ns, frames;
	/* Of a folder: */
	bool is_joining;   /* what led up to the frame is not known, so its processes go by their present parents */
	uint64_t boot;     /* of the last frame */
	uint64_t ids_boot; /* in which the ids of -p and -t were first found; in any other they are strangers' */
};

bool family_is_wanted(const struct settings *settings);
/* For every frame from the first on. It passes over one that it has had. */
void family_add_frame(struct family *family, const struct frame *frame, const struct settings *settings);
enum kinship family_judge(const struct family *family, struct task_id id, const struct settings *settings);
/* Fills in the starts of a task that is known by its ids alone. False unless the frames so far have its process alive.
 */
bool family_identify(const struct family *family, struct task_id *id);
/* Forgets all but which tasks the ids stand for. */
void family_start_again(struct family *family);
void family_free(struct family *family);
