// SPDX-License-Identifier: GPL-2.0-only
/* The kernel's macros and inline functions, as functions that Rust can call. */

#include <linux/dma-mapping.h>
#include <linux/if_vlan.h>
#include <linux/interrupt.h>
#include <linux/io.h>
#include <linux/netdevice.h>
#include <linux/pci.h>
#include <linux/sched/mm.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <net/addrconf.h>
#include <net/inet6_hashtables.h>
#include <net/inet_hashtables.h>
#include <net/ip6_route.h>
#include <net/route.h>

#include "sys.h"

bool rs_base_pci_bar_is_memory(struct pci_dev *pdev, int bar)
{
	return pci_resource_flags(pdev, bar) & IORESOURCE_MEM;
}

/* The unmasked uncorrectable errors that a function has logged, or `unknown` if it keeps no log. */
static u32 logged_errors(struct pci_dev *pdev, u32 unknown)
{
	u16 aer = pci_find_ext_capability(pdev, PCI_EXT_CAP_ID_ERR);
	u32 status, mask;

	if (!aer || pci_read_config_dword(pdev, aer + PCI_ERR_UNCOR_STATUS, &status) ||
	    pci_read_config_dword(pdev, aer + PCI_ERR_UNCOR_MASK, &mask))
		return unknown;
	return status & ~mask;
}

bool rs_base_pci_error_is_anothers(struct pci_dev *pdev)
{
	struct pci_dev *other = NULL;

	if (logged_errors(pdev, U32_MAX))
		return false;
	/* Not through the bus's own list, whose lock an error handler's caller holds. */
	for_each_pci_dev(other) {
		if (other->bus == pdev->bus && logged_errors(other, 0)) {
			pci_dev_put(other);
			return true;
		}
	}
	return false;
}

int rs_base_pci_domain(struct pci_dev *pdev)
{
	return pci_domain_nr(pdev->bus);
}

int rs_base_dev_node(struct device *dev)
{
	return dev_to_node(dev);
}

void __iomem *rs_base_ioremap_wc(phys_addr_t start, size_t len)
{
	return ioremap_wc(start, len);
}

/* With write combining, nothing but the barriers orders the write or pushes it out. */
void rs_base_ring32(void __iomem *doorbell, u32 value)
{
	wmb();
	writel(value, doorbell);
	wmb();
}

void rs_base_ring64(void __iomem *doorbell, u64 value)
{
	wmb();
	writeq(value, doorbell);
	wmb();
}

struct dma_pool *rs_base_dma_pool_create(const char *name, struct device *dev, size_t size,
					 size_t align)
{
	return dma_pool_create(name, dev, size, align, 0);
}

void rs_base_copy(void *to, const void *from, size_t len)
{
	memcpy(to, from, len);
}

void rs_base_fill(void *to, u8 byte, size_t len)
{
	memset(to, byte, len);
}

unsigned long rs_base_lock_irqsave(spinlock_t *lock)
{
	unsigned long flags;

	spin_lock_irqsave(lock, flags);
	return flags;
}

bool rs_base_trylock_irqsave(spinlock_t *lock, unsigned long *flags)
{
	return spin_trylock_irqsave(lock, *flags);
}

void rs_base_unlock_irqrestore(spinlock_t *lock, unsigned long flags)
{
	spin_unlock_irqrestore(lock, flags);
}

unsigned int rs_base_noio_save(void)
{
	return memalloc_noio_save();
}

bool rs_base_is_noio(void)
{
	return current->flags & PF_MEMALLOC_NOIO;
}

void rs_base_noio_restore(unsigned int saved)
{
	memalloc_noio_restore(saved);
}

void rs_base_init_waitqueue(struct wait_queue_head *queue)
{
	init_waitqueue_head(queue);
}

struct keyed_wait {
	struct wait_queue_entry entry;
	size_t key;
};

/* A waker's key is NULL for all waiters, or points to the key of those that it means. */
static int wake_if_meant(struct wait_queue_entry *entry, unsigned int mode, int flags, void *key)
{
	if (key && *(size_t *)key != container_of(entry, struct keyed_wait, entry)->key)
		return 0;
	return autoremove_wake_function(entry, mode, flags, NULL);
}

void rs_base_wait_for_change(struct wait_queue_head *queue, const u32 *word, u32 old, size_t key,
			     long jiffies)
{
	struct keyed_wait wait = { .key = key };

	might_sleep();
	init_wait_func(&wait.entry, wake_if_meant);
	prepare_to_wait(queue, &wait.entry, TASK_UNINTERRUPTIBLE);
	if (READ_ONCE(*word) == old)
		schedule_timeout(jiffies);
	finish_wait(queue, &wait.entry);
}

struct workqueue_struct *rs_base_workqueue(const char *name, bool for_reclaim, u8 jobs)
{
	unsigned int flags = for_reclaim ? WQ_MEM_RECLAIM : 0;

	if (jobs == 1)
		return alloc_ordered_workqueue("%s", flags, name);
	return alloc_workqueue("%s", flags | WQ_UNBOUND, jobs, name);
}

void rs_base_init_delayed_work(struct delayed_work *work, void (*run)(struct work_struct *),
			       struct lock_class_key *key)
{
	INIT_DELAYED_WORK(work, run);
	lockdep_init_map(&work->work.lockdep_map, "kbase::work::Work", key, 0);
}

void rs_base_queue_work(struct workqueue_struct *queue, struct delayed_work *work,
			unsigned long jiffies)
{
	if (!queue)
		queue = system_dfl_wq;
	if (jiffies)
		queue_delayed_work(queue, work, jiffies);
	else
		mod_delayed_work(queue, work, 0);
}

void rs_base_init_bh_work(struct work_struct *work, void (*run)(struct work_struct *))
{
	INIT_WORK(work, run);
}

void rs_base_queue_bh_work(struct work_struct *work)
{
	queue_work(system_bh_wq, work);
}

void rs_base_irq_spread(unsigned int irq, unsigned int nth, int node)
{
	irq_set_affinity_and_hint(irq, cpumask_of(cpumask_local_spread(nth, node)));
}

void rs_base_irq_clear_hint(unsigned int irq)
{
	irq_update_affinity_hint(irq, NULL);
}

void rs_base_warn(const u8 *file, size_t file_len, u32 line)
{
	WARN(1, "at %.*s:%u\n", (int)file_len, file, line);
}

u64 rs_base_jiffies(void)
{
	return get_jiffies_64();
}

bool rs_base_is_exiting(void)
{
	return current->flags & PF_EXITING;
}

static DEFINE_MUTEX(module_lock);

void rs_base_module_lock(void)
{
	mutex_lock(&module_lock);
}

void rs_base_module_unlock(void)
{
	mutex_unlock(&module_lock);
}

unsigned int rs_base_present_cpus(void)
{
	return num_present_cpus();
}

long rs_base_inflate(void *workspace, const u8 *in, size_t in_len, u8 *out, size_t out_len)
{
	struct z_stream_s stream = {
		.workspace = workspace,
		.next_in = in,
		.avail_in = in_len,
		.next_out = out,
		.avail_out = out_len,
	};
	int status = zlib_inflateInit(&stream);

	if (status != Z_OK)
		return -EINVAL;
	status = zlib_inflate(&stream, Z_FINISH);
	zlib_inflateEnd(&stream);
	return status == Z_STREAM_END ? stream.total_out : -EINVAL;
}

void rs_base_netdev_hold(void *netdev)
{
	dev_hold(netdev);
}

void rs_base_netdev_put(void *netdev)
{
	dev_put(netdev);
}

void rs_base_netdev_mac(const void *netdev, u8 *mac)
{
	memcpy(mac, ((const struct net_device *)netdev)->dev_addr, ETH_ALEN);
}

unsigned int rs_base_netdev_mtu(const void *netdev)
{
	return READ_ONCE(((const struct net_device *)netdev)->mtu);
}

bool rs_base_netdev_host_has_ip(const void *netdev, const u8 *octets, bool is_ipv6)
{
	struct in6_addr address;
	struct net *net;

	guard(rcu)();
	/* An interface holds no reference to its namespace, which only outlasts those registered. */
	if (READ_ONCE(((const struct net_device *)netdev)->reg_state) != NETREG_REGISTERED)
		return false;
	net = dev_net_rcu(netdev);
	memcpy(&address, octets, sizeof(address));
	/* With ipv6.disable=1 the table of addresses does not exist. */
	if (is_ipv6)
		return IS_ENABLED(CONFIG_IPV6) && ipv6_mod_enabled() &&
		       ipv6_chk_addr(net, &address, NULL, 0);
	return inet_addr_type(net, address.s6_addr32[0]) == RTN_LOCAL;
}

bool rs_base_netdev_is_running(const void *netdev)
{
	return netif_running(netdev);
}

bool rs_base_netdev_has_carrier(const void *netdev)
{
	return netif_carrier_ok(netdev);
}

/* Returns NULL if there is no route. */
static struct dst_entry *route_through(struct net_device *dev, const u8 *local, const u8 *remote,
				       bool is_ipv6)
{
	struct flowi6 flow = { .flowi6_oif = dev->ifindex };
	struct rtable *route;

	memcpy(&flow.saddr, local, sizeof(flow.saddr));
	memcpy(&flow.daddr, remote, sizeof(flow.daddr));
	if (is_ipv6) {
		if (!IS_ENABLED(CONFIG_IPV6) || !ipv6_mod_enabled())
			return NULL;
		return ip6_route_output(dev_net_rcu(dev), NULL, &flow);
	}
	route = ip_route_output(dev_net_rcu(dev), flow.daddr.s6_addr32[0], flow.saddr.s6_addr32[0], 0,
				dev->ifindex, RT_SCOPE_UNIVERSE);
	return IS_ERR(route) ? NULL : &route->dst;
}

/*
 * The interface of the VLAN if there is one, or else @dev. NULL if that is not registered, and so
 * has no hold on its namespace.
 */
static struct net_device *vlan_or_self_rcu(struct net_device *dev, u16 vlan_id)
{
	if (vlan_id)
		dev = __vlan_find_dev_deep_rcu(dev, htons(ETH_P_8021Q), vlan_id) ?: dev;
	return READ_ONCE(dev->reg_state) == NETREG_REGISTERED ? dev : NULL;
}

u32 rs_base_netdev_path_mtu(void *netdev, u16 vlan_id, const u8 *local, const u8 *remote,
			    bool is_ipv6)
{
	struct net_device *dev = netdev;
	u32 mtu = READ_ONCE(dev->mtu);
	struct dst_entry *route;

	guard(rcu)();
	dev = vlan_or_self_rcu(dev, vlan_id);
	if (!dev)
		return mtu;
	mtu = min(mtu, READ_ONCE(dev->mtu));
	route = route_through(dev, local, remote, is_ipv6);
	if (route && !route->error)
		mtu = min(mtu, dst_mtu(route));
	dst_release(route);
	return mtu;
}

bool rs_base_netdev_tcp_listener(void *netdev, u16 vlan_tci, const u8 *local, u16 port,
				 bool is_ipv6, bool *has_file)
{
	struct in6_addr address, anyone = {};
	struct net_device *dev;
	struct sock *sk = NULL;
	struct socket *socket;
	struct net *net;

	guard(rcu)();
	dev = vlan_or_self_rcu(netdev, vlan_tci & VLAN_VID_MASK);
	if (!dev)
		return false;
	net = dev_net_rcu(dev);
	memcpy(&address, local, sizeof(address));
	if (!is_ipv6)
		sk = __inet_lookup_listener(net, NULL, 0, 0, 0, address.s6_addr32[0], port,
					    dev->ifindex, 0);
	else if (IS_ENABLED(CONFIG_IPV6))
		sk = inet6_lookup_listener(net, NULL, 0, &anyone, 0, &address, port, dev->ifindex, 0);
	/* Both a listener and its socket are freed only after a grace period. */
	socket = sk ? READ_ONCE(sk->sk_socket) : NULL;
	*has_file = socket && READ_ONCE(socket->file);
	return socket;
}

static u32 saturating_msecs(u32 ticks)
{
	return min_t(u64, jiffies64_to_msecs(ticks), U32_MAX);
}

u8 rs_base_netdev_keepalive(const void *netdev, u32 *idle_ms, u32 *interval_ms)
{
	const struct net_device *dev = netdev;
	struct net *net;

	guard(rcu)();
	net = READ_ONCE(dev->reg_state) == NETREG_REGISTERED ? dev_net_rcu(dev) : &init_net;
	*idle_ms = saturating_msecs(READ_ONCE(net->ipv4.sysctl_tcp_keepalive_time));
	*interval_ms = saturating_msecs(READ_ONCE(net->ipv4.sysctl_tcp_keepalive_intvl));
	return READ_ONCE(net->ipv4.sysctl_tcp_keepalive_probes);
}
