/* Habits from other tools: what they would mean here, and what to type instead. */
#pragma once

#include "cli/option_table.h"

/* What to do in place of a flag that is known from other tools, or NULL. Some differ in a profile. */
const char *habits_equivalent(const char *flag, bool for_profile);
/* Before the option joins those that were given. Adds a remark where it may not do what was meant. */
void habits_check_option(struct options *options, const struct given_option *now);
/* For the first word of a command, with no -- before it. `flag` is the option before it, or NULL. */
int habits_check_command(const char *word, const char *flag, struct error *error);
