/* From the sums that the BPF programs keep to the slices of a frame. */
#include "frame/grain.h"
#include "source/bpf/state.h"

#if HAVE_BPF

#include "machine/cgroups.h"

_Static_assert(TASK_COUNTS_SUBINTERVALS == SUBINTERVALS, "shared values");

/* Samples have the cost of reading taken out, which may leave a sum of a few below 0. */
static uint64_t at_least_0(uint64_t sum)
{
	return sum > INT64_MAX ? 0 : sum;
}

/*
 * The hidden clock and the BPF clock are read a moment apart, so the CPU's own times say whether it multiplexed.
 * Rotation can fall into step with the scheduler, so each task has its own running time, and not a share of the CPU's.
 * When multiplexing first happens the clocks were off, and a task's share is unknown: it is given as `unsure`.
 * So it is where a KVM guest had the PMU, since a task's clock does not tell that from multiplexing.
 */
struct group_time bpf_source_time_of(const struct bpf_source *source, int cpu, size_t g,
                                     const struct task_counts_sum *sum, uint64_t *unsure)
{
	struct group_time whole = source->percpu.cpus[cpu].times[g];
	uint64_t read_ns = at_least_0(sum->read_ns), ns = sum->ns ?: read_ns;

	read_ns = MIN(read_ns, ns);
	if (whole.running >= whole.enabled || !whole.running)
		return (struct group_time){ ns, whole.running < whole.enabled ? 0 : read_ns };
	if (source->of_clock[g] >= 0 && source->cpus[cpu].clocked && !source->percpu.cpus[cpu].ran_guests)
		return (struct group_time){ ns, MIN(at_least_0(sum->counts[source->of_clock[g]]), read_ns) };

	uint64_t likely = (uint64_t)((double)read_ns * (double)whole.running / (double)whole.enabled);

	*unsure = ns - likely;
	return (struct group_time){ likely, likely };
}

void bpf_source_add_counts(const struct bpf_source *source, uint64_t *counts, int type, size_t g,
                           const struct task_counts_sum *sum)
{
	const struct layout_group *group = &source->frame->layout->groups.at[g];
	const struct plan_instance *instance = plan_instance_on(&source->context->setup.plan->groups.at[g], type);
	const int *numbers = counters_on(source, MAX(type, 0)) + group->first;

	counts += group->first;
	for (int m = 0; m < group->n_members && instance; m++) {
		if (is_sum(instance, m)) {
			vec_each(slot, &instance->slots)
				counts[m] += slot->is_level_1 ? at_least_0(sum->counts[numbers[slot->member]]) : 0;
		} else if (numbers[m] >= 0) {
			counts[m] += at_least_0(sum->counts[numbers[m]]);
		}
	}
}

static void add_subinterval(const struct bpf_source *source, struct slice_key key, unsigned number,
                            const struct task_counts_sum *sum)
{
	struct frame *frame = source->frame;
	const struct subinterval *subinterval = frame_add_subinterval(frame, frame_add_slice(frame, key), number);

	for (size_t g = 0; g < frame->layout->groups.n; g++) {
		struct group_sample *sample = &subinterval_samples(frame, subinterval)[g];
		int witness = *witness_on(source, key.type, g);
		enum group_kind kind = frame->layout->groups.at[g].kind;
		uint64_t unsure;

		if (kind == GROUP_UNCORE || (kind != GROUP_CORE && !key.stratum))
			continue;
		sample->running += bpf_source_time_of(source, key.cpu, g, sum, &unsure).running;
		sample->witness += witness < 0 ? 0 : at_least_0(sum->counts[witness]);
		bpf_source_add_counts(source, subinterval_counts(frame, subinterval), key.type, g, sum);
	}
}

/* To the task's slice, and to its CPU's. */
static void add_subintervals(const struct bpf_source *source, struct slice_key key, unsigned number,
                             const struct task_counts_sum *sum)
{
	const struct percpu_cpu *cpu = &source->percpu.cpus[key.cpu];

	if (key.flags || cpu->missed || !cpu->counters || (!source->cpus[key.cpu].clocked && !key.stratum))
		return;
	key.type = (int8_t)source->context->setup.machine->cpus[key.cpu].type;
	add_subinterval(source, key, number, sum);
	if (scope_is_whole_cpus(source->context->setup.scope) && !key.stratum)
		add_subinterval(source, (struct slice_key){ .cpu = key.cpu, .type = key.type, .kind = SLICE_CPU },
		                number, sum);
}

static void add_sum(const struct bpf_source *source, struct slice_key key, const struct task_counts_sum *sum)
{
	struct frame *frame = source->frame;
	const struct layout *layout = frame->layout;

	key.type = (int8_t)source->context->setup.machine->cpus[key.cpu].type;
	key.flags |= source->percpu.cpus[key.cpu].missed ? SLICE_MISSED : 0;

	if (key.flags && !cpuset_has(&source->context->setup.machine->types[key.type].cpus, key.cpu)) {
		key.type = (int8_t)(layout->n_types > 1 ? TYPE_ALL : 0);
		notices_add(&frame->notices, NOTICE_PROBLEM,
		            "tasks ran on CPU %d, which is not listed as online, and are not counted there", key.cpu);
	} else if (key.flags && cpuset_has(&source->were_unused, key.cpu)) {
		notices_add(&frame->notices, NOTICE_INFO,
		            "a task came to CPU %d, which was outside the scope's affinity, and was not counted there "
		            "at first",
		            key.cpu);
	} else if (key.flags) {
		notices_add(&frame->notices, NOTICE_INFO,
		            "CPU %d went offline or came online, and was not counted all the time", key.cpu);
	}

	struct slice *slice = frame_add_slice(frame, key);
	/* The first reading on a CPU that returns reaches back to when it left. */
	uint64_t ns = key.flags ? MIN(sum->ns, frame->interval_ns) : sum->ns;

	if (key.kind != SLICE_IDLE)
		slice->cpu_ns += ns;
	for (size_t g = 0; g < layout->groups.n; g++) {
		if (layout->groups.at[g].kind == GROUP_UNCORE)
			continue;

		uint64_t unsure = 0;
		struct group_time time =
			key.flags ? (struct group_time){ ns, 0 } : bpf_source_time_of(source, key.cpu, g, sum, &unsure);
		struct slice_key gap = key;

		slice = frame_add_slice(frame, key);
		slice_times(frame, slice)[g].enabled += time.enabled;
		slice_times(frame, slice)[g].running += time.running;
		if (!key.flags)
			bpf_source_add_counts(source, slice_counts(frame, slice), key.type, g, sum);
		if (!unsure)
			continue;
		gap.flags = SLICE_UNSURE;
		slice_times(frame, frame_add_slice(frame, gap))[g].enabled += unsure;
		if (source->percpu.cpus[key.cpu].ran_guests)
			notices_add(
				&frame->notices, NOTICE_INFO,
				"where a KVM guest had the PMU, multiplexed counts of tasks cannot be scaled and are "
				"partial; --attribution thread scales them");
		else
			notices_add(&frame->notices, NOTICE_INFO,
			            "something else has begun to use the counters: tasks' counts are partial for this "
			            "interval, and scaled from the next");
	}
}

/* How long a time slice that was left out lasted is unknown; any gap at all makes the row partial. */
static void add_sum_and_gap(struct bpf_source *source, struct slice_key key, const struct task_counts_sum *sum)
{
	add_sum(source, key, sum);
	if (!sum->cut && !source->percpu.cpus[key.cpu].has_left)
		return;
	key.type = (int8_t)source->context->setup.machine->cpus[key.cpu].type;
	key.flags = SLICE_MISSED;
	frame_add_unwatched(source->frame, key, 1);
	if ((sum->cut & TASK_COUNTS_UNREPORTED) && !source->percpu.cpus[key.cpu].missed)
		notices_add(
			&source->frame->notices, NOTICE_PROBLEM,
			"the kernel did not report some context switches; the time slices that began with them are not "
			"counted");
	if (sum->cut & TASK_COUNTS_MOVED)
		notices_add(&source->frame->notices, NOTICE_INFO,
		            "a task was moved into or out of the cgroup while it ran; that time slice is not counted");
}

/* Whether a cgroup outside the directory that the programs knew has come to be in the scope. */
static bool is_below_new_top(struct bpf_source *source, uint64_t cgroup)
{
	/* Ids only grow. */
	if (!source->old_top || (cgroup && cgroup < source->old_top))
		return false;
	source->all_cgroups = source->all_cgroups ?: cgroup_table_new("/");

	const char *path = cgroup_table_path(source->all_cgroups, cgroup);

	if (path)
		return cgroups_contains(source->context->setup.scope->cgroup, path);
	source->frame->gaps = GAP_ALL;
	notices_add(&source->frame->notices, NOTICE_INFO,
	            "a cgroup was made and removed between two readings, and may have been the scope's");
	return false;
}

struct task_id bpf_source_identify(const struct bpf_source *source, uint32_t pid, uint32_t tid, uint64_t pid_start,
                                   uint64_t start)
{
	const struct scope *scope = source->context->setup.scope;
	struct task_id id = { (pid_t)pid, (pid_t)tid, 0, 0 };

	if (!tid)
		return id;
	/* A thread that execs takes over its leader's id and start. */
	start = pid == tid ? pid_start : start;
	if (pid_start)
		id.pid_start = scope_start(scope, bpf_load_ticks(source->load, pid_start));
	else
		id = task_names_older(source->context->task_names, id.pid, start ? id.pid : id.tid);
	id.tid = (pid_t)tid;
	if (start)
		id.tid_start = scope_start(scope, bpf_load_ticks(source->load, start));
	return id;
}

/* CPUs are read one after another. What that puts past the end of a thread's interval waits for the next. */
static uint64_t take_run_time(struct bpf_source *source, struct task_id id, uint64_t ns)
{
	struct run_time *time = keyed_add(&source->run_times, id);
	uint64_t taken = MIN(time->owed_ns + ns, source->frame->interval_ns - time->given_ns);

	time->owed_ns += ns - taken;
	time->given_ns += taken;
	return taken;
}

static bool is_owed(void *item, void *unused)
{
	struct run_time *time = item;
	bool stays = time->owed_ns && time->given_ns;

	(void)unused;
	time->given_ns = 0;
	return stays;
}

/* Time on no known task. Its waits are on their threads' own rows, if anywhere. */
static void add_fields_of_other(struct bpf_source *source, int cpu, const struct task_counts_sum *sum)
{
	struct slice_key key = { .cpu = cpu,
		                 .type = (int8_t)source->context->setup.machine->cpus[cpu].type,
		                 .kind = SLICE_OTHER };
	unsigned served = source->context->served;

	frame_add_loss(source->frame, key, served & MEMBERS_OF_MODES, sum->ns);
	frame_add_lacking(source->frame, key,
	                  served & (MEMBERS_OF_IO | MEMBERS_OF_SYSCALLS | (sum->cut ? MEMBERS_OF_MODES : 0)));
	if (served & ~MEMBERS_OF_WAITS)
		notices_add(&source->frame->notices, NOTICE_INFO,
		            "the time under (other) has no user or system time, system calls or I/O");
}

static void add_fields(struct bpf_source *source, struct slice_key key, const struct task_counts_sum *sum)
{
	const __u64 *fields = sum->counts + source->n_counters;
	unsigned members = source->context->served & (MEMBERS_OF_MODES | MEMBERS_OF_IO);

	if (!members || key.kind == SLICE_IDLE)
		return;

	uint64_t ns = key.flags ? 0 : take_run_time(source, slice_task(&key), sum->ns);
	struct task_stats stats = { .lacking = sum->cut ? members : 0 };

	task_stats_split_run_time(&stats, ns,
	                          (struct mode_times){ fields[TASK_COUNTS_UTIME], fields[TASK_COUNTS_STIME] },
	                          (struct mode_times){ fields[TASK_COUNTS_ALL_UTIME], fields[TASK_COUNTS_ALL_STIME] },
	                          sum->flags & PF_NO_USER_MODE);
	stats.of[MEMBER_READ_BYTES] = fields[TASK_COUNTS_READ_BYTES];
	stats.of[MEMBER_WRITE_BYTES] = fields[TASK_COUNTS_WRITE_BYTES];
	if (key.flags || source->percpu.cpus[key.cpu].missed)
		stats = (struct task_stats){ .lacking = members };
	task_stats_keep(&stats, members);
	key.type = (int8_t)source->context->setup.machine->cpus[key.cpu].type;
	frame_add_stats(source->frame, key, &stats);
	if (!stats.lacking &&
	    grain_is_in_step(source->frame, fields[TASK_COUNTS_UTIME] + fields[TASK_COUNTS_STIME], ns))
		frame_add_error(source->frame, key, members & MEMBERS_OF_MODES, ns);
}

static void take_arguments(void *context, const struct task_counts_process *process,
                           const struct task_counts_arguments *arguments)
{
	const struct bpf_source *source = context;

	task_names_note_exec(
		source->context->task_names,
		bpf_source_identify(source, (uint32_t)process->pid, (uint32_t)process->pid, process->pid_start, 0),
		arguments->text, MIN(arguments->length, sizeof(arguments->text)));
}

static void take_entry(void *context, const struct task_counts_key *key, const struct task_counts_sum *sum)
{
	struct bpf_source *source = context;

	if (!key->in_top && !is_below_new_top(source, key->cgroup))
		return;

	struct task task = { .id = bpf_source_identify(source, key->pid, key->tid, sum->pid_start, sum->start),
		             .ppid = (pid_t)sum->ppid,
		             .origin = { (pid_t)sum->ppid, sum->uid + 1, sum->effective_user } };
	struct slice_key slice = task_slice(task.id);

	slice.cgroup = key->cgroup;
	slice.cpu = key->cpu;
	slice.kind = key->tid ? SLICE_TASK : SLICE_IDLE;
	/* It is from before its CPU's present groups were opened. */
	if (key->epoch != bpf_load_cpu(source->load, slice.cpu)->epoch)
		slice.flags = SLICE_MISSED;
	slice.stratum = key->stratum;
	if (key->subinterval)
		add_subintervals(source, slice, key->subinterval - 1U, sum);
	/* Such a sum only repeats some of the samples of another. */
	if (key->subinterval && key->stratum)
		return;
	add_sum_and_gap(source, slice, sum);
	if (key->stratum)
		bpf_source_add_bias(source, slice, sum);
	add_fields(source, slice, sum);
	memcpy(task.name, sum->name, TASK_NAME_SIZE - 1);
	if (key->tid)
		task_names_note_as(source->context->task_names, &task, sum->named_at);
	if (key->tid && sum->changed_user)
		task_names_note_change_of_user(source->context->task_names, task.id);
}

/* Returns whether it held anything. Such a sum has no epoch, so it may span the opening of its CPU's groups. */
static bool take_other(struct bpf_source *source, int cpu, unsigned side, struct task_counts_sum *sum, bool is_in_scope)
{
	struct slice_key key = { .cpu = cpu,
		                 .kind = SLICE_OTHER,
		                 .flags = source->cpus[cpu].got_new_groups[side] ? SLICE_MISSED : 0 };

	if (!sum->ns && !sum->cut)
		return false;
	if (is_in_scope) {
		add_sum_and_gap(source, key, sum);
		add_fields_of_other(source, cpu, sum);
	}
	memset(sum, 0, sizeof(*sum));
	return true;
}

static void take_unreported(struct bpf_source *source, int cpu, unsigned side, struct task_counts_sum *sum)
{
	bool whole = scope_is_whole_cpus(source->context->setup.scope);

	if (sum->cut) {
		source->frame->gaps |= whole ? GAP_TASKS | GAP_CGROUPS : GAP_ALL;
		notices_add(&source->frame->notices, NOTICE_PROBLEM,
		            "the kernel did not report some context switches; the time slices that ended with them are "
		            "on no task");
	}
	sum->cut = 0;
	take_other(source, cpu, side, sum, whole);
}

static void take_overflow(struct bpf_source *source, unsigned side)
{
	uint64_t lost_children = 0;

	for (int cpu = 0; cpu < source->context->setup.machine->cpu_limit; cpu++) {
		struct task_counts_cpu *state = bpf_load_cpu(source->load, cpu);

		lost_children += state->lost_children;
		take_unreported(source, cpu, side, &state->unreported[side]);

		bool has_overflowed = take_other(source, cpu, side, &state->overflow[side], true);

		source->cpus[cpu].got_new_groups[side] = false;
		if (!has_overflowed)
			continue;
		source->frame->gaps |= GAP_TASKS | GAP_CGROUPS;
		notices_add(&source->frame->notices, NOTICE_PROBLEM,
		            "more tasks ran than the BPF table's %zu entries hold, or the kernel had no memory for "
		            "them; the "
		            "rest are counted under (other). Raise --bpf-entries.",
		            bpf_load_entries(source->load));
	}
	if (!lost_children)
		return;
	/* How long they run is unknown; any gap at all makes the total partial. */
	frame_add_unwatched(
		source->frame,
		(struct slice_key){ .cpu = -1, .type = TYPE_ALL, .kind = SLICE_OTHER, .flags = SLICE_MISSED }, 1);
	notices_add(&source->frame->notices, NOTICE_PROBLEM,
	            "the scope has more descendants than the BPF table holds, and some are not counted. Raise "
	            "--bpf-entries.");
}

/*
 * A read() of a CPU's groups can give counts from a later switch than its times are. The programs have both from the
 * flush, and make a CPU just what its rows add up to.
 */
static void recount_cpus(const struct bpf_source *source, struct frame *frame)
{
	vec_each(slice, &frame->slices) {
		if (slice->key.kind != SLICE_CPU || slice->key.flags)
			continue;

		const struct task_counts_sum *all = &source->cpus[slice->key.cpu].all;

		memset(slice_counts(frame, slice), 0, frame->layout->members.n * sizeof(uint64_t));
		for (size_t g = 0; g < frame->layout->groups.n; g++) {
			uint64_t unsure = 0;

			if (frame->layout->groups.at[g].kind == GROUP_UNCORE)
				continue;
			slice_times(frame, slice)[g] = bpf_source_time_of(source, slice->key.cpu, g, all, &unsure);
			slice_times(frame, slice)[g].enabled += unsure;
			bpf_source_add_counts(source, slice_counts(frame, slice), slice->key.type, g, all);
		}
	}
}

/* Idle time is known exactly here, where /proc/stat has it in ticks. */
static void set_busy_times(const struct bpf_source *source, struct frame *frame)
{
	uint64_t *busy_ns = mem_alloc((size_t)source->context->setup.machine->cpu_limit, sizeof(uint64_t));

	vec_each(slice, &frame->slices)
		if ((slice->key.kind == SLICE_TASK || slice->key.kind == SLICE_OTHER) && slice->key.cpu >= 0)
			busy_ns[slice->key.cpu] += slice->cpu_ns;
	vec_each(slice, &frame->slices)
		if (slice->key.kind == SLICE_CPU)
			slice->cpu_ns = busy_ns[slice->key.cpu];
	vec_each(cpu, &frame->cpus)
		if (scope_has_cpu(source->context->setup.scope, cpu->place.cpu))
			cpu->busy_ns = MIN(busy_ns[cpu->place.cpu], frame->interval_ns);
	free(busy_ns);
}

void bpf_source_take_sums(struct bpf_source *source, unsigned full)
{
	const struct source_setup *setup = &source->context->setup;
	struct frame *frame = source->frame;
	bool whole = scope_is_whole_cpus(setup->scope);

	bpf_load_drain(source->load, full, take_entry, source);
	take_overflow(source, full);
	bpf_source_check_samples(source);
	if (source->losses & BPF_LOSS_INTERVAL) {
		frame->gaps = GAP_ALL;
		notices_add(&frame->notices, NOTICE_PROBLEM,
		            "the kernel skipped runs of the BPF programs, so any row may be short");
	}
	keyed_sweep(&source->run_times, is_owed, NULL);
	bpf_load_drain_arguments(source->load, take_arguments, source);
	vec_each(slice, &frame->slices)
		setup->inherited->unexplained_ns -= (int64_t)slice->cpu_ns;
	cgroup_table_free(source->all_cgroups);
	source->all_cgroups = NULL;
	if (whole) {
		recount_cpus(source, frame);
		set_busy_times(source, frame);
	}
}

#endif
