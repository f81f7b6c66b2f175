#include "table/change.h"

#include "table/cell.h"

#include <math.h>
#include <stdio.h>

struct number change_number(double value, const char *unit)
{
	if (isnan(value))
		return (struct number){ "" };
	return strcmp(unit, "ns") == 0 && value >= 0 ? number_time(value) : number_count(value);
}

struct number change_value(struct metric_value value, const char *unit, const struct glyphs *glyphs)
{
	struct number number;

	snprintf(number.text, sizeof(number.text), "%.8s%.16s",
	         isnan(value.value) && value.state >= COUNT_COUNTED && count_has_value(value.state)
	                 ? ""
	                 : cell_mark(value.state, glyphs),
	         value.state < COUNT_COUNTED ? "" : change_number(value.value, unit).text);
	return number;
}

struct number change_percent(double percent)
{
	struct number number = { "" };

	if (isinf(percent))
		return (struct number){ "from 0" };
	if (fabs(percent) >= 9999.5)
		snprintf(number.text, sizeof(number.text), "%s%.8sx", percent > 0 ? "+" : "",
		         number_count(round(percent / 100)).text);
	else if (!isnan(percent))
		snprintf(number.text, sizeof(number.text), "%+.*f%%", fabs(percent) < 99.95, percent);
	return number;
}

struct number change_interval(double percent)
{
	return isfinite(percent) ? number_printf("%s", change_percent(percent).text + 1) : (struct number){ "" };
}

const char *change_conclusion(bool any_is_tested, bool any_is_significant)
{
	if (any_is_significant)
		return "* is significant at 5%, allowing for the number of things compared.";
	return any_is_tested ? "No change is significant."
	                     : "There is too little to tell whether any change is significant.";
}

enum style change_style(double difference, int sense)
{
	if (!sense)
		return STYLE_WARN;
	return sense * difference > 0 ? STYLE_BAD : STYLE_GOOD;
}
