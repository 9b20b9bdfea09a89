#include "src/control/privilege.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <libgen.h>
#include <limits.h>
#include <linux/capability.h>
#include <pwd.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "src/common/array.h"
#include "src/common/log.h"
#include "src/common/thread.h"
#include "src/dataplane/eal/eal.h"
#include "src/dataplane/port/duty.h"
#include "src/journal/store.h"

#define CAP(name) (UINT64_C(1) << CAP_##name)

static const char *const names[] = {
	[CAP_DAC_OVERRIDE] = "CAP_DAC_OVERRIDE", [CAP_DAC_READ_SEARCH] = "CAP_DAC_READ_SEARCH",
	[CAP_NET_ADMIN] = "CAP_NET_ADMIN",       [CAP_NET_RAW] = "CAP_NET_RAW",
	[CAP_IPC_LOCK] = "CAP_IPC_LOCK",         [CAP_SYS_ADMIN] = "CAP_SYS_ADMIN",
	[CAP_PERFMON] = "CAP_PERFMON",           [CAP_BPF] = "CAP_BPF",
};

/* Linux holds capabilities for each thread, so signal handlers read these. */
static _Atomic uint64_t kept;      /* Every thread may take these up, */
static _Atomic uint64_t in_effect; /* has these always, */
static _Atomic uint64_t for_reading, for_opening, for_duty[PORT_DUTIES]; /* and these at times. */
static _Thread_local bool reading, opening;
static bool dropped;

static uint64_t permitted_capabilities(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct halves[2] = {0};

	syscall(SYS_capget, &header, halves);
	return (uint64_t)halves[1].permitted << 32 | halves[0].permitted;
}

/* Not libcap, which allocates and so cannot run in a signal handler. */
static bool set_capabilities(uint64_t permitted, uint64_t effective)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct halves[2] = {
		{.effective = effective, .permitted = permitted},
		{.effective = effective >> 32, .permitted = permitted >> 32},
	};

	return syscall(SYS_capset, &header, halves) == 0;
}

/* The daemon runs no other program, and these see to it that one would gain nothing. */
static bool forgo_new_privileges(void)
{
	for (int capability = 0; prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0; capability++)
		continue;
	prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0); /* Or a change of user would take those that we need. */
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

/* A new thread is neither reading nor opening, so this also sheds what its creator had raised. */
static bool keep_only_the_needed(void)
{
	uint64_t permitted = kept & permitted_capabilities();
	uint64_t effective = in_effect | for_duty[port_duty()] | (reading ? for_reading : 0) |
			     (opening ? for_opening : 0);

	return set_capabilities(permitted, permitted & effective);
}

void privilege_keep_net_admin(void)
{
	const uint64_t net_admin = permitted_capabilities() & CAP(NET_ADMIN);

	forgo_new_privileges();
	set_capabilities(net_admin, net_admin);
}

void privilege_to_read(bool on)
{
	reading = on;
	if (dropped)
		keep_only_the_needed();
}

void privilege_to_open_ports(bool on)
{
	opening = on;
	if (dropped)
		keep_only_the_needed();
}

static bool is_denied(const char *path, int mode)
{
	return faccessat(AT_FDCWD, path, mode, AT_EACCESS) != 0 && errno == EACCES;
}

static bool may_not_write_or_make(const char *path)
{
	char folder[PATH_MAX];

	snprintf(folder, sizeof(folder), "%s", path);
	return is_denied(path, W_OK) || is_denied(dirname(folder), W_OK);
}

static uint64_t needs_of_tap(void)
{
	return CAP(NET_ADMIN) | (is_denied("/dev/net/tun", R_OK | W_OK) ? CAP(DAC_OVERRIDE) : 0);
}

/* What it takes to make a lost device again, and to take a clear port down. */
static uint64_t needs_of_port(const struct port_config *port, bool named_user)
{
	switch (port->kind) {
	case PORT_IFACE:
		return port->secure ? 0 : CAP(NET_ADMIN);
	case PORT_TAP:
		return needs_of_tap();
	case PORT_XDP: /* libxdp finds its programs by number, and pins them in /sys/fs/bpf. */
		return CAP(NET_ADMIN) | CAP(NET_RAW) | CAP(BPF) | CAP(PERFMON) | CAP(SYS_ADMIN) |
		       (geteuid() == 0 ? 0 : CAP(DAC_OVERRIDE));
	case PORT_PCI: /* Some drivers work through a kernel interface. */
		return CAP(NET_ADMIN) | CAP(NET_RAW);
	case PORT_VDEV: /* Those too, or through a socket that any user may own. */
		return CAP(NET_ADMIN) | CAP(NET_RAW) | (named_user ? 0 : CAP(DAC_OVERRIDE));
	case PORT_MEMIF:
		return !named_user && !port->memif_server ? CAP(DAC_OVERRIDE) : 0;
	default:
		return 0;
	}
}

/* A reload may add iface, tap, memif and udp ports, whatever kinds the daemon began with. */
static void provide_for_later_ports(const struct config *config)
{
	/* Root may use a socket of any user's. A named user is meant to be kept to its own. */
	const uint64_t sockets = config->user ? 0 : CAP(DAC_OVERRIDE);
	/* Without an IOMMU, new buffers in hugepages need their physical addresses. */
	const uint64_t buffers = eal_uses_physical_addresses() ? CAP(SYS_ADMIN) : 0;
	/* A named user does not keep the right to open any file for a tap that may never come. */
	const uint64_t devices = config->user ? CAP(NET_ADMIN) : needs_of_tap();

	for_duty[PORT_DUTY_DEVICES] = devices;
	for_duty[PORT_DUTY_CONNECT] = sockets;
	for_opening = CAP(NET_RAW) | devices | sockets | buffers;
}

static bool has_static_link(const struct config *config)
{
	for (size_t i = 0; i < config->link_count; i++)
		if (!config->links[i].mka)
			return true;
	return false;
}

static bool must_override(const struct config *config, const char *later_file)
{
	/* A reload may bring any site a static key. Under `user`, see give_journal(). */
	return (!config->user && may_not_write_or_make(config->state_dir)) ||
	       (later_file && may_not_write_or_make(later_file));
}

/* A reload may name any file. Under `user`, only if the present ones need that. */
static bool must_read_any_file(const struct config *config)
{
	if (!config->user)
		return true;
	for (const struct config_file *file = config->files; file; file = file->next) {
		if (!is_denied(file->path, R_OK))
			continue;
		log_warning("user %s cannot read %s, so reloads keep the right to read any file; "
			    "let that user read the site file and its keys",
			    config->user, file->path);
		return true;
	}
	return false;
}

/* A reload locks memory for its keys, which takes either no limit or the capability. */
static uint64_t needs_of_keys(void)
{
	const struct rlimit unlimited = {RLIM_INFINITY, RLIM_INFINITY};

	return setrlimit(RLIMIT_MEMLOCK, &unlimited) == 0 ? 0 : CAP(IPC_LOCK);
}

/* A crypto device's sessions need their physical addresses, unless there is an IOMMU. */
static uint64_t needs_of_offload(const struct config *config)
{
	for (size_t i = 0; i < config->link_count; i++)
		if (config->links[i].offload_device && eal_uses_physical_addresses())
			return CAP(SYS_ADMIN);
	return 0;
}

/* A macsecd locks the folder while it has its journal open. */
static bool is_locked(const char *path)
{
	const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	const bool locked = folder >= 0 && flock(folder, LOCK_SH | LOCK_NB) != 0;

	if (folder >= 0)
		close(folder);
	return locked;
}

/* The folder may have been the user's all along, so a link to some other file is left alone. */
static void give_journal_file(int folder, uid_t uid, gid_t gid)
{
	const int file = openat(folder, "journal", O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (file < 0)
		return;
	if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1 &&
	    status.st_uid != uid && fchown(file, uid, gid) != 0)
		log_warning("cannot change the owner of the journal: %m");
	close(file);
}

/*
 * A site with only MKA opens the journal when a reload brings its first static key, and by then it
 * is too late to change owners. Such a site may share its state_dir with another daemon, though,
 * and must not take that one's journal away. @return A descriptor of the folder, or -1.
 */
static int give_journal(const struct config *config, uid_t uid, gid_t gid)
{
	if (!has_static_link(config) && is_locked(config->state_dir))
		return -1;

	const int folder = store_give_folder(config->state_dir, uid, gid);
	struct stat status;

	if (folder >= 0 && fstat(folder, &status) == 0 && status.st_uid == uid)
		give_journal_file(folder, uid, gid);
	return folder;
}

static bool become_user(const struct config *config, struct fault *fault)
{
	const struct passwd *user = getpwnam(config->user);

	if (!user)
		return fault_set(fault, "there is no user %s any more", config->user);

	const uid_t uid = user->pw_uid;
	const gid_t gid = user->pw_gid;

	if (uid == geteuid())
		return true;

	int folder = give_journal(config, uid, gid);

	for (const struct port_config *port = config->ports;
	     port < config->ports + config->port_count; port++)
		if (port->kind == PORT_MEMIF && port->memif_server &&
		    lchown(port->device, uid, gid) != 0)
			log_warning("%s: cannot give the socket to %s: %m", port->name,
				    config->user);
	config_pin_defaults();
	/* glibc applies each of these to every thread. */
	bool changed = initgroups(config->user, gid) == 0 && setresgid(gid, gid, gid) == 0 &&
		       setresuid(uid, uid, uid) == 0;

	if (!changed)
		fault_set(fault, "cannot become user %s: %m; start macsecd as root, or remove user",
			  config->user);
	else if (folder >= 0 && has_static_link(config) &&
		 faccessat(folder, ".", R_OK | W_OK, AT_EACCESS) != 0)
		changed = fault_set(fault,
				    "user %s cannot write the journal in %s: %m; give state_dir a "
				    "folder of its own, or let that user write to this one",
				    config->user, config->state_dir);
	if (folder >= 0)
		close(folder);
	/* A change of user sets this to the system's choice. */
	prctl(PR_SET_DUMPABLE, 0);
	return changed;
}

static void log_privileges(void)
{
	char list[ARRAY_SIZE(names) * sizeof(" CAP_DAC_READ_SEARCH")];
	char *end = list;

	for (size_t capability = 0; capability < ARRAY_SIZE(names); capability++)
		if (names[capability] && kept >> capability & 1)
			end = stpcpy(stpcpy(end, " "), names[capability]);
	log_info("going on as uid %u, with%s", geteuid(), kept ? list : " no capabilities");
}

bool privilege_drop(const struct config *config, const char *later_file, struct fault *fault)
{
	const uint64_t permitted = permitted_capabilities();
	uint64_t needs = needs_of_keys() | needs_of_offload(config);
	bool everywhere = threads_each(forgo_new_privileges);

	if (config->user && !become_user(config, fault))
		return false;

	/* With none in effect, trying a file shows whether it needs one. */
	set_capabilities(permitted, 0);
	needs |= must_override(config, later_file) ? CAP(DAC_OVERRIDE) : 0;
	for (size_t i = 0; i < config->port_count; i++)
		needs |= needs_of_port(&config->ports[i], config->user);

	if (!config_inputs_are_files(config))
		provide_for_later_ports(config);
	/* A container often has only the wider of the two. */
	if (must_read_any_file(config))
		for_reading = permitted & CAP(DAC_READ_SEARCH) ?: CAP(DAC_OVERRIDE);

	in_effect = needs;
	kept = (needs | for_reading | for_opening) & permitted;
	dropped = true;
	port_duty_on_change(keep_only_the_needed);
	everywhere &= threads_each(keep_only_the_needed);
	if (!everywhere)
		log_warning("some thread did not give up its capabilities; is /proc mounted?");
	log_privileges();
	return true;
}
