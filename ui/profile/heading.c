/* What all screens of a profile have around their rows: the title, the leader, the tabs and most of the keys. */
#include "ui/profile/profile.h"
#include "ui/views/title.h"

#include <inttypes.h>

#define TRUNCATED_SHOWN 0.0005 /* less would read 0.0% */
#define TRUNCATED_NOTABLE 0.05

static void add_mishaps(phrases *list, uint64_t count, const char *what)
{
	phrases_add(list, count ? NEED_ALWAYS : NEED_MUCH, count ? STYLE_BAD : STYLE_PLAIN, "%" PRIu64 " %s", count,
	            what);
}

void profile_title(const struct ui *ui, struct line *line)
{
	const struct profile *profile = profile_of(ui);
	const struct layout *layout = profiler_layout(profile->profiler);
	struct sample_stats stats = profiler_stats(profile->profiler);
	double truncated = profiler_truncated_share(profile->profiler, profile->group);
	phrases list = title_begin();

	profile->feed->add_position(ui, &list);
	title_add_scope(&list, "profile of ", profile->title ?: layout->scope, layout);
	if (profile->feed->add_pace)
		profile->feed->add_pace(ui, &list);
	phrases_add(&list, NEED_MUCH, STYLE_PLAIN, "%s samples", number_count((double)stats.samples).text);
	add_mishaps(&list, stats.lost, "lost");
	add_mishaps(&list, stats.throttled, "throttled");
	if (truncated >= TRUNCATED_SHOWN)
		phrases_add(&list, truncated >= TRUNCATED_NOTABLE ? NEED_ALWAYS : NEED_SOME,
		            truncated >= TRUNCATED_NOTABLE ? STYLE_WARN : STYLE_PLAIN, "%.1f%% truncated",
		            100 * truncated);
	title_finish(ui, &list, ui_follows_frames(ui) && !ui->time.is_whole_file, line);
}

static const struct layout_group *group_of(const struct profile *profile)
{
	return &profiler_layout(profile->profiler)->groups.at[profile->group];
}

const char *profile_member_name(const struct profile *profile, int member)
{
	return profiler_layout(profile->profiler)->members.at[group_of(profile)->first + member].name;
}

static void add_leader(const struct profile *profile, struct line *line)
{
	const struct profile_kind *kind = profiler_kind(profile->profiler);
	int leader = profiler_leader(profile->profiler, profile->group);
	bool any = false;

	if (kind->meaning) {
		line_add(line, STYLE_ACCENT, kind->name);
		line_addf(line, STYLE_PLAIN, ": %s", kind->meaning);
	} else {
		line_add(line, STYLE_ACCENT, leader < 0 ? "cpu-clock" : profile_member_name(profile, leader));
		line_add(line, STYLE_PLAIN, " samples");
	}
	for (int i = 0; i < group_of(profile)->n_members; i++) {
		if (!profile->estimates[i])
			continue;
		line_add(line, STYLE_PLAIN, any ? ", " : "; estimates (~): ");
		line_add(line, STYLE_ESTIMATE, profile_member_name(profile, i));
		any = true;
	}
}

int profile_draw_heading(struct ui *ui, int y)
{
	add_leader(profile_of(ui), &ui->line);
	terminal_put(&ui->terminal, y, &ui->line);
	return y + 1;
}

void profile_add_tabs(struct ui *ui, int y, struct line *line)
{
	static const char *const labels[] = { "Callees", "Callers", "Flame", "Branches" };
	const struct profile *profile = profile_of(ui);
	bool shows_source = ui_screen(ui)->ops == &source_screen;

	for (int tab = 0; tab <= TAB_BRANCHES && tab < profile_tabs(profile); tab++)
		bar_add_tab(ui, labels[tab], tab == (int)profile->tab && !shows_source,
		            (struct target){ .y = y, .run = profile_show_tab, .argument = tab }, line);
	if (shows_source)
		bar_add_tab(ui, "Source", true, (struct target){ .y = y, .action = action_find("annotate") }, line);
}

void profile_remarks(struct ui *ui, phrases *list)
{
	bar_add_filter(ui, list, "filter");
}

const notices *profile_notices(const struct ui *ui)
{
	return profiler_notices(profile_of(ui)->profiler);
}

void profile_offer_first(struct ui *ui, phrases *list, const char *filter_label)
{
	bar_offer(ui, list, 9, "help", "help");
	bar_offer(ui, list, 4, "filter", filter_label);
	bar_offer(ui, list, 7, "next-view", "view");
}

void profile_offer_last(struct ui *ui, phrases *list)
{
	const struct profiler *profiler = profile_of(ui)->profiler;

	if (!ui_is_replay(ui) && !profiler_kind(profiler)->event)
		bar_offer(ui, list, 3, "leader", "leader");
	if (ui_is_counting(ui))
		bar_offer(ui, list, 1, "off-cpu", profile_other_kind(profile_of(ui))->name);
	if (ui_is_counting(ui) && profiler_kind(profiler)->follows_switches)
		bar_offer(ui, list, 6, "toggle-wakers",
		          profiler_kind(profiler)->follows_wakers ? "no wakers" : "wakers");
	if (profiler_layout(profiler)->groups.n > 1)
		bar_offer(ui, list, 3, "next-group", "group");
	bar_offer_time(ui, list, 2);
	if (!ui->ended || ui_screen(ui)->ops == &source_screen)
		bar_offer(ui, list, 6, "back", "back");
	bar_offer(ui, list, 8, "quit", "quit");
}
