#include "frame/naming.h"

#include <ctype.h>

#define HEX "0123456789abcdef"
#define CONTAINER_ID_LENGTH 64
#define POD_ID_LENGTH 32 /* static pods; others have four dashes more */

/* systemd writes the dashes in a unit's name as \x2d. */
static char *unescaped(const char *name)
{
	char *plain = mem_strdup(name), *to = plain;

	for (; *name; name++) {
		bool dash = strncmp(name, "\\x2d", 4) == 0;

		*to++ = (char)(dash ? '-' : *name);
		name += dash ? 3 : 0;
	}
	*to = '\0';
	return plain;
}

char *naming_cgroup(const char *path)
{
	const char *slash = strrchr(path, '/'), *name = slash && slash[1] ? slash + 1 : path;
	const char *dash = strrchr(name, '-'), *id = dash ? dash + 1 : name;

	if (strspn(id, HEX) == CONTAINER_ID_LENGTH) {
		if (!dash)
			return mem_printf("container:%.12s", id);
		name += dash - name > 4 && strncmp(name, "cri-", 4) == 0 ? 4 : 0;
		return mem_printf("%.*s:%.12s", (int)(dash - name), name, id);
	}
	for (const char *pod = name; (pod = strstr(pod, "pod")); pod++)
		if (strspn(pod + 3, HEX "-_") >= POD_ID_LENGTH)
			return mem_printf("pod:%.8s", pod + 3);
	return unescaped(name);
}

void naming_fold(char folded[TASK_NAME_SIZE], const char *name)
{
	size_t length = 0;

	memset(folded, 0, TASK_NAME_SIZE);
	for (; *name && length < TASK_NAME_SIZE - 1; name++) {
		if (!isdigit((unsigned char)*name))
			folded[length++] = *name;
		else if (!isdigit((unsigned char)name[1]))
			folded[length++] = '#';
	}
}
