/* Address spaces, symbol tables and names. */
#include "symbol/files.h"
#include "symbol/kallsyms.h"
#include "symbol/maps.h"
#include "table/function_name.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

#define NO_PROCESS 0x7ffffff0

static const char *name_at(const struct symtab *table, uint64_t address)
{
	const struct symbol *symbol = symtab_find(table, address);

	return symbol ? symtab_name(table, symbol) : "";
}

static void later_mappings_cover_earlier_ones(void **state)
{
	struct maps_table maps_table = { 0 };
	struct {
		uint64_t inode, offset;
	} model[128] = { 0 };
	unsigned seed = 1;

	(void)state;
	for (uint64_t inode = 1; inode < 500; inode++) {
		struct maps *maps = maps_table_get(&maps_table, NO_PROCESS);
		uint64_t start = (uint64_t)rand_r(&seed) % 100, end = start + (uint64_t)rand_r(&seed) % 28;

		maps_map(maps, &(struct mapping){ start, end, 1000 * inode, inode, .path = "/a (deleted)" });
		for (uint64_t at = start; at < end; at++)
			model[at].inode = inode, model[at].offset = 1000 * inode + at - start;
		for (uint64_t at = 0; at < ARRAY_SIZE(model); at++) {
			const struct mapping *found = maps_find(maps, at);

			assert_int_equal(found ? found->inode : 0, model[at].inode);
			assert_int_equal(found ? found->offset + at - found->start : 0, model[at].offset);
			assert_string_equal(found ? found->path : "/a", "/a");
		}
	}
	maps_table_free(&maps_table);
}

static void fork_copies_exec_clears_and_the_dead_are_swept(void **state)
{
	struct maps_table maps_table = { 0 };
	uint64_t here = (uintptr_t)name_at;

	(void)state;
	maps_table_fork(&maps_table, getpid(), NO_PROCESS);
	assert_non_null(maps_find(maps_table_get(&maps_table, NO_PROCESS), here));
	maps_table_exec(&maps_table, NO_PROCESS);
	assert_null(maps_find(maps_table_get(&maps_table, NO_PROCESS), here));
	maps_table_sweep(&maps_table);
	maps_table_sweep(&maps_table);
	assert_int_equal(maps_table.all.n, 1);
	assert_non_null(maps_find(maps_table_get(&maps_table, getpid()), here));
	maps_table_free(&maps_table);
}

static void read_jit(struct symtab *table, const char *text, struct jit_reading *reading, bool to_the_end)
{
	FILE *in = fmemopen((void *)text, strlen(text), "r");

	jit_map_read(table, in, reading, to_the_end);
	fclose(in);
}

static void a_jit_map_is_read_as_it_grows(void **state)
{
	struct jit_reading reading = { 0 };
	struct symtab table = { 0 };

	(void)state;
	read_jit(&table, "1000 10 old one\r\n\nrubbish\n0x1020 0x10 second\n1000 40 n", &reading, false);
	assert_string_equal(name_at(&table, 0x100f), "old one");
	assert_string_equal(name_at(&table, 0x1010), "");
	assert_string_equal(name_at(&table, 0x1020), "second");
	read_jit(&table, "1000 10 old one\r\n\nrubbish\n0x1020 0x10 second\n1000 40 new\n", &reading, false);
	assert_string_equal(name_at(&table, 0x1000), "new");
	assert_string_equal(name_at(&table, 0x1020), "new");
	read_jit(&table, "1020 10 rewritten\n", &reading, false);
	assert_string_equal(name_at(&table, 0x1000), "");
	assert_string_equal(name_at(&table, 0x1020), "rewritten");
	read_jit(&table, "2000 10 anew, and longer\n2010 10 unfinished", &reading, true);
	assert_string_equal(name_at(&table, 0x1020), "");
	assert_string_equal(name_at(&table, 0x2000), "anew, and longer");
	assert_string_equal(name_at(&table, 0x2010), "unfinished");
	symtab_free(&table);
}

static void kallsyms_gives_functions_under_their_plainest_names(void **state)
{
	char text[] = "ffffffff81000000 T __memcpy\nffffffff81000000 T memcpy\nffffffff81000100 D data\n"
		      "ffffffffc0000000 t helper\t[module]\n0000000000000000 T hidden\n";
	FILE *in = fmemopen(text, strlen(text), "r");
	struct kallsyms kallsyms = { 0 };

	(void)state;
	kallsyms_read(&kallsyms, in);
	fclose(in);
	assert_string_equal(name_at(&kallsyms.symtab, 0xffffffff81000010), "memcpy");
	assert_string_equal(name_at(&kallsyms.symtab, 0xffffffffc0000001), "helper");
	assert_string_equal(name_at(&kallsyms.symtab, 0xffffffffa0000000), "");
	assert_string_equal(name_at(&kallsyms.symtab, 1), "");
	kallsyms_free(&kallsyms);
}

static void names_are_demangled(void **state)
{
	static const char *const cases[][2] = {
		{ "_ZN4shop4cart3addEi", "shop::cart::add(int)" },
		{ "_ZN67_$LT$generic..work..Loop$LT$T$GT$$u20$as$u20$generic..work..Job$GT$2go17h0123456789abcdefE",
		  "<generic::work::Loop<T> as generic::work::Job>::go" },
		{ "_RNvNtCs1234_7generic4work2go", "generic::work::go" },
		{ "_Z!@@V1", "_Z!" },
		{ "memcpy@GLIBC_2.2.5", "memcpy" },
		{ "JS:*run /app/@Scope/my_lib.js:3", "JS:*run /app/@Scope/my_lib.js:3" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *name = function_demangle(cases[i][0]);

		assert_string_equal(name, cases[i][1]);
		free(name);
	}
}

static void long_names_keep_what_tells_them_apart(void **state)
{
	static const struct {
		const char *name;
		int width;
		const char *shortened;
	} cases[] = {
		{ "app::Table<std::map<int, std::vector<int> > >::insert()", 60, NULL },
		{ "app::Table<std::map<int, std::vector<int> > >::insert()", 40, "app::Table<std::map<~> >::insert()" },
		{ "app::Table<std::map<int, std::vector<int> > >::insert()", 30, "app::Table<~>::insert()" },
		{ "app::Table<std::map<int, int> >::insert(int, char const*)", 24, "app::Table<~>::insert(~)" },
		{ "app::Table<std::map<int, int> >::insert(int, char const*)", 12, "~::insert(~)" },
		{ "(anonymous namespace)::Key<long>::operator<(Key const&)", 44,
		  "(anonymous namespace)::Key<~>::operator<(~)" },
		{ "<work::Loop<alloc::Vec<u8>> as work::Job>::go", 32, "<work::Loop<~> as work::Job>::go" },
		{ "a_plain_name_in_c_is_left_for_the_caller_to_cut", 10, NULL },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *name = function_name_shorten(cases[i].name, cases[i].width, "~");

		assert_string_equal(name, cases[i].shortened ?: cases[i].name);
		free(name);
	}
}

static void functions_are_swept(void **state)
{
	struct functions functions = { 0 };
	uint64_t method = functions_add(&functions, "add", "/lib/libshop.so");
	uint64_t kept = functions_add(&functions, "kept", "/a");

	(void)state;
	assert_string_equal(functions_find(&functions, method)->object, "libshop.so");
	assert_int_not_equal(functions_add(&functions, "add", "/other/libshop.so"), method);
	functions_find(&functions, kept)->kept = true;
	functions_sweep(&functions);
	assert_null(functions_find(&functions, method));
	assert_string_equal(functions_find(&functions, kept)->name, "kept");
	functions_free(&functions);
}

static void only_regular_files_of_bounded_size_are_opened(void **state)
{
	char path[] = "/tmp/grouptop-test-XXXXXX";
	int fd = mkstemp(path), opened;
	struct stat status;

	(void)state;
	assert_true((opened = file_open_regular(-1, path, 0, &status)) >= 0);
	close(opened);
	assert_int_equal(ftruncate(fd, INT64_C(5) << 30), 0);
	assert_int_equal(file_open_regular(-1, path, 0, &status), -1);
	close(fd);
	unlink(path);
	assert_int_equal(mkfifo(path, 0600), 0);
	assert_int_equal(file_open_regular(-1, path, 0, &status), -1);
	unlink(path);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(later_mappings_cover_earlier_ones),
		cmocka_unit_test(fork_copies_exec_clears_and_the_dead_are_swept),
		cmocka_unit_test(a_jit_map_is_read_as_it_grows),
		cmocka_unit_test(kallsyms_gives_functions_under_their_plainest_names),
		cmocka_unit_test(names_are_demangled),
		cmocka_unit_test(long_names_keep_what_tells_them_apart),
		cmocka_unit_test(functions_are_swept),
		cmocka_unit_test(only_regular_files_of_bounded_size_are_opened),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
