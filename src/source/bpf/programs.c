#include "source/bpf/programs.h"

#if HAVE_BPF

#include "base/mem.h"
#include "machine/kernel.h"
#include "machine/privilege.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>

struct copy {
	struct bpf_program *program;
	struct bpf_link *link;
	uint64_t misses;
};

struct program {
	const char *name;
	bool is_needed;
	enum bpf_stage stage;
	unsigned loses;
	bool may_lack_tracepoint;
	VEC(struct copy) copies;
};

struct bpf_programs {
	VEC(struct program) needed;
};

bool bpf_programs_can_be_preempted(void)
{
	return kernel_is_at_least("7.0");
}

/* The copies of a program are NAME, NAME_2 and so on. */
static struct bpf_program *find_copy(const struct bpf_object *object, const char *name, size_t number)
{
	char *numbered = mem_printf("%s_%zu", name, number);
	struct bpf_program *copy = bpf_object__find_program_by_name(object, number == 1 ? name : numbered);

	free(numbered);
	return copy;
}

struct bpf_programs *bpf_programs_choose(struct bpf_object *object, const struct task_counts_config *config)
{
	/* In the order of attaching. A task that is placed wrongly at its birth is marked as moved, and so not lost. */
	const struct program all[] = {
		{ "on_free", true, BPF_STAGE_BIRTHS, .loses = 0 },
		{ "on_fork", true, BPF_STAGE_BIRTHS, .loses = BPF_LOSS_INTERVAL | BPF_LOSS_CHILD },
		{ "on_clone", config->follows_cgroups, BPF_STAGE_BIRTHS, .loses = 0 },
		{ "on_exec", config->command || config->copies_arguments, BPF_STAGE_BIRTHS, .loses = BPF_LOSS_EXEC },
		{ "on_rename", true, BPF_STAGE_BIRTHS, .loses = 0 },
		{ "on_move", config->follows_cgroups, BPF_STAGE_BIRTHS, .loses = BPF_LOSS_INTERVAL },
		{ "on_mkdir", config->by_cgroup, BPF_STAGE_BIRTHS, .loses = BPF_LOSS_INTERVAL },
		{ "on_switch", !config->follows_waits, BPF_STAGE_SWITCHES, .loses = BPF_LOSS_INTERVAL },
		{ "on_switch_waits", config->follows_waits, BPF_STAGE_SWITCHES, .loses = BPF_LOSS_INTERVAL },
		{ "on_wakeup", config->follows_waits, BPF_STAGE_SWITCHES, .loses = BPF_LOSS_INTERVAL },
		{ "on_return", config->follows_syscalls, BPF_STAGE_SWITCHES, .loses = BPF_LOSS_CALLS },
		{ "on_call", config->follows_syscalls, BPF_STAGE_SWITCHES, .loses = BPF_LOSS_CALLS },
		/* Linux 6.16 has the tracepoint. Without it, a time slice that began unreported is marked as missing.
		 */
		{ "on_arrival", true, BPF_STAGE_SWITCHES, .loses = 0, .may_lack_tracepoint = true },
	};
	struct bpf_programs *programs = mem_alloc(1, sizeof(*programs));

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		struct program program = all[i];
		struct bpf_program *copy;

		for (size_t number = 1; (copy = find_copy(object, program.name, number)); number++) {
			bool is_loaded = program.is_needed && (number == 1 || config->has_copies);

			bpf_program__set_autoload(copy, is_loaded);
			if (is_loaded)
				*vec_push(&program.copies) = (struct copy){ .program = copy };
		}
		if (program.is_needed)
			*vec_push(&programs->needed) = program;
	}
	return programs;
}

int bpf_programs_attach(struct bpf_programs *programs, enum bpf_stage stage)
{
	vec_each(program, &programs->needed) {
		if (program->stage != stage)
			continue;
		vec_each(copy, &program->copies) {
			copy->link = bpf_program__attach(copy->program);
			if (!copy->link && !program->may_lack_tracepoint)
				return -errno;
		}
	}
	return 0;
}

/* Kernels before 5.12 skip no run, and leave the counter at 0. One that cannot be read may have moved. */
static bool was_skipped(struct copy *copy)
{
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof(info);
	uint64_t before = copy->misses;

	if (bpf_obj_get_info_by_fd(bpf_program__fd(copy->program), &info, &size) < 0)
		return true;
	copy->misses = info.recursion_misses;
	return copy->misses != before;
}

unsigned bpf_programs_losses(struct bpf_programs *programs)
{
	unsigned losses = 0;

	privilege_raise();
	vec_each(program, &programs->needed) {
		size_t skipped = 0;

		if (!program->loses)
			continue;
		vec_each(copy, &program->copies)
			skipped += was_skipped(copy);
		if (skipped == program->copies.n)
			losses |= program->loses;
	}
	privilege_lower();
	return losses;
}

void bpf_programs_free(struct bpf_programs *programs)
{
	if (!programs)
		return;
	for (size_t at = programs->needed.n; at--;) {
		vec_each(copy, &programs->needed.at[at].copies)
			bpf_link__destroy(copy->link);
		vec_free(&programs->needed.at[at].copies);
	}
	vec_free(&programs->needed);
	free(programs);
}

#endif
