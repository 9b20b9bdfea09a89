#include "src/secy/fetch.h"

#include "src/secy/passes.h"

void secy_fetch(const struct macsec_secy *secy, bool outbound)
{
	const struct channel *peer = secy->channels.count == 1 ? secy->channels.first : NULL;

	if (outbound && secy->tx_count > 0)
		fetch_sa(&secy->tx_sas[atomic_load_explicit(&secy->encoding, memory_order_relaxed)],
			 secy->settings.kernel);
	if (outbound || !peer)
		return;
	__builtin_prefetch(&secy->channels.slots[channel_first_slot(&secy->channels, peer->sci)]);
	__builtin_prefetch(&peer->counts->tally);
	for (const struct sa *sa = peer->sas; sa < peer->sas + MACSEC_AN_COUNT; sa++)
		if (sa->key)
			fetch_sa(sa, secy->settings.kernel);
}
