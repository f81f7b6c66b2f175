/* What this process's mount namespace has. libmount would read it, but Debian has no static libmount. */
#pragma once

#include "base/mem.h"

struct mount {
	char *target;
	char *root;    /* the file system's folder that is mounted there. cgroup2's starts at our cgroup namespace */
	char *options; /* the file system's own */
};

typedef VEC(struct mount) mounts;

/* Those of this type that no other mount hides, oldest first. */
mounts mounts_list(const char *type);
/* The value of "name=value", to be freed; or NULL. */
char *mount_option(const struct mount *mount, const char *name);
void mounts_free(mounts *list);
