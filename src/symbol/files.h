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
/* An O_PATH descriptor, or -1. root may be -1 for our own; below any other, absolute links stay there too. */
int file_locate(int root, const char *path, int flags);
/* The same for reading. Only a regular file of bounded size: never a device or a pipe. */
int file_open_regular(int root, const char *path, int flags, struct stat *status);
/* Whether it is for lack of rights that a file of the process cannot be opened. */
bool process_file_is_denied(pid_t pid, const char *path);
