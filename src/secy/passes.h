/*
 * The passes that take a burst of at most MACSEC_BURST_MAX frames through a SecY. They are apart so
 * that several threads can share one SC and still keep its order: those marked "in order" take one
 * burst at a time, in the order of arrival, and the rest take any number at once.
 *
 *     outbound:  secy_number (in order)  secy_tag   secy_seal               secy_count
 *
 *     inbound:   secy_parse              secy_open  secy_accept (in order)  secy_count
 *
 * A pass leaves alone any frame that already has a verdict.
 */
#ifndef MACSEC_SECY_PASSES_H
#define MACSEC_SECY_PASSES_H

#include "src/secy/inspect.h"

/** What rejected frames suggest about their cause. Read it with shared_read(). */
struct evidence {
	uint64_t unknown_sci;   /**< The last seen; 0 if the frame named none. */
	uint64_t unused_an_sci; /**< The SC of the last frame with an AN that is not in use, */
	uint64_t unused_an;     /**< and that AN. */
	uint64_t reordered;     /**< Late frames whose PN had been skipped shortly before. */
	uint64_t window_needed; /**< The window that would have let all of those in. */
	uint64_t replayed;      /**< The other late frames. */
	uint64_t longest_frame; /**< The longest that was too long. */
	uint64_t shared_keys;   /**< Transmit keys that secy_stop_shared_keys() stopped. */
};

/** Starts to fetch the SA that the next frames will most likely use, for a SecY that lay idle. */
void secy_fetch(const struct macsec_secy *secy, bool outbound);

/** Whether @p count frames can be numbered now, or would be dropped however long they waited. */
bool secy_can_number(const struct macsec_secy *secy, unsigned int count);

/** Drops what cannot be sent, and gives every other frame its SA and PN. */
void secy_number(struct macsec_secy *secy, struct macsec_frame *frames, unsigned int count);

void secy_tag(const struct macsec_secy *secy, struct macsec_frame *frames, unsigned int count);

/** Afterwards every frame has a verdict. */
void secy_seal(const struct macsec_secy *secy, struct macsec_frame *frames, unsigned int count,
	       struct macsec_scratch *scratch);

/** What parsing saw that calls for a second look, before the frames are opened in place. */
struct parse_findings {
	/** A frame whose SA has a 64-bit PN and is failing, for resync.h; or NULL. */
	const struct macsec_frame *suspect;
	/** Some frame with a SecTAG has no SA, is late, or has an SA that is failing. */
	bool strays;
	/** Some frame has no SecTAG behind its addresses. */
	bool untagged;
};

/** Checks each SecTAG, finds the SA, recovers the PN, and drops what is plainly late. */
struct parse_findings secy_parse(const struct macsec_secy *secy, struct macsec_frame *frames,
				 unsigned int count);

/**
 * Stops each of our transmit keys that another box has used for one of the strays. It changes no
 * frame. @return How many keys it stopped.
 */
unsigned int secy_stop_shared_keys(const struct macsec_secy *secy,
				   const struct macsec_frame *frames, unsigned int count,
				   struct macsec_scratch *scratch);

void secy_open(const struct macsec_secy *secy, struct macsec_frame *frames, unsigned int count,
	       struct macsec_scratch *scratch);

/** What a burst shows of loss on the way. A sender that restarts, or is new, skips nothing. */
struct pn_gaps {
	uint32_t skipped; /**< PNs that verified frames have passed over. */
	uint32_t filled;  /**< Frames whose PNs had been passed over, now or earlier. */
};

/** Applies the replay window and strips the SecTAGs. Afterwards every frame has a verdict. */
struct pn_gaps secy_accept(const struct macsec_secy *secy, struct macsec_frame *frames,
			   unsigned int count);

/** Whether an accepted frame passes with an ICV that was checked and found valid. */
bool secy_has_verified(const struct macsec_secy *secy, const struct macsec_frame *frame);

struct frame_sender {
	uint64_t sci;
	unsigned int an;
};

/** For a frame that has verified. */
struct frame_sender secy_sender(const struct macsec_frame *frame);

enum frame_news {
	NEWS_NONE,
	NEWS_NEWEST_OF_SA, /**< It has verified, and its SA has accepted no higher PN. */
	NEWS_FIRST_OF_SA,  /**< Likewise, and its SA was never heard before, in any run. */
};

/** In order, after secy_accept(). A PN is news only once. */
enum frame_news secy_take_news(const struct macsec_frame *frame);

/**
 * Adds the frames to @p counters and to their SA's and SC's own. One thread at a time for each
 * direction. @p evidence may be NULL.
 */
void secy_count(const struct macsec_secy *secy, const struct macsec_frame *frames,
		unsigned int count, struct macsec_counters *counters, struct evidence *evidence);

#endif
