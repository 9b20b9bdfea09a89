#include "src/control/audit.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include <sodium.h>

#include "src/common/fault.h"
#include "src/common/fingerprint.h"
#include "src/common/log.h"

/* The comparison of one link with its successor. */
struct review {
	struct requester who;
	const struct link_config *before;
	const struct link_config *after;
	size_t changes;
};

void audit(struct requester who, const char *format, ...)
{
	char preface[64];
	struct fault words;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(words.text, sizeof(words.text), format, arguments);
	va_end(arguments);
	snprintf(preface, sizeof(preface), "audit: uid %u pid %d: ", who.uid, who.pid);
	log_always(LOG_NOTICE, preface, words.text);
}

#define note(review, format, ...)                                                                  \
	((review)->changes++,                                                                      \
	 audit((review)->who, "link %s: " format, (review)->after->name, __VA_ARGS__))

static void compare_text(struct review *review, const char *name, const char *was, const char *is)
{
	if (strcmp(was, is) != 0)
		note(review, "changed %s from %s to %s", name, was, is);
}

static void compare_flag(struct review *review, const char *name, bool was, bool is)
{
	compare_text(review, name, was ? "true" : "false", is ? "true" : "false");
}

static void compare_number(struct review *review, const char *name, int64_t was, int64_t is)
{
	if (was != is)
		note(review, "changed %s from %" PRId64 " to %" PRId64, name, was, is);
}

static void compare_settings(struct review *review)
{
	const struct link_config *before = review->before, *after = review->after;
	const struct macsec_settings *was = &before->secy, *is = &after->secy;

	compare_text(review, "cipher", was->suite->name, is->suite->name);
	compare_text(review, "kernel", macsec_kernel_name(was->kernel),
		     macsec_kernel_name(is->kernel));
	compare_text(review, "sci", before->has_sci ? sci_text(was->sci).text : "the default",
		     after->has_sci ? sci_text(is->sci).text : "the default");
	compare_text(review, "validate", config_validate_names[was->validate],
		     config_validate_names[is->validate]);
	compare_flag(review, "protect", was->protect, is->protect);
	compare_flag(review, "encrypt", was->encrypt, is->encrypt);
	compare_flag(review, "send_sci", was->send_sci, is->send_sci);
	compare_flag(review, "end_station", was->end_station, is->end_station);
	compare_flag(review, "scb", was->scb, is->scb);
	compare_flag(review, "replay", was->replay, is->replay);
	compare_flag(review, "link_loss_forwarding", before->link_loss_forwarding,
		     after->link_loss_forwarding);
	compare_number(review, "window", was->window, is->window);
	compare_number(review, "offset", was->offset, is->offset);
	if (before->encoding_an != after->encoding_an && after->encoding_an >= 0)
		note(review, "set encoding_an to %d", after->encoding_an);
	else if (before->encoding_an != after->encoding_an)
		note(review, "removed encoding_an, which was %d", before->encoding_an);
}

/* From here on, each function notes what @p link has and @p other lacks, as added or removed. */

static void note_bypass(struct review *review, const struct link_config *link,
			const struct link_config *other, const char *verb)
{
	for (size_t i = 0; i < link->bypass_count; i++) {
		size_t j = 0;

		while (j < other->bypass_count && other->bypass[j] != link->bypass[i])
			j++;
		if (j == other->bypass_count)
			note(review, "%s the bypass of EtherType 0x%04x", verb, link->bypass[i]);
	}
}

static const struct macsec_sa_params *same_key_in(const struct sc_config *sc,
						  const struct macsec_sa_params *sa)
{
	for (size_t i = 0; sc && i < sc->sa_count; i++)
		if (sc->sas[i].an == sa->an &&
		    sodium_memcmp(sc->sas[i].key, sa->key, sizeof(sa->key)) == 0)
			return &sc->sas[i];
	return NULL;
}

static void note_sas(struct review *review, const struct link_config *link,
		     const struct sc_config *sc, const struct sc_config *other, const char *verb)
{
	for (const struct macsec_sa_params *sa = sc->sas; sa < sc->sas + sc->sa_count; sa++) {
		const struct macsec_sa_params *was = same_key_in(other, sa);
		char name[64];

		snprintf(name, sizeof(name), "%s SA %u of %s",
			 sc == &link->tx ? "transmit" : "receive", sa->an, sci_text(sc->sci).text);
		if (!was)
			note(review, "%s %s, key fingerprint %s", verb, name,
			     fingerprint_text(sa->key, link->secy.suite->key_bytes).text);
		if (!was || link == review->before)
			continue;
		if (was->pn != sa->pn)
			note(review, "changed the pn of %s from %" PRIu64 " to %" PRIu64, name,
			     was->pn, sa->pn);
		if (was->ssci != sa->ssci)
			note(review, "changed the ssci of %s from %u to %u", name, was->ssci,
			     sa->ssci);
		if (memcmp(was->salt, sa->salt, sizeof(sa->salt)) != 0)
			note(review, "changed the salt of %s", name);
	}
}

static void note_channels(struct review *review, const struct link_config *link,
			  const struct link_config *other, const char *verb)
{
	size_t place = 0;

	note_sas(review, link, &link->tx, &other->tx, verb);
	for (const struct sc_config *sc = link->rx; sc < link->rx + link->rx_count; sc++) {
		const struct sc_config *same = NULL;

		/* Peers usually keep their order, so each search starts where the last ended. */
		for (size_t tries = 0; !same && tries < other->rx_count; tries++, place++)
			if (other->rx[place % other->rx_count].sci == sc->sci)
				same = &other->rx[place % other->rx_count];
		if (!same)
			note(review, "%s the peer %s", verb, sci_text(sc->sci).text);
		note_sas(review, link, sc, same, verb);
	}
}

static const struct cak_config *same_cak_in(const struct mka_config *mka,
					    const struct cak_config *cak)
{
	if (!mka)
		return NULL;
	for (const struct cak_config *each = mka->keys; each < mka->keys + mka->key_count; each++)
		if (each->ckn_bytes == cak->ckn_bytes && each->cak_bytes == cak->cak_bytes &&
		    memcmp(each->ckn, cak->ckn, cak->ckn_bytes) == 0 &&
		    sodium_memcmp(each->cak, cak->cak, cak->cak_bytes) == 0)
			return each;
	return NULL;
}

static void note_caks(struct review *review, const struct link_config *link,
		      const struct link_config *other, const char *verb)
{
	for (size_t i = 0; link->mka && i < link->mka->key_count; i++) {
		const struct cak_config *cak = &link->mka->keys[i];
		const struct cak_config *was = same_cak_in(other->mka, cak);
		struct hex_text ckn = hex_text(cak->ckn, cak->ckn_bytes);

		if (!was)
			note(review, "%s the CAK named %s", verb, ckn.text);
		if (!was || link == review->before)
			continue;
		if (was->start != cak->start)
			note(review, "changed the start of the CAK named %s", ckn.text);
		if (was->end != cak->end)
			note(review, "changed the end of the CAK named %s", ckn.text);
		if (was->fallback != cak->fallback)
			note(review, "the CAK named %s is %s the fallback", ckn.text,
			     cak->fallback ? "now" : "no longer");
	}
}

static void note_only_in(struct review *review, const struct link_config *link,
			 const struct link_config *other, const char *verb)
{
	note_bypass(review, link, other, verb);
	note_channels(review, link, other, verb);
	note_caks(review, link, other, verb);
}

static void compare_agreement(struct review *review)
{
	const struct mka_config *was = review->before->mka, *is = review->after->mka;

	compare_number(review, "priority", was->priority, is->priority);
	compare_number(review, "rekey_after", was->rekey_after, is->rekey_after);
	compare_flag(review, "delay_protect", was->delay_protect, is->delay_protect);
	compare_text(review, "eapol_address",
		     hex_text(was->eapol_address, sizeof(was->eapol_address)).text,
		     hex_text(is->eapol_address, sizeof(is->eapol_address)).text);
	if (was->eapol_ethertype != is->eapol_ethertype)
		note(review, "changed eapol_ethertype from 0x%04x to 0x%04x", was->eapol_ethertype,
		     is->eapol_ethertype);
}

size_t audit_changes(struct requester who, const struct config *before, const struct config *after)
{
	struct review review = {.who = who};

	for (size_t i = 0; i < after->link_count; i++) {
		review.after = &after->links[i];
		review.before = config_find_link(before, review.after->name);
		compare_settings(&review);
		if (review.after->mka)
			compare_agreement(&review);
		note_only_in(&review, review.before, review.after, "removed");
		note_only_in(&review, review.after, review.before, "added");
	}
	return review.changes;
}
