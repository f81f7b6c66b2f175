#include "base/builtin.h"

#include <strings.h>

const struct builtin *builtin_find(const char *name)
{
	for (const struct builtin *file = builtin_files; file->name; file++)
		if (strcasecmp(file->name, name) == 0)
			return file;
	return NULL;
}
