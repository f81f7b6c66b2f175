#include "cli/progress.h"

#include "base/clock.h"
#include "table/line.h"
#include "table/number.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define EVERY_NS (100 * NS_PER_MS)
#define BAR_WIDTH 24

struct progress progress_start(bool is_wanted)
{
	return (struct progress){ clock_now(), 0, is_wanted && isatty(STDERR_FILENO) };
}

void progress_show(struct progress *progress, double share, uint64_t runs, bool at_most)
{
	uint64_t now = clock_now();
	struct winsize size = { 0 };
	struct line line = { 0 };

	if (!progress->is_wanted || now - progress->drawn_at < EVERY_NS)
		return;
	progress->drawn_at = now;
	for (int i = 0; i < BAR_WIDTH; i++)
		line_add(&line, STYLE_PLAIN, glyphs_for_locale()->shades[i < share * BAR_WIDTH ? 0 : 3]);
	line_addf(&line, STYLE_PLAIN, "  run %" PRIu64, runs + 1);
	if (runs && share > 0 && share < 1)
		line_addf(&line, STYLE_PLAIN, ", %s %s left", at_most ? "at most" : "about",
		          number_clock((uint64_t)((double)(now - progress->began) * (1 - share) / share) +
		                       NS_PER_SECOND - 1)
		                  .text);
	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col)
		line_clip_words(&line, size.ws_col - 1);
	fprintf(stderr, "\r%s\033[K", line_text(&line));
	line_free(&line);
}

void progress_clear(struct progress *progress)
{
	if (progress->drawn_at)
		fputs("\r\033[K", stderr);
	progress->drawn_at = 0;
}
