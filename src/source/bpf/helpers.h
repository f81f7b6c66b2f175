/* The BPF helpers that some kernels lack, and the members that need each. */
#pragma once

struct bpf_helper {
	int id;
	unsigned members;
	const char *without; /* begins a notice */
};

/* Of the helpers that these members need and the kernel lacks, the one that most need; or NULL. */
const struct bpf_helper *bpf_helper_missing(unsigned members);
