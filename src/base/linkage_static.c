/* Stands in, by the linker's --wrap, for the functions of glibc that load shared objects. */
#include "base/linkage.h"

#include <pwd.h>
#include <stdio.h>
#include <string.h>

const bool linkage_is_static = true;

struct passwd *static_getpwnam(const char *name) __asm__("__wrap_getpwnam");
struct passwd *static_getpwuid(uid_t uid) __asm__("__wrap_getpwuid");
void *static_dlopen(const char *file, int flags) __asm__("__wrap_dlopen");

/* By name, or by uid if the name is NULL. Any other source of users than this file is a shared object. */
static struct passwd *find_user(const char *name, uid_t uid)
{
	FILE *file = fopen("/etc/passwd", "re");
	struct passwd *user;

	if (!file)
		return NULL;
	while ((user = fgetpwent(file))) {
		/* These lines refer to NIS, and have no uid of their own. */
		if (user->pw_name[0] == '+' || user->pw_name[0] == '-')
			continue;
		if (name ? strcmp(user->pw_name, name) == 0 : user->pw_uid == uid)
			break;
	}
	fclose(file);
	return user;
}

struct passwd *static_getpwnam(const char *name)
{
	return find_user(name, 0);
}

struct passwd *static_getpwuid(uid_t uid)
{
	return find_user(NULL, uid);
}

/* libdw looks for libdebuginfod, and does without it. */
void *static_dlopen(const char *file, int flags)
{
	(void)file, (void)flags;
	return NULL;
}
