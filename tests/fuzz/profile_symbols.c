/* The files that a profiled process can put before the profiler: an ELF file, or else a JIT's map. */
#include "symbol/elf_file.h"
#include "symbol/jit_map.h"
#include "symbol/unwind.h"
#include "table/function_name.h"

#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#define SYMBOLS_TRIED 64

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
const char *__lsan_default_suppressions(void);

/* libelf 0.188 loses a section's copy when a malformed file uses the section in two ways. */
const char *__lsan_default_suppressions(void)
{
	return "leak:libelf.so";
}

/* The input serves as registers and stack too. */
static void unwind_from(const struct elf_file *elf_file, uint64_t address, const uint8_t *data, size_t size)
{
	struct unwinder unwinder = { .pc_is_exact = true, .stack = data, .stack_size = size };
	struct frame_rule rule = elf_file_rule(elf_file, address);

	for (size_t i = 0; i < UNWIND_REGISTERS; i++)
		unwinder.registers[i] = 8 * i;
	unwind_step(&unwinder, &rule);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("target", 0);
	FILE *in = fdopen(fd, "r");
	struct elf_file elf_file = { 0 };
	struct source_lines lines = { 0 };

	if (write(fd, data, size) != (ssize_t)size)
		abort();
	if (size >= SELFMAG && memcmp(data, ELFMAG, SELFMAG) == 0)
		elf_file_load(&elf_file,
		              &(struct elf_file_request){ .fd = fd, .root = -1, .path = "target", .wants_cfi = true });
	else
		jit_map_read(&elf_file.symtab, in, &(struct jit_reading){ 0 }, true);
	fclose(in);
	for (size_t i = 0; i < MIN(elf_file.symtab.symbols.n, SYMBOLS_TRIED); i++) {
		const struct symbol *symbol = &elf_file.symtab.symbols.at[i];

		if (symtab_find(&elf_file.symtab, symbol->start) != symbol || !*symtab_name(&elf_file.symtab, symbol))
			abort();
		unwind_from(&elf_file, symbol->start + symbol->size / 2, data, size);
		debuginfo_line(elf_file.debuginfo, symbol->start + symbol->size / 2, &lines);

		char *name = function_demangle(symtab_name(&elf_file.symtab, symbol));

		free(function_name_shorten(name, (int)i, "..."));
		free(name);
	}
	source_lines_free(&lines);
	elf_file_free(&elf_file);
	return 0;
}
