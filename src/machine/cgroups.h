/* The unified cgroup hierarchy. Paths start at its mount, with a slash; an id is the folder's inode. */
#pragma once

#include "base/mem.h"

/* The mount's folder, opened; negative errno where there is none. */
int cgroups_open(void);
/* "a/b/", "/a/b" and the same below the mount point all give "/a/b". */
char *cgroups_normalise(const char *typed);
/* 0 if there is no such cgroup. */
uint64_t cgroups_id(int mount, const char *path);
/* The cgroup's own folder, opened, as perf_event_open and BPF take it. */
int cgroups_open_path(int mount, const char *path);
/* Whether `path` is `top` or lies below it. */
bool cgroups_contains(const char *top, const char *path);
/* From cpu.stat; 0 without a CPU limit. */
uint64_t cgroups_throttled_ns(int mount, const char *path);

typedef void cgroups_visit(void *context, uint64_t id, const char *path);

/* Visits `top` and all below it, parents first. */
void cgroups_walk(int mount, const char *top, cgroups_visit *visit, void *context);
