#include "machine/containers.h"

#include "base/file.h"

#include <fcntl.h>
#include <json.h>

#define FILE_SIZE_MAX ((size_t)16 << 20)
#define NAME_LENGTH_MAX 256
#define PODMAN_LIST "containers/storage/overlay-containers/containers.json"

/* Frees the path. NULL where it is no JSON. */
static struct json_object *read_json(char *path)
{
	char *text;
	struct json_object *json = NULL;

	/* Its other hash wants a random seed, and just after boot waits for one. */
	json_global_set_string_hash(JSON_C_STR_HASH_PERLLIKE);
	if (file_slurp(AT_FDCWD, path, FILE_SIZE_MAX, &text) >= 0) {
		json = json_tokener_parse(text);
		free(text);
	}
	free(path);
	return json;
}

/* Docker's begin with a slash. */
static char *copy_name(struct json_object *name)
{
	const char *text = json_object_is_type(name, json_type_string) ? json_object_get_string(name) : "";

	text += *text == '/';
	return *text ? mem_strndup(text, strnlen(text, NAME_LENGTH_MAX)) : NULL;
}

static char *name_by_docker(const char *id)
{
	struct json_object *config = read_json(mem_printf("/var/lib/docker/containers/%s/config.v2.json", id));
	char *name = copy_name(json_object_object_get(config, "Name"));

	json_object_put(config);
	return name;
}

static char *name_by_podman(char *path, const char *id)
{
	struct json_object *list = read_json(path);
	char *name = NULL;

	for (size_t i = 0; json_object_is_type(list, json_type_array) && i < json_object_array_length(list) && !name;
	     i++) {
		struct json_object *container = json_object_array_get_idx(list, i),
				   *names = json_object_object_get(container, "names");

		if (strcmp(json_object_get_string(json_object_object_get(container, "id")) ?: "", id) == 0 &&
		    json_object_is_type(names, json_type_array))
			name = copy_name(json_object_array_get_idx(names, 0));
	}
	json_object_put(list);
	return name;
}

/* The kubelet names its logs FIRST_SECOND_REST, whatever the runtime, and no name has a '_' of its own. */
static char *name_by_kubelet(const char *folder, const char *ending, bool is_pod)
{
	strings entries = folder_list(AT_FDCWD, folder);
	char *name = NULL;

	vec_each(entry, &entries) {
		char *end = strstr(*entry, ending), *first = strchr(*entry, '_'), *last = strrchr(*entry, '_');

		if (name || !end || first == last || end < last)
			continue;
		*end = *first = '\0';
		name = mem_printf("%s/%s", *entry, (is_pod ? first : last) + 1);
	}
	strings_free(&entries);
	return name;
}

char *container_name(const char *id)
{
	char *ending = mem_printf("-%s.log", id);
	const char *home = getenv("HOME");
	char *name = name_by_kubelet("/var/log/containers", ending, false) ?: name_by_docker(id) ?: name_by_podman(mem_strdup("/var/lib/" PODMAN_LIST), id);

	free(ending);
	return name || !home ? name : name_by_podman(mem_printf("%s/.local/share/" PODMAN_LIST, home), id);
}

char *pod_name(const char *uid)
{
	char *ending = mem_printf("_%s", uid), *name = name_by_kubelet("/var/log/pods", ending, true);

	free(ending);
	return name;
}
