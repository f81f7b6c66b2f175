/* Key names, the built-in keymaps, and the manual's table of keys. */
#include "base/file.h"
#include "ui/terminal/keymap.h"

#include <fcntl.h>
#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

static void test_key_names_read_back(void **state)
{
	static const char *const names[][2] = {
		{ "q", "q" },           { "Q", "Q" },
		{ "F", "F" },           { "ENTER", "Enter" },
		{ "f12", "F12" },       { "ctrl+n", "Ctrl-N" },
		{ "alt-V", "Alt-V" },   { "Alt--", "Alt--" },
		{ "pagedown", "PgDn" }, { "Ctrl-H", "Backspace" },
		{ "é", "é" },
	};
	static const char *const mistakes[] = { "", "qq", "F0", "F99", "Ctrl-", "Ctrl-1", "Alt-", "\001", "\xc3" };
	int key;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		assert_true(key_parse(names[i][0], &key));
		assert_string_equal(key_label(key).text, names[i][1]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++)
		assert_false(key_parse(mistakes[i], &key));
}

static void test_every_keymap_reaches_every_action(void **state)
{
	static const char *const names[] = { "default", "vi", "emacs", "htop" };
	struct error error;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct keymap keymap = { 0 };

		assert_int_equal(keymap_load(&keymap, names[i], &error), 0);
		for (const struct action *action = actions; action->help; action++)
			if (action->name && !*keymap_key(&keymap, action->name).text)
				fail_msg("%s has no key for %s", names[i], action->name);
		keymap_free(&keymap);
	}
}

static void test_the_manual_has_the_table_of_keys(void **state)
{
	char *manual, *table = mem_strdup("| keys | action | what it does |\n|---|---|---|\n");
	struct keymap keymap = { 0 };
	struct error error;

	(void)state;
	assert_int_equal(keymap_load(&keymap, NULL, &error), 0);
	for (const struct action *action = actions; action->help; action++) {
		char *keys = keymap_keys(&keymap, action);

		if (action->name)
			mem_append(&table, "| `%s` | `%s` | %s |\n", keys, action->name, action->help);
		else
			mem_append(&table, "| | | **%s** |\n", action->help);
		free(keys);
	}

	assert_true(file_slurp(AT_FDCWD, "docs/screen.md", 1 << 20, &manual) > 0);
	if (!strstr(manual, table)) {
		fputs(table, stdout);
		fail_msg("%s", "docs/screen.md should hold the table above");
	}
	free(manual);
	free(table);
	keymap_free(&keymap);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_key_names_read_back),
		cmocka_unit_test(test_every_keymap_reaches_every_action),
		cmocka_unit_test(test_the_manual_has_the_table_of_keys),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	/* Whoever runs the tests may have a keymap of their own. */
	setenv("XDG_CONFIG_HOME", "/nonexistent", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
