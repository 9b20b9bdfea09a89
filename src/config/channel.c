/* Secure channels and their static SAs: [link.tx] and [[link.rx]]. */
#include <inttypes.h>

#include "src/config/hex.h"
#include "src/config/key.h"
#include "src/config/sections.h"
#include "src/config/table.h"
#include "src/config/value.h"

static const char sci_example[] = "\"02:00:00:00:00:0a/1\"";

static bool read_salting(struct reader *reader, const struct node *table,
			 const struct macsec_suite *suite, struct macsec_sa_params *sa)
{
	const struct node *ssci = table_get(table, "ssci"), *salt = table_get(table, "salt");

	if (suite && suite->nonce != MACSEC_NONCE_SALTED_SSCI_PN) {
		if (ssci || salt)
			reader_fault(reader, (ssci ? ssci : salt)->name_at,
				     "%s has no ssci or salt; remove them, or choose an XPN suite",
				     suite->name);
		return true;
	}
	if (suite) {
		table_require(reader, table, "ssci",
			      "1, or another number that no other sender has");
		table_require(reader, table, "salt", "\"<24 hex digits>\", the same at both ends");
	}

	bool has_ssci = read_ssci(reader, ssci, &sa->ssci);

	return read_hex(reader, salt, MACSEC_SALT_BYTES, MACSEC_SALT_BYTES, sa->salt) && has_ssci;
}

static void read_an(struct reader *reader, const struct node *table, const struct sc_config *sc,
		    struct macsec_sa_params *sa)
{
	const struct node *an = table_get(table, "an"), *place = an ? an : table;

	if (an && !read_u32(reader, an, 0, MACSEC_AN_COUNT - 1, &sa->an))
		return;

	const struct node *other = reader_claim(reader, place, "an %u in %p", sa->an, sc);

	if (other)
		reader_fault(reader, place->at,
			     "an = %u is taken by the SA at line %u; choose another from 0 to 3",
			     sa->an, other->at.line);
}

static void read_sas(struct reader *reader, const struct node *list, const struct link_config *link,
		     struct sc_config *sc, bool has_sci)
{
	const struct macsec_suite *suite = link->secy.suite;
	uint64_t last_pn = suite && suite->pn_bits == 32 ? UINT32_MAX : UINT64_MAX;

	sc->sa_count = list_count(reader, list, MACSEC_AN_COUNT);
	sc->sas = reader_keep_secret(reader, sc->sa_count, sizeof(*sc->sas));
	for (size_t i = 0; i < sc->sa_count; i++) {
		const struct node *table = list_at(list, i);
		struct macsec_sa_params *sa = &sc->sas[i];
		struct key_use use = {.link = link, .sc = sc, .sa = sa};

		if (!table_open(reader, table, TABLE_SA))
			continue;
		read_an(reader, table, sc, sa);
		sa->pn = 1;
		read_number(reader, table_get(table, "pn"), 1, last_pn, &sa->pn);

		bool has_salting = read_salting(reader, table, suite, sa);

		if (read_key(reader, table, &use, sa->key) && has_salting && has_sci)
			check_key_use(reader, &use, sa->key);
	}
}

static void read_encoding_an(struct reader *reader, const struct node *node,
			     struct link_config *link)
{
	uint32_t an;

	if (!read_u32(reader, node, 0, MACSEC_AN_COUNT - 1, &an))
		return;
	for (size_t i = 0; i < link->tx.sa_count; i++)
		if (link->tx.sas[i].an == an)
			link->encoding_an = (int)an;
	if (link->encoding_an < 0)
		reader_fault(reader, node->at,
			     "no transmit SA has an = %u; name one that is listed, or remove "
			     "encoding_an",
			     an);
}

/* 802.1AE 9.5: a receiver rebuilds such an SCI with port 1, or with port 0 under SCB. */
static void check_implicit_port(struct reader *reader, const struct node *sci,
				const struct link_config *link)
{
	unsigned int port = link->secy.scb ? 0 : 1;

	if ((link->secy.end_station || link->secy.scb) && (uint16_t)link->tx.sci != port)
		reader_fault(
			reader, sci->at,
			"with %s the SCI is not sent, and the peer assumes port %u; end the sci "
			"with /%u",
			link->secy.scb ? "scb" : "end_station", port, port);
}

static void refuse_beside_mka(struct reader *reader, const struct node *node)
{
	if (node)
		reader_fault(
			reader, node->name_at,
			"%s is for static keys, and this link has key agreement; remove either "
			"it or [link.mka]",
			node->name);
}

static void read_tx(struct reader *reader, const struct node *table, struct link_config *link)
{
	const struct node *sas = table_get(table, "sa");
	const struct node *encoding_an = table_get(table, "encoding_an");
	const struct node *sci = link->mka ? table_get(table, "sci")
					   : table_require(reader, table, "sci", sci_example);

	link->has_sci = read_sci(reader, sci, &link->tx.sci);
	if (link->has_sci)
		check_implicit_port(reader, sci, link);
	if (link->mka) {
		refuse_beside_mka(reader, sas);
		refuse_beside_mka(reader, encoding_an);
		return;
	}
	read_sas(reader, sas, link, &link->tx, link->has_sci);
	read_encoding_an(reader, encoding_an, link);
	if (!sas && link->secy.protect)
		reader_warn(
			reader, table->at,
			"there is no transmit SA, so this link sends nothing; add [[link.tx.sa]]");
}

static void read_rx(struct reader *reader, const struct node *table, const struct link_config *link,
		    struct sc_config *sc)
{
	const struct node *sci = table_require(reader, table, "sci", sci_example);
	const struct node *sas = table_get(table, "sa"), *other = NULL;
	bool has_sci = read_sci(reader, sci, &sc->sci);

	read_name(reader, table_get(table, "name"), "peer", link, &sc->name);
	if (has_sci)
		other = reader_claim(reader, sci, "peer %" PRIx64 " of %p", sc->sci, link);
	if (other)
		reader_fault(reader, sci->at,
			     "this sci is also at line %u; list all of a peer's SAs under one "
			     "[[link.rx]]",
			     other->at.line);
	if (has_sci && link->has_sci && sc->sci == link->tx.sci)
		reader_warn(reader, sci->at, "this is the link's own sci; give the peer's here");
	read_sas(reader, sas, link, sc, has_sci && !other);
	if (!sas)
		reader_warn(reader, table->at,
			    "this peer has no SA, so its frames cannot be verified; add "
			    "[[link.rx.sa]]");
}

static void read_peers(struct reader *reader, const struct node *list, struct link_config *link)
{
	link->rx_count = list_count(reader, list, CONFIG_MAX_RX_SCS);
	link->rx = reader_keep(reader, link->rx_count, sizeof(*link->rx));
	for (size_t i = 0; i < link->rx_count; i++)
		if (table_open(reader, list_at(list, i), TABLE_RX))
			read_rx(reader, list_at(list, i), link, &link->rx[i]);
}

static void check_implicit_sci(struct reader *reader, const struct node *table,
			       const struct link_config *link)
{
	const struct macsec_settings *secy = &link->secy;
	const struct node *send_sci = table_get(table, "send_sci");

	if (secy->end_station || secy->scb) {
		if (link->mka && !table_get(table_get(table, "tx"), "sci"))
			reader_fault(
				reader, table->at,
				"end_station and scb need the station's address; give it as sci "
				"under [link.tx]");
	} else if (send_sci && !secy->send_sci && link->rx_count > 1) {
		/* 802.1AE 10.5.3: only a point-to-point link can do without the SCI. */
		reader_fault(
			reader, send_sci->at,
			"without an SCI, the frames of several peers cannot be told apart; set "
			"send_sci = true, or keep one [[link.rx]]");
	}
}

void read_channels(struct reader *reader, const struct node *table, struct link_config *link)
{
	const struct node *tx = table_get(table, "tx"), *rx = table_get(table, "rx");
	const struct macsec_settings *secy = &link->secy;

	link->encoding_an = -1;
	if (table_open(reader, tx, TABLE_TX))
		read_tx(reader, tx, link);
	if (link->mka)
		refuse_beside_mka(reader, rx);
	else
		read_peers(reader, rx, link);
	check_implicit_sci(reader, table, link);

	if (!tx && !rx && !link->mka && secy->protect && secy->validate == MACSEC_VALIDATE_STRICT)
		reader_fault(reader, table->at,
			     "this link has no keys; add [link.mka], or [link.tx] and [[link.rx]]");
	if (secy->suite && secy->suite->pn_bits == 32 && (link->tx.sa_count || link->rx_count))
		reader_warn(
			reader, table_get(table, "cipher")->at,
			"%s has a 32-bit PN, which a static key can use up in minutes, and then "
			"the link stops; use gcm-aes-xpn-%u or [link.mka]",
			secy->suite->name, secy->suite->key_bytes * 8);
}
