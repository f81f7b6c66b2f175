/* What the user should know about a profile. */
#include "profile/profiler_state.h"
#include "scope/task_exits.h"

#define UNNAMED_SHARE 0.2 /* of the samples: from here on, code without names is worth advice */
#define UNNAMED_SAMPLES 20

void profile_explain_limits(const struct profile *profile, notices *list)
{
	if (profile_has_gap(profile))
		notices_add(list, NOTICE_INFO,
		            "costs are lower bounds: some threads, CPUs or cgroups were not sampled all the time");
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

static void advise_on(const struct profiler *profiler, const struct function *unknown, notices *list)
{
	pid_t jvm = profiler->sampled ? profiler->sampled->resolver.unnamed_jvm : 0;

	if (strcmp(unknown->path, JIT_OBJECT) != 0)
		notices_add(list, NOTICE_INFO,
		            "%.200s is stripped, so its functions go by their addresses: install its debug symbols, "
		            "or name a server in DEBUGINFOD_URLS and add --debuginfod",
		            unknown->object);
	else if (jvm && !task_has_exited(jvm, jvm))
		notices_add(
			list, NOTICE_INFO,
			"Java has not named its compiled code: run 'jcmd %d Compiler.perfmap' as its user, and again "
			"when it has compiled more",
			jvm);
	else
		notices_add(list, NOTICE_INFO,
		            "a JIT has not named its code in /tmp/perf-PID.map: run node with --perf-basic-prof, or "
		            "java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit");
}

struct unnamed {
	const struct function *function;
	double samples;
};

void profiler_advise(struct profiler *profiler)
{
	const struct profile *profile = &profiler->profile;
	VEC(struct unnamed) unnamed = { 0 };
	struct index by_object = { 0 };
	double all = 0;

	vec_each(entry, &profile->addresses.entries) {
		const struct address_key *key = (const void *)(*entry)->words;
		const struct function *function =
			key->is_self ? resolver_function(&profile->resolver, key->location.function) : NULL;

		all += function ? (*entry)->values[STACK_SAMPLES] : 0;
		if (!function || !(key->location.address || key->location.line) ||
		    !function_is_unnamed(function->name) || strcmp(function->path, "[vdso]") == 0)
			continue;

		uint64_t object = hash_bytes(function->path, strlen(function->path));
		size_t at = index_add(&by_object, &object, sizeof(object), unnamed.n);
		struct unnamed *sum = at < unnamed.n ? &unnamed.at[at] : vec_push(&unnamed);

		*sum = (struct unnamed){ function, sum->samples + (*entry)->values[STACK_SAMPLES] };
	}
	vec_each(each, &unnamed)
		if (each->samples >= MAX(UNNAMED_SHARE * all, UNNAMED_SAMPLES))
			advise_on(profiler, each->function, &profiler->notices);
	notices_extend(&profiler->notices, &profile->resolver.notices);
	vec_free(&unnamed);
	index_free(&by_object);
}
