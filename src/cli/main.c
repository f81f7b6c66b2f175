#include "cli/options.h"
#include "cli/run.h"
#include "machine/privilege.h"
#include "scope/child.h"

#include <errno.h>
#include <locale.h>

static int run(struct options *options)
{
	struct settings *settings = &options->settings;

	/* With a command, child_fork does so. */
	if (!settings->command || options->mode != MODE_COUNT)
		privilege_let_go();
	switch (options->mode) {
	case MODE_HELP:
		options_print_help(stdout);
		return run_flush_output(stdout, settings);
	case MODE_VERSION:
		printf("grouptop %s\nbuilt with: ncursesw libpfm4 libcap inih zlib%s%s\n", VERSION,
		       HAVE_BPF ? " libbpf" : "", HAVE_DW ? " libdw" : "");
		return run_flush_output(stdout, settings);
	case MODE_EXPLAIN:
		return run_explain(settings);
	case MODE_LIST:
		return run_list(settings, options->pattern);
	default:
		return settings->batch ? run_batch(settings, options->format_given) : run_screen(settings);
	}
}

int main(int argc, char **argv)
{
	struct options options;
	struct error error;

	child_remember_origin();
	if (privilege_init(&error) < 0)
		return run_fail(-EPERM, &error);
	/* Only for the widths of characters: numbers are written the same way in every locale. */
	setlocale(LC_CTYPE, "");

	int status = options_parse(&options, argc, argv, &error) < 0 ? run_fail(-EINVAL, &error) : run(&options);

	settings_free(&options.settings);
	return status;
}
