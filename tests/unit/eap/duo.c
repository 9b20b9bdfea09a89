#include "tests/unit/eap/duo.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include <openssl/pem.h>

#include "src/ctl/authority.h"

static const char *const names[2] = {"a", "b"};

void duo_require(const struct duo *duo, bool condition, const char *what)
{
	if (condition)
		return;
	fprintf(stderr, "seed %" PRIu64 ", at %" PRIu64 " ms: %s\n", duo->seed, duo->now_ms, what);
	abort();
}

static struct pem_text text_of(BIO *pem)
{
	char *text;
	const long bytes = BIO_get_mem_data(pem, &text);

	return (struct pem_text){text, bytes};
}

static struct credentials *issue(const char *name)
{
	static struct identity ca;
	struct identity own;
	BIO *own_pem = BIO_new(BIO_s_mem()), *ca_pem = BIO_new(BIO_s_mem());
	enum credential_file blame;
	struct fault fault;

	if ((!ca.key && !identity_create(&ca, "ca", NULL)) || !identity_create(&own, name, &ca))
		abort();
	PEM_write_bio_X509(ca_pem, ca.certificate);
	PEM_write_bio_X509(own_pem, own.certificate);
	PEM_write_bio_PrivateKey(own_pem, own.key, NULL, NULL, 0, NULL, NULL);

	const struct pem_text files[CREDENTIAL_FILES] = {text_of(own_pem), text_of(own_pem),
							 text_of(ca_pem)};
	struct credentials *credentials = credentials_create(files, &blame, &fault);

	if (!credentials)
		abort();
	identity_clear(&own);
	BIO_free(own_pem);
	BIO_free(ca_pem);
	return credentials;
}

struct credentials *duo_credentials(size_t end, size_t set)
{
	static struct credentials *sets[2][2];

	if (!sets[end][set])
		sets[end][set] = issue(names[end]);
	return sets[end][set];
}

uint32_t duo_random(struct duo *duo, uint32_t bound)
{
	duo->random = duo->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (duo->random >> 33) % bound;
}

static bool fill_randomly(void *context, uint8_t *bytes, size_t count)
{
	const struct end *end = context;

	while (count--)
		*bytes++ = duo_random(end->duo, 256);
	return true;
}

static bool send_frame(void *context, const uint8_t *bytes, size_t length)
{
	const struct end *end = context;
	struct duo *duo = end->duo;

	for (int copies = 1 + (duo_random(duo, 100) < duo->duplicate_percent); copies; copies--) {
		if (duo->flight_count == DUO_MAX_IN_FLIGHT || length > duo->mtu ||
		    duo_random(duo, 100) < duo->loss_percent)
			continue;

		struct flight *flight = &duo->flights[duo->flight_count++];

		flight->arrives_ms = duo->now_ms + 1 + duo_random(duo, duo->max_delay_ms + 1);
		flight->to = &duo->ends[end == duo->ends];
		flight->frame.length = length;
		memcpy(flight->frame.bytes, bytes, length);
	}
	return true;
}

static bool send_eap(void *context, enum eap_audience audience, const uint8_t *bytes, size_t length)
{
	struct end *end = context;

	(void)audience;
	duo_require(end->duo, length <= end->settings.max_frame_bytes, "a frame is too long");
	duo_require(end->duo, eapol_decode(bytes, length).kind != EAPOL_MALFORMED,
		    "it is malformed");
	end->last_eap.length = length;
	memcpy(end->last_eap.bytes, bytes, length);
	return send_frame(end, bytes, length);
}

struct duo *duo_create(uint64_t seed)
{
	struct duo *duo = calloc(1, sizeof(*duo));

	if (!duo)
		abort();
	duo->seed = duo->random = seed;
	duo->now_ms = 1000;
	duo->epoch = time(NULL);
	duo->mtu = MKPDU_MAX_BYTES;
	for (size_t i = 0; i < 2; i++) {
		duo->ends[i].duo = duo;
		duo->ends[i].settings = (struct eap_settings){
			.policy = {duo_credentials(i, 0), {{names[!i][0]}}, .cak_bytes = 32},
			.addresses = {{0x01, 0x80, 0xc2, 0, 0, 3}, {2, 0, 0, 0, 0, i + 1}, 0x888e},
			.max_frame_bytes = MKPDU_MAX_BYTES,
			.life_ms = MKA_LIFE_MS,
		};
	}
	return duo;
}

void duo_destroy(struct duo *duo)
{
	end_stop(&duo->ends[0]);
	end_stop(&duo->ends[1]);
	free(duo);
}

static bool reaches(const struct end *from, const struct end *to)
{
	const struct mka_sak *sent = from->mka && to->mka ? mka_transmit_sak(from->mka) : NULL;
	const struct mka_sak *held = sent ? mka_sak(to->mka, sent->an) : NULL;
	struct mka_status status;

	if (!held)
		return false;
	mka_status(from->mka, &status);
	return status.state == MKA_SECURE && held->senders[0].sci_known &&
	       held->senders[0].ssci == sent->ssci &&
	       memcmp(&held->key, &sent->key, sizeof(sent->key)) == 0;
}

bool duo_connected(const struct duo *duo)
{
	return reaches(&duo->ends[0], &duo->ends[1]) && reaches(&duo->ends[1], &duo->ends[0]);
}

static void take_turn(struct end *end)
{
	const struct duo *duo = end->duo;
	const int64_t unix_time = duo->epoch + (int64_t)duo->now_ms / 1000 + end->clock_error;

	end->brief_steps += eap_pending_work(end->eap) == EAP_BRIEF_WORK;
	if (eap_pending_work(end->eap) != EAP_NO_WORK)
		eap_work(end->eap, duo->now_ms, unix_time);
	eap_advance(end->eap, duo->now_ms, unix_time);
	mka_advance(end->mka, duo->now_ms, unix_time);
	duo_require(duo, !duo->expect_no_loss || duo_connected(duo),
		    "a frame would have been lost");
	mka_transmit(end->mka);
}

void end_stop(struct end *end)
{
	eap_destroy(end->eap);
	mka_destroy(end->mka);
	end->eap = NULL;
	end->mka = NULL;
}

void end_start(struct end *end)
{
	const struct mka_settings settings = {
		.suite = macsec_suite_find("gcm-aes-xpn-256"),
		.final_pn = UINT64_MAX,
		.confidentiality = MKA_OFFSET_0,
		.sci = end->settings.addresses.source[5] << 16 | 1,
		.priority = 16,
		.times = {MKA_HELLO_MS, MKA_LIFE_MS},
		.gateway = end - end->duo->ends,
	};

	end_stop(end);
	end->mka = mka_create(fill_randomly, send_frame, end);
	duo_require(end->duo, end->mka && mka_configure(end->mka, &settings, NULL, 0), "no MKA");
	end->eap = eap_create(&end->settings, end->mka, fill_randomly, send_eap, end);
	duo_require(end->duo, end->eap, "no EAP");
	take_turn(end);
}

void end_reload(struct end *end)
{
	eap_configure(end->eap, &end->settings, end->duo->now_ms);
	take_turn(end);
}

void end_inject(struct end *end, const uint8_t *frame, size_t length)
{
	if (!end->mka)
		return;
	if (eapol_is_for_eap(frame, length))
		eap_receive(end->eap, end->duo->now_ms, frame, length);
	else
		mka_receive(end->mka, end->duo->now_ms, frame, length);
	take_turn(end);
}

enum eap_cause end_cause(const struct end *end)
{
	const struct eap_failure *failure = eap_status(end->eap).failure;

	return failure ? failure->cause : EAP_NO_FAILURE;
}

size_t end_cak_count(const struct end *end)
{
	struct mka_cak_status status;
	size_t count = 0;

	while (mka_cak_status(end->mka, count, &status))
		count++;
	return count;
}

static bool deliver_next(struct duo *duo, uint64_t until_ms)
{
	struct flight *next = NULL, *end = duo->flights + duo->flight_count;

	for (struct flight *flight = duo->flights; flight < end; flight++)
		if (!next || flight->arrives_ms < next->arrives_ms)
			next = flight;
	if (!next || next->arrives_ms > until_ms)
		return false;

	const struct flight flight = *next;

	memmove(next, next + 1, (end - next - 1) * sizeof(*next));
	duo->flight_count--;
	duo->now_ms = flight.arrives_ms;
	end_inject(flight.to, flight.frame.bytes, flight.frame.length);
	return true;
}

void duo_run(struct duo *duo, uint64_t ms)
{
	for (const uint64_t end_ms = duo->now_ms + ms; duo->now_ms < end_ms;) {
		const uint64_t step_ms =
			end_ms - duo->now_ms < MKA_TICK_MS ? end_ms : duo->now_ms + MKA_TICK_MS;

		while (deliver_next(duo, step_ms))
			continue;
		duo->now_ms = step_ms;
		for (size_t i = 0; i < 2; i++)
			if (duo->ends[i].mka)
				take_turn(&duo->ends[i]);
	}
}

void duo_await(struct duo *duo, uint64_t ms)
{
	for (const uint64_t end_ms = duo->now_ms + ms; !duo_connected(duo);
	     duo_run(duo, MKA_TICK_MS))
		duo_require(duo, duo->now_ms < end_ms, "no agreement in time");
}

void duo_settle(struct duo *duo)
{
	end_start(&duo->ends[0]);
	end_start(&duo->ends[1]);
	duo_await(duo, 1000);
	duo->expect_no_loss = true;
	duo_run(duo, MKA_LIFE_MS);
}
