/* All that the user asked for, on the command line or since. */
#pragma once

#include "finding/rule.h"
#include "profile/kind.h"
#include "record/record.h"
#include "scope/child.h"
#include "source/source.h"

#define SCREEN_MAX_OVERHEAD 2.0 /* percent */
#define FOLDER_INTERVAL_NS UINT64_C(5000000000)
#define FOLDER_KEEP_NS (7 * INTERVAL_MAX_NS)
#define FOLDER_KEEP_BYTES (UINT64_C(1) << 30)
#define FOLDER_FREQUENCY 19 /* a prime, as the default is */
#define INTERVAL_MIN_NS UINT64_C(10000000)
#define INTERVAL_MAX_NS UINT64_C(86400000000000)

enum rotation_choice {
	ROTATION_RANDOM,
	ROTATION_KERNEL,
};

/* What whoever takes the frames needs of them. It is settled once, from the mode and the output's format. */
struct needs {
	/* The screen: frames are kept for going back, any view may be wanted, and a failure is shown and not fatal. */
	bool is_interactive;
	bool only_sum;     /* the single intervals are of no interest */
	bool sums_profile; /* a profile's costs add up over the whole run */
	bool rows;         /* a command's processes are told apart */
	bool details;      /* all that a recording would have: gauges, waits, and a profile beside the counts */
	bool breakdown;    /* of each row's waits, which are counted if no member is one */
	bool why;          /* all that the rules need is counted */
	bool repeats;      /* the command is given anew for each monitor_run */
	bool only_records; /* the output goes to /dev/null, so none is made */
	enum child_output command_output;
};

struct live_settings {
	enum attribution attribution;
	enum rotation_choice rotation;
	const char *root;     /* --sysroot: in place of "/" for CPUs and PMUs */
	const char *tables;   /* the folder of the vendors' tables */
	uint64_t bpf_entries; /* 0: the default */
	double max_overhead;  /* in percent; 0: no bound */
	bool max_overhead_given;
	const char *core_type;    /* that the command is held on */
	const char *control;      /* perf's --control */
	int64_t initial_delay_ms; /* -1: until it is enabled */
};

struct replay_settings {
	const char *path; /* NULL: the run is live */
	bool is_perf_data;
	const char *from, *to;
	const char *earlier_from, *earlier_to; /* where either is given twice: of the first side of --diff */
	/* Those of -p and -u, which speak of the machine that was recorded. The first are owned. */
	strings process_names;
	const char *user_name;
};

struct record_settings {
	const char *path;
	bool overwrite, is_folder;
	struct folder_limits keep;
};

struct profile_settings {
	const struct profile_kind *kind; /* that the run starts with; or NULL */
	bool comm, debuginfod;
	const char *call_graph, *branch_filter;
	uint64_t frequency; /* 0: the default */
};

/* Plain pointers are borrowed, from argv or from whoever read the configuration, and are NULL when not given. */
struct settings {
	/* The screen may change these four, through the monitor. */
	struct selection selection;
	enum view view;
	uint64_t interval_ns;
	const char *hybrid;

	bool view_given, interval_given;
	struct scope scope;
	char *const *command;
	uint64_t iterations; /* 0: no limit */
	const char *keymap;
	rules rules; /* none, unless findings are wanted; owned */
	char *typed; /* the whole command line, quoted for a shell; owned */
	struct needs needs;
	struct live_settings live;
	struct replay_settings replay;
	struct record_settings record;
	struct profile_settings profile;
};

/* The view that the scope implies. */
enum view settings_default_view(const struct settings *settings);
/* Whether its scope narrows a replay. */
bool settings_has_scope(const struct settings *settings);
/* Whether a live profile is to be put in the frames, and so has counting go on beside it. */
bool settings_stores_profile(const struct settings *settings);
/* After a failure there may still be one to close. */
int settings_open_machine(const struct settings *settings, struct machine **machine, struct error *error);
struct source_wish settings_source_wish(const struct settings *settings, const struct machine *machine);
/* A command line that gives this set-up, quoted for a shell. */
char *settings_command_line(const struct settings *settings);
/* The options that choose the recording and its part, quoted for a shell; NULL if the run is live. */
char *settings_replay_options(const struct settings *settings);
void settings_free(struct settings *settings);
