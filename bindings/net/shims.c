// SPDX-License-Identifier: GPL-2.0-only
/* The network stack's macros and inline functions, as functions that Rust can call. */

#include <linux/crash_dump.h>
#include <linux/if_vlan.h>
#include <linux/linkmode.h>
#include <linux/tcp.h>
#include <net/netdev_lock.h>
#include <net/page_pool/helpers.h>

#include "sys.h"

struct net_device *rs_net_alloc(struct device *parent, unsigned int tx, unsigned int rx)
{
	struct net_device *dev = alloc_etherdev_mqs(sizeof(void *), tx, rx);

	if (dev)
		SET_NETDEV_DEV(dev, parent);
	return dev;
}

void rs_net_set_mac(struct net_device *dev, const u8 *mac)
{
	eth_hw_addr_set(dev, mac);
}

void rs_net_set_abilities(struct net_device *dev)
{
	dev->priv_flags |= IFF_LIVE_ADDR_CHANGE | IFF_UNICAST_FLT;
}

void rs_net_set_mtu(struct net_device *dev, unsigned int mtu)
{
	WRITE_ONCE(dev->mtu, mtu);
}

unsigned int rs_net_flags(const struct net_device *dev)
{
	return READ_ONCE(dev->flags);
}

/* Whether a netdev notification may change the addresses in use on top of @dev. */
bool rs_net_changes_uppers(struct net_device *dev, unsigned long event, void *info)
{
	struct net_device *subject = netdev_notifier_info_to_dev(info);

	switch (event) {
	case NETDEV_UP:
	case NETDEV_DOWN:
	case NETDEV_CHANGEADDR:
	case NETDEV_CHANGEUPPER:
		return subject == dev || netdev_has_upper_dev(dev, subject);
	default:
		return false;
	}
}

/* @arguments is a core::fmt::Arguments. */
void rs_net_log(const struct net_device *dev, bool warning, const void *arguments)
{
	netdev_printk(warning ? KERN_WARNING : KERN_NOTICE, dev, "%pA\n", arguments);
}

bool rs_net_is_kdump_kernel(void)
{
	return is_kdump_kernel();
}

struct netdev_queue *rs_net_tx_queue(struct net_device *dev, unsigned int index)
{
	return netdev_get_tx_queue(dev, index);
}

void rs_net_tx_lock(struct netdev_queue *queue)
{
	__netif_tx_lock_bh(queue);
}

void rs_net_tx_unlock(struct netdev_queue *queue)
{
	__netif_tx_unlock_bh(queue);
}

bool rs_net_tx_try_lock_atomic(struct netdev_queue *queue)
{
	return __netif_tx_trylock(queue);
}

void rs_net_tx_unlock_atomic(struct netdev_queue *queue)
{
	__netif_tx_unlock(queue);
}

void rs_net_tx_stop(struct netdev_queue *queue)
{
	netif_tx_stop_queue(queue);
}

void rs_net_tx_reset(struct netdev_queue *queue)
{
	netdev_tx_reset_queue(queue);
}

bool rs_net_tx_sent(struct netdev_queue *queue, struct sk_buff *skb)
{
	skb_tx_timestamp(skb);
	return __netdev_tx_sent_queue(queue, skb->len, netdev_xmit_more());
}

void rs_net_tx_completed(struct netdev_queue *queue, unsigned int packets, unsigned int bytes)
{
	netdev_tx_completed_queue(queue, packets, bytes);
}

void rs_net_skb_describe(const struct sk_buff *skb, struct rs_net_skb_facts *facts)
{
	const struct skb_shared_info *info = skb_shinfo(skb);

	*facts = (struct rs_net_skb_facts){
		.head = skb->data,
		.frags = info->frags,
		.len = skb->len,
		.head_len = skb_headlen(skb),
		.queue = skb_get_queue_mapping(skb),
		.vlan = skb_vlan_tag_get(skb),
		.mss = info->gso_size,
		.frag_count = info->nr_frags,
		.has_vlan = skb_vlan_tag_present(skb),
		.needs_checksum = skb->ip_summed == CHECKSUM_PARTIAL,
		.is_tunnelled = skb->encapsulation && skb->ip_summed == CHECKSUM_PARTIAL &&
				skb->csum_start == skb->inner_transport_header,
		.wants_stamp = info->tx_flags & SKBTX_HW_TSTAMP,
	};
}

struct rs_net_tso_facts rs_net_skb_describe_tso(const struct sk_buff *skb)
{
	const struct skb_shared_info *info = skb_shinfo(skb);

	return (struct rs_net_tso_facts){
		.headers = skb->encapsulation ? skb_inner_tcp_all_headers(skb) : skb_tcp_all_headers(skb),
		.frames = info->gso_segs,
		.outer_checksum = info->gso_type & (SKB_GSO_UDP_TUNNEL_CSUM | SKB_GSO_GRE_CSUM),
	};
}

int rs_net_skb_linearize(struct sk_buff *skb)
{
	/* pktgen sends one buffer many times. */
	return skb_shared(skb) ? -EBUSY : skb_linearize(skb);
}

void rs_net_skb_free(struct sk_buff *skb, bool sent)
{
	if (sent)
		dev_consume_skb_any(skb);
	else
		dev_kfree_skb_any(skb);
}

struct rs_net_mapping rs_net_map(struct device *dev, void *data, u32 len)
{
	dma_addr_t addr = dma_map_single(dev, data, len, DMA_TO_DEVICE);

	return (struct rs_net_mapping){ addr, dma_mapping_error(dev, addr) ? 0 : len };
}

struct rs_net_mapping rs_net_map_frag(struct device *dev, const skb_frag_t *frag)
{
	u32 len = skb_frag_size(frag);
	dma_addr_t addr = skb_frag_dma_map(dev, frag, 0, len, DMA_TO_DEVICE);

	return (struct rs_net_mapping){ addr, dma_mapping_error(dev, addr) ? 0 : len };
}

/* dma_unmap_single() is the same call. */
void rs_net_unmap(struct device *dev, dma_addr_t addr, u32 len)
{
	dma_unmap_page(dev, addr, len, DMA_TO_DEVICE);
}

struct page_pool *rs_net_pool_create(struct device *dev, unsigned int size, bool also_sends)
{
	struct page_pool_params params = {
		.flags = PP_FLAG_DMA_MAP | PP_FLAG_DMA_SYNC_DEV,
		.pool_size = size,
		.nid = dev_to_node(dev),
		.dev = dev,
		.dma_dir = also_sends ? DMA_BIDIRECTIONAL : DMA_FROM_DEVICE,
		.max_len = PAGE_SIZE,
	};

	return page_pool_create(&params);
}

struct page *rs_net_pool_alloc(struct page_pool *pool, unsigned int size, unsigned int *offset,
			       dma_addr_t *addr)
{
	struct page *page = page_pool_dev_alloc_frag(pool, offset, size);

	if (page)
		*addr = page_pool_get_dma_addr(page) + *offset;
	return page;
}

void rs_net_pool_put(struct page_pool *pool, struct page *page)
{
	page_pool_put_full_page(pool, page, false);
}

void rs_net_sync_for_cpu(struct page_pool *pool, dma_addr_t addr, unsigned int len)
{
	dma_sync_single_for_cpu(pool->p.dev, addr, len, page_pool_get_dma_dir(pool));
}

void rs_net_sync_for_device(struct page_pool *pool, dma_addr_t addr, unsigned int len)
{
	dma_sync_single_for_device(pool->p.dev, addr, len, page_pool_get_dma_dir(pool));
}

struct sk_buff *rs_net_skb_build(struct page *page, unsigned int offset, unsigned int size,
				 unsigned int start, unsigned int len)
{
	struct sk_buff *skb = napi_build_skb(page_address(page) + offset, size);

	if (skb) {
		skb_mark_for_recycle(skb);
		skb_reserve(skb, start);
		__skb_put(skb, len);
	}
	return skb;
}

bool rs_net_skb_append(struct sk_buff *skb, struct page *page, unsigned int offset,
		       unsigned int len, unsigned int size)
{
	unsigned int frags = skb_shinfo(skb)->nr_frags;

	if (frags == MAX_SKB_FRAGS)
		return false;
	skb_add_rx_frag(skb, frags, page, offset, len, size);
	return true;
}

void rs_net_napi_add(struct net_device *dev, struct napi_struct *napi,
		     int (*poll)(struct napi_struct *, int), int index)
{
	netif_napi_add_config(dev, napi, poll, index);
}

/* Netlink lists an instance that has an id. napi_enable() restores that from the configuration. */
void rs_net_napi_disable(struct napi_struct *napi)
{
	netdev_lock(napi->dev);
	napi_disable_locked(napi);
	WRITE_ONCE(napi->napi_id, 0);
	netdev_unlock(napi->dev);
}

void rs_net_napi_schedule(struct napi_struct *napi)
{
	napi_schedule_irqoff(napi);
}

/* Enabling bottom halves runs the softirq, which no interrupt's exit would. */
bool rs_net_napi_schedule_from_task(struct napi_struct *napi)
{
	bool was_idle;

	local_bh_disable();
	was_idle = napi_schedule(napi);
	local_bh_enable();
	return was_idle;
}

void rs_net_napi_set_irq(struct napi_struct *napi, int irq)
{
	netif_napi_set_irq(napi, irq);
}

/* Returns the frame's length. @program is an XDP program that has yet to see it. */
u32 rs_net_receive(struct napi_struct *napi, struct sk_buff *skb,
		   const struct rs_net_rx_facts *facts, const struct bpf_prog *program)
{
	struct net_device *dev = napi->dev;
	netdev_features_t features = READ_ONCE(dev->features);
	u32 len = skb->len;

	if (unlikely(!netif_running(dev))) {
		kfree_skb(skb);
		return len;
	}
	if (facts->has_vlan)
		__vlan_hwaccel_put_tag(skb, htons(ETH_P_8021Q), facts->vlan);
	if (facts->checksums && features & NETIF_F_RXCSUM && skb->ip_summed == CHECKSUM_NONE) {
		skb->ip_summed = CHECKSUM_UNNECESSARY;
		skb->csum_level = facts->checksums - 1;
	}
	if (facts->hash_kind != PKT_HASH_TYPE_NONE && features & NETIF_F_RXHASH)
		skb_set_hash(skb, facts->hash, facts->hash_kind);
	skb->protocol = eth_type_trans(skb, dev);
	skb_record_rx_queue(skb, facts->queue);
	if (unlikely(program)) {
		skb_reset_network_header(skb);
		if (do_xdp_generic(program, &skb) != XDP_PASS)
			return len;
	}
	napi_gro_receive(napi, skb);
	return len;
}

static bool mode_has_speed(unsigned int mode, u32 speed)
{
	return link_mode_params[mode].speed == speed && link_mode_params[mode].duplex == DUPLEX_FULL;
}

/* Adds the first mode with that speed on the medium, or else on any. */
void rs_net_modes_add_speed(unsigned long *modes, u32 speed, enum ethtool_link_medium medium)
{
	int best = -1;

	for (int mode = 0; mode < __ETHTOOL_LINK_MODE_MASK_NBITS; mode++) {
		bool exact = link_mode_params[mode].mediums & BIT(medium);

		if (!mode_has_speed(mode, speed))
			continue;
		if (exact || best < 0)
			best = mode;
		if (exact)
			break;
	}
	if (best >= 0)
		linkmode_set_bit(best, modes);
}

void rs_net_modes_add(unsigned long *modes, enum ethtool_link_mode_bit_indices mode)
{
	linkmode_set_bit(mode, modes);
}

void rs_net_modes_add_negotiation(unsigned long *modes, bool pause, bool asymmetric)
{
	linkmode_set_bit(ETHTOOL_LINK_MODE_Autoneg_BIT, modes);
	linkmode_mod_bit(ETHTOOL_LINK_MODE_Pause_BIT, modes, pause);
	linkmode_mod_bit(ETHTOOL_LINK_MODE_Asym_Pause_BIT, modes, asymmetric);
}

bool rs_net_modes_have_speed(const unsigned long *modes, u32 speed)
{
	unsigned int mode;

	for_each_set_bit(mode, modes, __ETHTOOL_LINK_MODE_MASK_NBITS)
		if (mode_has_speed(mode, speed))
			return true;
	return false;
}

struct devlink *rs_net_devlink_alloc(const struct devlink_ops *ops, size_t size, struct device *dev)
{
	return devlink_alloc(ops, size, dev);
}

void rs_net_explain(struct netlink_ext_ack *extack, const char *message)
{
	NL_SET_ERR_MSG_FMT(extack, "%s", message);
}
