#include "event/encode.h"

#include "base/text.h"

#include <errno.h>

static const char *const config_terms[] = { "config", "config1", "config2" };
static const char *const other_terms[] = { "name", "period", "freq", "percore", "metric-id" };
/* perf record's; perf stat refuses them too. */
static const char *const record_terms[] = { "call-graph",   "stack-size", "max-stack",  "branch_type",
	                                    "time",         "inherit",    "no-inherit", "overwrite",
	                                    "no-overwrite", "nr",         "aux-output", "aux-sample-size" };

static int position(const char *const *names, size_t n, const char *name)
{
	for (size_t i = 0; i < n; i++)
		if (strcmp(names[i], name) == 0)
			return (int)i;
	return -1;
}

static __u64 *config_word(struct perf_event_attr *attr, int word)
{
	return word == 0 ? &attr->config : word == 1 ? &attr->config1 : &attr->config2;
}

bool encode_is_common(const struct term *term)
{
	return position(config_terms, ARRAY_SIZE(config_terms), term->key) >= 0 ||
	       position(other_terms, ARRAY_SIZE(other_terms), term->key) >= 0;
}

bool encode_raw(const char *word, uint64_t *config)
{
	return word[0] == 'r' && text_to_u64(word + 1, 16, config);
}

static int read_value(const struct encoder *encoder, const struct term *term, uint64_t *value)
{
	*value = 1;
	if (term->value && !spec_number(term->value, value))
		return spec_fail(encoder->error, encoder->text, term->span, "decimal, or hexadecimal after 0x",
		                 "'%s' needs a number of at most 64 bits", term->key);
	return 0;
}

static int add_common(const struct encoder *encoder, const struct term *term, struct encoding *encoding)
{
	int word = position(config_terms, ARRAY_SIZE(config_terms), term->key);
	uint64_t value;

	if (strcmp(term->key, "percore") == 0 || strcmp(term->key, "metric-id") == 0)
		return 0;
	if (strcmp(term->key, "name") == 0) {
		encoding->label = term->value;
		return term->value ? 0
		                   : spec_fail(encoder->error, encoder->text, term->span, NULL, "'name' needs a value");
	}
	if (read_value(encoder, term, &value))
		return -EINVAL;
	if (word >= 0) {
		/* On a PMU, config= is the ground that the other terms add to, wherever it stands among them. */
		*config_word(&encoding->attr, word) = value | (encoder->pmu ? *config_word(&encoding->attr, word) : 0);
	} else {
		encoding->attr.sample_period = value;
		encoding->attr.freq = value && strcmp(term->key, "freq") == 0;
	}
	return 0;
}

/* As in perf, a field that is given twice gets the bits of both values. */
static int add_field(const struct encoder *encoder, const struct term *term, struct pmu_format format,
                     struct encoding *encoding)
{
	int width = __builtin_popcountll(format.bits);
	uint64_t value;

	if (!term->value && width > 1)
		return spec_fail(encoder->error, encoder->text, term->span, NULL, "'%s' needs a value", term->key);
	if (read_value(encoder, term, &value))
		return -EINVAL;
	if (width < 64 && value >> width)
		return spec_fail(encoder->error, encoder->text, term->span, NULL,
		                 "the value is too big for '%s' on %s, whose maximum is %#llx", term->key, encoder->pmu,
		                 (1ULL << width) - 1);
	for (uint64_t bits = format.bits; value; bits &= bits - 1, value >>= 1)
		if (value & 1)
			*config_word(&encoding->attr, format.word) |= bits & -bits;
	return 0;
}

static bool is_parameter(const struct term *term)
{
	return term->value && strcmp(term->value, "?") == 0;
}

static bool add_alias(const struct machine *machine, const char *pmu, const struct pmu_alias *alias,
                      struct encoding *encoding)
{
	struct encoding with = { encoding->attr, *alias, NULL };
	struct error ignored;
	struct encoder encoder = { machine, pmu, with.alias.terms, &ignored };
	struct pmu_format format;
	terms list = { 0 };
	bool valid = terms_parse(&list, with.alias.terms);

	vec_each(term, &list) {
		if (!valid)
			break;
		if (encode_is_common(term))
			valid = add_common(&encoder, term, &with) == 0;
		else
			valid = pmu_read_format(machine, pmu, term->key, &format) &&
			        (is_parameter(term) || add_field(&encoder, term, format, &with) == 0);
	}
	terms_free(&list);
	with.label = encoding->label;
	if (valid)
		*encoding = with;
	return valid;
}

bool encode_alias(const struct machine *machine, const char *pmu, const char *name, struct encoding *encoding)
{
	struct pmu_alias alias;

	return pmu_read_alias(machine, pmu, name, &alias) && add_alias(machine, pmu, &alias, encoding);
}

bool encode_vendor_alias(const struct machine *machine, const char *pmu, const char *name, struct encoding *encoding)
{
	struct pmu_alias alias;

	return pmu_read_vendor_alias(machine, pmu, name, &alias) && add_alias(machine, pmu, &alias, encoding);
}

static int fail_unknown(const struct encoder *encoder, const struct term *term)
{
	struct suggestion near = { .word = term->key };
	strings fields = { 0 }, aliases = { 0 };
	char *hint = NULL;

	if (position(record_terms, ARRAY_SIZE(record_terms), term->key) >= 0)
		return spec_fail(encoder->error, encoder->text, term->span, "the profile has --call-graph and -j",
		                 "the term '%s' is for perf record", term->key);
	if (encoder->pmu) {
		fields = pmu_format_names(encoder->machine, encoder->pmu);
		aliases = pmu_alias_names(encoder->machine, encoder->pmu);
	}
	for (size_t i = 0; i < ARRAY_SIZE(config_terms); i++) {
		strings_add(&fields, config_terms[i]);
	}
	strings_add(&fields, "name");
	strings_add(&fields, "period");
	strings_add(&fields, "freq");
	vec_each(field, &fields) {
		suggestion_offer(&near, *field);
		mem_append(&hint, "%s %s", hint ? "" : "there are:", *field);
	}
	vec_each(alias, &aliases)
		suggestion_offer(&near, *alias);
	if (near.best[0]) {
		free(hint);
		hint = near.distance ? mem_printf("did you mean '%s'?", near.best)
		                     : mem_printf("sysfs has '%s', but it cannot be used like this", near.best);
	}
	spec_fail(encoder->error, encoder->text, term->span, hint, "unknown %s '%s'%s%s",
	          term->value || !encoder->pmu ? "term" : "event or term", term->key, encoder->pmu ? " on " : "",
	          encoder->pmu ? encoder->pmu : "");
	free(hint);
	strings_free(&fields);
	strings_free(&aliases);
	return -ENOENT;
}

/* The alias that a term may stand for: cpu/mem-loads/ and cpu/event=mem-loads/ say the same. */
static const char *alias_named(const struct term *term)
{
	uint64_t number;

	if (!term->value)
		return term->key;
	return strcmp(term->key, "event") == 0 && !spec_number(term->value, &number) ? term->value : NULL;
}

static int add_term(const struct encoder *encoder, const struct term *term, struct encoding *encoding)
{
	const char *alias = alias_named(term);
	bool had_alias = encoding->alias.name[0];
	struct pmu_format format;
	uint64_t raw;

	if (encode_is_common(term))
		return add_common(encoder, term, encoding);
	if (!encoder->pmu)
		return fail_unknown(encoder, term);

	/* Before raw codes, since "read" could be either. The tables are read only for what is nothing else. */
	bool is_alias = alias && encode_alias(encoder->machine, encoder->pmu, alias, encoding);
	bool is_field = !is_alias && pmu_read_format(encoder->machine, encoder->pmu, term->key, &format);

	if (!is_alias && !is_field && !term->value && encode_raw(term->key, &raw)) {
		encoding->attr.config |= raw;
		return 0;
	}
	if (!is_alias && alias && (term->value || !is_field))
		is_alias = encode_vendor_alias(encoder->machine, encoder->pmu, alias, encoding);
	if (is_alias && had_alias)
		return spec_fail(encoder->error, encoder->text, term->span, "give each its own slashes",
		                 "two events are named at once");
	return is_alias ? 0 : is_field ? add_field(encoder, term, format, encoding) : fail_unknown(encoder, term);
}

/* An alias may leave fields for the user to fill in: "event=0x1,chip=?". */
static int check_parameters(const struct encoder *encoder, const terms *given, const struct pmu_alias *alias)
{
	terms list = { 0 };
	int status = 0;

	terms_parse(&list, alias->terms);
	vec_each(wanted, &list) {
		bool missing = is_parameter(wanted);

		vec_each(term, given)
			missing = missing && strcmp(term->key, wanted->key) != 0;
		if (missing)
			status = error_set(encoder->error, EINVAL, "'%s' needs a parameter: %s/%s,%s=N/", alias->name,
			                   encoder->pmu, alias->name, wanted->key);
	}
	terms_free(&list);
	return status;
}

int encode_terms(const struct encoder *encoder, const terms *list, const struct term *skip, struct encoding *encoding)
{
	vec_each(term, list) {
		int status = term == skip ? 0 : add_term(encoder, term, encoding);

		if (status)
			return status;
	}
	return encoding->alias.name[0] ? check_parameters(encoder, list, &encoding->alias) : 0;
}
