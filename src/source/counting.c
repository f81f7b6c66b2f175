#include "source/counting.h"

#include "base/clock.h"
#include "event/perf.h"
#include "frame/task_stats.h"
#include "machine/privilege.h"
#include "machine/procfs.h"
#include "scope/affinity.h"
#include "source/source.h"

#include <errno.h>
#include <linux/capability.h>
#include <unistd.h>

char *source_bpf_obstacle(const struct machine *machine)
{
	if (!HAVE_BPF)
		return mem_strdup("this build has no libbpf");
	if (!privilege_has(CAP_SYS_ADMIN) && !(privilege_has(CAP_BPF) && privilege_has(CAP_PERFMON)))
		return mem_strdup("BPF takes root, or the capabilities CAP_PERFMON and CAP_BPF");
	if (!procfs_in_first_pid_namespace())
		return mem_strdup("the ids that BPF sees are wrong inside this PID namespace");

	int refusal = perf_try_cpus(machine);

	return refusal ? mem_printf("BPF needs events on whole CPUs, which the kernel refuses (%s)", strerror(-refusal))
	               : NULL;
}

/* Linux interrupts every CPU dozens of times to attach the programs, which a process on other CPUs is not worth. */
static char *spare_isolated_cpus(const struct source_wish *wish)
{
	const struct machine *machine = wish->machine;

	if (wish->needs_bpf || !cpuset_count(&machine->isolated) || (!wish->scope->pids.n && !wish->scope->tids.n))
		return NULL;

	struct cpuset allowed = scope_allowed_cpus(wish->scope, machine);

	cpuset_each(cpu, &machine->isolated)
		if (cpuset_has(&machine->online, cpu) && !cpuset_has(&allowed, cpu))
			return mem_printf("starting BPF would interrupt isolated CPU %d; --attribution bpf starts it "
			                  "all the same",
			                  cpu);
	return NULL;
}

void source_wish_add_plan(struct source_wish *wish, const struct plan *plan)
{
	wish->wants_rows |= plan_has_uprobe(plan);
	vec_each(group, &plan->groups) {
		vec_each(member, &group->members) {
			wish->has_waits |= MEMBER_BIT(member->kind) & MEMBERS_OF_THREAD_STATES;
			wish->needs_bpf |= MEMBER_BIT(member->kind) & (MEMBERS_OF_REASONS | MEMBERS_OF_SYSCALLS |
			                                               MEMBERS_OF_SINGLE_WAITS | MEMBERS_OF_LIFE);
		}
	}
}

enum source_kind source_choose(const struct source_wish *wish, char **why)
{
	bool of_cpus = !wish->command && scope_is_whole_cpus(wish->scope) && view_is_of_cpus(wish->view);

	*why = NULL;
	if (wish->attribution == ATTRIBUTION_BPF)
		return SOURCE_BPF;
	if (wish->command && wish->summary && wish->view == VIEW_PROCESS && !wish->wants_rows && !wish->has_waits)
		return SOURCE_LAUNCH;
	/* Without /proc/stat, only BPF knows how busy a CPU is. */
	if (of_cpus && !wish->detailed && access("/proc/stat", R_OK) == 0)
		return SOURCE_CPU;
	if (wish->attribution != ATTRIBUTION_THREAD &&
	    !(*why = source_bpf_obstacle(wish->machine) ?: spare_isolated_cpus(wish)))
		return SOURCE_BPF;
	if (of_cpus)
		return SOURCE_CPU;
	return wish->command && wish->view != VIEW_THREAD && wish->view != VIEW_CGROUP && !wish->wants_rows
	               ? SOURCE_LAUNCH
	               : SOURCE_THREAD;
}

int counting_prepare(const struct counting *counting, const struct selection *selection, unsigned flags,
                     struct setup *setup, struct error *error)
{
	int status = setup_build(setup, selection, counting->machine, flags, error);

	if (status)
		return status;

	struct layout *layout = layout_from_plan(&setup->plan, counting->machine, "");

	status = metrics_check(&setup->metrics, layout, error);
	layout_unref(layout);
	if (status)
		setup_free(setup);
	return status;
}

static bool same_slots(const plan_slots *a, const plan_slots *b)
{
	for (size_t i = 0; i < a->n && a->n == b->n; i++)
		if (memcmp(&a->at[i].attr, &b->at[i].attr, sizeof(a->at[i].attr)) != 0)
			return false;
	return a->n == b->n;
}

bool counting_same_groups(const struct setup *a, const struct setup *b)
{
	if (a->plan.groups.n != b->plan.groups.n)
		return false;
	for (size_t g = 0; g < a->plan.groups.n; g++) {
		const struct plan_group *left = &a->plan.groups.at[g], *right = &b->plan.groups.at[g];

		if (strcmp(left->text, right->text) != 0 || left->instances.n != right->instances.n)
			return false;
		for (size_t i = 0; i < left->instances.n; i++)
			if (!same_slots(&left->instances.at[i].slots, &right->instances.at[i].slots))
				return false;
	}
	return true;
}

/* With no scope given, it is all that the user may see. Where nothing can be counted, that is every process's CPU%. */
static bool sees_only_own(const struct counting *counting, const struct source_wish *wish, enum source_kind kind)
{
	return kind == SOURCE_THREAD && scope_is_whole_cpus(wish->scope) && !wish->scope->all && !wish->command &&
	       !privilege_has(CAP_PERFMON) && !privilege_has(CAP_SYS_ADMIN) &&
	       plan_counts_anything(&counting->setup.plan);
}

static int open_kind(struct counting *counting, const struct source_wish *wish, enum source_kind kind,
                     struct error *error)
{
	bool own = sees_only_own(counting, wish, kind);

	counting_close(counting);
	/* Descendants that already run would inherit nothing. */
	counting->kind = kind == SOURCE_LAUNCH && !counting->scope.before_exec ? SOURCE_THREAD : kind;
	counting->scope.has_user = own || wish->scope->has_user;
	counting->scope.user = own ? getuid() : wish->scope->user;

	char *scope = wish->command ? mem_printf("command %s", wish->command) : scope_describe(&counting->scope);

	counting->layout = layout_from_plan(&counting->setup.plan, counting->machine, scope);
	free(scope);

	struct source_setup setup = {
		.machine = counting->machine,
		.plan = &counting->setup.plan,
		.layout = counting->layout,
		.scope = &counting->scope,
		.inherited = &counting->inherited,
		.view = wish->view,
		.detailed = wish->detailed,
		.wants_breakdown = wish->wants_breakdown,
		.is_stored = wish->is_stored,
		.delays_rotation = wish->delays_rotation,
		.only_total = wish->only_total,
		.map_entries = wish->map_entries,
		.max_overhead = wish->max_overhead,
	};

	return source_open(&counting->source, counting->kind, &setup, error);
}

/* With hundreds of events, groups on each thread would reach few of them. Whole CPUs still give the total. */
static bool only_cpus_fit(const struct counting *counting, const struct source_wish *wish)
{
	if (wish->screen || wish->command || wish->view != VIEW_PROCESS || !scope_is_whole_cpus(wish->scope))
		return false;

	scope_threads threads = scope_list_threads(wish->scope, false);
	size_t members = 0, n_threads = threads.n;

	vec_each(group, &counting->setup.plan.groups)
		members += group->members.n;
	vec_free(&threads);
	return (long)(members * n_threads) > perf_fd_budget();
}

int counting_open(struct counting *counting, struct source_wish wish, struct error *error)
{
	static const char *const instead[] = { [SOURCE_CPU] = "counting whole CPUs",
		                               [SOURCE_THREAD] = "counting thread by thread",
		                               [SOURCE_LAUNCH] = "counting the command and its descendants as one" };
	bool only_bpf = wish.attribution == ATTRIBUTION_BPF;
	char *why, *unused;

	source_wish_add_plan(&wish, &counting->setup.plan);

	int status = open_kind(counting, &wish, source_choose(&wish, &why), error);

	if (status && only_bpf && !wish.screen)
		return error_set(error, EIO, "--attribution bpf cannot be had: %s", error->text);
	if (status && counting->kind == SOURCE_BPF) {
		why = mem_strdup(error->text);
		wish.attribution = ATTRIBUTION_THREAD;
		status = open_kind(counting, &wish,
		                   only_cpus_fit(counting, &wish) ? SOURCE_CPU : source_choose(&wish, &unused), error);
	}
	scope_begin(&counting->scope);
	if (why && plan_counts_anything(&counting->setup.plan))
		notices_add(&counting->notices, only_bpf ? NOTICE_PROBLEM : NOTICE_INFO, "%s: %s",
		            instead[counting->kind], why);
	free(why);

	uint64_t now = status ? clock_now() : source_read_at(counting->source);

	counting->time_ns += counting->read_at ? now - counting->read_at : 0;
	counting->read_at = now;
	return status;
}

int counting_check(const struct counting *counting, struct error *error)
{
	if (plan_counts_anything(&counting->setup.plan))
		return source_counts_anything(counting->source, error) ? 0 : -EACCES;
	error_set(error, ENOENT, "nothing that was asked for can be counted");
	vec_each(notice, &counting->setup.plan.notices)
		error_set(error, ENOENT, "%s\n  %s", error->text, notice->text);
	return -ENOENT;
}

struct frame *counting_read(struct counting *counting)
{
	machine_refresh(counting->machine);
	struct frame *frame = source_read(counting->source);
	notices own = frame->notices;

	counting->read_at = source_read_at(counting->source);
	frame->time_ns = counting->time_ns += frame->interval_ns;
	frame->notices = (notices){ 0 };
	notices_extend(&frame->notices, &counting->setup.plan.notices);
	notices_extend(&frame->notices, &own);
	notices_extend(&frame->notices, &counting->notices);
	notices_free(&own);
	scope_note_descendants(&counting->scope, frame);
	scope_note_cpus(&counting->scope, frame);
	return frame;
}

void counting_close_source(struct counting *counting)
{
	/* Until the next is open, nothing sees who descends from -p. A command's orphans come to us. */
	if (counting->source && counting->scope.pids.n) {
		struct frame *last = source_read(counting->source);

		scope_note_descendants(&counting->scope, last);
		scope_note_cpus(&counting->scope, last);
		source_add_descendants(counting->source, &counting->scope);
		frame_unref(last);
		inherited_clock_open(&counting->inherited, &counting->scope);
	}
	counting->cost_ns += source_cost(counting->source);
	source_close(counting->source);
	counting->source = NULL;
}

void counting_close(struct counting *counting)
{
	counting_close_source(counting);
	layout_unref(counting->layout);
	notices_free(&counting->notices);
	counting->layout = NULL;
}

void counting_free(struct counting *counting)
{
	source_close(counting->source);
	counting->source = NULL;
	counting_close(counting);
	inherited_clock_close(&counting->inherited);
	setup_free(&counting->setup);
	scope_free(&counting->scope);
}
