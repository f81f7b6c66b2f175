#include "symbol/kallsyms.h"

#include "machine/privilege.h"

#define FUNCTION_SIZE_MAX 65536 /* kallsyms gives no sizes */
#define LINE_SIZE (FUNCTION_NAME_MAX + 64)

void kallsyms_read(struct kallsyms *kallsyms, FILE *in)
{
	char line[LINE_SIZE], *rest;

	symtab_free(&kallsyms->symtab);
	while (fgets(line, sizeof(line), in)) {
		uint64_t start = strtoull(line, &rest, 16);

		if (!start || strlen(rest) < 4 || !strchr("tTwW", rest[1]))
			continue;
		rest += 3;

		char *end = rest + strcspn(rest, "\t\n");

		if (*end != '\t') {
			kallsyms->image_first = MIN(kallsyms->image_first ?: start, start);
			kallsyms->image_last = MAX(kallsyms->image_last, start);
		}
		*end = '\0';
		if (kallsyms->anchor && strcmp(rest, kallsyms->anchor) == 0)
			kallsyms->anchor_here = start;
		/* The padding before each function has a symbol too. */
		if (strncmp(rest, "__pfx_", 6) != 0)
			symtab_add(&kallsyms->symtab, start, FUNCTION_SIZE_MAX, rest, 0);
	}
	symtab_sort(&kallsyms->symtab);
	symtab_tell_apart(&kallsyms->symtab);
}

/* Whether addresses are shown is settled when the file is opened. */
static FILE *open_with_addresses(const char *path)
{
	privilege_raise();
	FILE *in = fopen(path, "re");
	privilege_lower();
	return in;
}

/* Of their names and addresses. What stands between those changes with every user of a module. */
static uint64_t hash_modules(void)
{
	FILE *in = open_with_addresses("/proc/modules");
	char line[LINE_SIZE];
	uint64_t hash = 0;

	while (in && fgets(line, sizeof(line), in)) {
		const char *address = strstr(line, " 0x");

		hash += hash_bytes(line, strcspn(line, " ")) ^ (address ? strtoull(address, NULL, 16) : 0);
	}
	if (in)
		fclose(in);
	return hash;
}

void kallsyms_load(struct kallsyms *kallsyms)
{
	char buffer[65536];

	kallsyms->sought = true;
	kallsyms->modules = hash_modules();

	FILE *in = open_with_addresses("/proc/kallsyms");

	if (in) {
		setvbuf(in, buffer, _IOFBF, sizeof(buffer));
		kallsyms_read(kallsyms, in);
		fclose(in);
	}
}

static FILE *opened_ahead;

void kallsyms_open_ahead(void)
{
	opened_ahead = open_with_addresses("/proc/kallsyms");
}

bool kallsyms_load_recorded(struct kallsyms *kallsyms, const struct build_id *id)
{
	struct build_id own = build_id_of_kernel();

	if (opened_ahead && build_id_equal(id, &own)) {
		rewind(opened_ahead);
		kallsyms_read(kallsyms, opened_ahead);
	}

	int fd = kallsyms->anchor_here ? -1 : build_id_open_cached(id, "kallsyms");
	FILE *in = fd < 0 ? NULL : fdopen(fd, "r");

	if (in) {
		kallsyms_read(kallsyms, in);
		fclose(in);
	}
	if (!kallsyms->anchor_here || !kallsyms->anchor_then)
		symtab_free(&kallsyms->symtab);
	return kallsyms->symtab.symbols.n;
}

/* A record may come twice, from the events of a task and of a CPU. */
void kallsyms_follow(struct kallsyms *kallsyms, const struct ksymbol_record *record)
{
	size_t fixed = sizeof(*record) + sizeof(struct record_trailer);

	for (size_t i = kallsyms->registered.n; i--;) {
		struct ksymbol *known = &kallsyms->registered.at[i];

		if (known->start < record->start + record->size && record->start < known->start + known->size) {
			free(known->name);
			vec_remove(&kallsyms->registered, i);
		}
	}
	if (record->header.size > fixed && !(record->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER))
		*vec_push(&kallsyms->registered) =
			(struct ksymbol){ record->start, record->size,
			                  mem_strndup(record->name, record->header.size - fixed) };
}

uint64_t kallsyms_function(struct kallsyms *kallsyms, uint64_t address, uint64_t round, struct functions *functions,
                           uint64_t *start)
{
	uint64_t moved = kallsyms->anchor_here - kallsyms->anchor_then;

	if (address + moved < kallsyms->image_first || address + moved > kallsyms->image_last) {
		vec_each(known, &kallsyms->registered) {
			*start = known->start;
			if (address - known->start < known->size)
				return functions_add(functions, known->name, KERNEL_OBJECT);
		}
		if (kallsyms->anchor)
			return 0;
		/* No record tells of a module. */
		if (kallsyms->symtab.symbols.n && kallsyms->round != round && kallsyms->modules != hash_modules())
			kallsyms_load(kallsyms);
		kallsyms->round = round;
	}

	struct symbol *symbol = symtab_find(&kallsyms->symtab, address + moved);

	*start = symbol ? symbol->start - moved : address;
	return symbol ? symtab_function(&kallsyms->symtab, symbol, functions, KERNEL_OBJECT) : 0;
}

void kallsyms_free(struct kallsyms *kallsyms)
{
	vec_each(known, &kallsyms->registered)
		free(known->name);
	vec_free(&kallsyms->registered);
	symtab_free(&kallsyms->symtab);
}
