/* A gateway without ports or threads: the real marks, format and SecY, over a disk in memory. */
#ifndef MACSECD_TESTS_JOURNAL_BOX_H
#define MACSECD_TESTS_JOURNAL_BOX_H

#include <macsec/secy.h>

struct channel_text {
	uint64_t sci;
	struct macsec_sa_params sa;
};

struct site_file {
	struct channel_text tx, rx;
};

struct box {
	struct macsec_settings settings;
	struct site_file in_force;
	struct macsec_secy *secy; /**< NULL while it is down. */
	void *marks;
	uint8_t *disk;
	size_t disk_bytes;
	struct stored_record *archive; /**< It takes every record as soon as that is idle. */
	size_t archive_count;
	bool disk_fails;
};

/** Starts it, or reloads it if it is running. @return false if it refused, as the daemon would. */
bool box_load(struct box *box, const struct site_file *file);

/** What the journal's thread does in a second. @return false if a write failed. */
bool box_save(struct box *box);

void box_reset_rx(struct box *box);
void box_stop(struct box *box);
void box_crash(struct box *box);

/** Whether its transmit key has stopped as shared. */
bool box_has_stopped(const struct box *box);

/** Takes a frame from the secure port, as a worker does. @return Whether it was delivered. */
bool box_receive(struct box *box, struct macsec_frame *frame, struct macsec_scratch *scratch);

#endif
