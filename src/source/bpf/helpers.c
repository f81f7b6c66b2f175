#include "source/bpf/helpers.h"

#if HAVE_BPF

#include "frame/task_stats.h"
#include "machine/privilege.h"

#include <bpf/libbpf.h>

/* Each one's members include those of the rows below. */
static const struct bpf_helper helpers[] = {
	{ BPF_FUNC_probe_read_kernel, MEMBERS_OF_TASKS, "without bpf_probe_read_kernel, which lockdown forbids" },
	{ BPF_FUNC_task_pt_regs, MEMBERS_OF_REASONS, "without bpf_task_pt_regs, which came with Linux 5.15" },
};

const struct bpf_helper *bpf_helper_missing(unsigned members)
{
	const struct bpf_helper *missing = NULL;

	privilege_raise();
	for (const struct bpf_helper *helper = helpers; helper < helpers + ARRAY_SIZE(helpers) && !missing; helper++)
		if ((helper->members & members) &&
		    libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, (enum bpf_func_id)helper->id, NULL) == 0)
			missing = helper;
	privilege_lower();
	return missing;
}

#endif
