#include "tests/unit/journal/box.h"

#include <stdlib.h>
#include <string.h>

#include "src/journal/format.h"
#include "src/journal/marks.h"
#include "src/secy/passes.h"
#include "tests/unit/unit.h"

static struct fault fault;

static struct static_sa sa_of(const struct box *box, const struct channel_text *channel)
{
	return static_sa_of(box->settings.suite, channel->sci, &channel->sa);
}

static void archive_idle_records(struct box *box, struct records *records)
{
	struct record *taken;
	struct snapshot idle;

	while (records_take_idle(records, &taken, 1) > 0) {
		assert_true(snapshot_of(&idle, &taken, 1));
		box->archive =
			reallocarray(box->archive, box->archive_count + 1, sizeof(*box->archive));
		memcpy(box->archive + box->archive_count, idle.records,
		       idle.count * sizeof(*box->archive));
		box->archive_count += idle.count;
		free(idle.records);
	}
}

static void write_records(struct box *box, struct records *records)
{
	struct snapshot recent;

	archive_idle_records(box, records);
	assert_true(snapshot_of_recent(&recent, records));
	free(box->disk);
	box->disk = format_encode(&recent, &(struct archive_summary){.count = box->archive_count},
				  &box->disk_bytes);
	free(recent.records);
}

bool box_save(struct box *box)
{
	struct marks *marks = box->marks;

	if (!marks)
		return true;
	marks_review_senders(marks, 1);
	marks_review_receivers(marks);
	if (!marks->changed)
		return true;
	marks_propose(marks);
	if (box->disk_fails)
		return false;
	write_records(box, &marks->records);
	marks->changed = false;
	marks_grant(marks);
	return true;
}

static bool open_journal(struct box *box)
{
	struct marks *marks = box->marks = malloc(sizeof(*marks));
	struct archive_summary archive = {0};

	*marks = (struct marks){.live_input = true};
	assert_true(!box->disk ||
		    format_decode(&marks->records, &archive, box->disk, box->disk_bytes, &fault));
	assert_true(format_decode_archived(&marks->records, box->archive, archive.count, &fault));
	marks_begin(marks);
	return box_save(box);
}

static bool reload(struct box *box, const struct site_file *file)
{
	const struct static_sa tx = sa_of(box, &file->tx), rx = sa_of(box, &file->rx);
	struct tx_state *tx_state = marks_tx_state(box->marks, &tx, &fault);
	struct rx_state *rx_state = marks_rx_state(box->marks, &rx, &fault);
	bool accepted =
		tx_state && rx_state && (!marks_have_new_sender(box->marks) || box_save(box));

	if (accepted) {
		box->settings.sci = file->tx.sci;

		struct macsec_secy *secy = macsec_secy_create(&box->settings);

		assert_int_equal(secy_attach_tx_sa(secy, &file->tx.sa, tx_state), 0);
		assert_int_equal(secy_attach_rx_sa(secy, file->rx.sci, &file->rx.sa, rx_state), 0);
		marks_start_tx(box->marks, &tx);
		marks_start_rx(box->marks, &rx);
		macsec_secy_destroy(box->secy);
		box->secy = secy;
		box->in_force = *file;
	}
	tx_state_release(tx_state);
	rx_state_release(rx_state);
	box_save(box);
	return accepted;
}

bool box_load(struct box *box, const struct site_file *file)
{
	bool accepted = (box->marks || open_journal(box)) && reload(box, file);

	if (!box->secy)
		box_stop(box);
	return accepted;
}

void box_reset_rx(struct box *box)
{
	const struct static_sa rx = sa_of(box, &box->in_force.rx);

	marks_reset_rx(box->marks, &rx);
	assert_true(reload(box, &box->in_force));
}

void box_stop(struct box *box)
{
	if (box->marks)
		marks_retire_all(box->marks);
	box_save(box);
	box_crash(box);
}

void box_crash(struct box *box)
{
	struct marks *marks = box->marks;

	if (marks) {
		marks_retire_all(marks);
		records_clear(&marks->records);
	}
	free(marks);
	macsec_secy_destroy(box->secy);
	box->marks = box->secy = NULL;
}

bool box_has_stopped(const struct box *box)
{
	return tx_state_is_shared(secy_tx_sc(box->secy).sas[0].state);
}

bool box_receive(struct box *box, struct macsec_frame *frame, struct macsec_scratch *scratch)
{
	if (secy_parse(box->secy, frame, 1).strays)
		secy_stop_shared_keys(box->secy, frame, 1, scratch);
	secy_open(box->secy, frame, 1, scratch);
	secy_accept(box->secy, frame, 1);
	return macsec_verdict_passes(frame->verdict);
}
