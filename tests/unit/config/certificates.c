/* [link.mka.tls]: its settings and files, what a reload says of them, and whom they admit. */
#include <string.h>
#include <time.h>

#include <openssl/pem.h>

#include "src/config/changes.h"
#include "src/ctl/authority.h"
#include "src/eap/verify.h"
#include "tests/unit/config/site.h"

#define TLS(own, peer)                                                                             \
	"[link.mka.tls]\ncertificate = '" own ".pem'\nprivate_key = '" own ".key'\n"               \
	"ca = 'ca.pem'\npeer_name = '" peer "'\n"
#define SITE_A HEAD("gcm-aes-128") TLS("a", "b") "#end\n"
#define SITE_B HEAD("gcm-aes-128") TLS("b", "a")

enum {
	DAY = 86400
};

/* It is due again after @p days, and revokes @p revoked unless that is NULL. */
static void write_crl(const char *path, const struct identity *ca, X509 *revoked, int days)
{
	X509_CRL *crl = X509_CRL_new();
	ASN1_TIME *issued = X509_time_adj_ex(NULL, -9, 0, NULL);
	ASN1_TIME *due = X509_time_adj_ex(NULL, days, 0, NULL);
	BIO *file = BIO_new_file(path, "w");

	X509_CRL_set_issuer_name(crl, X509_get_subject_name(ca->certificate));
	X509_CRL_set1_lastUpdate(crl, issued);
	X509_CRL_set1_nextUpdate(crl, due);
	if (revoked) {
		X509_REVOKED *entry = X509_REVOKED_new();

		X509_REVOKED_set_serialNumber(entry, X509_get_serialNumber(revoked));
		X509_REVOKED_set_revocationDate(entry, issued);
		X509_CRL_add0_revoked(crl, entry);
	}
	assert_true(X509_CRL_sign(crl, ca->key, EVP_sha256()) && PEM_write_bio_X509_CRL(file, crl));
	BIO_free(file);
	ASN1_TIME_free(issued);
	ASN1_TIME_free(due);
	X509_CRL_free(crl);
}

static int write_files(void **state)
{
	struct identity ca = {0}, other = {0}, a = {0}, b = {0};

	assert_int_equal(site_enter(state), 0);
	assert_true(identity_create(&ca, "ca", NULL) && identity_create(&other, "other", NULL) &&
		    identity_create(&a, "a", &ca) && identity_create(&b, "b", &ca));
	assert_true(identity_write_certificate(&ca, "ca.pem") &&
		    identity_write_certificate(&other, "other.pem") &&
		    identity_write_certificate(&a, "a.pem") && identity_write_key(&a, "a.key") &&
		    identity_write_certificate(&b, "b.pem") && identity_write_key(&b, "b.key"));
	write_crl("empty.crl", &ca, NULL, 9);
	write_crl("b.crl", &ca, b.certificate, 9);
	write_crl("stale.crl", &ca, NULL, -1);
	write_crl("other.crl", &other, NULL, 9);
	site_write_key("cut.pem", "-----BEGIN CERTIFICATE-----\nMIIB\n");
	identity_clear(&ca);
	identity_clear(&other);
	identity_clear(&a);
	identity_clear(&b);
	return 0;
}

TEST(the_defaults_are_the_strong_ones_and_links_share_their_files)
{
	struct config *config =
		site_accept(SITE_A "[[link]]\nname = 'two'\nclear.tap = 'a'\nsecure.tap = 'b'\n"
				   "cipher = 'gcm-aes-128'\n" TLS("a", "c"),
			    NULL);
	const struct eap_policy *policy = config->links[0].mka->tls;

	assert_true(policy->role == EAP_ROLE_AUTO && policy->reauthenticate_after == 3600);
	assert_true(policy->cak_bytes == 32 && !policy->allow_tls_1_2);
	assert_ptr_equal(policy->credentials, config->links[1].mka->tls->credentials);
	assert_true(credentials_bear_name(policy->credentials, "A"));
	assert_string_equal(site_report, "");
	config_free(config);
}

TEST(each_fault_is_at_its_own_setting)
{
	static const char *const cases[][3] = {
		{"'a.key'", "^'b.key'", "does not match"},
		{"'a.key'", "^'a.pem'", "no whole private key"},
		{"'a.pem'", "^'absent.pem'", "cannot be read"},
		{"'ca.pem'", "^'cut.pem'", "is damaged"},
		{"#end", "crl = ^'ca.pem'", "holds no CRL"},
		{"'b'", "^'*.example'", "not a pattern"},
		{"#end", "cak_bytes = ^20", "16 or 32"},
		{"#end", "role = ^'server'", "\"authenticator\" or \"supplicant\""},
		{"#end", "require_post_quantum = ^1", "true or false"},
		{"#end", "min_version = ^'1.1'", "cannot have this value"},
		{"#end", "min_version = ^1.2", "cannot have this value"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		site_refuse(SITE_A, EDITS(cases[i][0], cases[i][1]), cases[i][2]);
	config_free(site_accept(SITE_A, EDITS("#end", "crl = ^'stale.crl'")));
	site_expect_message("expired at");
}

TEST(each_bound_is_exact)
{
	static const char *const cases[][3] = {
		{"cak_bytes = 16", "cak_bytes = ^15", "from 16 to 32"},
		{"cak_bytes = 32", "cak_bytes = ^33", "from 16 to 32"},
		{"reauthenticate_after = 0", "reauthenticate_after = ^-1", "from 0 to"},
		{"reauthenticate_after = 4294967295", "reauthenticate_after = ^4294967296",
		 "to 4294967295"},
	};
	char name[254 + 1] = "";

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		config_free(site_accept(SITE_A, EDITS("#end", cases[i][0])));
		site_refuse(SITE_A, EDITS("#end", cases[i][1]), cases[i][2]);
	}
	memset(name, 'x', 253);
	config_free(site_accept(SITE_A, EDITS("'b'", "'@'", "@", name)));
	name[253] = 'x';
	site_refuse(SITE_A, EDITS("'b'", "^'@'", "@", name), "longer than 253 bytes");
}

static void keep_note(void *last, const char *link, const char *text)
{
	(void)link;
	fault_set(last, "%s", text);
}

TEST(a_reload_names_each_change)
{
	static const char *const cases[][3] = {
		{"#end", "crl = 'empty.crl'", "added the crl"},
		{"'ca.pem'", "'other.pem'", "changed the ca, to one that expires at 2"},
		{"'b'", "'c'", "changed peer_name from b to c"},
		{"#end", "role = 'supplicant'", "changed role from auto to supplicant"},
		{"#end", "min_version = '1.2'", "changed min_version from 1.3 to 1.2"},
	};
	struct config *before = site_accept(SITE_A, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct config *after = site_accept(SITE_A, EDITS(cases[i][0], cases[i][1]));
		struct fault last;

		assert_int_equal(config_changes(before, after, keep_note, &last), 1);
		assert_non_null(strstr(last.text, cases[i][2]));
		config_free(after);
	}
	config_free(before);
}

TEST(a_peer_is_judged_by_chain_name_date_and_list)
{
	static const struct {
		const char *old, *new;
		int days_ahead;
		enum eap_cause cause;
	} cases[] = {
		{"#end", "crl = 'empty.crl'", 0, EAP_NO_FAILURE},
		{"'ca.pem'", "'other.pem'", 0, EAP_WRONG_CA},
		{"'b'", "'bb'", 0, EAP_WRONG_NAME},
		{"#end", "", 6 * 365, EAP_PEER_EXPIRED},
		{"#end", "", -2, EAP_PEER_NOT_YET_VALID},
		{"#end", "crl = 'b.crl'", 0, EAP_PEER_REVOKED},
		{"#end", "crl = 'stale.crl'", 0, EAP_CRL_UNUSABLE},
		{"#end", "crl = 'other.crl'", 0, EAP_CRL_UNUSABLE},
	};
	struct config *peer = site_accept(SITE_B, NULL);

	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		struct config *own = site_accept(SITE_A, EDITS(cases[i / 2].old, cases[i / 2].new));
		struct eap_failure failure = {0};
		const bool admitted = verify_credentials(
			own->links[0].mka->tls, peer->links[0].mka->tls->credentials, i % 2,
			time(NULL) + (int64_t)cases[i / 2].days_ahead * DAY, &failure);

		assert_int_equal(failure.cause, cases[i / 2].cause);
		assert_int_equal(admitted, cases[i / 2].cause == EAP_NO_FAILURE);
		config_free(own);
	}
	config_free(peer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_defaults_are_the_strong_ones_and_links_share_their_files),
		cmocka_unit_test(each_fault_is_at_its_own_setting),
		cmocka_unit_test(each_bound_is_exact),
		cmocka_unit_test(a_reload_names_each_change),
		cmocka_unit_test(a_peer_is_judged_by_chain_name_date_and_list),
	};

	return cmocka_run_group_tests(tests, write_files, site_leave);
}
