/* A site file, validated, as plain structs. Every default is filled in, and every path resolved. */
#ifndef MACSECD_CONFIG_CONFIG_H
#define MACSECD_CONFIG_CONFIG_H

#include <stdio.h>

#include <macsec/secy.h>

#include "src/common/endpoint.h"
#include "src/eap/policy.h"

#define CONFIG_MAX_RATE UINT64_C(800000000000)

enum {
	CONFIG_MAX_FILE_BYTES = 16 << 20,
	CONFIG_MAX_LINES = 500000,
	CONFIG_MAX_LINE_BYTES = 8192,
	CONFIG_MAX_KEY_FILE_BYTES = 4096,
	CONFIG_MAX_PEM_FILE_BYTES = 4 << 20,
	CONFIG_MAX_WORKERS = 64,
	CONFIG_MAX_EAL_ARGUMENTS = 64,
	CONFIG_MAX_LINKS = 4096,
	CONFIG_MAX_NAME_BYTES = 128,
	CONFIG_MAX_RX_SCS = 16384, /**< On one link, like the next. */
	CONFIG_MAX_CAKS = 64,
	CONFIG_MAX_PROBED_PEERS = 32,
	CONFIG_MAX_MTU = 9000,
	CONFIG_MIN_CARRIER_MTU = 576,
	CONFIG_MAX_CARRIER_MTU = 9216,
	CONFIG_MIN_RATE = 64000,
	CONFIG_MAX_BYPASS = 16,
	CONFIG_MAX_VLANS = 2,
	CONFIG_MIN_DESCRIPTORS = 64,
	CONFIG_MAX_DESCRIPTORS = 32768,
	CONFIG_MAX_CKN_BYTES = 32,
	CONFIG_MAX_CAK_BYTES = 32,
};

enum port_kind {
	PORT_PCI,
	PORT_IFACE,
	PORT_XDP,
	PORT_TAP,
	PORT_MEMIF,
	PORT_VDEV,
	PORT_UDP,
	PORT_PCAP,
	PORT_MEMORY, /**< For benchmarks; no site file can name it. */
};

/** Whether a running daemon can open a port of this kind. */
static inline bool port_opens_later(enum port_kind kind)
{
	return kind == PORT_IFACE || kind == PORT_TAP || kind == PORT_MEMIF || kind == PORT_UDP;
}

/** Listed once, however many links share it. It is clear for all of them, or secure for all. */
struct port_config {
	enum port_kind kind;
	struct endpoint local; /**< Of a udp port. */
	char *name;            /**< For messages, such as "iface lan0". */
	char *device;          /**< Address, interface, socket or DPDK arguments; NULL for files. */
	char *pcap_in;         /**< Either file may be NULL. */
	char *pcap_out;
	char *identity; /**< Equal for one device in every config, and unique within each. */
	size_t link_count;
	uint32_t descriptors; /**< In each queue of a pci port, or 0 for the defaults. */
	uint32_t device_port; /**< Which of a PCI device's ports, if has_device_port. */
	bool has_device_port;
	bool memif_server;
	bool gro;
	bool secure;
	bool takes_any_mppdu;    /**< A link encapsulates, and the kernel sets this port's MTU. */
	bool forwards_link_loss; /**< It is clear, and every link of it has that setting. */
	uint32_t probe_ms;       /**< Of a clear port: the shortest of its links', or 0. */
	uint32_t clear_mtu; /**< The largest of its links; for MPPDUs, what would be as long. */
};

/** Where one side of a link meets a port. */
struct attachment_config {
	size_t port; /**< An index into config.ports. */
	unsigned int vlan_count;
	uint16_t vlans[CONFIG_MAX_VLANS]; /**< Outermost first. */
	bool service_tag;                 /**< The outermost is an 802.1ad tag, and not 802.1Q. */

	/* Instead of tags, on a udp port. */
	uint16_t tunnel; /**< The address family, which is 0 on any other port. */
	uint32_t vni;
	struct endpoint remote; /**< Zeroed if the link waits to be called. */
};

static inline bool waits_to_be_called(const struct attachment_config *attachment)
{
	return attachment->tunnel && !attachment->remote.family;
}

enum privacy {
	PRIVACY_NONE,
	PRIVACY_PAD,
	PRIVACY_CONSTANT,
};

/** How a link suits its carrier. Zeroed, it sends each frame as it comes. */
struct carrier_config {
	uint64_t rate; /**< Bits per second on the medium, or 0 for no limit. */
	uint32_t mtu;  /**< 0 for the default. */
	enum privacy privacy;
	bool encapsulate;
	uint8_t express; /**< A bit for each priority that goes first. */
	bool has_peer_address;
	uint8_t peer_address[6];
};

struct sc_config {
	uint64_t sci;
	char *name; /**< Of a peer, if the file gives one; otherwise NULL. */
	size_t sa_count;
	struct macsec_sa_params *sas; /**< In the file's order, in locked memory. */
};

struct cak_config {
	uint8_t ckn[CONFIG_MAX_CKN_BYTES];
	uint8_t cak[CONFIG_MAX_CAK_BYTES];
	size_t ckn_bytes;
	size_t cak_bytes;
	int64_t start; /**< Unix time, or INT64_MIN. */
	int64_t end;   /**< Unix time, or INT64_MAX. */
	bool fallback;
};

struct mka_config {
	uint8_t priority;
	uint32_t rekey_after; /**< Seconds, or 0 for never. */
	uint32_t hello_time;  /**< Seconds, like the next. */
	uint32_t life_time;
	bool delay_protect;
	bool icv_indicator;
	uint8_t eapol_address[6];
	uint16_t eapol_ethertype;
	size_t key_count;
	struct cak_config *keys; /**< In locked memory. With certificates, a fallback at most. */
	struct eap_policy *tls;  /**< NULL without certificates. */
};

struct link_config {
	char *name;
	struct attachment_config clear;
	struct attachment_config secure;
	struct carrier_config carrier;
	uint32_t mtu;
	bool link_loss_forwarding;
	uint32_t probe_ms;           /**< 0 without continuity checks. */
	struct macsec_settings secy; /**< With its kernel chosen; sci is tx.sci. */
	size_t bypass_count;
	uint16_t bypass[CONFIG_MAX_BYPASS];
	char *offload_device; /**< NULL without offload. */
	uint32_t offload_min_bytes;

	struct sc_config tx;
	bool has_sci; /**< If not, tx.sci is only a port number, for the secure port's address. */
	int encoding_an; /**< -1 unless the file sets it. */
	size_t rx_count;
	struct sc_config *rx;
	struct sc_config **rx_by_sci;
	struct mka_config *mka; /**< NULL with static keys. */
};

/** The site file, or a key file. A reload must be able to read them again. */
struct config_file {
	const char *path;
	struct config_file *next;
};

struct config {
	struct config_file *files;
	char *user;          /**< NULL to stay the user that started the daemon. */
	size_t worker_count; /**< 0 asks for one worker, on no CPU in particular. */
	unsigned int workers[CONFIG_MAX_WORKERS];
	char *state_dir;
	char *control;
	bool control_is_default;
	struct endpoint metrics; /**< Zeroed for no metrics. */
	bool idle_sleep;
	size_t eal_count;
	char **eal;

	size_t port_count;
	struct port_config *ports;
	size_t link_count;
	struct link_config *links;

	/* The same ports and links, sorted. Only config_load() fills these in. */
	struct port_config **ports_by_identity;
	struct link_config **links_by_name;
	struct link_config **links_by_offload;     /**< By crypto device. */
	struct link_config **links_by_secure_port; /**< And then by name. */
};

/** The setting that names each enum credential_file. */
extern const char *const config_credential_names[CREDENTIAL_FILES];

/** The default eapol_address: the nearest non-TPMR bridge (802.1X Table 11-1). */
extern const uint8_t config_pae_group_address[6];

/** As a site file spells each enum macsec_validate, then NULL. */
extern const char *const config_validate_names[];

/** Likewise for enum privacy, and for enum eap_role. */
extern const char *const config_privacy_names[];
extern const char *const config_role_names[];

/**
 * Reads the site file and its key files, and touches no port. Writes a line to @p report for
 * each fault and each warning, and never any key material.
 * @return NULL if there was a fault.
 */
struct config *config_load(const char *path, FILE *report);

struct config_options {
	const char *summary_path; /**< Refuses a site that is or names this file, unless NULL. */
	/** Where the file will be, which its paths start from; or NULL. */
	const char *future_path;
	/**
	 * Refuses a certificate that is out of date. Otherwise that is a warning: one link must not
	 * keep the others from starting, and the clock may not have been set yet.
	 */
	bool strict_dates;
};

/** Likewise, with options. */
struct config *config_load_with(const char *path, struct config_options options, FILE *report);

/** Wipes the keys and frees @p config, which may be NULL. */
void config_free(struct config *config);

/** How these settings leave frames readable or let forged ones in, or NULL if they do not. */
const char *config_exposure(const struct macsec_settings *secy);

/** The link called @p name, or NULL. */
const struct link_config *config_find_link(const struct config *config, const char *name);

/** The static peer of @p link that sends as @p sci, or NULL. */
const struct sc_config *config_find_peer(const struct link_config *link, uint64_t sci);

/** Where this user's control socket is unless a file says otherwise. The caller frees it. */
char *config_default_control(void);

/** Keeps the default folders this user's, for reloads after the daemon becomes another. */
void config_pin_defaults(void);

/** Whether the daemon reads files and nothing else, and so ends when they do. */
bool config_inputs_are_files(const struct config *config);

#endif
