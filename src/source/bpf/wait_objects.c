#include "source/bpf/wait_objects.h"

#if HAVE_BPF

#include <arpa/inet.h>
#include <inttypes.h>

#define KEPT_UNUSED 2 /* intervals */

static void add_socket_end(char **name, int family, const struct socket_end *end)
{
	char address[INET6_ADDRSTRLEN];

	inet_ntop(family, end->address, address, sizeof(address));
	mem_append(name, family == AF_INET6 ? "[%s]:%u" : "%s:%u", address, ntohs(end->port));
}

static char *name_socket(const struct task_causes_description *socket)
{
	int family = (int)socket->family;
	char *name = NULL;

	if (family == AF_UNIX && socket->length) {
		bool is_abstract = !*socket->text;

		return mem_printf("%s%.*s", is_abstract ? "@" : "", socket->length - is_abstract,
		                  socket->text + is_abstract);
	}
	if (family != AF_INET && family != AF_INET6)
		return mem_printf("socket:[%" PRIu64 "]", (uint64_t)socket->number);
	add_socket_end(&name, family, &socket->near);
	if (socket->far.port) {
		mem_append(&name, "->");
		add_socket_end(&name, family, &socket->far);
	}
	return name;
}

/* A file in no folder, as that of epoll is, has just its name. */
static char *name_file(const struct task_causes_description *file)
{
	char *path = NULL;

	if (file->kind == OBJECT_PIPE && !file->reaches_root && !file->is_cut)
		return mem_printf("pipe:[%" PRIu64 "]", (uint64_t)file->number);
	for (const char *part = file->text; part < file->text + file->length; part += strlen(part) + 1) {
		char *below = path;

		path = mem_printf("%s%s%s", part, below ? "/" : "", below ?: "");
		free(below);
	}

	char *whole = mem_printf("%s%s", file->is_cut ? ".../" : file->reaches_root ? "/" : "", path ?: "");

	free(path);
	return whole;
}

static char *name_object(struct wait_objects *objects, const struct task_causes_description *description)
{
	if (description->kind == OBJECT_SOCKET)
		return name_socket(description);
	if (description->kind < OBJECT_LOCK)
		return name_file(description);
	return variables_name(&objects->variables, (pid_t)description->pid, description->number)
	               ?: mem_printf("%#" PRIx64, (uint64_t)description->number);
}

static struct named_object *add(struct wait_objects *objects, uint64_t key,
                                const struct task_causes_description *description)
{
	struct named_object *object = keyed_add(&objects->named, key);

	*object = (struct named_object){ key, description->kind, description->number, name_object(objects, description),
		                         0 };
	return object;
}

const struct named_object *wait_objects_find(struct wait_objects *objects, struct causes_load *load, uint64_t key)
{
	struct named_object *object = keyed_find(&objects->named, key);
	struct task_causes_description description;

	if (object)
		object->unused_for = 0;
	else if (key && causes_load_description(load, key, &description))
		object = add(objects, key, &description);
	return object;
}

void wait_objects_name_new_locks(struct wait_objects *objects, struct causes_load *load)
{
	struct walk walk = causes_load_walk_descriptions(load);

	if (objects->described == causes_load_shared(load)->described)
		return;
	objects->described = causes_load_shared(load)->described;
	for (const struct task_causes_description *description; (description = walk_on(&walk));)
		if (description->kind >= OBJECT_LOCK && !keyed_find(&objects->named, walk.key.object))
			add(objects, walk.key.object, description);
	variables_forget_maps(&objects->variables);
}

static bool is_in_use(void *item, void *unused)
{
	struct named_object *object = item;

	(void)unused;
	if (object->unused_for++ < KEPT_UNUSED)
		return true;
	free(object->name);
	return false;
}

void wait_objects_end_interval(struct wait_objects *objects)
{
	keyed_sweep(&objects->named, is_in_use, NULL);
	variables_forget_maps(&objects->variables);
	dsos_sweep(&objects->variables.dsos);
}

void wait_objects_free(struct wait_objects *objects)
{
	vec_each(object, &objects->named)
		free(object->name);
	keyed_free(&objects->named);
	variables_free(&objects->variables);
}

#endif
