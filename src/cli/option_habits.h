/* Command lines that are read otherwise than they were probably meant. What has a meaning keeps it, with a remark. */
#pragma once

#include "cli/option_table.h"

/* The last argument of each option that has been given, or "" for one that takes none. */
typedef const char *option_arguments[OPTION_IDS];

/* Before an option is applied. `flag` is as typed, without its argument. */
int habits_check_option(struct options *options, option_arguments given, int id, const char *flag, const char *argument,
                        struct error *error);
/* For a command with no "--" before it. `flag` is the option that it follows, or NULL. */
int habits_check_command(const char *word, const char *flag, struct error *error);
/* Once all are applied. */
void habits_note_ignored(struct options *options, const option_arguments given);
