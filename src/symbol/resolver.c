#include "symbol/resolver.h"

#include "machine/privilege.h"
#include "symbol/files.h"
#include "symbol/unwind.h"

#define UNKNOWN "[unknown]"
#define KERNEL "[kernel]"
#define JIT "[jit]"

/* A user address, with what is needed to unwind from it. */
struct place {
	struct location location;
	bool is_mapped;
	struct cfi *cfi;
	uint64_t file_address;
};

struct walk {
	struct resolver *resolver;
	struct maps *maps;
	uint64_t *stack;
	size_t depth;
};

static void follow_mmap(struct resolver *resolver, const struct mmap_record *record)
{
	if (record->header.size <= sizeof(*record) + sizeof(struct record_trailer))
		return;

	char *path = mem_strndup(record->path, record->header.size - sizeof(*record) - sizeof(struct record_trailer));
	struct mapping mapping = { .start = record->start,
		                   .end = record->start + record->length,
		                   .offset = record->offset,
		                   .inode = record->inode,
		                   .path = path };

	maps_map(maps_table_get(&resolver->maps_table, record->pid), &mapping);
	free(path);
}

void resolver_follow(struct resolver *resolver, const struct perf_event_header *record)
{
	const struct fork_record *birth = (const void *)record;

	if (record->type == PERF_RECORD_MMAP2)
		follow_mmap(resolver, (const void *)record);
	else if (record->type == PERF_RECORD_FORK && birth->pid == birth->tid)
		maps_table_fork(&resolver->maps_table, birth->parent_pid, birth->pid);
	else if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
		maps_table_exec(&resolver->maps_table, record_trailer(record)->pid);
	else if (record->type == PERF_RECORD_LOST)
		maps_table_mark_stale(&resolver->maps_table);
}

static struct location unknown_in(struct resolver *resolver, const char *path)
{
	return (struct location){ functions_add(&resolver->functions, UNKNOWN, path), 0 };
}

static struct location name_in(struct resolver *resolver, const struct symtab *table, const char *path,
                               uint64_t address)
{
	struct symbol *symbol = symtab_find(table, address);

	if (!symbol)
		return unknown_in(resolver, path);
	if (!functions_find(&resolver->functions, symbol->function))
		symbol->function = functions_add(&resolver->functions, symtab_name(table, symbol), path);
	return (struct location){ symbol->function, address - symbol->start };
}

void resolver_load_kernel(struct resolver *resolver)
{
	char buffer[65536];

	if (resolver->sought_kernel)
		return;
	resolver->sought_kernel = true;
	/* Whether addresses are shown is settled when the file is opened. */
	privilege_raise();
	FILE *in = fopen("/proc/kallsyms", "re");
	privilege_lower();
	if (in) {
		setvbuf(in, buffer, _IOFBF, sizeof(buffer));
		symtab_read_kallsyms(&resolver->kernel, in);
		fclose(in);
	}
}

static struct location locate_kernel(struct resolver *resolver, uint64_t address)
{
	return name_in(resolver, &resolver->kernel, KERNEL, address);
}

static struct location locate_jit(struct resolver *resolver, struct maps *maps, uint64_t address)
{
	/* Even after a hit, since a JIT reuses addresses. */
	if (maps->jit_round != resolver->round + 1) {
		FILE *in = process_open_jit_map(maps->pid);

		maps->jit_round = resolver->round + 1;
		if (in) {
			symtab_read_jit(&maps->jit, in, &maps->jit_offset);
			fclose(in);
		}
	}
	return name_in(resolver, &maps->jit, JIT, address);
}

/* Some JITs keep their code in shared memory, which looks like a file. */
static bool is_jit(const struct mapping *mapping)
{
	if (mapping->dso)
		return mapping->dso->elf_file.segments.n == 0;
	if (!mapping->inode)
		return strcmp(mapping->path, "[vdso]") != 0;
	return strncmp(mapping->path, "/memfd:", 7) == 0 || strcmp(mapping->path, "/dev/zero") == 0 ||
	       strcmp(mapping->path, "/anon_hugepage") == 0;
}

static struct place locate_user(struct resolver *resolver, struct maps *maps, uint64_t address)
{
	struct mapping *mapping = maps_find(maps, address);
	struct place place = { .is_mapped = mapping != NULL };

	if (!mapping) {
		if (maps->denied && !resolver->denied)
			resolver->denied = maps->pid;
		place.location = unknown_in(resolver, UNKNOWN);
		return place;
	}
	if (!mapping->sought) {
		mapping->dso = dsos_find(&resolver->dsos, maps->pid, mapping);
		mapping->sought = true;
		if (!mapping->dso && !resolver->denied && !is_jit(mapping) && mapping->inode &&
		    process_file_is_denied(maps->pid, mapping->path))
			resolver->denied = maps->pid;
	}

	const struct elf_file *elf_file = mapping->dso ? &mapping->dso->elf_file : NULL;

	if (is_jit(mapping)) {
		place.location = locate_jit(resolver, maps, address);
	} else if (elf_file &&
	           elf_file_address(elf_file, address - mapping->start + mapping->offset, &place.file_address)) {
		place.location = name_in(resolver, &elf_file->symtab, mapping->path, place.file_address);
		place.cfi = elf_file->cfi;
	} else {
		place.location = unknown_in(resolver, mapping->path);
	}
	return place;
}

struct location resolver_locate(struct resolver *resolver, pid_t pid, uint64_t address)
{
	if (address >> 63)
		return locate_kernel(resolver, address);
	return locate_user(resolver, maps_table_get(&resolver->maps_table, pid), address).location;
}

static bool walk_add(struct walk *walk, uint64_t function)
{
	if (walk->depth == STACK_DEPTH_MAX)
		return false;
	walk->stack[walk->depth++] = function;
	return true;
}

/* Code without frame pointers leads to rubbish, so a caller must be code. */
static bool walk_add_user(struct walk *walk, const struct place *place)
{
	return (place->is_mapped || walk->depth == 0) && walk_add(walk, place->location.function);
}

static void walk_chain(struct walk *walk, const struct sample *sample)
{
	uint64_t context = 0;
	bool is_first = true;

	for (size_t i = 0; i < sample->n_chain; i++) {
		uint64_t address = sample->chain[i];

		if (address >= (uint64_t)PERF_CONTEXT_MAX) {
			context = address;
			is_first = true;
			continue;
		}
		/* With :p the sample's own address is the exact one. A return address may be past its function's end.
		 */
		if (is_first && walk->depth == 0 && address >> 63 == sample->head->ip >> 63)
			address = sample->head->ip;
		else if (!is_first)
			address--;
		is_first = false;
		if (context == (uint64_t)PERF_CONTEXT_KERNEL) {
			walk_add(walk, locate_kernel(walk->resolver, address).function);
		} else if (context == (uint64_t)PERF_CONTEXT_USER) {
			struct place place = locate_user(walk->resolver, walk->maps, address);

			if (!walk_add_user(walk, &place))
				return;
		}
	}
}

static void walk_copied_stack(struct walk *walk, const struct sample *sample)
{
	struct unwinder unwinder;
	struct place place;

	if (!unwind_start(&unwinder, sample))
		return;

	size_t first = walk->depth;

	do
		place = locate_user(walk->resolver, walk->maps, unwinder.pc - !unwinder.pc_is_exact);
	while (walk_add_user(walk, &place) && unwind_step(&unwinder, place.cfi, place.file_address));
	if (first == 0 && sample->head->ip >> 63 == 0)
		walk->stack[0] = locate_user(walk->resolver, walk->maps, sample->head->ip).location.function;
}

size_t resolver_stack(struct resolver *resolver, const struct sample *sample, uint64_t stack[STACK_DEPTH_MAX])
{
	struct walk walk = { resolver, maps_table_get(&resolver->maps_table, sample->head->pid), stack, 0 };
	unsigned mode = sample->head->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;

	/* A guest's addresses mean nothing here. */
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER) {
		stack[0] = unknown_in(resolver, "[guest]").function;
		return 1;
	}
	walk_chain(&walk, sample);
	walk_copied_stack(&walk, sample);
	if (walk.depth == 0)
		walk_add(&walk, resolver_locate(resolver, sample->head->pid, sample->head->ip).function);
	return walk.depth;
}

void resolver_sweep(struct resolver *resolver)
{
	maps_table_sweep(&resolver->maps_table);
	dsos_sweep(&resolver->dsos);
}

void resolver_free(struct resolver *resolver)
{
	maps_table_free(&resolver->maps_table);
	dsos_free(&resolver->dsos);
	functions_free(&resolver->functions);
	symtab_free(&resolver->kernel);
}
