/* Which source suits a wish, and what stands in the way of the best one. */
#include "event/perf.h"
#include "machine/privilege.h"
#include "machine/procfs.h"
#include "source/source.h"

#include <linux/capability.h>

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

enum source_kind source_choose(const struct source_wish *wish, char **why)
{
	bool of_cpus = !wish->command && scope_is_whole_cpus(wish->scope) && view_is_of_cpus(wish->view);

	*why = NULL;
	if (wish->only_bpf)
		return SOURCE_BPF;
	if (wish->command && wish->summary && wish->view == VIEW_PROCESS)
		return SOURCE_LAUNCH;
	if (of_cpus && !wish->detailed)
		return SOURCE_CPU;
	if (!wish->only_threads && !(*why = source_bpf_obstacle(wish->machine)))
		return SOURCE_BPF;
	if (of_cpus)
		return SOURCE_CPU;
	return wish->command && wish->view != VIEW_THREAD && wish->view != VIEW_CGROUP ? SOURCE_LAUNCH : SOURCE_THREAD;
}
