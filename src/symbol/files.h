/* Opens the files that a profiled process names, as it sees them, and with no more than the user's own rights. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/types.h>

/* The id under which /proc shows a process's files: its own, or another thread's once the main one has exited. */
pid_t process_living_id(pid_t pid);

/* The root folder of its mount namespace, or -1. */
int process_open_root(pid_t pid);
/* /proc/PID/NAME, or NULL and errno. */
FILE *process_open_proc(pid_t pid, const char *name);
/* Only a regular file of bounded size: never a device or a pipe. root may be -1 for our own. A descriptor, or -1. */
int file_open_regular(int root, const char *path, int flags, struct stat *status);
/* Whether it is for lack of rights that a file of the process cannot be opened. */
bool process_file_is_denied(pid_t pid, const char *path);
/* Its perf-PID.map, if that belongs to it or to root; else NULL. */
FILE *process_open_jit_map(pid_t pid);
