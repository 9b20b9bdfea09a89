#include "src/secy/inspect.h"

#include "src/secy/secy.h"

const struct macsec_settings *secy_settings(const struct macsec_secy *secy)
{
	return &secy->settings;
}

static struct tx_sa_view view_sender(const struct sa *sa, bool active)
{
	const uint64_t last_pn = tx_state_last_pn(sa->tx);
	const uint64_t final_pn = tx_state_final_pn(sa->tx);

	return (struct tx_sa_view){
		.state = sa->tx,
		.tally = &sa->tx->tally,
		.an = sa->an,
		.active = active,
		.shared = tx_state_is_shared(sa->tx),
		.leased = tx_state_available(sa->tx) > 0,
		.last_pn = last_pn,
		.pns_left = last_pn < final_pn ? final_pn - last_pn : 0,
	};
}

struct tx_sc_view secy_tx_sc(const struct macsec_secy *secy)
{
	const struct sa *active = secy_encoding_sa(secy);
	struct tx_sc_view view = {.sa_count = secy->tx_count};

	for (unsigned int i = 0; i < secy->tx_count; i++)
		view.sas[i] = view_sender(&secy->tx_sas[i], &secy->tx_sas[i] == active);
	return view;
}

struct tx_sa_view secy_active_tx_sa(const struct macsec_secy *secy)
{
	const struct sa *active = secy_encoding_sa(secy);

	return active ? view_sender(active, true) : (struct tx_sa_view){0};
}

size_t secy_rx_sc_count(const struct macsec_secy *secy)
{
	return secy->channels.count;
}

static struct rx_sc_view view_channel(const struct channel *channel)
{
	struct rx_sc_view view = {.tally = &channel->counts->tally, .sci = channel->sci};

	for (unsigned int an = 0; an < MACSEC_AN_COUNT; an++) {
		const struct rx_state *state = channel->sas[an].rx;

		if (state)
			view.sas[an] = (struct rx_sa_view){
				.tally = &state->tally,
				.last_pn = rx_state_last_pn(state),
				.late_pn = replay_late_pn(state),
				.failures_in_a_row = shared_read(&state->failures_in_a_row),
			};
	}
	return view;
}

struct rx_sc_view secy_rx_sc(const struct macsec_secy *secy, uint64_t sci)
{
	const struct channel *channel = secy_find_channel(secy, sci);

	return channel ? view_channel(channel) : (struct rx_sc_view){0};
}

bool secy_next_rx_sc(const struct macsec_secy *secy, size_t *cursor, struct rx_sc_view *view)
{
	const struct channel *channel = secy_next_channel(secy, cursor);

	if (channel)
		*view = view_channel(channel);
	return channel != NULL;
}
