// SPDX-License-Identifier: GPL-2.0-only
/* The network stack's macros and inline functions, as functions that Rust can call. */

#include <linux/if_vlan.h>
#include <linux/linkmode.h>
#include <linux/tcp.h>
#include <net/page_pool/helpers.h>

#include "sys.h"

struct net_device *rs_net_alloc(struct device *parent, unsigned int queues)
{
	struct net_device *dev = alloc_etherdev_mq(sizeof(void *), queues);

	if (dev)
		SET_NETDEV_DEV(dev, parent);
	return dev;
}

void **rs_net_private(struct net_device *dev)
{
	return netdev_priv(dev);
}

void rs_net_set_mac(struct net_device *dev, const u8 *mac)
{
	eth_hw_addr_set(dev, mac);
}

void rs_net_allow_live_mac_change(struct net_device *dev)
{
	dev->priv_flags |= IFF_LIVE_ADDR_CHANGE;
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

bool rs_net_tx_sent(struct netdev_queue *queue, unsigned int bytes)
{
	return __netdev_tx_sent_queue(queue, bytes, netdev_xmit_more());
}

void rs_net_tx_completed(struct netdev_queue *queue, unsigned int packets, unsigned int bytes)
{
	netdev_tx_completed_queue(queue, packets, bytes);
}

/* The bytes of the first segment. In a TSO packet that is the headers alone. */
static unsigned int first_segment_len(const struct sk_buff *skb)
{
	unsigned int len = skb_headlen(skb);

	return skb_is_gso(skb) ? min_t(unsigned int, len, skb_tcp_all_headers(skb)) : len;
}

static unsigned int head_segments(const struct sk_buff *skb)
{
	return first_segment_len(skb) < skb_headlen(skb) ? 2 : 1;
}

void rs_net_skb_describe(const struct sk_buff *skb, struct rs_net_skb_facts *facts)
{
	const struct skb_shared_info *info = skb_shinfo(skb);
	u16 frames = skb_is_gso(skb) ? max_t(u16, info->gso_segs, 1) : 1;

	*facts = (struct rs_net_skb_facts){
		.len = skb->len,
		.wire_len = skb->len + (frames - 1) * first_segment_len(skb),
		.segments = head_segments(skb) + info->nr_frags,
		.frames = frames,
		.mss = info->gso_size,
		.queue = skb_get_queue_mapping(skb),
		.vlan = skb_vlan_tag_get(skb),
		.has_vlan = skb_vlan_tag_present(skb),
		.needs_checksum = skb->ip_summed == CHECKSUM_PARTIAL,
	};
}

int rs_net_skb_linearize(struct sk_buff *skb)
{
	/* pktgen sends one buffer many times. */
	return skb_shared(skb) ? -EBUSY : skb_linearize(skb);
}

void rs_net_skb_timestamp(struct sk_buff *skb)
{
	skb_tx_timestamp(skb);
}

void rs_net_skb_free(struct sk_buff *skb, bool sent)
{
	if (sent)
		dev_consume_skb_any(skb);
	else
		dev_kfree_skb_any(skb);
}

int rs_net_skb_map(struct device *dev, struct sk_buff *skb, unsigned int segment,
		   dma_addr_t *addr, unsigned int *len, bool *head)
{
	const struct skb_shared_info *info = skb_shinfo(skb);
	unsigned int first = first_segment_len(skb), frag = segment - head_segments(skb);

	*head = segment < head_segments(skb);
	if (*head)
		*len = segment ? skb_headlen(skb) - first : first;
	else
		*len = frag < info->nr_frags ? skb_frag_size(&info->frags[frag]) : 0;
	if (!*len)
		return 0;

	if (*head)
		*addr = dma_map_single(dev, skb->data + (segment ? first : 0), *len, DMA_TO_DEVICE);
	else
		*addr = skb_frag_dma_map(dev, &info->frags[frag], 0, *len, DMA_TO_DEVICE);
	return dma_mapping_error(dev, *addr);
}

void rs_net_skb_unmap(struct device *dev, bool head, dma_addr_t addr, unsigned int len)
{
	if (!len)
		return;
	if (head)
		dma_unmap_single(dev, addr, len, DMA_TO_DEVICE);
	else
		dma_unmap_page(dev, addr, len, DMA_TO_DEVICE);
}

struct page_pool *rs_net_pool_create(struct device *dev, unsigned int size)
{
	struct page_pool_params params = {
		.flags = PP_FLAG_DMA_MAP | PP_FLAG_DMA_SYNC_DEV,
		.pool_size = size,
		.nid = dev_to_node(dev),
		.dev = dev,
		.dma_dir = DMA_FROM_DEVICE,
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

void rs_net_pool_sync(struct page_pool *pool, struct page *page, unsigned int offset,
		      unsigned int len)
{
	page_pool_dma_sync_for_cpu(pool, page, offset, len);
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

void rs_net_skb_set_vlan(struct sk_buff *skb, u16 tag)
{
	__vlan_hwaccel_put_tag(skb, htons(ETH_P_8021Q), tag);
}

void rs_net_skb_set_verified(struct sk_buff *skb, const struct net_device *dev)
{
	if (READ_ONCE(dev->features) & NETIF_F_RXCSUM)
		skb->ip_summed = CHECKSUM_UNNECESSARY;
}

void rs_net_skb_set_hash(struct sk_buff *skb, const struct net_device *dev, u32 hash, bool ports)
{
	if (READ_ONCE(dev->features) & NETIF_F_RXHASH)
		skb_set_hash(skb, hash, ports ? PKT_HASH_TYPE_L4 : PKT_HASH_TYPE_L3);
}

void rs_net_napi_add(struct net_device *dev, struct napi_struct *napi,
		     int (*poll)(struct napi_struct *, int))
{
	netif_napi_add(dev, napi, poll);
}

void rs_net_napi_schedule(struct napi_struct *napi)
{
	napi_schedule(napi);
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

bool rs_net_receive(struct napi_struct *napi, struct sk_buff *skb, u16 queue)
{
	if (!netif_running(napi->dev))
		return false;
	skb->protocol = eth_type_trans(skb, napi->dev);
	skb_record_rx_queue(skb, queue);
	napi_gro_receive(napi, skb);
	return true;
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

void rs_net_explain_small_ring(struct netlink_ext_ack *extack, u32 least)
{
	NL_SET_ERR_MSG_FMT(extack, "A ring needs at least %u entries", least);
}

struct devlink *rs_net_devlink_alloc(const struct devlink_ops *ops, size_t size, struct device *dev)
{
	return devlink_alloc(ops, size, dev);
}

void rs_net_explain(struct netlink_ext_ack *extack, const char *message)
{
	NL_SET_ERR_MSG_FMT(extack, "%s", message);
}
