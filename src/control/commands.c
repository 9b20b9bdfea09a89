#include "src/control/commands.h"

#include <stdlib.h>

#include <systemd/sd-daemon.h>

#include "src/common/exit_status.h"
#include "src/common/log.h"
#include "src/control/reload.h"
#include "src/journal/journal.h"
#include "src/link/agreement.h"
#include "src/link/static_keys.h"
#include "src/link/supervise.h"
#include "src/status/status.h"

/* In place of an exit status. */
enum {
	ANSWER_LATER = -1
};

/* Waits until no frame follows the old policy, and a crash would not bring them back. */
static void bring_into_force(struct daemon *daemon, FILE *err)
{
	struct fault fault;

	if (!reclaim_wait(&daemon->reclaim, daemon->dataplane))
		fprintf(err, "warning: a worker or a port is stalled, and still holds frames that "
			     "it took before this change\n");
	if (daemon->journal && !journal_flush(daemon->journal, &fault))
		fprintf(err, "warning: %s\n", fault.text);
}

static int reload(struct daemon *daemon, const struct request *request, FILE *out, FILE *err)
{
	sd_notify(0, "RELOADING=1");

	int status = reload_file(daemon, request, err);

	if (status == EXIT_SUCCESS) {
		bring_into_force(daemon, err);
		fprintf(out, "reloaded %s\n", daemon->config_path);
	} else {
		audit(request->who, "asked for a reload, which was refused");
		log_error("%s was not reloaded: the configuration in force stays",
			  daemon->config_path);
	}
	sd_notify(0, "READY=1");
	return status;
}

static int rekey(struct link *link, const struct request *request, FILE *out, struct fault *fault)
{
	/* A client may leave before key agreement has finished, and its request stands. */
	if (link->agreement && !request->repeat)
		audit(request->who, "link %s: asked key agreement for a rekey", link->config->name);
	if (!link->agreement) {
		if (!static_keys_rekey(link, fault))
			return EXIT_FAILURE;
	} else if (!request->repeat && !agreement_rekey(link->agreement, fault)) {
		return EXIT_FAILURE;
	} else if (agreement_rekey_pending(link->agreement)) {
		return agreement_rekey_may_finish(link->agreement, fault) ? ANSWER_LATER
									  : EXIT_FAILURE;
	}
	supervise_link(link);

	const struct sa *sa = secy_encoding_sa(link_secy(link));

	if (sa) {
		fprintf(out, "link %s transmits with AN %u\n", link->config->name, sa->an);
		audit(request->who, "link %s: rekeyed, and transmits with AN %u",
		      link->config->name, sa->an);
	}
	return EXIT_SUCCESS;
}

static bool reset_rx(struct link *link, struct requester who, FILE *err, struct fault *fault)
{
	static const char risk[] = "frames recorded under its receive keys can now be replayed; "
				   "install new keys soon";
	const char *name = link->config->name;

	if (link->agreement)
		return fault_set(fault,
				 "link %s uses key agreement, which gives a restarted peer a new "
				 "key: there is nothing to reset",
				 name);
	if (!static_keys_reset_rx(link, fault))
		return false;
	audit(who, "link %s: reset-rx cleared the replay marks of its receive keys", name);
	log_warning("link %s: receive PNs were reset: %s", name, risk);
	fprintf(err, "warning: link %s: %s\n", name, risk);
	return true;
}

static int change_link(struct daemon *daemon, const struct request *request, FILE *out, FILE *err)
{
	struct link *link = daemon_find_link(daemon, request->link);
	struct fault fault;
	int status;

	if (!link) {
		fprintf(err, "there is no link called %s: `macsecctl show` lists them\n",
			request->link);
		return EXIT_USAGE;
	}
	if (request->command == REQUEST_REKEY)
		status = rekey(link, request, out, &fault);
	else
		status = reset_rx(link, request->who, err, &fault) ? EXIT_SUCCESS : EXIT_FAILURE;
	if (status == EXIT_SUCCESS)
		bring_into_force(daemon, err);
	if (status == EXIT_FAILURE) {
		fprintf(err, "%s\n", fault.text);
		audit(request->who, "asked for %s, which failed: %s",
		      request->command == REQUEST_REKEY ? "a rekey" : "reset-rx", fault.text);
	}
	return status;
}

static json_t *change(struct daemon *daemon, const struct request *request)
{
	char *out_text = NULL, *err_text = NULL;
	size_t out_bytes, err_bytes;
	FILE *out = open_memstream(&out_text, &out_bytes);
	FILE *err = open_memstream(&err_text, &err_bytes);
	int status = EXIT_FAILURE;

	if (out && err)
		status = request->command == REQUEST_RELOAD
				 ? reload(daemon, request, out, err)
				 : change_link(daemon, request, out, err);
	if (out)
		fclose(out);
	if (err)
		fclose(err);

	json_t *reply = status == ANSWER_LATER
				? json_pack("{sb}", "later", true)
				: json_pack("{si so* so*}", "exit", status, "out",
					    status_text(out_text), "err", status_text(err_text));

	free(out_text);
	free(err_text);
	return reply;
}

json_t *commands_answer(void *context, const struct request *request)
{
	struct daemon *daemon = context;

	if (request->command == REQUEST_SHOW)
		return json_pack("{si so*}", "exit", EXIT_SUCCESS, "status",
				 status_document(daemon));
	return change(daemon, request);
}
