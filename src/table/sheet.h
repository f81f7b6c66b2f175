/*
 * A comparison as typed cells, from which every format is written. A sheet has subjects, such as commands or rows. Each
 * subject has the same results, one for each member or metric, and each result is a few cells. They are read as they
 * are written out, so a sheet takes no memory of its own.
 */
#pragma once

#include "base/notice.h"
#include "table/line.h"
#include "table/number.h"

enum sheet_type {
	SHEET_ABSENT, /* left out of JSON, and empty in CSV */
	SHEET_TEXT,
	SHEET_INTEGER,
	SHEET_REAL, /* NaN is not known */
	SHEET_FLAG,
	SHEET_REALS,
};

/* How a cell stands to the one before it, for people. */
enum sheet_joint {
	JOINT_NONE,
	JOINT_SPREAD, /* 5 +- 1 */
	JOINT_RANGE,  /* 4 - 6 */
	JOINT_CHANGE, /* 4 -> 6 */
	JOINT_ASIDE,  /* 6 (+50%) */
};

struct sheet_value {
	enum sheet_type type;
	const char *text; /* any bytes; NULL is not known */
	uint64_t integer; /* also a flag, and the number of reals */
	double real;
	const double *reals;
};

/* A cell is in each format for which it has a name. */
struct sheet_cell {
	struct sheet_value value;
	const char *json;
	const char *json_group; /* the object that holds it; or with no name of its own, the list */
	const char *csv;
	const char *heading;
	/* With a heading: */
	enum sheet_joint joint;
	struct number shown;
	enum style style;
	bool is_significant;
};

typedef VEC(struct sheet_cell) sheet_cells;

struct sheet_subject {
	char *title;          /* owned */
	const char *json_key; /* where it stands apart from the list, as a total or a baseline does. Those come first */
	bool is_total, is_in_csv;
	size_t n_results;
	sheet_cells cells;
};

struct sheet_result {
	const char *name;
	char *label; /* owned */
	int depth;   /* in the top-down tree */
	bool is_sorted_by;
	sheet_cells cells;
};

struct sheet {
	const void *data; /* borrowed */
	const struct glyphs *glyphs;
	size_t n_subjects;
	const char *json_list;   /* the key of the subjects' list */
	const char *csv_columns; /* with spaces between */
	/* A subject is one line, with a band of columns for each result. Else it is a block with a line for each. */
	bool has_bands;
	const char *caption;    /* of the bands, in Markdown */
	const char *conclusion; /* or NULL */
	const notices *notices;
	void (*add_title)(const struct sheet *sheet, struct line *line); /* with bands */
	sheet_cells (*read_head)(const struct sheet *sheet);
	struct sheet_subject (*read_subject)(const struct sheet *sheet, size_t subject);
	struct sheet_result (*read_result)(const struct sheet *sheet, size_t subject, size_t result);
};

struct comparison;
struct diff;

/* It has been settled. */
struct sheet sheet_of_comparison(const struct comparison *comparison, const struct glyphs *glyphs);
struct sheet sheet_of_diff(const struct diff *diff, const struct glyphs *glyphs);

struct sheet_value sheet_text(const char *text);
struct sheet_value sheet_integer(uint64_t integer);
struct sheet_value sheet_real(double real);
struct sheet_value sheet_flag(bool flag);
/* Else it is absent. */
struct sheet_value sheet_only_if(bool condition, struct sheet_value value);
/* A copy of an array of cells. */
sheet_cells sheet_cells_copy(const struct sheet_cell *cells, size_t n);
/* The next that people are shown, from the start with NULL; or NULL. */
const struct sheet_cell *sheet_next_shown(const sheet_cells *cells, const struct sheet_cell *after);
void sheet_subject_free(struct sheet_subject *subject);
void sheet_result_free(struct sheet_result *result);
