/* What the user should know about a profile. */
#include "profile/profiler_state.h"

#define UNNAMED_SHARE 0.2 /* of the samples: from here on, code without names is worth advice */
#define UNNAMED_SAMPLES 20

void profile_explain_limits(const struct profile *profile, notices *list)
{
	if (profile_has_gap(profile))
		notices_add(list, NOTICE_INFO,
		            "costs are lower bounds: some threads or CPUs, or a cgroup that was made again, were not "
		            "sampled all the time");
	if (profile->overflowed)
		notices_add(list, NOTICE_INFO,
		            "too many different stacks, addresses or branches: further callers stand under "
		            "[truncated], and "
		            "further lines and branches are left out");
}

void profiler_explain(const struct profiler *profiler, const struct profile *profile, notices *list)
{
	const struct resolver *resolver = &profiler->sampled->resolver;

	notices_free(list);
	notices_extend(list, &profiler->setup.plan.notices);
	notices_extend(list, &profiler->standing);
	notices_extend(list, &profiler->choices);
	if (profiler->sampler)
		sampler_explain(profiler->sampler, list);
	profiler->header.kind->explain(profiler, profile, list);
	profile_explain_limits(profile, list);
	if (resolver->denied)
		notices_add(
			list, NOTICE_PROBLEM,
			"functions of process %d, and of any like it, are [unknown]: this user may not read its memory "
			"map or its files. Run as its owner, or as root",
			resolver->denied);
	if (resolver->kallsyms.sought && !resolver->kallsyms.symtab.symbols.n)
		notices_add(list, NOTICE_INFO,
		            "kernel functions have no names: /proc/kallsyms takes CAP_SYSLOG, and kernel.kptr_restrict "
		            "below 2");
}

static void advise_on(const struct function *unknown, notices *list)
{
	if (strcmp(unknown->path, JIT_OBJECT) == 0)
		notices_add(list, NOTICE_INFO,
		            "a JIT has not named its code in /tmp/perf-PID.map: run node with --perf-basic-prof, or "
		            "java with "
		            "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit");
	else
		notices_add(list, NOTICE_INFO,
		            "%.200s is stripped, so its [unknown] has ranges of addresses for lines: install its debug "
		            "symbols, "
		            "or name a server in DEBUGINFOD_URLS and add --debuginfod",
		            unknown->object);
}

struct unnamed {
	const struct function *function;
	double samples;
};

void profiler_advise(struct profiler *profiler)
{
	const struct profile *profile = &profiler->profile;
	VEC(struct unnamed) unnamed = { 0 };
	struct index by_function = { 0 };
	double all = 0;

	vec_each(entry, &profile->addresses.entries) {
		const struct address_key *key = (const void *)(*entry)->words;
		const struct function *function =
			key->is_self ? resolver_function(&profile->resolver, key->location.function) : NULL;

		all += function ? (*entry)->values[STACK_SAMPLES] : 0;
		if (!function || !(key->location.address || key->location.line) ||
		    strcmp(function->name, UNKNOWN_NAME) != 0 || strcmp(function->path, "[vdso]") == 0)
			continue;

		size_t at = index_add(&by_function, &function->id, sizeof(function->id), unnamed.n);
		struct unnamed *sum = at < unnamed.n ? &unnamed.at[at] : vec_push(&unnamed);

		*sum = (struct unnamed){ function, sum->samples + (*entry)->values[STACK_SAMPLES] };
	}
	vec_each(each, &unnamed)
		if (each->samples >= MAX(UNNAMED_SHARE * all, UNNAMED_SAMPLES))
			advise_on(each->function, &profiler->notices);
	vec_free(&unnamed);
	index_free(&by_function);
}
