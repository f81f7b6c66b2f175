/* The unified cgroup hierarchy. Paths start at its mount, with a slash; an id is the folder's inode. */
#pragma once

#include "base/cpuset.h"

#include <sys/types.h>

/* The mount's folder, opened; negative errno where there is none. */
int cgroups_open(void);
/*
 * "a/b/", "/a/b" and the same below a mount point all give "/a/b", and that mount is then the one in use. Where only
 * part of the tree is mounted, a path as /proc/PID/cgroup has it will do too.
 */
char *cgroups_normalise(const char *typed);
/* 0 if there is no such cgroup. */
uint64_t cgroups_id(int mount, const char *path);
/* The cgroup's own folder, opened, as perf_event_open and BPF take it. */
int cgroups_open_path(int mount, const char *path);
/* The same as a path in the file system, to be freed. */
char *cgroups_folder(const char *path);
/* Whether `path` is `top` or lies below it. */
bool cgroups_contains(const char *top, const char *path);
/*
 * Where the kernel has a thread, whatever our namespace and the mount; to be freed. "" if not below the mount, NULL if
 * gone.
 */
char *cgroups_of_thread(pid_t pid, pid_t tid);
/* Whether it holds single threads, whose processes may be elsewhere. */
bool cgroups_is_threaded(const char *path);
/* The sum of the scheduler's clocks of all that ever ran in it or below. False for the root, which has only ticks. */
bool cgroups_usage_ns(int mount, const char *path, uint64_t *ns);
/* Those of its cpuset, or of the nearest ancestor's. False where there is none. */
bool cgroups_cpus(int mount, const char *path, struct cpuset *cpus);
/* Whether the cpu controller is on this hierarchy. Where it is on one of version 1, limits are not seen here. */
bool cgroups_have_cpu_limits(int mount);
/* From cpu.stat; false, and 0, where the cpu controller is not enabled. */
bool cgroups_throttled_ns(int mount, const char *path, uint64_t *ns);

typedef void cgroups_visit(void *context, uint64_t id, const char *path);

/* Visits `top` and all below it, parents first. */
void cgroups_walk(int mount, const char *top, cgroups_visit *visit, void *context);
