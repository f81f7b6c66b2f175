#include "symbol/functions.h"

#include <dlfcn.h>

static char *readable_name(struct functions *functions, const char *name)
{
	/* A symbol version, as in memcpy@@GLIBC_2.14, is no part of the name. */
	const char *version = strstr(name, "@@");
	char *plain = mem_strndup(name, version ? (size_t)(version - name) : FUNCTION_NAME_MAX);

	if (strncmp(plain, "_Z", 2) != 0)
		return plain;
	if (!functions->sought_demangler) {
		/* Linking it would slow down every start, for the sake of the few runs that profile C++. */
		void *library = dlopen("libstdc++.so.6", RTLD_LAZY);

		functions->demangle =
			library ? (__typeof__(functions->demangle))dlsym(library, "__cxa_demangle") : NULL;
		functions->sought_demangler = true;
	}

	int status;
	char *demangled = functions->demangle ? functions->demangle(plain, NULL, NULL, &status) : NULL;

	if (!demangled)
		return plain;
	free(plain);
	plain = mem_strndup(demangled, FUNCTION_NAME_MAX);
	free(demangled);
	return plain;
}

uint64_t functions_add(struct functions *functions, const char *name, const char *path)
{
	uint64_t parts[] = { hash_bytes(name, strlen(name)), hash_bytes(path, strlen(path)) };
	uint64_t id = hash_bytes(parts, sizeof(parts)) | 1;

	if (index_add(&functions->index, &id, sizeof(id), functions->all.n) == functions->all.n)
		*vec_push(&functions->all) =
			(struct function){ id, readable_name(functions, name), mem_strdup(basename(path)), false };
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
			free(function->object);
		}
	}
	functions->all.n = n;
}

void functions_free(struct functions *functions)
{
	vec_each(function, &functions->all) {
		free(function->name);
		free(function->object);
	}
	vec_free(&functions->all);
	index_free(&functions->index);
}
