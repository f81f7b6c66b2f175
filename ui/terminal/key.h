/* Keys as numbers, and their names in keymaps and help. */
#pragma once

#include <stdbool.h>

/* A key is a character, or KEY_SPECIAL with a curses key code; either may have KEY_ALT. */
enum {
	KEY_ESCAPE = 27,
	KEY_RUBOUT = 127, /* Backspace, however the terminal sends it */
	KEY_SPECIAL = 1 << 24,
	KEY_ALT = 1 << 25,
};

#define KEY_CONTROL(letter) ((letter)&0x1f)

struct key_label {
	char text[32];
};

/* "q", "Enter", "F5", "Ctrl-N", "Alt-v". Only a single character's case matters. */
bool key_parse(const char *name, int *key);
struct key_label key_label(int key);
/* Terminals differ in what they send for Enter and Backspace. */
int key_normalise(int key);
/* False for one that curses knows and no keymap can name, such as Ctrl-Right. */
bool key_has_name(int key);
bool key_is_printable(int key);
