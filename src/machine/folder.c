#include "machine/folder.h"

#include <dirent.h>

strings folder_list(int dir, const char *path)
{
	strings names = { 0 };
	struct dirent **entries = NULL;
	int n = scandirat(dir, path, &entries, NULL, versionsort);

	for (int i = 0; i < n; i++) {
		if (folder_name_is_plain(entries[i]->d_name))
			strings_add(&names, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return names;
}

bool folder_name_is_plain(const char *name)
{
	return *name && *name != '.' && !strchr(name, '/');
}
