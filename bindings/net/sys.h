/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RS_NET_SYS_H
#define RS_NET_SYS_H

#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/netdevice.h>
#include <net/devlink.h>
#include <net/page_pool/types.h>

static const u64 RS_NET_F_SG = NETIF_F_SG;
static const u64 RS_NET_F_HIGHDMA = NETIF_F_HIGHDMA;
static const u64 RS_NET_F_TX_CHECKSUM = NETIF_F_IP_CSUM | NETIF_F_IPV6_CSUM;
static const u64 RS_NET_F_RX_CHECKSUM = NETIF_F_RXCSUM;
static const u64 RS_NET_F_TSO = NETIF_F_TSO | NETIF_F_TSO6 | NETIF_F_TSO_ECN;
static const u64 RS_NET_F_RX_HASH = NETIF_F_RXHASH;
static const u64 RS_NET_F_TX_VLAN = NETIF_F_HW_VLAN_CTAG_TX;
static const u64 RS_NET_F_RX_VLAN = NETIF_F_HW_VLAN_CTAG_RX;
static const u64 RS_NET_F_VLAN_FILTER = NETIF_F_HW_VLAN_CTAG_FILTER;
/* NET_SKB_PAD, which is not a constant expression. */
static const u32 RS_NET_HEADROOM = MAX(32, L1_CACHE_BYTES);
static const u32 RS_NET_TAILROOM = SKB_DATA_ALIGN(sizeof(struct skb_shared_info));
static const u32 RS_NET_MAX_SEGMENTS = MAX_SKB_FRAGS + 2;
static const u8 RS_NET_TOEPLITZ = ETH_RSS_HASH_TOP;
static const u32 RS_NET_HASH_ADDRESSES = RXH_IP_SRC | RXH_IP_DST;
static const u32 RS_NET_HASH_PORTS = RXH_L4_B_0_1 | RXH_L4_B_2_3;
static const u32 RS_NET_MSG_DRV = NETIF_MSG_DRV;
static const u32 RS_NET_MSG_LINK = NETIF_MSG_LINK;
static const u32 RS_NET_MSG_TX_ERR = NETIF_MSG_TX_ERR;
static const u32 RS_NET_MSG_INTR = NETIF_MSG_INTR;

/* What the bit fields and accessors of an outgoing sk_buff say. */
struct rs_net_skb_facts {
	u32 len;
	u32 wire_len;
	u32 segments;
	u16 frames;
	u16 mss;
	u16 queue;
	u16 vlan;
	bool has_vlan;
	bool needs_checksum;
};

struct net_device *rs_net_alloc(struct device *parent, unsigned int queues);
void **rs_net_private(struct net_device *dev);
void rs_net_set_mac(struct net_device *dev, const u8 *mac);
void rs_net_allow_live_mac_change(struct net_device *dev);
void rs_net_set_mtu(struct net_device *dev, unsigned int mtu);
unsigned int rs_net_flags(const struct net_device *dev);
bool rs_net_changes_uppers(struct net_device *dev, unsigned long event, void *info);
void rs_net_log(const struct net_device *dev, bool warning, const void *arguments);
const char *rs_net_module_version(void);

struct netdev_queue *rs_net_tx_queue(struct net_device *dev, unsigned int index);
void rs_net_tx_lock(struct netdev_queue *queue);
void rs_net_tx_unlock(struct netdev_queue *queue);
bool rs_net_tx_try_lock_atomic(struct netdev_queue *queue);
void rs_net_tx_unlock_atomic(struct netdev_queue *queue);
void rs_net_tx_stop(struct netdev_queue *queue);
void rs_net_tx_reset(struct netdev_queue *queue);
bool rs_net_tx_sent(struct netdev_queue *queue, unsigned int bytes);
void rs_net_tx_completed(struct netdev_queue *queue, unsigned int packets, unsigned int bytes);

void rs_net_skb_describe(const struct sk_buff *skb, struct rs_net_skb_facts *facts);
int rs_net_skb_linearize(struct sk_buff *skb);
void rs_net_skb_timestamp(struct sk_buff *skb);
void rs_net_skb_free(struct sk_buff *skb, bool sent);
int rs_net_skb_map(struct device *dev, struct sk_buff *skb, unsigned int segment,
		   dma_addr_t *addr, unsigned int *len, bool *head);
void rs_net_skb_unmap(struct device *dev, bool head, dma_addr_t addr, unsigned int len);

struct page_pool *rs_net_pool_create(struct device *dev, unsigned int size);
struct page *rs_net_pool_alloc(struct page_pool *pool, unsigned int size, unsigned int *offset,
			       dma_addr_t *addr);
void rs_net_pool_put(struct page_pool *pool, struct page *page);
void rs_net_pool_sync(struct page_pool *pool, struct page *page, unsigned int offset,
		      unsigned int len);
struct sk_buff *rs_net_skb_build(struct page *page, unsigned int offset, unsigned int size,
				 unsigned int start, unsigned int len);
bool rs_net_skb_append(struct sk_buff *skb, struct page *page, unsigned int offset,
		       unsigned int len, unsigned int size);
void rs_net_skb_set_vlan(struct sk_buff *skb, u16 tag);
void rs_net_skb_set_verified(struct sk_buff *skb, const struct net_device *dev);
void rs_net_skb_set_hash(struct sk_buff *skb, const struct net_device *dev, u32 hash, bool ports);

void rs_net_napi_add(struct net_device *dev, struct napi_struct *napi,
		     int (*poll)(struct napi_struct *, int));
void rs_net_napi_schedule(struct napi_struct *napi);
bool rs_net_napi_schedule_from_task(struct napi_struct *napi);
bool rs_net_receive(struct napi_struct *napi, struct sk_buff *skb, u16 queue);

void rs_net_modes_add_speed(unsigned long *modes, u32 speed, enum ethtool_link_medium medium);
void rs_net_modes_add(unsigned long *modes, enum ethtool_link_mode_bit_indices mode);
void rs_net_modes_add_negotiation(unsigned long *modes, bool pause, bool asymmetric);
bool rs_net_modes_have_speed(const unsigned long *modes, u32 speed);
void rs_net_explain_small_ring(struct netlink_ext_ack *extack, u32 least);

struct devlink *rs_net_devlink_alloc(const struct devlink_ops *ops, size_t size, struct device *dev);
void rs_net_explain(struct netlink_ext_ack *extack, const char *message);

#endif
