#include "src/bench/report.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

static const struct column naming_columns[] = {
	{"cipher", "cipher", -17, 0},
	{"encrypt", "encrypt", -7, 0},
	{"size", "size", 4, 0},
	{"kernel", "kernel", -12, 0},
	{0},
};

static const char *suite_name(const struct cell *cell)
{
	return cell->suite ? cell->suite->name : "none";
}

json_t *report_row(const struct cell *cell, const char *op, const struct macsec_kernel *kernel)
{
	return json_pack("{ss ss* so ss? sb}", "cipher", suite_name(cell), "op", op, "size",
			 cell->size == SIZE_IMIX ? json_string("imix") : json_integer(cell->size),
			 "kernel", kernel ? macsec_kernel_name(kernel) : NULL, "encrypt",
			 cell->encrypt);
}

void row_set_number(json_t *row, const char *key, double value)
{
	json_object_set_new(row, key, isfinite(value) ? json_real(value) : json_null());
}

void row_set_speed(json_t *row, const struct cell *cell, double ns_per_frame, double ns_per_cycle)
{
	double bytes = cell_mean_bytes(cell);

	row_set_number(row, "ns_per_frame", ns_per_frame);
	row_set_number(row, "cycles_per_frame", ns_per_frame / ns_per_cycle);
	row_set_number(row, "cycles_per_byte", ns_per_frame / ns_per_cycle / bytes);
	row_set_number(row, "mpps", 1000 / ns_per_frame);
	row_set_number(row, "gbps", 8 * bytes / ns_per_frame);
	json_object_set_new(row, "scs", json_integer(cell->scs));
}

static void print_value(const struct column *column, const json_t *value)
{
	const char *text = json_is_string(value) ? json_string_value(value) : "-";

	if (json_is_boolean(value))
		text = json_is_true(value) ? "yes" : "no";
	if (json_is_number(value))
		printf("%*.*f", column->width, column->decimals, json_number_value(value));
	else
		printf("%*s", column->width, text);
}

/* Prints the headings if there is no row. */
static void print_columns(const struct column *columns, const json_t *row, char end)
{
	for (const struct column *column = columns; column->key; column++) {
		if (row)
			print_value(column, json_object_get(row, column->key));
		else
			printf("%*s", column->width, column->heading);
		putchar(column[1].key ? ' ' : end);
	}
}

static void print_line(const struct report *report, const json_t *row)
{
	print_columns(naming_columns, row, ' ');
	print_columns(report->columns, row, '\n');
	fflush(stdout);
}

static void clear_progress(void)
{
	if (isatty(STDERR_FILENO))
		fputs("\r\033[K", stderr);
}

void report_add(struct report *report, json_t *row)
{
	if (!report->json) {
		clear_progress();
		if (!report->rows)
			print_line(report, NULL);
		print_line(report, row);
	}
	if (!report->rows)
		report->rows = json_array();
	json_array_append_new(report->rows, row);
}

void report_progress(const struct cell *cell, size_t done, size_t total)
{
	clear_progress();
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "[%zu/%zu] %s", done + 1, total, suite_name(cell));
}

static void print_json(const json_t *rows)
{
	size_t index;
	json_t *row;

	putchar('[');
	json_array_foreach(rows, index, row) {
		fputs(index ? ",\n" : "\n", stdout);
		json_dumpf(row, stdout, JSON_REAL_PRECISION(6));
	}
	puts("\n]");
}

bool report_end(struct report *report, bool complete)
{
	clear_progress();
	if (complete && report->json)
		print_json(report->rows);
	else if (complete)
		printf("\n%s\n", report->note);
	json_decref(report->rows);
	return fflush(stdout) == 0 && !ferror(stdout);
}
