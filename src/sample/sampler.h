/* Samples a scope, and hands on what each sample is to be charged with. */
#pragma once

#include "profile/results.h"
#include "sample/streams.h"
#include "symbol/resolver.h"

struct sampler;

typedef void charge_visit(void *context, const struct charge *charge);

/* All is borrowed for as long as the sampler is open. */
struct sampler_request {
	const struct machine *machine;
	const struct scope *scope;
	const struct recipes *recipes;
	struct resolver *resolver; /* it is told of mappings, forks and execs */
	struct sample_tally *tally;
	notices *notices;
	charge_visit *visit;
	void *context;
	bool avoid_inheritance;
	bool on_exec;
};

int sampler_open(struct sampler **opened, const struct sampler_request *request, struct error *error);
uint64_t sampler_deadline(const struct sampler *sampler);
void sampler_drain(struct sampler *sampler);
/* The times since the last call. False if the sampler has to be opened again, because a CPU left or was away. */
bool sampler_measure(struct sampler *sampler, struct tap_times *times);
/* Adds what holds at present. */
void sampler_explain(const struct sampler *sampler, notices *list);
/* Whether it has all the scope's CPUs that are online now. */
bool sampler_covers_cpus(const struct sampler *sampler);
bool sampler_has_ended(const struct sampler *sampler);
void sampler_close(struct sampler *sampler);
