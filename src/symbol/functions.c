#include "symbol/functions.h"

#include <ctype.h>
#include <inttypes.h>

#if HAVE_IBERTY
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#endif

char *function_demangle(const char *symbol)
{
	/* A version, as in memcpy@@GLIBC_2.14 or memcpy@GLIBC_2.2.5, is no part of the name. */
	const char *at = strrchr(symbol, '@');
	const char *version = strstr(symbol, "@@");

	if (!version && at && at > symbol && isupper((unsigned char)at[1]) && strchr(at, '_') && !strpbrk(at, " /"))
		version = at;

	char *name = mem_strndup(symbol, version ? (size_t)(version - symbol) : FUNCTION_NAME_MAX);

#if HAVE_IBERTY
	char *demangled = name[0] == '_' ? cplus_demangle(name, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI) : NULL;

	if (demangled) {
		free(name);
		name = mem_strndup(demangled, FUNCTION_NAME_MAX);
		free(demangled);
	}
#endif
	return name;
}

char *function_name_by_address(const char *path, uint64_t start)
{
	const char *object = basename(path) + (*path == '[');

	return mem_printf("[%.*s+0x%" PRIx64 "]", (int)strcspn(object, "]"), object, start);
}

bool function_is_unnamed(const char *name)
{
	return *name == '[' && (strcmp(name, UNKNOWN_NAME) == 0 || strstr(name, "+0x"));
}

struct name_parts function_name_parts(const char *name)
{
	const char *end = name + strlen(name), *last = strrchr(name, ' ');

	if (last && last[1] == '#' && last[2] && last + 2 + strspn(last + 2, "0123456789") == end) {
		end = last;
		last = memrchr(name, ' ', (size_t)(end - name));
	}

	bool has_file = last && last[1] == '(' && last + 2 + strcspn(last + 2, "()") == end - 1 && end[-1] == ')';

	return (struct name_parts){ (size_t)((has_file ? last : end) - name), (size_t)(end - name) };
}

uint64_t function_id(const char *name, const char *path)
{
	uint64_t parts[] = { hash_bytes(name, strlen(name)), hash_bytes(path, strlen(path)) };

	return hash_bytes(parts, sizeof(parts)) | 1;
}

uint64_t functions_add(struct functions *functions, const char *name, const char *path)
{
	uint64_t id = function_id(name, path);

	if (!keyed_find(&functions->all, id)) {
		char *own_path = mem_strdup(path);

		*keyed_add(&functions->all, id) =
			(struct function){ id, mem_strdup(name), own_path, basename(own_path), false };
	}
	return id;
}

struct function *functions_find(const struct functions *functions, uint64_t id)
{
	return keyed_find(&functions->all, id);
}

static bool was_kept(void *item, void *unused)
{
	struct function *function = item;

	(void)unused;
	if (!function->kept) {
		free(function->name);
		free(function->path);
		return false;
	}
	function->kept = false;
	return true;
}

void functions_sweep(struct functions *functions)
{
	keyed_sweep(&functions->all, was_kept, NULL);
}

void functions_free(struct functions *functions)
{
	vec_each(function, &functions->all) {
		free(function->name);
		free(function->path);
	}
	keyed_free(&functions->all);
}
