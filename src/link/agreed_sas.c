#include "src/link/agreed_sas.h"

#include <sys/param.h>

#include "src/common/shared.h"

static void release_states(struct sak_states *states)
{
	tx_state_release(states->tx);
	for (size_t i = 0; i < MKA_MAX_PEERS; i++)
		rx_state_release(states->rx[i]);
	*states = (struct sak_states){0};
}

void agreed_sas_clear(struct agreed_sas *sas)
{
	for (unsigned int an = 0; an < MACSEC_AN_COUNT; an++)
		release_states(&sas->by_an[an]);
}

static bool attach_tx(struct macsec_secy *secy, struct macsec_sa_params *params,
		      struct tx_state **state)
{
	if (!*state)
		*state = tx_state_create(0);
	if (!*state)
		return false;
	/* No SAK outlives the process, so none is journalled. */
	tx_state_lease(*state, UINT64_MAX);
	return secy_attach_tx_sa(secy, params, *state) == 0;
}

static void set_floor(struct rx_state *state, const struct mka_sender *sender)
{
	rx_state_set_floor(state, sender->late ? UINT64_MAX : MAX(sender->lowest_pn, 1) - 1);
}

static bool attach_rx(struct macsec_secy *secy, const struct mka_sender *sender,
		      struct macsec_sa_params *params, struct rx_state **state)
{
	if (!*state)
		*state = rx_state_create(0);
	if (!*state)
		return false;
	set_floor(*state, sender);
	return secy_attach_rx_sa(secy, sender->sci, params, *state) == 0;
}

static bool attach_sak(struct sak_states *states, struct macsec_secy *secy,
		       const struct mka_sak *sak, bool transmits)
{
	struct macsec_sa_params params = {.an = sak->an, .ssci = sak->ssci, .pn = 1};
	bool attached = true;

	states->serial = sak->serial;
	memcpy(params.key, sak->key.bytes, sak->key.length);
	memcpy(params.salt, sak->salt, sizeof(params.salt));
	if (transmits)
		attached = attach_tx(secy, &params, &states->tx);
	for (size_t i = 0; attached && i < sak->sender_count; i++) {
		const struct mka_sender *sender = &sak->senders[i];

		params.ssci = sender->ssci;
		attached = !sender->sci_known || attach_rx(secy, sender, &params, &states->rx[i]);
	}
	explicit_bzero(&params, sizeof(params));
	return attached;
}

bool agreed_sas_attach(struct agreed_sas *sas, const struct mka *mka, struct macsec_secy *secy)
{
	for (unsigned int an = 0; an < MACSEC_AN_COUNT; an++) {
		const struct mka_sak *sak = mka_sak(mka, an);
		struct sak_states *states = &sas->by_an[an];

		if (!sak || sak->serial != states->serial)
			release_states(states);
		if (sak && !attach_sak(states, secy, sak, sak == mka_transmit_sak(mka)))
			return false;
	}
	return true;
}

static void report_frames(struct mka *mka, const struct mka_sak *sak,
			  const struct macsec_secy *secy)
{
	for (size_t i = 0; i < sak->sender_count; i++) {
		const struct tally *tally =
			secy_rx_sc(secy, sak->senders[i].sci).sas[sak->an].tally;

		if (!tally)
			continue;
		mka_note_frames(mka, i,
				shared_read(&tally->frames[MACSEC_IN_OK]) ||
					shared_read(&tally->frames[MACSEC_IN_UNCHECKED]),
				shared_read(&tally->frames[MACSEC_IN_NOT_VALID]) +
					shared_read(&tally->frames[MACSEC_IN_INVALID]));
	}
}

void agreed_sas_report(const struct agreed_sas *sas, struct mka *mka,
		       const struct macsec_secy *secy)
{
	const uint64_t final_pn = suite_final_pn(secy_settings(secy)->suite);
	const struct mka_sak *sak = mka_transmit_sak(mka);

	/* A SAK whose nonces another box uses has stopped, and so is as good as used up. */
	for (const struct sak_states *states = sas->by_an; states < sas->by_an + MACSEC_AN_COUNT;
	     states++)
		if (states->tx)
			mka_note_pn(mka, states->serial,
				    tx_state_is_shared(states->tx) ? final_pn
								   : tx_state_last_pn(states->tx));
	if (sak && sak->serial == sas->by_an[sak->an].serial)
		report_frames(mka, sak, secy);
}

void agreed_sas_set_floors(const struct agreed_sas *sas, const struct mka *mka)
{
	for (unsigned int an = 0; an < MACSEC_AN_COUNT; an++) {
		const struct mka_sak *sak = mka_sak(mka, an);
		const struct sak_states *states = &sas->by_an[an];

		if (!sak || sak->serial != states->serial)
			continue;
		if (states->tx && sak->skip_to_pn)
			tx_state_set_floor(states->tx, sak->skip_to_pn);
		for (size_t i = 0; i < sak->sender_count; i++)
			if (states->rx[i])
				set_floor(states->rx[i], &sak->senders[i]);
	}
}
