/* How to sample: --call-graph, -j and -F. */
#pragma once

#include "base/error.h"

#define FREQUENCY_DEFAULT 997 /* a prime, so that it does not fall into step with anything periodic */

enum call_graph {
	CALL_GRAPH_FP,
	CALL_GRAPH_DWARF,
	CALL_GRAPH_NONE,
};

struct sampling_options {
	enum call_graph call_graph;
	uint64_t branch_filter; /* for branch_sample_type; 0: no branch records */
	uint64_t frequency;     /* 0: the default */
};

/* Either text may be NULL. A mistake is -EINVAL. */
int sampling_options_parse(struct sampling_options *options, const char *call_graph, const char *branch_filter,
                           struct error *error);
