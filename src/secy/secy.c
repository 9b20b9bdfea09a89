/* Building a SecY, and changing its SAs. */
#include "src/secy/secy.h"

#include <errno.h>
#include <stdlib.h>

#include "ciphers/secret.h"
#include "src/secy/external.h"

struct macsec_settings macsec_settings_default(const struct macsec_suite *suite, uint64_t sci)
{
	return (struct macsec_settings){
		.suite = suite,
		.sci = sci,
		.max_frame_bytes = MACSEC_MAX_FRAME_BYTES,
		.validate = MACSEC_VALIDATE_STRICT,
		.protect = true,
		.encrypt = suite && suite->standing != MACSEC_STANDING_INTEGRITY_ONLY,
		.send_sci = true,
		.replay = true,
	};
}

static bool settings_agree(const struct macsec_settings *settings)
{
	const struct macsec_suite *suite = settings->suite;
	bool has_offset = settings->offset == 30 || settings->offset == 50;

	if (!suite || settings->window > MACSEC_MAX_WINDOW ||
	    (unsigned int)settings->validate > MACSEC_VALIDATE_NULL)
		return false;
	if (settings->encrypt && suite->standing == MACSEC_STANDING_INTEGRITY_ONLY)
		return false;
	if (settings->offset != 0 && !(has_offset && suite->allows_offset))
		return false;
	/* 9.5: SC excludes ES and SCB. */
	if (settings->send_sci && (settings->end_station || settings->scb))
		return false;
	return !settings->kernel ||
	       settings->kernel == macsec_kernel_find(suite, settings->kernel->name);
}

struct macsec_secy *macsec_secy_create(const struct macsec_settings *settings)
{
	if (!settings_agree(settings)) {
		errno = EINVAL;
		return NULL;
	}

	const struct macsec_kernel *kernel =
		settings->kernel ? settings->kernel : macsec_kernel_find(settings->suite, NULL);

	if (!kernel) {
		errno = ENOTSUP;
		return NULL;
	}

	struct macsec_secy *secy = calloc(1, sizeof(*secy));

	if (!secy)
		return NULL;
	secy->settings = *settings;
	secy->settings.kernel = kernel;
	if (settings->max_frame_bytes > MACSEC_MAX_FRAME_BYTES)
		secy->settings.max_frame_bytes = MACSEC_MAX_FRAME_BYTES;
	return secy;
}

void sa_clear(struct sa *sa)
{
	key_destroy(sa->key);
	secret_free(sa->copy);
	tx_state_release(sa->tx);
	rx_state_release(sa->rx);
	*sa = (struct sa){0};
}

void macsec_secy_destroy(struct macsec_secy *secy)
{
	if (!secy)
		return;
	for (unsigned int i = 0; i < secy->tx_count; i++)
		sa_clear(&secy->tx_sas[i]);
	secy_free_channels(secy);
	free(secy);
}

static int tx_index(const struct macsec_secy *secy, unsigned int an)
{
	for (unsigned int i = 0; i < secy->tx_count; i++)
		if (secy->tx_sas[i].an == an)
			return (int)i;
	return -ENOENT;
}

/* Gives a zeroed SA its key, or leaves it as it was. */
static bool sa_set_key(struct sa *sa, const struct macsec_secy *secy, uint64_t sci,
		       const struct macsec_sa_params *params)
{
	const struct macsec_settings *settings = &secy->settings;

	sa->an = params->an;
	sa->key = key_create(settings->suite, settings->kernel, sci, params);
	if (secy->copies_keys && (sa->copy = secret_alloc(sizeof(*sa->copy))))
		key_secret(&sa->copy->secret, settings->suite, sci, params);
	if (!sa->key || (secy->copies_keys && !sa->copy))
		sa_clear(sa);
	return sa->key != NULL;
}

int secy_attach_tx_sa(struct macsec_secy *secy, const struct macsec_sa_params *params,
		      struct tx_state *state)
{
	const struct macsec_settings *settings = &secy->settings;

	if (params->an >= MACSEC_AN_COUNT)
		return -EINVAL;
	if (tx_index(secy, params->an) >= 0)
		return -EEXIST;

	struct sa sa = {0};

	if (!sa_set_key(&sa, secy, settings->sci, params))
		return -ENOMEM;

	uint64_t final_pn = key_final_pn(settings->suite, tx_state_last_pn(state) + 1);

	if (!tx_state_exhausted(state) && final_pn < tx_state_final_pn(state))
		tx_state_end_at(state, final_pn);
	if (sa.copy)
		sa.copy->transmits = true;
	sa.tx = tx_state_hold(state);
	secy->tx_sas[secy->tx_count++] = sa;
	return 0;
}

int secy_attach_rx_sa(struct macsec_secy *secy, uint64_t sci, const struct macsec_sa_params *params,
		      struct rx_state *state)
{
	const struct macsec_settings *settings = &secy->settings;

	if (params->an >= MACSEC_AN_COUNT)
		return -EINVAL;
	if (secy_find_rx_sa(secy, sci, params->an))
		return -EEXIST;
	if (!replay_reserve(state, settings->window))
		return -ENOMEM;

	struct sa sa = {0};

	if (!sa_set_key(&sa, secy, sci, params) || !(sa.channel = secy_add_channel(secy, sci))) {
		sa_clear(&sa);
		return -ENOMEM;
	}
	sa.rx = rx_state_hold(state);
	sa.channel->sas[params->an] = sa;
	return 0;
}

static bool pn_in_range(const struct macsec_secy *secy, uint64_t pn)
{
	return pn >= 1 && pn <= key_final_pn(secy->settings.suite, pn);
}

int macsec_secy_add_tx_sa(struct macsec_secy *secy, const struct macsec_sa_params *params)
{
	if (!pn_in_range(secy, params->pn))
		return -EINVAL;

	struct tx_state *state = tx_state_create(params->pn - 1);

	if (!state)
		return -ENOMEM;
	tx_state_lease(state, UINT64_MAX);

	int result = secy_attach_tx_sa(secy, params, state);

	tx_state_release(state);
	return result;
}

int macsec_secy_add_rx_sa(struct macsec_secy *secy, uint64_t sci,
			  const struct macsec_sa_params *params)
{
	if (!pn_in_range(secy, params->pn))
		return -EINVAL;

	struct rx_state *state = rx_state_create(params->pn - 1);

	if (!state)
		return -ENOMEM;

	int result = secy_attach_rx_sa(secy, sci, params, state);

	rx_state_release(state);
	return result;
}

int macsec_secy_use_tx_sa(struct macsec_secy *secy, unsigned int an)
{
	int index = tx_index(secy, an);

	if (index < 0)
		return index;
	secy->encoding = index;
	return 0;
}

int macsec_secy_remove_tx_sa(struct macsec_secy *secy, unsigned int an)
{
	int index = tx_index(secy, an);

	if (index < 0)
		return index;
	sa_clear(&secy->tx_sas[index]);
	secy->tx_count--;
	memmove(&secy->tx_sas[index], &secy->tx_sas[index + 1],
		(secy->tx_count - index) * sizeof(struct sa));
	if (secy->encoding > (unsigned int)index)
		secy->encoding--;
	if (secy->encoding >= secy->tx_count)
		secy->encoding = 0;
	return 0;
}

int macsec_secy_remove_rx_sa(struct macsec_secy *secy, uint64_t sci, unsigned int an)
{
	struct sa *sa = secy_find_rx_sa(secy, sci, an);

	if (!sa)
		return -ENOENT;
	sa_clear(sa);
	return 0;
}
