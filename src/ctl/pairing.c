/*
 * Two links are ends of one if each is the other's closest, going by their keys, names and SCIs.
 * Scoring every link against every other would be quadratic. So each link leaves clues, such as a
 * key's fingerprint; sorting brings equal clues together, and only links that meet so are scored.
 */
#include "src/ctl/pairing.h"

#include <stdlib.h>
#include <string.h>

#include <sodium.h>

#include "src/common/fingerprint.h"
#include "src/ctl/lookup.h"

/* A key or a certificate says more than a name, and a name more than an SCI. */
enum {
	SHARED_SCI = 1,
	SHARED_NAME = 4,
	SHARED_KEY = 8
};

enum side {
	SIDE_A,
	SIDE_B,
	SIDE_COUNT,
};

enum clue_kind {
	CLUE_NAME,
	CLUE_KEY,
	CLUE_SCI_OF_A, /* The SCI that side A sends as, and side B expects. */
	CLUE_SCI_OF_B,
	CLUE_BOTH_SCIS,
};

struct clue {
	enum clue_kind kind;
	uint64_t value[SIDE_COUNT];
	enum side side;
	const struct link_config *link;
};

struct clues {
	struct clue *list; /* NULL while they are only counted. */
	size_t count;
};

struct closest {
	const struct link_config *link;
	unsigned int score;
};

struct pairing {
	const struct config *configs[SIDE_COUNT];
	struct closest *closest[SIDE_COUNT]; /* For each link of that side. */
};

static unsigned int score_one_way(const struct link_config *a, const struct link_config *b)
{
	const struct sc_config *peer = config_find_peer(b, a->tx.sci);

	if (a->mka && a->mka->tls && b->mka && b->mka->tls &&
	    credentials_bear_name(b->mka->tls->credentials, a->mka->tls->peer_name.text))
		return SHARED_KEY;
	for (size_t i = 0; a->mka && b->mka && i < a->mka->key_count; i++) {
		const struct cak_config *key = &a->mka->keys[i], *other = find_ckn(b->mka, key);

		if (other && sodium_memcmp(key->cak, other->cak, sizeof(key->cak)) == 0)
			return SHARED_KEY;
	}
	for (size_t i = 0; peer && i < a->tx.sa_count; i++)
		if (find_key(peer, a->tx.sas[i].key))
			return SHARED_KEY;
	return peer ? SHARED_SCI : 0;
}

static unsigned int score_of(const struct link_config *a, const struct link_config *b)
{
	return score_one_way(a, b) + score_one_way(b, a) +
	       (strcmp(a->name, b->name) == 0 ? SHARED_NAME : 0);
}

static void add(struct clues *clues, struct clue clue, enum clue_kind kind, uint64_t of_a,
		uint64_t of_b)
{
	clue.kind = kind;
	clue.value[SIDE_A] = of_a;
	clue.value[SIDE_B] = of_b;
	if (clues->list)
		clues->list[clues->count] = clue;
	clues->count++;
}

/* A fingerprint makes names and keys one size, and keeps keys out of memory that is not locked. */
static void add_bytes(struct clues *clues, struct clue clue, enum clue_kind kind, const void *bytes,
		      size_t count)
{
	const struct fingerprint fingerprint = fingerprint_of(bytes, count);
	uint64_t halves[2];

	memcpy(halves, fingerprint.bytes, sizeof(halves));
	add(clues, clue, kind, halves[0], halves[1]);
}

static void add_keys(struct clues *clues, struct clue clue, const struct sc_config *sc)
{
	for (size_t i = 0; i < sc->sa_count; i++)
		add_bytes(clues, clue, CLUE_KEY, sc->sas[i].key, sizeof(sc->sas[i].key));
}

/* The names of both ends' certificates, side A's first. */
static void add_certificates(struct clues *clues, struct clue clue, const struct eap_policy *policy)
{
	const char *own = policy->credentials->name.text, *peer = policy->peer_name.text;
	char names[2 * sizeof(struct certificate_name)];

	snprintf(names, sizeof(names), "%s\n%s", clue.side == SIDE_A ? own : peer,
		 clue.side == SIDE_A ? peer : own);
	add_bytes(clues, clue, CLUE_KEY, names, strlen(names));
}

static void add_link(struct clues *clues, enum side side, const struct link_config *link)
{
	const struct clue clue = {.side = side, .link = link};
	const bool is_a = side == SIDE_A;

	add_bytes(clues, clue, CLUE_NAME, link->name, strlen(link->name));
	for (size_t i = 0; link->mka && i < link->mka->key_count; i++)
		add_bytes(clues, clue, CLUE_KEY, link->mka->keys[i].cak, CONFIG_MAX_CAK_BYTES);
	if (link->mka && link->mka->tls)
		add_certificates(clues, clue, link->mka->tls);
	add_keys(clues, clue, &link->tx);
	add(clues, clue, is_a ? CLUE_SCI_OF_A : CLUE_SCI_OF_B, link->tx.sci, 0);
	for (size_t i = 0; i < link->rx_count; i++) {
		const uint64_t own = link->tx.sci, peer = link->rx[i].sci;

		add_keys(clues, clue, &link->rx[i]);
		add(clues, clue, is_a ? CLUE_SCI_OF_B : CLUE_SCI_OF_A, peer, 0);
		add(clues, clue, CLUE_BOTH_SCIS, is_a ? own : peer, is_a ? peer : own);
	}
}

static void add_sites(struct clues *clues, const struct pairing *pairing)
{
	for (enum side side = SIDE_A; side < SIDE_COUNT; side++)
		for (size_t i = 0; i < pairing->configs[side]->link_count; i++)
			add_link(clues, side, &pairing->configs[side]->links[i]);
}

static int compare_clues(const void *left, const void *right)
{
	const struct clue *a = left, *b = right;

	if (a->kind != b->kind)
		return a->kind < b->kind ? -1 : 1;
	return memcmp(a->value, b->value, sizeof(a->value));
}

static struct closest *closest_to(const struct pairing *pairing, enum side side,
				  const struct link_config *link)
{
	return &pairing->closest[side][link - pairing->configs[side]->links];
}

/*
 * A tie goes to the link that comes first in its file. Many links may share an SCI, but if nothing
 * else speaks for any of them they tie, so only the first needs a score.
 */
static void score_equal_clues(struct pairing *pairing, const struct clue *clues, size_t count)
{
	const struct link_config *first[SIDE_COUNT] = {NULL};

	for (const struct clue *clue = clues; clue < clues + count; clue++)
		if (!first[clue->side] || clue->link < first[clue->side])
			first[clue->side] = clue->link;
	if (!first[SIDE_A] || !first[SIDE_B])
		return;
	for (const struct clue *clue = clues; clue < clues + count; clue++) {
		const struct link_config *other = first[!clue->side];
		struct closest *best = closest_to(pairing, clue->side, clue->link);
		unsigned int score = score_of(clue->link, other);

		if (score > best->score || (score && score == best->score && other < best->link))
			*best = (struct closest){other, score};
	}
}

static bool find_closest(struct pairing *pairing)
{
	struct clues counted = {0};

	add_sites(&counted, pairing);

	struct clues clues = {calloc(counted.count + 1, sizeof(struct clue)), 0};

	if (!clues.list)
		return false;
	add_sites(&clues, pairing);
	qsort(clues.list, clues.count, sizeof(struct clue), compare_clues);
	for (size_t start = 0, end = 0; start < clues.count; start = end) {
		while (end < clues.count &&
		       compare_clues(&clues.list[start], &clues.list[end]) == 0)
			end++;
		score_equal_clues(pairing, &clues.list[start], end - start);
	}
	free(clues.list);
	return true;
}

struct pairing *pairing_create(const struct config *a, const struct config *b)
{
	struct pairing *pairing = malloc(sizeof(*pairing));

	if (!pairing)
		return NULL;
	*pairing = (struct pairing){
		.configs = {a, b},
		.closest = {calloc(a->link_count, sizeof(struct closest)),
			    calloc(b->link_count, sizeof(struct closest))},
	};
	if (pairing->closest[SIDE_A] && pairing->closest[SIDE_B] && find_closest(pairing))
		return pairing;
	pairing_free(pairing);
	return NULL;
}

const struct link_config *pairing_other_end(const struct pairing *pairing,
					    const struct config *config,
					    const struct link_config *link)
{
	const enum side here = config == pairing->configs[SIDE_A] ? SIDE_A : SIDE_B, there = !here;

	/* Where there is no choice, the two are compared however little they share. */
	if (config->link_count == 1 && pairing->configs[there]->link_count == 1)
		return &pairing->configs[there]->links[0];

	const struct link_config *other = closest_to(pairing, here, link)->link;

	return other && closest_to(pairing, there, other)->link == link ? other : NULL;
}

void pairing_free(struct pairing *pairing)
{
	if (!pairing)
		return;
	free(pairing->closest[SIDE_A]);
	free(pairing->closest[SIDE_B]);
	free(pairing);
}
