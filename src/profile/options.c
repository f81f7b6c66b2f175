#include "profile/options.h"

#include "profile/unwind.h"

#include <errno.h>
#include <strings.h>

static const char *const call_graphs[] = { "fp", "dwarf", "none" };

/* perf's names, at their bits in branch_sample_type. */
static const char *const branch_terms[] = {
	"u",    "k",     "hv",      "any",  "any_call", "any_ret",   "ind_call",  "abort_tx", "in_tx", "no_tx",
	"cond", "stack", "ind_jmp", "call", "no_flags", "no_cycles", "save_type", "hw_index", "priv",  "counter",
};

static int find_term(const char *list, const char *start, size_t length, struct error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(branch_terms); i++)
		if (strlen(branch_terms[i]) == length && strncasecmp(start, branch_terms[i], length) == 0)
			return (int)i;

	char *word = mem_strndup(start, length);
	struct suggestion suggestion = { .word = word };

	for (size_t i = 0; i < ARRAY_SIZE(branch_terms); i++)
		suggestion_offer(&suggestion, branch_terms[i]);

	char *hint = suggestion.best[0] ? mem_printf("did you mean '%s'?", suggestion.best)
	                                : mem_strdup("try any, any_call, any_ret, cond, u, k or counter");

	error_set(error, EINVAL, "unknown branch filter '%.40s'", word);
	error_point(error, list, (size_t)(start - list), length, hint);
	free(hint);
	free(word);
	return -EINVAL;
}

static int parse_branch_filter(uint64_t *filter, const char *list, struct error *error)
{
	const uint64_t kinds = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN |
	                       PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_ABORT_TX | PERF_SAMPLE_BRANCH_COND |
	                       PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_CALL;
	const char *at = list;

	do {
		size_t length = strcspn(at, ",");
		int bit = find_term(list, at, length, error);

		if (bit < 0)
			return bit;
		*filter |= UINT64_C(1) << bit;
		at += length;
	} while (*at++);
	if ((*filter & BRANCH_COUNTERS) && (*filter & PERF_SAMPLE_BRANCH_CALL_STACK))
		return error_set(
			error, EINVAL,
			"branch counters cannot be logged in call-stack mode, which discards a branch's record "
			"when its call returns\n  Leave 'stack' out of -j.");
	if (!(*filter & kinds))
		*filter |= PERF_SAMPLE_BRANCH_ANY;
	/* It would change the layout of a sample, and tells nothing that is shown. */
	*filter &= ~(uint64_t)PERF_SAMPLE_BRANCH_HW_INDEX;
	return 0;
}

static int parse_call_graph(enum call_graph *kind, const char *name, struct error *error)
{
	for (*kind = 0; *kind < ARRAY_SIZE(call_graphs); ++*kind) {
		if (strcasecmp(name, call_graphs[*kind]) != 0)
			continue;
		if (*kind == CALL_GRAPH_DWARF && !unwind_register_mask())
			return error_set(error, EINVAL, "--call-graph dwarf needs libdw, on x86-64 or arm64");
		return 0;
	}
	return error_set(error, EINVAL, "unknown --call-graph '%.40s'\n  Use fp, dwarf or none.", name);
}

int sampling_options_parse(struct sampling_options *options, const char *call_graph, const char *branch_filter,
                           struct error *error)
{
	*options = (struct sampling_options){ 0 };
	if (call_graph && parse_call_graph(&options->call_graph, call_graph, error) < 0)
		return -EINVAL;
	return branch_filter ? parse_branch_filter(&options->branch_filter, branch_filter, error) : 0;
}
