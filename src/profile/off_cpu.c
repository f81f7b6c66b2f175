/*
 * At a switch the kernel writes the sample, and then a record that says whether the thread was preempted. If it was
 * not, it is blocked until its wake-up. What follows, on the run queue, is no part of that.
 */
#include "profile/off_cpu.h"

#include "base/clock.h"
#include "base/keyed.h"
#include "profile/waker_stacks.h"
#include "symbol/blocked.h"

#define UNWOKEN_SHARE 0.01 /* of the waits: so many may end unseen before their time is an estimate */

enum thread_state {
	THREAD_RUNNABLE,
	THREAD_LEAVING, /* it was sampled, and may only be preempted */
	THREAD_BLOCKED,
	THREAD_UNKNOWN, /* /proc is to be asked */
	THREAD_EXITED,
};

struct off_cpu_thread {
	pid_t tid;
	struct sample_origin origin;
	enum thread_state state;
	uint64_t since; /* it is charged up to here */
	bool is_new_wait;
	bool has_run;      /* since the profile began */
	uint64_t switches; /* its voluntary ones, if it was /proc that told of this wait; else 0 */
	struct location *frames;
	size_t depth;
};

struct off_cpu {
	struct profile *profile;
	struct sample_times *times;
	const struct scope *scope;
	KEYED(struct off_cpu_thread, tid) threads;
	uint64_t start;
	bool follows_wakers;
	struct waker_stacks wakers;
	bool has_sampled_threads; /* else it is whole CPUs that are sampled */
	bool has_lost, has_newcomers;
	uint64_t woken, unwoken;
};

struct off_cpu *off_cpu_new(struct profile *profile, struct sample_times *times, const struct scope *scope,
                            bool follows_wakers)
{
	struct off_cpu *off_cpu = mem_alloc(1, sizeof(*off_cpu));

	*off_cpu = (struct off_cpu){
		.profile = profile, .times = times, .scope = scope, .follows_wakers = follows_wakers
	};
	return off_cpu;
}

static struct off_cpu_thread *find_or_add(struct off_cpu *off_cpu, pid_t pid, pid_t tid)
{
	struct off_cpu_thread *thread = keyed_add(&off_cpu->threads, tid);

	thread->origin = (struct sample_origin){ .pid = pid, .tid = tid, .cpu = -1, .program = thread->origin.program };
	return thread;
}

static bool is_scheduler(const struct resolver *resolver, const struct location *frame)
{
	const struct function *function = resolver_function(resolver, frame->function);

	return strcmp(function->path, KERNEL_OBJECT) == 0 &&
	       (strstr(function->name, "schedule") || strstr(function->name, "perf_event_task_sched"));
}

/* Every wait ends in the scheduler, so its frames are left out, as they are for /proc's wchan. */
static void set_stack(struct off_cpu *off_cpu, struct off_cpu_thread *thread, const struct location *frames,
                      size_t depth)
{
	struct resolver *resolver = &off_cpu->profile->resolver;

	for (; depth > 1 && is_scheduler(resolver, frames); depth--)
		frames++;
	thread->frames = memcpy(mem_resize(thread->frames, depth, sizeof(*frames)), frames, depth * sizeof(*frames));
	thread->depth = depth;
	thread->origin.program = resolver_program(resolver, thread->origin.pid);
}

/* The frames on top are innermost first, in room for a whole stack. See value_of in tree.c for STACK_NS. */
static void charge_below(struct off_cpu *off_cpu, struct off_cpu_thread *thread, uint64_t time, struct location *frames,
                         size_t n_on_top)
{
	double ns = (double)since(time, MAX(thread->since, off_cpu->start));
	double values[OFF_CPU_VALUES] = { [STACK_SAMPLES] = 1,
		                          [STACK_NS] = thread->has_run ? ns : 0,
		                          [OFF_CPU_BLOCKED_TIME] = ns,
		                          [OFF_CPU_WAITS] = thread->is_new_wait };

	memcpy(frames + n_on_top, thread->frames, thread->depth * sizeof(*frames));
	if (ns > 0 || thread->is_new_wait)
		profile_add(off_cpu->profile, &thread->origin, frames, n_on_top + thread->depth, values);
	thread->since = MAX(thread->since, time);
	thread->is_new_wait = false;
}

static size_t room_on_top(const struct off_cpu *off_cpu, const struct off_cpu_thread *thread)
{
	return off_cpu->follows_wakers ? STACK_DEPTH_MAX - thread->depth : 0;
}

/* For a wait whose waker is not known. The label stands for that. */
static void charge_until(struct off_cpu *off_cpu, struct off_cpu_thread *thread, uint64_t time, const char *label)
{
	struct location frames[STACK_DEPTH_MAX];
	bool has_label = room_on_top(off_cpu, thread);

	if (has_label)
		*frames = resolver_label(&off_cpu->profile->resolver, label);
	charge_below(off_cpu, thread, time, frames, has_label);
}

static void take_sample(void *context, const struct charge *charge)
{
	struct off_cpu *off_cpu = context;
	const struct sample_head *head = &charge->sample->head;
	struct location frames[STACK_DEPTH_MAX];

	/* An idle CPU waits for nothing, and nor does a thread that has exited. */
	if (head->tid <= 0 || head->pid <= 0)
		return;

	struct off_cpu_thread *thread = find_or_add(off_cpu, head->pid, head->tid);

	if (thread->state == THREAD_EXITED)
		return;
	set_stack(off_cpu, thread, frames, stack_of_sample(&off_cpu->profile->resolver, charge->sample, frames));
	thread->state = THREAD_LEAVING;
	thread->has_run = true;
	thread->since = head->time;
	thread->switches = 0;
}

static void take_wakeup(void *context, pid_t tid, const struct sample *sample, bool is_interrupt)
{
	struct off_cpu *off_cpu = context;
	struct off_cpu_thread *thread = keyed_find(&off_cpu->threads, tid);
	struct location frames[STACK_DEPTH_MAX];

	if (!thread || thread->state != THREAD_BLOCKED)
		return;

	bool is_in_scope = scope_is_whole_cpus(off_cpu->scope) || keyed_find(&off_cpu->threads, sample->head.tid);
	size_t room = room_on_top(off_cpu, thread);

	thread->has_run = true;
	charge_below(off_cpu, thread, sample->head.time, frames,
	             room ? waker_stack(&off_cpu->wakers, &off_cpu->profile->resolver, sample, is_interrupt,
	                                is_in_scope, frames, room)
	                  : 0);
	thread->state = THREAD_RUNNABLE;
	off_cpu->woken++;
}

static void take_switch(struct off_cpu *off_cpu, const struct perf_event_header *record)
{
	struct off_cpu_thread *thread = keyed_find(&off_cpu->threads, record_trailer(record)->tid);
	bool is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;

	if (thread && is_out && thread->state == THREAD_LEAVING) {
		thread->is_new_wait = !(record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
		thread->state = thread->is_new_wait ? THREAD_BLOCKED : THREAD_RUNNABLE;
	} else if (thread && !is_out && thread->state == THREAD_BLOCKED) {
		off_cpu->unwoken += record_trailer(record)->time > MAX(thread->since, off_cpu->start);
		thread->has_run = true;
		charge_until(off_cpu, thread, record_trailer(record)->time, UNKNOWN_WAKER_NAME);
		thread->state = THREAD_RUNNABLE;
	}
}

/* Any wait may have ended unseen. */
static void take_loss(struct off_cpu *off_cpu)
{
	vec_each(thread, &off_cpu->threads) {
		if (thread->state != THREAD_BLOCKED && thread->state != THREAD_UNKNOWN)
			thread->switches = 0;
		thread->state = THREAD_UNKNOWN;
	}
	off_cpu->times->has_gap = off_cpu->has_lost = true;
}

static void set_state(struct off_cpu *off_cpu, pid_t pid, pid_t tid, enum thread_state state)
{
	if (tid <= 0)
		return;

	struct off_cpu_thread *thread = find_or_add(off_cpu, pid, tid);

	thread->state = state;
	thread->switches = 0;
}

static void preview_record(void *context, const struct perf_event_header *record)
{
	profile_preview(((struct off_cpu *)context)->profile, record);
}

static void take_record(void *context, const struct perf_event_header *record)
{
	struct off_cpu *off_cpu = context;
	const struct fork_record *task = (const void *)record;

	resolver_follow(&off_cpu->profile->resolver, record);
	if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE)
		take_switch(off_cpu, record);
	else if (record->type == PERF_RECORD_LOST)
		take_loss(off_cpu);
	else if (record->type == PERF_RECORD_EXIT || record->type == PERF_RECORD_FORK)
		set_state(off_cpu, task->pid, task->tid,
		          record->type == PERF_RECORD_EXIT ? THREAD_EXITED : THREAD_RUNNABLE);
	else if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
		set_state(off_cpu, record_trailer(record)->pid, record_trailer(record)->tid, THREAD_RUNNABLE);
}

static void take_attached(void *context, pid_t pid, pid_t tid)
{
	struct off_cpu *off_cpu = context;

	profile_attach(off_cpu->profile, pid, tid);
	off_cpu->has_sampled_threads = off_cpu->has_newcomers = true;
	/* A held command is blocked by us, and is not seen to run again before its exec. */
	set_state(off_cpu, pid, tid, off_cpu->scope->before_exec ? THREAD_RUNNABLE : THREAD_UNKNOWN);
}

static void ignore_count(void *context, const struct charge *total)
{
	(void)context, (void)total;
}

struct sample_hooks off_cpu_hooks(struct off_cpu *off_cpu)
{
	return (struct sample_hooks){ .context = off_cpu,
		                      .charge = take_sample,
		                      .count = ignore_count,
		                      .preview = preview_record,
		                      .record = take_record,
		                      .attached = take_attached,
		                      .wakeup = take_wakeup };
}

static uint64_t count_switches(const struct off_cpu_thread *thread)
{
	uint64_t switches;

	return procfs_voluntary_switches(thread->origin.tid, &switches) < 0 ? 0 : switches;
}

/* To be in another wait by now, it would have had to leave a CPU once more. */
static bool is_in_same_wait(const struct off_cpu_thread *thread)
{
	return thread->switches && thread_is_blocked(thread->origin.pid, thread->origin.tid) &&
	       count_switches(thread) == thread->switches;
}

/* Whatever the thread has done since its events were opened is still in the rings, and will put this right. */
static void ask_proc(struct off_cpu *off_cpu, struct off_cpu_thread *thread, uint64_t now)
{
	struct location frames[STACK_DEPTH_MAX];
	uint64_t switches = count_switches(thread);
	size_t depth = blocked_stack(&off_cpu->profile->resolver, thread->origin.pid, thread->origin.tid, frames);

	thread->switches = depth ? switches : 0;
	if (depth)
		set_stack(off_cpu, thread, frames, depth);
	thread->state = depth ? THREAD_BLOCKED : THREAD_RUNNABLE;
	thread->since = now;
	thread->is_new_wait = false;
}

static void list_unknown(struct off_cpu *off_cpu)
{
	if (off_cpu->has_sampled_threads || scope_names_tasks(off_cpu->scope) || off_cpu->scope->has_user)
		return;

	scope_threads listed = scope_list_threads(off_cpu->scope, true);

	vec_each(each, &listed)
		if (!keyed_find(&off_cpu->threads, each->tid))
			set_state(off_cpu, each->pid, each->tid, THREAD_UNKNOWN);
	vec_free(&listed);
}

void off_cpu_start(void *state)
{
	struct off_cpu *off_cpu = state;

	list_unknown(off_cpu);
	vec_each(thread, &off_cpu->threads)
		if (thread->state == THREAD_UNKNOWN || off_cpu->start)
			ask_proc(off_cpu, thread, 0);
	off_cpu->start = sample_clock_now();
}

void off_cpu_meet_newcomers(void *state)
{
	struct off_cpu *off_cpu = state;

	if (!off_cpu->has_newcomers || off_cpu->has_lost)
		return;
	vec_each(thread, &off_cpu->threads)
		if (thread->state == THREAD_UNKNOWN)
			ask_proc(off_cpu, thread, sample_clock_now());
	off_cpu->has_newcomers = false;
}

static void keep_names(struct resolver *resolver, const struct off_cpu_thread *thread)
{
	resolver_keep(resolver, thread->origin.program, 0);
	for (size_t i = 0; i < thread->depth; i++)
		resolver_keep(resolver, thread->frames[i].function, 0);
}

static bool is_alive(void *item, void *unused)
{
	struct off_cpu_thread *thread = item;
	bool has_exited = task_has_exited(thread->origin.pid, thread->tid);

	(void)unused;
	if (has_exited)
		free(thread->frames);
	return !has_exited;
}

void off_cpu_flush(void *state, uint64_t now)
{
	struct off_cpu *off_cpu = state;

	/* A ring that is still full has not told of its loss yet. */
	if (off_cpu->times->has_losses && !off_cpu->has_lost)
		take_loss(off_cpu);
	if (off_cpu->has_lost)
		list_unknown(off_cpu);
	off_cpu->has_lost = false;
	waker_stacks_forget(&off_cpu->wakers);
	keyed_sweep(&off_cpu->threads, is_alive, NULL);
	vec_each(thread, &off_cpu->threads) {
		if (thread->state == THREAD_UNKNOWN && is_in_same_wait(thread))
			thread->state = THREAD_BLOCKED;
		if (thread->state == THREAD_UNKNOWN)
			ask_proc(off_cpu, thread, now);
		if (thread->state == THREAD_BLOCKED)
			charge_until(off_cpu, thread, now, STILL_WAITING_NAME);
		if (thread->state == THREAD_BLOCKED || thread->state == THREAD_LEAVING)
			keep_names(&off_cpu->profile->resolver, thread);
	}
}

bool off_cpu_lacks_wakeups(const struct off_cpu *off_cpu)
{
	return (double)off_cpu->unwoken > UNWOKEN_SHARE * (double)(off_cpu->woken + off_cpu->unwoken);
}

bool off_cpu_has_seen_wakeups(const struct off_cpu *off_cpu)
{
	return off_cpu->woken > 0;
}

void off_cpu_free(void *state)
{
	struct off_cpu *off_cpu = state;

	vec_each(thread, &off_cpu->threads)
		free(thread->frames);
	waker_stacks_forget(&off_cpu->wakers);
	keyed_free(&off_cpu->threads);
	free(off_cpu);
}
