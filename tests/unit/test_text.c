/* text_utf8, which has to work where there is no UTF-8 locale. */
#include "base/text.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define STRAY "\xef\xbf\xbd"

static void assert_becomes(const char *text, const char *expected)
{
	char *valid = text_utf8(text);

	assert_string_equal(valid, expected);
	free(valid);
}

static void the_first_and_last_character_of_each_range_stay(void **state)
{
	static const char edges[] = "\x01\x7f \xc2\x80\xdf\xbf \xe0\xa0\x80\xed\x9f\xbf \xee\x80\x80\xef\xbf\xbf "
				    "\xf0\x90\x80\x80\xf4\x8f\xbf\xbf";

	(void)state;
	assert_becomes(edges, edges);
}

static void each_byte_of_what_is_no_character_is_replaced(void **state)
{
	(void)state;
	assert_becomes("\x80x\xff", STRAY "x" STRAY);
	/* Cut short */
	assert_becomes("\xe2\x82x\xe2\x82", STRAY STRAY "x" STRAY STRAY);
	/* Longer than need be */
	assert_becomes("\xc1\xbf", STRAY STRAY);
	assert_becomes("\xe0\x9f\xbf", STRAY STRAY STRAY);
	assert_becomes("\xf0\x8f\xbf\xbf", STRAY STRAY STRAY STRAY);
	/* Surrogates */
	assert_becomes("\xed\xa0\x80", STRAY STRAY STRAY);
	assert_becomes("\xed\xbf\xbf", STRAY STRAY STRAY);
	/* Past U+10FFFF */
	assert_becomes("\xf4\x90\x80\x80", STRAY STRAY STRAY STRAY);
	assert_becomes("\xf8\x88\x80\x80\x80", STRAY STRAY STRAY STRAY STRAY);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_and_last_character_of_each_range_stay),
		cmocka_unit_test(each_byte_of_what_is_no_character_is_replaced),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
