#include "symbol/functions.h"

#include <ctype.h>

#if HAVE_IBERTY
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#endif

char *function_demangle(const char *symbol)
{
	/* A version, as in memcpy@@GLIBC_2.14 or memcpy@GLIBC_2.2.5, is no part of the name. */
	const char *at = strrchr(symbol, '@');
	const char *version =
		strstr(symbol, "@@")
			?: at && at > symbol && isupper((unsigned char)at[1]) && strchr(at, '_') && !strpbrk(at, " /")
			   ? at
			   : NULL;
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

uint64_t functions_add(struct functions *functions, const char *name, const char *path)
{
	uint64_t parts[] = { hash_bytes(name, strlen(name)), hash_bytes(path, strlen(path)) };
	uint64_t id = hash_bytes(parts, sizeof(parts)) | 1;

	if (index_add(&functions->index, &id, sizeof(id), functions->all.n) == functions->all.n) {
		char *own_path = mem_strdup(path);

		*vec_push(&functions->all) =
			(struct function){ id, mem_strdup(name), own_path, basename(own_path), false };
	}
	return id;
}

struct function *functions_find(const struct functions *functions, uint64_t id)
{
	size_t at = index_find(&functions->index, &id, sizeof(id));

	return at == INDEX_NONE ? NULL : &functions->all.at[at];
}

void functions_sweep(struct functions *functions)
{
	size_t n = 0;

	index_free(&functions->index);
	vec_each(function, &functions->all) {
		if (function->kept) {
			function->kept = false;
			index_add(&functions->index, &function->id, sizeof(function->id), n);
			functions->all.at[n++] = *function;
		} else {
			free(function->name);
			free(function->path);
		}
	}
	functions->all.n = n;
}

void functions_free(struct functions *functions)
{
	vec_each(function, &functions->all) {
		free(function->name);
		free(function->path);
	}
	vec_free(&functions->all);
	index_free(&functions->index);
}
