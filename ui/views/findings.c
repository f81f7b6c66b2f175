/* Keeps the findings up with the interval on show, and draws the line under the meters. */
#include "base/clock.h"
#include "ui/views/bars.h"

#define FROM_HEIGHT 20
#define WATCHED_LEAST_NS                                                                                               \
	(3 * NS_PER_SECOND / 2) /* until then, a finding may not have lasted long enough to be shown                   \
	                         */
#define SKIPPED_MOST 100        /* intervals that a fast replay may leave out */

static bool follows_last(const struct ui *ui, const struct frame *frame, bool is_sum)
{
	const struct findings_shown *shown = &ui->findings;

	if (is_sum || shown->is_of_sum || monitor_position(ui->monitor).paused)
		return false;
	if (!ui_is_replay(ui))
		return true;
	return shown->time_ns && frame->time_ns > shown->time_ns &&
	       frame->time_ns - shown->time_ns <= SKIPPED_MOST * frame->interval_ns;
}

void findings_update(struct ui *ui)
{
	struct findings_shown *shown = &ui->findings;
	const struct report *report = ui->counts.pane.report;
	struct frame *frame = report ? report->frame : NULL;
	bool is_sum = frame != ui->time.frame;
	struct hot_functions *functions = NULL;

	if (!ui->config.findings || !frame ||
	    (frame->time_ns == shown->time_ns && frame->interval_ns == shown->interval_ns))
		return;
	/* Reading a profile again is worth it only where there is something to name. */
	if (shown->debounce.all.n || !follows_last(ui, frame, is_sum))
		hot_functions_add(&functions, frame);

	struct findings findings =
		findings_make(&(struct findings_request){ &ui->settings->rules, frame, report->metrics, functions });

	if (follows_last(ui, frame, is_sum)) {
		debounce_add(&shown->debounce, &findings, frame->interval_ns);
		shown->watched_ns += frame->interval_ns;
	} else {
		debounce_reset(&shown->debounce, &findings, frame->interval_ns);
		shown->watched_ns = WATCHED_LEAST_NS;
	}
	free(shown->unexamined);
	shown->unexamined = mem_strdup(findings.unexamined);
	shown->lacks_waits = findings.lacks_waits;
	shown->time_ns = frame->time_ns;
	shown->interval_ns = frame->interval_ns;
	shown->is_of_sum = is_sum;
	findings_free(&findings);
	hot_functions_free(functions);
}

/* They cost time at every switch, so only once the user has asked why, and while the waits are counted. */
bool findings_want_causes(const struct ui *ui)
{
	return ui->findings.was_listed && ui_is_counting(ui) && ui_counts_waits(ui);
}

char *findings_text(const struct steady_finding *finding)
{
	if (!finding->missed)
		return mem_strdup(finding->finding.text);
	return mem_printf("%.*f s ago: %s", finding->missed_ns < NS_PER_SECOND * 9 / 10,
	                  (double)finding->missed_ns / NS_PER_SECOND, finding->finding.text);
}

const char *findings_none(const struct findings_shown *shown)
{
	if (shown->watched_ns < WATCHED_LEAST_NS)
		return "No finding yet.";
	return shown->unexamined ? "No finding in what is counted." : "No finding.";
}

int findings_draw_line(struct ui *ui, int y)
{
	const struct debounce *all = &ui->findings.debounce;
	struct line hint = { 0 }, *line = &ui->line;

	if (!ui->config.findings || ui->terminal.height < FROM_HEIGHT)
		return y;

	char *text = all->n_shown ? findings_text(all->all.at) : mem_strdup(findings_none(&ui->findings));
	char *label = all->n_shown > 1 ? mem_printf("%zu more", all->n_shown - 1) : mem_strdup("why");

	ui_add_key_hint(ui, &hint, "findings", label);
	line_add_field(line, all->n_shown && !all->all.at->missed ? STYLE_WARN : STYLE_DIM, text,
	               ui->terminal.width - hint.width - PHRASE_GAP, ALIGN_LEFT, ui->glyphs);
	line_pad(line, STYLE_PLAIN, ui->terminal.width - hint.width);
	ui_add_key_hint(ui, line, "findings", label);
	terminal_put(&ui->terminal, y, line);
	*vec_push(&ui->targets) = (struct target){ y, 0, ui->terminal.width, .action = action_find("findings") };
	line_free(&hint);
	free(text);
	free(label);
	return y + 1;
}

void findings_shown_free(struct findings_shown *shown)
{
	debounce_free(&shown->debounce);
	free(shown->unexamined);
}
