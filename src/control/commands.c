#include "src/control/commands.h"

#include <stdlib.h>
#include <string.h>

#include <systemd/sd-daemon.h>

#include "src/common/clock.h"
#include "src/common/exit_status.h"
#include "src/common/field.h"
#include "src/common/log.h"
#include "src/control/captures.h"
#include "src/control/echo.h"
#include "src/control/reload.h"
#include "src/journal/journal.h"
#include "src/link/health.h"
#include "src/status/cleared.h"
#include "src/status/text.h"

enum {
	ANSWER_LATER = -1, /* These two in place of an exit status. */
	ANSWER_TAKEN = -2,
	WIPING_PATIENCE_MS = 1000,
};

/** Text on its way into a reply. */
struct text {
	FILE *file;
	char *bytes;
	size_t length;
};

struct answer {
	struct text out;
	struct text err;
	struct text needs_restart;
	json_t *parts; /**< What the reply has beside those. */
};

static bool text_open(struct text *text)
{
	text->file = open_memstream(&text->bytes, &text->length);
	return text->file != NULL;
}

static const char *text_so_far(struct text *text)
{
	return fflush(text->file) == 0 ? text->bytes : "";
}

static void text_close(struct text *text)
{
	if (text->file)
		fclose(text->file);
	free(text->bytes);
}

static json_t *lines_of(struct text *text)
{
	char *copy = strdup(text_so_far(text)), *rest;
	json_t *lines = json_array();

	for (char *line = copy ? strtok_r(copy, "\n", &rest) : NULL; line;
	     line = strtok_r(NULL, "\n", &rest))
		json_array_append_new(lines, status_text(line));
	free(copy);
	return lines;
}

/* Waits until the old keys are wiped, and a crash would not bring them back. */
static void bring_into_force(struct site *site, FILE *err)
{
	struct journal *journal = site->services.journal;
	struct fault fault;

	if (!site_await_wiping(site, clock_ms() + WIPING_PATIENCE_MS))
		fprintf(err, "warning: a worker or a port is stalled, and still holds frames that "
			     "it took before this change\n");
	if (journal && !journal_flush(journal, &fault))
		fprintf(err, "warning: %s\n", fault.text);
}

static int reload_for_real(struct site *site, const char *path, const struct request *request,
			   const struct reload_report *report, FILE *out)
{
	sd_notify(0, "RELOADING=1");

	int status = reload_file(site, path, request, report);

	if (status == EXIT_SUCCESS) {
		bring_into_force(site, report->messages);
		fprintf(out, "reloaded %s\n", path);
	} else {
		audit(request->who, "asked for a reload, which was refused");
		log_error("%s was not reloaded: the configuration in force stays", path);
	}
	sd_notify(0, "READY=1");
	return status;
}

static int reload_dry(struct site *site, const char *path, const struct request *request,
		      const struct reload_report *report, FILE *out)
{
	const int status = reload_file(site, path, request, report);
	const size_t count = json_array_size(report->changes);
	const json_t *change;
	size_t i;

	json_array_foreach(report->changes, i, change)
		fprintf(out, "link %s: %s\n", field_text(change, "link"),
			field_text(change, "text"));
	if (status == EXIT_SUCCESS)
		fprintf(out, "a reload of %s would make %zu change%s\n", path, count,
			count == 1 ? "" : "s");
	else
		fprintf(out, "a reload of %s would be refused\n", path);
	return status;
}

static int reload(struct site *site, const char *path, const struct request *request,
		  struct answer *answer)
{
	const struct reload_report report = {answer->err.file, answer->needs_restart.file,
					     json_array()};
	const int status = (request->dry_run ? reload_dry : reload_for_real)(
		site, path, request, &report, answer->out.file);

	json_object_set_new(answer->parts, "reload",
			    json_pack("{sb sb so so so}", "applied",
				      status == EXIT_SUCCESS && !request->dry_run, "dry_run",
				      request->dry_run, "changes", report.changes, "needs_restart",
				      lines_of(&answer->needs_restart), "messages",
				      lines_of(&answer->err)));
	fputs(text_so_far(&answer->needs_restart), answer->err.file);
	return status;
}

static int rekey(struct link *link, const struct request *request, FILE *out, struct fault *fault)
{
	struct key_source *keys = link->setup.keys;
	const enum rekey_result result = keys->type->rekey(keys, request->repeat, fault);

	/* A client may leave before key agreement has finished, and its request stands. */
	if (result == REKEY_PENDING && !request->repeat)
		audit(request->who, "link %s: asked key agreement for a rekey", link_name(link));
	if (result != REKEY_DONE)
		return result == REKEY_PENDING ? ANSWER_LATER : EXIT_FAILURE;
	health_check(link);

	const struct tx_sa_view sa = secy_active_tx_sa(link_secy(link));

	if (sa.state) {
		fprintf(out, "link %s transmits with AN %u\n", link_name(link), sa.an);
		audit(request->who, "link %s: rekeyed, and transmits with AN %u", link_name(link),
		      sa.an);
	}
	return EXIT_SUCCESS;
}

static int reset_rx(struct link *link, struct requester who, FILE *err, struct fault *fault)
{
	static const char risk[] = "frames recorded under its receive keys can now be replayed; "
				   "install new keys soon";
	const char *name = link_name(link);

	if (!link->setup.keys->type->reset_rx(link->setup.keys, fault))
		return EXIT_FAILURE;
	audit(who, "link %s: reset-rx cleared the replay marks of its receive keys", name);
	log_warning("link %s: receive PNs were reset: %s", name, risk);
	fprintf(err, "warning: link %s: %s\n", name, risk);
	return EXIT_SUCCESS;
}

static int change_link(struct site *site, struct link *link, const struct request *request,
		       struct answer *answer)
{
	FILE *err = answer->err.file;
	struct fault fault;

	pthread_mutex_lock(&link->lock);
	const int status = request->command == REQUEST_REKEY
				   ? rekey(link, request, answer->out.file, &fault)
				   : reset_rx(link, request->who, err, &fault);

	pthread_mutex_unlock(&link->lock);
	if (status == EXIT_SUCCESS)
		bring_into_force(site, err);
	if (status == EXIT_FAILURE) {
		fprintf(err, "%s\n", fault.text);
		audit(request->who, "asked for %s, which failed: %s",
		      request->command == REQUEST_REKEY ? "a rekey" : "reset-rx", fault.text);
	}
	return status;
}

static int refuse(struct answer *answer, const char *reason)
{
	fprintf(answer->err.file, "%s\n", reason);
	return EXIT_FAILURE;
}

static int show(struct site *site, struct link *only, struct answer *answer)
{
	if (json_object_set_new(answer->parts, "status", status_since_clearing(site, only)) != 0)
		return refuse(answer, "out of memory");
	return EXIT_SUCCESS;
}

static int clear(struct site *site, struct link *link, const struct request *request,
		 struct answer *answer)
{
	if (!status_clear(site, link))
		return refuse(answer, "out of memory");
	audit(request->who, "link %s: cleared its counters", link_name(link));
	return EXIT_SUCCESS;
}

static int echo(struct link *link, const struct request *request, struct answer *answer)
{
	json_t *result = NULL;
	struct fault fault;

	pthread_mutex_lock(&link->lock);
	const bool sent = echo_answer(link, request, &result, &fault);

	pthread_mutex_unlock(&link->lock);
	if (!sent)
		return refuse(answer, fault.text);
	return json_object_set_new(answer->parts, "echo", result) == 0 ? EXIT_SUCCESS
								       : ANSWER_LATER;
}

static int capture(struct site *site, struct link *link, const struct request *request,
		   struct answer *answer)
{
	struct fault fault;

	pthread_mutex_lock(&link->lock);
	const bool begun = captures_begin(site, link, request, &fault);

	pthread_mutex_unlock(&link->lock);
	return begun ? ANSWER_TAKEN : refuse(answer, fault.text);
}

static int run(struct site *site, const char *path, const struct request *request,
	       struct answer *answer)
{
	struct link *link = request->link ? site_find_link(site, request->link) : NULL;

	if (request->link && !link) {
		fprintf(answer->err.file,
			"there is no link called %s: `macsecctl show` lists them\n", request->link);
		return EXIT_USAGE;
	}
	if (request->command == REQUEST_RELOAD)
		return reload(site, path, request, answer);
	if (!link || request->command == REQUEST_SHOW)
		return show(site, link, answer);
	if (request->command == REQUEST_CLEAR)
		return clear(site, link, request, answer);
	if (request->command == REQUEST_PING || request->command == REQUEST_PATH_MTU)
		return echo(link, request, answer);
	if (request->command == REQUEST_CAPTURE)
		return capture(site, link, request, answer);
	return change_link(site, link, request, answer);
}

json_t *commands_answer(struct site *site, const char *config_path, const struct request *request)
{
	struct answer answer = {.parts = json_object()};
	json_t *reply = NULL;

	if (text_open(&answer.out) && text_open(&answer.err) && text_open(&answer.needs_restart)) {
		const int status = run(site, config_path, request, &answer);

		reply = status < 0 ? json_pack("{sb}", status == ANSWER_LATER ? "later" : "taken",
					       true)
				   : json_pack("{si so* so*}", "exit", status, "out",
					       status_text(text_so_far(&answer.out)), "err",
					       status_text(text_so_far(&answer.err)));
		json_object_update(reply, answer.parts);
	}
	text_close(&answer.out);
	text_close(&answer.err);
	text_close(&answer.needs_restart);
	json_decref(answer.parts);
	return reply;
}
