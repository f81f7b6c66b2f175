/* What each kind of argument means. The table names these. */
#pragma once

#include "cli/option_table.h"

/* These fill in the row's field. A choice is the place of the argument among the row's words. */
option_setter set_flag, set_text, set_number, add_text, set_choice, set_from, set_to, set_keep, set_keep_size;

option_setter set_filter, add_metric, add_processes, add_threads, set_cgroup, set_cpus, set_initial_delay, set_view,
	set_seconds, set_milliseconds, set_format, set_separator, set_top, set_warmup, set_max_overhead, set_max_time,
	add_budget, set_replay, set_off_cpu, set_wakers, set_branch_filter, add_operand, set_help_form;

/* Looks up the names after -p and -u on this machine. In a replay they speak of the one that was recorded. */
int options_find_names(struct settings *settings, struct error *error);
