/* What batch output and the screen both drive: the plan, its source or a recording, the timer and the history. */
#pragma once

#include "base/waiter.h"
#include "metric/selection.h"
#include "monitor/overview.h"
#include "profile/profiler.h"

struct monitor;

/* What a live profile is to sample. All is borrowed for the call. */
struct profile_target {
	const struct profile_kind *kind;
	const struct scope *scope;
	const struct selection *selection;
};

/*
 * Opens the counters, and forks a command without letting it run. It borrows the settings and keeps them current.
 * -EINVAL is the user's mistake. Only in batch mode is it a failure that nothing can be counted.
 */
int monitor_open(struct monitor **result, struct settings *settings, struct error *error);
/* Starts the clock and the command. On the screen the first interval is short, so that a table appears at once. */
int monitor_start(struct monitor *monitor, struct error *error);
/*
 * Waits until there is something for the caller to do, counting and recording meanwhile. Returns `enum wake` bits;
 * WAKE_TIME is for the caller's own deadline, which may be WAIT_FOREVER. WAKE_ENDED is given once.
 */
unsigned monitor_wait(struct monitor *monitor, int keyboard, uint64_t deadline_ns);

struct run {
	struct frame *sum; /* of all that was counted, with the profile of each interval; or NULL */
	int status;        /* the command's */
	bool left_processes;
};

/* Where the runs repeat: lets groups that do not fit together count in passes of their own. Returns how many. */
int monitor_share_out(struct monitor *monitor);
/* Runs a command from start to end, for one pass. The sum is the caller's, whatever this returns. */
int monitor_run(struct monitor *monitor, char *const *command, int pass, struct run *run, struct error *error);
/* The end of what that command wrote to stderr; to be freed. */
char *monitor_last_output(const struct monitor *monitor);
/* A report with the members and metrics of such runs, and no counts. */
struct report *monitor_blank_report(struct monitor *monitor);

/* Closing tracepoints is slow: restore the terminal first. */
void monitor_close(struct monitor *monitor);

/* Else it replays a recording. */
bool monitor_is_live(const struct monitor *monitor);
/* These three are NULL in a replay. */
struct layout *monitor_layout(const struct monitor *monitor);
const struct machine *monitor_machine(const struct monitor *monitor);
const struct setup *monitor_setup(const struct monitor *monitor);

/* The frame on show, or the one so many intervals before it; NULL where there is none. Good until the next call below,
 * or wait. */
struct frame *monitor_frame(struct monitor *monitor, size_t back);
/* All intervals since the groups last changed, up to the newest; or NULL. */
struct frame *monitor_total(struct monitor *monitor);
/* The same, as a command's totals: they are partial if counting was changed or interrupted while it ran. */
struct frame *monitor_command_total(struct monitor *monitor);
/* The report borrows its metrics: free it before the next monitor_select, or report of a frame with another layout. */
struct report *monitor_report(struct monitor *monitor, struct frame *frame, const struct query *query);

/* Counts something else from now on; copies the selection. After a failure the old groups run on. */
int monitor_select(struct monitor *monitor, const struct selection *selection, struct error *error);
/* Without BPF this may change the source; a short interval follows then, and WAKE_FRAME. */
void monitor_set_view(struct monitor *monitor, enum view view);
/* Who preempts whom, and the length of each wait, cost time at every switch: they are noted only while they are shown.
 */
void monitor_show_details(struct monitor *monitor, bool shown);
void monitor_set_interval(struct monitor *monitor, uint64_t interval_ns);
/*
 * Opens a profiler, which monitor_wait then drains. It has the counters, and no frames come meanwhile, unless it is to
 * be stored in those. In batch mode --profile does this from the start, and WAKE_FRAME stands for a tick of the
 * profiler. In a replay the target is NULL, and whoever opens it loads it.
 */
int monitor_open_profile(struct monitor *monitor, const struct profile_target *target, struct error *error);
/* Whether its costs come with the frames, so that a tick is due after each. */
bool monitor_frames_have_profile(const struct monitor *monitor);
/* NULL while there is none. */
struct profiler *monitor_profiler(const struct monitor *monitor);
/* Without `resume_counting` the run is over, and the slow part is left to monitor_close. */
void monitor_close_profile(struct monitor *monitor, bool resume_counting);
/* The scope as counted: with the command's pid, and narrowed to the user's own processes where it had to be. */
const struct scope *monitor_scope(const struct monitor *monitor);

/* grouptop's own share of all CPUs lately, with its BPF program's; from 0 to 1. 0 in a replay. */
double monitor_overhead(const struct monitor *monitor);

struct position {
	bool paused;  /* the frame on show stays; live counting goes on */
	bool is_file; /* or a folder */
	bool is_folder;
	bool is_being_written; /* of a folder */
	bool ended;
	size_t behind;     /* intervals from the frame on show to the newest kept */
	uint64_t start_ns; /* of a replay: its --from */
	uint64_t end_ns;   /* time_ns of the newest frame, or of a recorded file's last */
	double speed;      /* of a replay */
};

struct position monitor_position(const struct monitor *monitor);
/* Going on from a pause returns to the newest frame when live, and plays on from here in a recorded file. */
void monitor_pause(struct monitor *monitor, bool paused);
/* Pauses, and moves by so many intervals, as far as there are any. */
void monitor_step(struct monitor *monitor, int intervals);
/* As time_spec_parse. In a recorded file it allows for suspends, which move the time of day. */
double monitor_find_time(struct monitor *monitor, const char *text, struct run_span run);
/* For a folder: the time of day, from the epoch, at a time of the recording. */
uint64_t monitor_wall_at(const struct monitor *monitor, uint64_t time_ns);
/* Shows the frame at this time_ns, or the nearest there is. */
void monitor_seek(struct monitor *monitor, uint64_t time_ns);
void monitor_set_speed(struct monitor *monitor, double speed);

/* The recorder's command line; or NULL. */
const char *monitor_recorded_command(const struct monitor *monitor);
/* The rest of this paragraph is for recorded files only. */
void monitor_choose_overview(struct monitor *monitor, struct overview *overview, const struct report *report,
                             struct overview_subject subject);
/* The sum of the range's intervals, from the last change of groups or reboot in it; the caller's. NULL after an error.
 */
struct frame *monitor_sum_range(struct monitor *monitor, struct time_range range, struct error *error);
int monitor_save_range(struct monitor *monitor, struct time_range range, const char *path, struct error *error);
/*
 * Makes the profile that of a row, within another: in a range, or with NULL in the frame on show, of a stream too. Free
 * its reports first. -ENOENT if nothing was sampled then; -EAGAIN if it is only of the last of several profiles.
 */
int monitor_load_profile(struct monitor *monitor, const struct time_range *range, struct row_key row,
                         struct row_key within);

/* Whether a launched command is running. */
bool monitor_command_runs(struct monitor *monitor);
/* For a failure to write, which must not cost the command its work. Whether one runs; a notice then says so. */
bool monitor_spare_command(struct monitor *monitor);
/* What there is to say on stderr about the command, so far. */
const notices *monitor_command_notices(const struct monitor *monitor);
/* Once it is over: ends a command that still runs, and writes to `fd` what it printed behind the screen. */
void monitor_finish(struct monitor *monitor, int fd);
/* The exit status so far: the command's, or 1 after a failure. `error` gets what there is to say, or an empty text. */
int monitor_status(const struct monitor *monitor, struct error *error);
